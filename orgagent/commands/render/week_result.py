"""Define and print the result of `week`, the weekly review of finished, late and coming work."""

from collections.abc import Callable, Sequence
from datetime import date
from typing import Any, TypeVar

import msgspec

from orgagent.commands.render.audit_result import show_decisions
from orgagent.commands.render.display import Display, Place
from orgagent.commands.render.proposals import show_offers
from orgagent.commands.render.today_result import AtRisk
from orgagent.commands.shared.base import Named
from orgagent.commands.shared.changes import Changes
from orgagent.org.timestamps import format_minutes
from orgagent.text.words import counted, times

T = TypeVar("T")

_ROWS_SHOWN = 15


def day_text(day: date) -> str:
    """A day as "Mon 4 Jan"."""
    return f"{day:%a} {day.day} {day:%b}"


class FinishedTask(Named):
    """A task that was done in the period."""

    project: str
    day: date
    times: int  # more than one for a task that repeats

    @property
    def when(self) -> str:
        """The day, or how often."""
        return times(self.times) if self.times > 1 else day_text(self.day)


class ProjectHours(msgspec.Struct):
    """The time that was clocked on a project in the period."""

    project: str
    minutes: int


class SlippedTask(Named):
    """An open task whose date has passed, or was put off in the period."""

    due: date | None  # its deadline, if that has passed
    scheduled: date | None  # likewise
    postponed: int

    @property
    def text(self) -> str:
        """How it slipped, and how often."""
        facts = []
        if self.due:
            facts.append(f"was due on {self.due}")
        if self.scheduled:
            facts.append(f"was scheduled for {self.scheduled}")
        if self.postponed:
            facts.append(f"put off {times(self.postponed)}")
        return ", ".join(facts)


class WaitingTask(Named):
    """A task that waits for somebody or something."""

    since: date | None
    days: int | None
    note: str

    @property
    def text(self) -> str:
        """For how long, and the latest note."""
        length = "waiting" if self.days is None else f"waiting for {counted(self.days, 'day')}"
        return f"{length}: {self.note}" if self.note else length


class ComingDay(msgspec.Struct):
    """The dated work that falls on a day, and the time that is free."""

    date: date
    free_minutes: int
    load_minutes: int
    tasks: list[Named]  # scheduled for it, or else due on it
    guessed_minutes: int  # the part of the load whose tasks have no Effort


class Week(Changes):
    """The review of a period. Its findings and proposals are the audit's."""

    since: date = date.min
    until: date = date.min
    finished: list[FinishedTask] = []
    deleted: int = 0  # tasks that ended in the period, and that only git still has
    clocked_minutes: int = 0
    hours: list[ProjectHours] = []
    slipped: list[SlippedTask] = []
    waiting: list[WaitingTask] = []
    inbox: list[Named] = []
    coming: list[ComingDay] = []
    at_risk: list[AtRisk] = []
    report: str | None = None  # for --format

    def show(self, out: Display, request: Any) -> None:
        if self.report is not None:
            for line in self.report.splitlines():
                out.line(line)
            return
        if self.diff is not None or self.applied:
            super().show(out, request)
            return
        self.show_work_done(out, request.all)
        loose_ends: dict[str, Sequence[SlippedTask | WaitingTask]] = {
            "Slipped": self.slipped,
            "Waiting": self.waiting,
        }
        for title, tasks in loose_ends.items():
            if tasks:
                _heading(out, f"{title} ({len(tasks):,})")
                _rows(out, tasks, request.all, show_loose_end)
        if self.inbox:
            _heading(out, f"Inbox ({len(self.inbox):,})")
            out.line(f"{counted(len(self.inbox), 'capture')} to file: `orgagent inbox`")
        _heading(out, "The coming week")
        self.show_load(out)
        if self.findings or self.proposals:
            out.gap()
            self._show_decisions(out, request)

    def _show_decisions(self, out: Display, request: Any) -> None:
        """Write each finding once, with what is proposed for it, as `audit` does."""
        if request.all:
            super().show(out, request)
            return
        show_decisions(out, self.findings, self.proposals)
        found_at = {(finding.file, finding.line) for finding in self.findings}
        others = [each for each in self.proposals if (each.file, each.line) not in found_at]
        show_offers(out, others, everything=False)
        out.gap()
        self.show_outcome(out, request)

    def show_work_done(self, out: Display, everything: bool) -> None:
        """Write what was finished, and where the hours went."""
        _heading(out, f"Finished since {day_text(self.since)} ({len(self.finished):,})")
        _rows(out, self.finished, everything, _show_finished)
        if self.deleted:
            out.line(f"Git shows {counted(self.deleted, 'deleted task')}, done or dropped.")
        if self.hours:
            _heading(out, f"Clocked {format_minutes(self.clocked_minutes)}")
            _rows(out, self.hours, everything, _show_hours)

    def show_load(self, out: Display) -> None:
        """Write each coming day's load against its free hours, and the deadlines at risk."""
        for day in self.coming:
            if day.free_minutes or day.load_minutes:
                _show_day(out, day_text(day.date), day.load_minutes, day.free_minutes)
        load = sum(day.load_minutes for day in self.coming)
        free = sum(day.free_minutes for day in self.coming)
        _show_day(out, "In all", load, free)
        if guessed := sum(day.guessed_minutes for day in self.coming):
            out.line(
                ("dim", f"{format_minutes(guessed)} of it is a guess, for tasks with no Effort.")
            )
        for risk in self.at_risk:
            title = Place("", risk.title, risk.file, risk.line)
            out.line(("red", "At risk: "), title, f", {risk.message}")


def show_loose_end(out: Display, task: SlippedTask | WaitingTask) -> None:
    """Write one line on a task that slipped or waits."""
    out.line(*task.heading(out), f": {task.text}")


def _heading(out: Display, text: str) -> None:
    out.gap()
    out.line(("bold", text))


def _rows(
    out: Display, rows: Sequence[T], everything: bool, show: Callable[[Display, T], None]
) -> None:
    shown = rows if everything else rows[:_ROWS_SHOWN]
    for row in shown:
        show(out, row)
    if hidden := len(rows) - len(shown):
        out.line(("dim", f"and {hidden:,} more: --all shows them"))


def _show_finished(out: Display, task: FinishedTask) -> None:
    remark = task.when if task.project == task.title else f"{task.project}, {task.when}"
    out.line(*task.heading(out), ("dim", f"  {remark}"))


def _show_hours(out: Display, hours: ProjectHours) -> None:
    out.line(f"{format_minutes(hours.minutes):>6}  {hours.project}")


def _show_day(out: Display, name: str, load: int, free: int) -> None:
    over = f"  {format_minutes(load - free)} too much" if free and load > free else ""
    hours = f"{format_minutes(load):>6} of work, {format_minutes(free):>5} free"
    out.line(f"{name:10} {hours}", ("red", over))
