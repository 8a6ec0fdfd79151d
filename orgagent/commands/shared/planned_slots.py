"""Schedule tasks at the times that `today` suggests, and remember which dates were suggestions.

A task that was only suggested for a free hour is no commitment, so it does not count as late when
that hour passes. In the Org file such a date looks like one that the user set, so the journal
(orgagent's database) records the difference.
"""

from orgagent.agent.session import Session
from orgagent.api import Proposal, SetDate, Task, propose

_SUGGESTED_FOR = "suggested for"  # the day that a plan gave to a task which had none


def slot_proposal(session: Session, task: Task, slot: SetDate) -> Proposal:
    """Propose to schedule a task for its time in the plan."""
    reason = f"planned for {slot.day:%A} {slot.start:%H:%M}-{slot.end:%H:%M}"
    remember = {}
    if "SCHEDULED" not in task.planning or was_only_suggested(session, task):
        remember[_SUGGESTED_FOR] = str(slot.day)
    return propose("schedule", task, reason, [slot], remember=remember)


def was_only_suggested(session: Session, task: Task) -> bool:
    """Whether its scheduled day comes from accepted plans alone."""
    if ":" not in task.planning.get("SCHEDULED", ""):  # a plan's stamp has hours
        return False
    days = session.journal.memories(str(task.file.path), task.key, _SUGGESTED_FOR)
    return bool(days) and days[0].value == str(task.day("SCHEDULED"))
