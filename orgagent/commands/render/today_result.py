"""Define and print the result of `today`: the plan for each day, and the deadlines at risk."""

import re
from datetime import date
from typing import Any, Literal

import msgspec

from orgagent.commands.render.display import Display, Part, Place
from orgagent.commands.shared.base import EXIT_ERROR, EXIT_OK, Result
from orgagent.commands.shared.caveats import Caveat
from orgagent.org.timestamps import format_minutes
from orgagent.text.words import counted

ItemKind = Literal["appointment", "deadline", "scheduled", "habit", "follow-up", "suggested"]

_TIME_WIDTH = len("09:00-12:00  ")
_WIDEST_TITLE = 44  # a longer one pushes its reason out of the column
_ACTIVE_STAMPS = re.compile(r"(?: ?|--)<\d{4}-\d\d-\d\d[^>\n]{0,80}>")
_LABELS = {
    "appointment": "All day",
    "deadline": "Deadline",
    "scheduled": "Scheduled",
    "habit": "Habit",
    "follow-up": "Chase",
}


class DayItem(msgspec.Struct, gc=False):
    """An entry of the agenda, or a block of work. An event of an .ics file has line 0."""

    file: str
    line: int
    title: str
    kind: ItemKind
    start: str | None = None
    end: str | None = None
    reason: str = ""
    planned: bool = False  # its time is the plan's, and not that of a timestamp
    settable: bool = False  # accepting the plan gives the task this time
    fits: bool = True  # false for work that is wanted on this day, and gets no time
    done: bool = False
    doubts: list[Caveat] = []  # reasons to think that the work should not be started

    @property
    def shown_title(self) -> str:
        """As in Org's agenda, an appointment does not repeat the stamp in its headline."""
        if self.kind != "appointment":
            return self.title
        return _ACTIVE_STAMPS.sub("", self.title).strip() or self.title

    @property
    def label(self) -> str:
        """Its hours, or else what it is."""
        if self.start:
            return "-".join(moment.partition("T")[2] for moment in (self.start, self.end) if moment)
        if self.done:
            return "Done"
        return _LABELS[self.kind] if self.fits else "No room"


class PlannedDay(msgspec.Struct):
    """One day: what has a time, in order, and then the rest."""

    date: date
    free_minutes: int  # still ahead, outside appointments and set times
    working_minutes: int
    items: list[DayItem]
    more: int = 0  # items with no time that are beyond --limit
    is_over: bool = False  # its working hours have passed

    def show(self, out: Display) -> None:
        """Write the day's heading and its items."""
        hours = "a day off"
        if self.working_minutes:
            free, total = map(format_minutes, (self.free_minutes, self.working_minutes))
            hours = "the working day is over" if self.is_over else f"{free} free of {total}"
        out.line(("bold", f"{self.date:%A} {self.date.day} {self.date:%B}"), f": {hours}")
        lengths = [len(item.shown_title) for item in self.items]
        width = max((length for length in lengths if length <= _WIDEST_TITLE), default=0)
        for item in self.items:
            label = (_label_style(item), item.label.ljust(_TIME_WIDTH))
            padding = " " * max(width - len(item.shown_title), 0)
            out.line(label, _title(item), f"{padding}  ", ("dim", item.reason))
            for doubt in item.doubts:
                out.line(" " * _TIME_WIDTH, ("dim", f"  but {doubt.message}"))
        if self.more:
            out.line(("dim", f"and {self.more:,} more: --all shows them"))
        elif not self.items:
            out.line("Nothing is planned.")


def _label_style(item: DayItem) -> str:
    if not item.fits:
        return "red"
    return "green" if item.planned else "yellow"


def _title(item: DayItem) -> Part:
    title = item.shown_title
    return Place("", title, item.file, item.line) if item.line else title


class AtRisk(msgspec.Struct):
    """A deadline that the free time cannot meet."""

    file: str
    line: int
    title: str
    due: str
    needs_minutes: int  # with all that it waits for
    is_guess: bool  # some of that work has no Effort
    has_minutes: int
    reason: str
    ways_out: list[str]
    message: str  # the reason and the ways out, as sentences


class Today(Result):
    """The plan of each day, the deadlines at risk, and whether the plan was written."""

    days: list[PlannedDay]
    at_risk: list[AtRisk]
    more_at_risk: int = 0
    refused: list[str] = []  # the gate's reason for each time that it would not set
    applied: bool = False
    times_set: int = 0
    change: int | None = None  # its number in the journal
    undo: str | None = None  # the command that takes it back
    diff: str | None = None

    def show(self, out: Display, request: Any) -> None:
        if self.diff is not None:
            out.patch(self.diff)
            return
        for day in self.days:
            out.gap()
            day.show(out)
        if self.at_risk:
            out.gap()
        for risk in self.at_risk:
            title = Place("", risk.title, risk.file, risk.line)
            out.line(("red", "At risk: "), title, f", {risk.message}")
        if self.more_at_risk:
            out.line(("dim", f"and {self.more_at_risk:,} more at risk: --all shows them"))
        if last_line := self._last_line(request):
            out.gap()
            out.line(("dim", last_line))

    def _last_line(self, request: Any) -> str:
        if self.applied:
            return f"Set {counted(self.times_set, 'time')}. Take it back: {self.undo}"
        if request.apply:
            return "Nothing to change."
        if count := sum(item.settable for day in self.days for item in day.items):
            return f"--apply sets these times on {counted(count, 'task')}."
        if self.days[-1].is_over:
            return "--days 2 plans tomorrow too."
        return ""

    def exit_code(self, request: Any) -> int:
        return EXIT_ERROR if self.refused else EXIT_OK
