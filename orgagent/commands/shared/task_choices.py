"""The one-key answers, such as done and cancel, that `week` and `inbox` offer for a task."""

from orgagent.api import AnyOperation, SetDate, SetState, Task, propose, ref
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
        choices.append(_set_aside(task))
    return choices


def _set_aside(task: Task) -> GuidedChoice:
    """Org's agenda shows a dated task whatever its keyword, so the dates go too."""
    label = "someday"
    note = ""
    removals = []
    if "SCHEDULED" in task.planning:
        label = "someday, with no date"
        removals.append(SetDate(ref(task), "SCHEDULED", None))
    if due := task.day("DEADLINE"):
        label = "someday, with no deadline"
        note = f"It was due on {due}."
        removals.append(SetDate(ref(task), "DEADLINE", None))
    operations: list[AnyOperation] = [SetState(ref(task), "someday", note), *removals]
    return GuidedChoice("s", label, propose("mark", task, label, operations, actor="user"))
