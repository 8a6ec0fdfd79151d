"""The result of `forecast`, and how a person reads it."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from orgagent.commands.render.display import Display, Part
from orgagent.commands.shared.base import Named, Result
from orgagent.forecast.closings import Closings
from orgagent.forecast.outlook import Dates
from orgagent.skills.shared.simulations import percent
from orgagent.text.words import counted

ROWS_SHOWN = 5
_WIDEST_DATE = len("never at this pace")
_ODDS = {"p50": "an even chance", "p80": "four chances in five", "p95": "nineteen in twenty"}
_GOOD_CHANCE = 0.8
_FAIR_CHANCE = 0.5
_NEARLY_ALWAYS = 0.9


class Milestone(Named):
    """When a part of the plan will finish."""

    finish: Dates
    is_milestone: bool  # False for a whole file, or a standing list such as "Inbox"

    def show(self, out: Display) -> None:
        out.line(*self.heading(out), f": {self.finish}")


class Deadline(Named):
    """How likely a task is to meet its deadline."""

    deadline: date
    chance: float
    usual_chance: float | None  # without the what-if

    def show(self, out: Display) -> None:
        style = "red"
        if self.chance >= _GOOD_CHANCE:
            style = "green"
        elif self.chance >= _FAIR_CHANCE:
            style = "yellow"
        usual = ""
        if self.usual_chance is not None:
            usual = f", from {percent(self.usual_chance)}"
        out.line(*self.heading(out), f": {self.deadline}, ", (style, percent(self.chance)), usual)


class Deciding(Named):
    """A task that is often on the critical path."""

    share: float  # of the samples in which it is

    def show(self, out: Display) -> None:
        out.line(*self.heading(out), f": in {self.share:.0%} of samples")


_Row = Milestone | Deadline | Deciding


class Forecast(Result, kw_only=True):
    """When the open work will finish, and what that rests on."""

    finish: Dates
    basis: str  # the history that was used, or why there is no forecast
    method: str  # effort, throughput, none, or finished
    answer: str | None = None  # the forecast in one sentence
    would_change: str | None = None  # and what would change it
    closings: Closings | None = None  # of an open-ended backlog
    enough_history: bool = False
    if_seen_through: bool = False  # the dates leave out a real chance that the work is given up
    open_tasks: int = 0
    futures: int = 0  # the number of Monte Carlo samples; 0 if there is no forecast
    as_listed: Dates | None = None  # if no task is added, where `finish` allows for some
    slowest_part: str | None = None  # its title, if its own pace puts off `finish`
    what_if: str | None = None
    usual_finish: Dates | None = None  # without the what-if
    milestones: list[Milestone] = []
    deadlines: list[Deadline] = []  # for a person, only those that are shown
    deadline_count: int = 0
    critical: list[Deciding] = []
    plot: str | None = None  # the file that --plot wrote
    picture: str | None = None  # in base 64, for an editor
    chart: list[str] = []

    def show(self, out: Display, request: Any) -> None:
        if self.futures:
            out.line(("bold", self.answer or ""))
            if self.would_change:
                out.line(self.would_change)
            # A backlog has no end to speak of, and nor have the files that make it up.
            has_an_end = request.all or not self.closings
            if has_an_end:
                out.gap()
                self._show_finish(out)
            _show_rows(out, "Chance of meeting each deadline", self.deadlines, self.deadline_count)
            parts = [each for each in self.milestones if has_an_end or not each.finish.spans_years]
            milestones = [each for each in parts if each.is_milestone]
            others = [each for each in parts if not each.is_milestone]
            proviso = ", if you see them through" if self.if_seen_through else ""
            _show_list(out, f"Milestones{proviso}", milestones, request.all)
            _show_list(out, f"Open work by file or list{proviso}", others, request.all)
            if has_an_end and self._critical_tasks_stand_out():
                _show_list(out, "Most often decide the date", self.critical, request.all)
        out.gap()
        for line in self.chart:
            out.line(line)
        out.gap()
        # With no forecast, the basis is the whole answer.
        style = "dim" if self.futures else ""
        for line in self.basis.split("\n"):
            out.line((style, line))
        if self.plot:
            out.line(f"Drew {out.name(self.plot)}")

    def _show_finish(self, out: Display) -> None:
        what_if = f", {self.what_if}" if self.what_if else ""
        out.line(("bold", f"Finish of {counted(self.open_tasks, 'open task')}"), what_if)
        usual_finish = self.usual_finish or self.finish
        for percentile, odds in _ODDS.items():
            day = getattr(self.finish, percentile)
            usual = getattr(usual_finish, percentile)
            shift = ""
            usual_words = usual_finish.words(percentile)
            if usual_words != self.finish.words(percentile):
                shift = f"  from {usual_words}"
                if not (self.finish.spans_years or usual_finish.spans_years):
                    shift = f"  {(day - usual).days:+} days, from {usual}"
            label = f"  {percentile.upper()}  "
            out.line(
                label, _styled_day(self.finish, percentile), ("dim", f"  {odds}"), ("yellow", shift)
            )
        if self.as_listed and str(self.as_listed) != str(self.finish):
            out.line(f"  If no task is added: {self.as_listed}")

    def _critical_tasks_stand_out(self) -> bool:
        """Tasks of no known size, done one after another, all decide the date alike."""
        if self.method != "throughput":
            return True
        return any(task.share <= _NEARLY_ALWAYS for task in self.critical)


def _styled_day(finish: Dates, percentile: str) -> Part:
    day = getattr(finish, percentile)
    if not finish.spans_years:
        return "green", f"{day:%a} {day}"
    return "green" if day else "red", finish.words(percentile).ljust(_WIDEST_DATE)


def _show_list(out: Display, heading: str, rows: Sequence[_Row], everything: bool) -> None:
    shown = rows if everything else rows[:ROWS_SHOWN]
    _show_rows(out, heading, shown, len(rows))


def _show_rows(out: Display, heading: str, shown: Sequence[_Row], total: int) -> None:
    if not shown:
        return
    note = ""
    if len(shown) < total:
        note = f" ({len(shown)} of {total:,}; --all shows the rest)"
    out.gap()
    out.line(("bold", heading), ("dim", note))
    for row in shown:
        row.show(out)
