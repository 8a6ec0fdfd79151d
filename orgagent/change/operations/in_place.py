"""The operations that set a task's state, dates, tags, properties, notes, summary or cookies."""

import re
from collections.abc import Sequence
from datetime import date, datetime, time
from typing import Literal

from orgagent.change.draft import Draft
from orgagent.change.operations import state_changes
from orgagent.change.operations.base import TAG, Operation, checked, headline
from orgagent.change.parts import tag_parts
from orgagent.change.refusals import refusal_at
from orgagent.org.appointment_stamp import appointment_stamp, moved_appointment
from orgagent.org.inert import inert
from orgagent.org.notes import Kind
from orgagent.org.relative_dates import stamp_like
from orgagent.org.timestamps import STAMP, datetime_of, format_moment, moved_to
from orgagent.plan.status import Status
from orgagent.plan.task import Task

_SOURCE = re.compile(r"[\w@,-]+")
_END_OF_DAY = time(23, 59)  # as in `org-todo-yesterday`


class SetState(Operation, frozen=True):
    """Give a task a status, with the keyword or tag that carries it in that file, and log why.

    With a `day` that has passed, it is logged for the end of that day.
    """

    status: Status
    reason: str = ""
    day: date | None = None

    def apply(self, draft: Draft) -> None:
        task = draft.task(self.task)
        now = draft.now
        # A running clock may have been started since that day.
        if self.day and not task.is_clocked_in:
            draft.now = min(now, datetime.combine(self.day, _END_OF_DAY))
        try:
            self._set(draft, task)
        finally:
            draft.now = now

    def _set(self, draft: Draft, task: Task) -> None:
        completed = state_changes.set_state(draft, task, self.status, self.reason)
        if completed and "TRIGGER" in draft.node(task).entry.properties:
            from orgagent.change.triggers import run_trigger

            run_trigger(draft, task)


class AddNote(Operation, frozen=True):
    """Add a note to the log."""

    text: str

    only_adds = True

    def apply(self, draft: Draft) -> None:
        state_changes.add_note(draft, draft.task(self.task), self.text)


class SetProperty(Operation, frozen=True):
    """Set a property, or remove it if the value is null."""

    key: str
    value: str | None

    @property
    def preview(self) -> Sequence[str]:
        return [f":{self.key}: {self.value}"] if self.value is not None else []

    def apply(self, draft: Draft) -> None:
        task = headline(draft, self.task)
        state_changes.set_property(draft, task, self.key, self.value and inert(self.value))


class SetDate(Operation, frozen=True):
    """Set or remove a date. Its repeater stays, and its hours unless `start` or `all_day`.

    TIMESTAMP is the plain timestamp of an appointment, which can only be moved.
    """

    which: Literal["SCHEDULED", "DEADLINE", "TIMESTAMP"]
    day: date | None
    start: time | None = None
    end: time | None = None
    all_day: bool = False

    def apply(self, draft: Draft) -> None:
        task = headline(draft, self.task)
        if self.all_day and self.start is not None:
            raise refusal_at(task, "a date cannot be all day and have a time of day")
        if self.end is not None and self.start is None:
            raise refusal_at(task, "a date cannot have an end but no start")
        if self.start is not None and not self.day:
            raise refusal_at(task, "a time of day needs a day")
        if self.which == "TIMESTAMP":
            self._move_appointment(draft, task)
            return
        stamp = self._stamp(task.planning.get(self.which, ""))
        state_changes.set_date(draft, task, self.which, stamp)
        if self.which == "SCHEDULED" and self.start is not None and draft.actor != "model":
            draft.given_hours.add(task)

    def _move_appointment(self, draft: Draft, task: Task) -> None:
        node = draft.node(task)
        old = appointment_stamp(node.entry.text)
        if old is None:
            raise refusal_at(task, f'"{task.name}" has no one timestamp of its own to move')
        if self.day is None or self.end is not None or self.all_day:
            raise refusal_at(task, "a timestamp can only be moved", "give a day, and maybe a start")
        try:
            new = moved_appointment(old, self.day, self.start)
        except OverflowError:
            raise refusal_at(task, "that would move a date off the calendar") from None
        draft.rewrite(node, lambda line: line.replace(old, new))

    def _stamp(self, old: str) -> str | None:
        if not self.day:
            return None
        found = re.match(STAMP, old)  # of a range of days, only the first is kept
        old = found[0] if found else ""
        if self.start is not None:
            return stamp_like(old, datetime.combine(self.day, self.start), until=self.end)
        if self.all_day:
            return stamp_like(old, self.day)
        if before := datetime_of(old):
            return moved_to(old, datetime.combine(self.day, before.time()))
        return f"<{format_moment(self.day)}>"


class SetTags(Operation, frozen=True):
    """Add and remove tags."""

    add: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()

    def apply(self, draft: Draft) -> None:
        node = draft.node(headline(draft, self.task))
        entry = draft.edit(node, tag_parts(self.remove))
        added = [checked(tag, TAG, "tag") for tag in self.add]
        entry.set_tags(added, self.remove)


class SetSummary(Operation, frozen=True):
    """Write one of our blocks, or remove it if there is no text. One that was edited stays."""

    kind: Kind
    source: str
    text: tuple[str, ...]

    only_adds = True

    @property
    def preview(self) -> Sequence[str]:
        if self.kind == "audit":  # the rest of it repeats the findings
            return [line for line in self.text if line.startswith(("Audit", "- Next"))]
        return self.text

    def apply(self, draft: Draft) -> None:
        entry = draft.edit(draft.node(draft.task(self.task)))
        if self.text:
            entry.put_note(self.kind, checked(self.source, _SOURCE, "source"), self.text)
        else:
            entry.remove_notes(self.kind)


class RefreshCookies(Operation, frozen=True):
    """Count a headline's cookies again. The user may have meant doubtful ones otherwise.

    With `only_headline`, the cookies in the body stay as they are.
    """

    doubtful: bool = False
    only_headline: bool = False

    @property
    def safe(self) -> bool:
        return not self.doubtful

    def apply(self, draft: Draft) -> None:
        node = draft.node(draft.task(self.task))
        if self.only_headline:
            draft.recount(node, "headline")
        else:
            draft.recount(node, "doubtful" if self.doubtful else "plain")
