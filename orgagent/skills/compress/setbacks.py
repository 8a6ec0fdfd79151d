"""List the tasks that were dropped or failed, and why, for a summary of finished work."""

import re
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from orgagent.api import Task
from orgagent.api.plan import abandonment, failures, note_text, read_notes
from orgagent.api.text import listed, times
from orgagent.skills.compress.results import explains, quote, shortened, why_dropped

_REASON_LENGTH = 120
_NAME_LENGTH = 90
_NAMES_IN_A_LINE = 3
# As in "Superseded by:", where what follows is not quoted.
_LEADS_INTO_LIST = re.compile(r"\s+(?:by|in favou?r of):?$")


class SetbackLabel(StrEnum):
    """How a setback's line starts. Summaries in users' files hold these, so they must stay."""

    NOT_DONE = "Not done"  # though its keyword says so
    CANCELLED = "Cancelled"
    FAILED = "Failed"
    SET_ASIDE = "Set aside"
    CLOSED_AS = "Closed as"  # and a keyword of unknown meaning


_LABELS = {
    "cancelled": SetbackLabel.CANCELLED,
    "failed": SetbackLabel.FAILED,
    "someday": SetbackLabel.SET_ASIDE,
}


class Setback(NamedTuple):
    """A task that was given up, set aside or failed, for good or on the way."""

    label: str
    name: str
    ending: str  # the reason in brackets, if one is known, and the full stop
    task_count: int = 1

    @property
    def has_reason(self) -> bool:
        """Whether it says why."""
        return explains(self.ending)

    @property
    def sentence(self) -> str:
        """The setback in words."""
        return f"{self.label}: {self.name}{self.ending}"

    @property
    def line(self) -> str:
        """The setback as an item of a list."""
        return f"- {self.sentence}"


def setbacks_of(task: Task, reason: str = "") -> Iterator[Setback]:
    """Yield the task's own setback, and those of the work that was archived from under it.

    `reason` replaces the one that the rules would find for a task that was dropped.
    """
    failed = failures(task)
    last_failure = note_text(failed[-1].text) if failed else ""
    if words := abandonment(task):
        yield _setback(SetbackLabel.NOT_DONE, task, "" if words == task.name else words)
    elif task.is_closed and task.status != "done":
        went_with_parent = task.is_cancelled and task.parent and task.parent.is_cancelled
        if failed or not went_with_parent:
            label = _LABELS.get(str(task.status), f"{SetbackLabel.CLOSED_AS} {task.keyword}")
            yield _setback(label, task, reason or why_dropped(task) or last_failure)
    elif failed:
        label = f"{SetbackLabel.FAILED} {times(len(failed))} on the way"
        yield _setback(label, task, last_failure)
    for note in read_notes(task.text, "archived"):
        yield from _read_setbacks(note.text)


def merged(setbacks: Sequence[Setback]) -> list[Setback]:
    """Make one of the tasks that met the same end for the same reason."""
    names: dict[Setback, list[str]] = {}
    for setback in setbacks:
        names.setdefault(setback._replace(name=""), []).append(setback.name)
    return [
        shared._replace(name=listed(each, _NAMES_IN_A_LINE), task_count=len(each))
        for shared, each in names.items()
    ]


def short_name(task: Task) -> str:
    """Return enough of a title to know the task by."""
    return shortened(task.name, _NAME_LENGTH)


def stored_items(summary: str) -> list[str]:
    """Split a summary that stands in a file into its first paragraph and its items, unwrapped."""
    return [" ".join(item.split()) for item in summary.split("\n- ")]


def _setback(label: str, task: Task, reason: str) -> Setback:
    said = _LEADS_INTO_LIST.sub("", quote(reason, _REASON_LENGTH))
    ending = f" ({said})." if said else "."
    return Setback(str(label), short_name(task), ending)


def _read_setbacks(summary: str) -> Iterator[Setback]:
    """Read the setbacks of archived work, of which the stored summary is all that is left here."""
    for item in stored_items(summary)[1:]:
        if item.startswith(tuple(SetbackLabel)):
            label, _, rest = item.partition(": ")
            name = rest.partition(" (")[0].rstrip(":.")
            yield Setback(label, name, rest.removeprefix(name))
