"""The answers that a guided pass offers for a task."""

from orgagent.api import SetState, Task, propose, ref
from orgagent.commands.shared.guided import GuidedChoice
from orgagent.plan.status import Status


def new_state(task: Task, key: str, label: str, status: Status, reason: str = "") -> GuidedChoice:
    """An answer that gives the task a status. The `reason` goes into its log."""
    operation = SetState(ref(task), status, reason)
    return GuidedChoice(key, label, propose("mark", task, status, [operation], actor="user"))


def closing_choices(task: Task) -> list[GuidedChoice]:
    """The ways to be rid of a task: it is done, it is given up, or it is put off for good."""
    if not task.is_open:
        return []
    choices = [new_state(task, "d", "done", "done")]
    if not task.repeats:
        choices.append(new_state(task, "x", "cancel", "cancelled"))
        choices.append(new_state(task, "s", "someday", "someday"))
    return choices
