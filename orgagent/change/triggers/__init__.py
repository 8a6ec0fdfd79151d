"""Run the TRIGGER of a task that was just completed, as org-edna, org-depend or org-gtd would."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import count

from orgagent.change.draft import Draft
from orgagent.change.triggers import depend, edna
from orgagent.change.triggers.edits import Firing
from orgagent.errors import OrgagentError, Refused
from orgagent.plan.task import Task

MOST_TRIGGERS = 100

_EDNA_ACTION = re.compile(r"\w!(?:\(|\s|$)")


def run_trigger(draft: Draft, task: Task) -> None:
    """Run its trigger and those that follow from it, or refuse the whole change."""
    try:
        _fire(draft, count(1), task)
    except (OrgagentError, OverflowError) as error:
        why = error.cause if isinstance(error, OrgagentError) else "a date would leave the calendar"
        cause = f'the TRIGGER of "{task.name}" cannot be run: {why}'
        raise Refused(cause, "close the task in Emacs", task.file.path, task.line) from None


def _fire(draft: Draft, fired: Iterator[int], task: Task) -> None:
    trigger = draft.node(task).entry.properties.get("TRIGGER", "nil")
    if trigger in ("", "nil"):
        return
    if next(fired) > MOST_TRIGGERS:
        raise Refused(f"it sets off more than {MOST_TRIGGERS} others")
    firing = Firing(draft, task, partial(_fire, draft, fired))
    if _EDNA_ACTION.search(trigger):
        edna.run(firing, trigger)
    else:
        depend.run(firing, trigger)
