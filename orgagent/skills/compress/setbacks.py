"""What did not go to plan in finished work. A summary must never leave it out."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from orgagent.api import Task
from orgagent.api.plan import failures, latest_note, note_text, opening, outcome, read_notes
from orgagent.api.text import brief, times

QUOTE_LENGTH = 160


class SetbackLabel(StrEnum):
    """How a setback's line starts. Summaries in users' files hold these, so they must stay."""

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
    """A task that was cancelled, set aside or failed, for good or on the way."""

    label: str
    name: str
    ending: str  # the reason in brackets, if one is known, and the full stop

    @property
    def sentence(self) -> str:
        """The setback in words."""
        return f"{self.label}: {self.name}{self.ending}"

    @property
    def line(self) -> str:
        """The setback as an item of a list."""
        return f"- {self.sentence}"


def setbacks_of(task: Task) -> Iterator[Setback]:
    """Yield the task's own setback, and those of the work that was archived from under it."""
    failed = failures(task)
    last_failure = note_text(failed[-1].text) if failed else ""
    if task.is_closed and task.status != "done":
        went_with_parent = task.is_cancelled and task.parent and task.parent.is_cancelled
        if failed or not went_with_parent:
            label = _LABELS.get(str(task.status), f"{SetbackLabel.CLOSED_AS} {task.keyword}")
            reason = outcome(task) or latest_note(task) or last_failure or opening(task)
            yield _setback(label, task, reason)
    elif failed:
        label = f"{SetbackLabel.FAILED} {times(len(failed))} on the way"
        yield _setback(label, task, last_failure)
    for note in read_notes(task.text, "archived"):
        yield from _read_setbacks(note.text)


def merged_lines(setbacks: Sequence[Setback]) -> list[str]:
    """Give one line to the tasks that met the same end for the same reason."""
    names: dict[Setback, list[str]] = {}
    for setback in setbacks:
        names.setdefault(setback._replace(name=""), []).append(setback.name)
    return [shared._replace(name="; ".join(each)).line for shared, each in names.items()]


def stored_items(summary: str) -> list[str]:
    """Split a summary that stands in a file into its first paragraph and its items, unwrapped."""
    return [" ".join(item.split()) for item in summary.split("\n- ")]


def _setback(label: str, task: Task, reason: str) -> Setback:
    quote = brief(reason, QUOTE_LENGTH).rstrip(".")
    ending = f" ({quote})." if quote else "."
    return Setback(str(label), task.name.rstrip(":."), ending)


def _read_setbacks(summary: str) -> Iterator[Setback]:
    """Read the setbacks of archived work, of which the stored summary is all that is left here."""
    for item in stored_items(summary)[1:]:
        if item.startswith(tuple(SetbackLabel)):
            label, _, rest = item.partition(": ")
            name = rest.partition(" (")[0].rstrip(":.")
            yield Setback(label, name, rest.removeprefix(name))
