"""What Org's day agenda shows: scheduled work and deadlines, beside the `appointments`.

The rules are those of `org-agenda.el` in Org 9.7, with org-habit loaded.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date

import msgspec

from orgagent.org import syntax
from orgagent.org.outline import lazy
from orgagent.plan.agenda_stamps import Stamp, TimeOfDay, read_stamp, time_in
from orgagent.plan.appointments import (
    STARRED_LINE,
    AgendaEntry,
    Appointments,
    InnerLine,
    Source,
    headline_time,
    is_in_agenda,
    is_planning_line,
    line_at,
)
from orgagent.plan.task import PlanFile, Task

_PLANNED = re.compile(
    r"E(?:(?<=SCHEDULE)(D)|(?<=DEADLINE)):[ \t]*(<(?:\d{4}-\d\d-\d\d|%%\()[^>\n]{0,500}>)"
)
_ANY_DAY = ""


class _Planned(msgspec.Struct):
    task: Task
    is_scheduled: bool
    text: str
    inner: InnerLine | None


class PlannedDates:
    """A file's SCHEDULED and DEADLINE stamps. Get it with `file.derived`."""

    def __init__(self, file: PlanFile) -> None:
        self._file = file
        self._all: list[_Planned] = []
        self.timed: list[_Planned] = []  # the scheduled ones that have a time of day
        misplaced = []
        text = file.text
        is_all_shown = is_in_agenda(file.root) and len(file.active) == len(file.nodes)
        # A hot loop: a large plan has tens of thousands of these stamps.
        for found in _PLANNED.finditer(text):
            position = found.start(2)
            line_start = text.rfind("\n", 0, position) + 1
            if not is_planning_line(text, line_start):
                is_range = text.startswith("-", found.end())
                if text.endswith(": ", 0, position) and not is_range:
                    misplaced.append(position)
                continue
            task = file.at(position)
            if is_all_shown or is_in_agenda(task):
                self._add(task, line_start, found)
        # Anywhere but under its headline, such a stamp is a plain one to Org.
        self._misplaced = Appointments(file, misplaced) if misplaced else None

    def _add(self, task: Task, line_start: int, found: re.Match[str]) -> None:
        inner = None
        if not task.level or line_start != self._file.text.find("\n", task.start) + 1:
            inner = _inline_task_above(task, line_start)
            if inner is None:
                return
        stamp = found[2]
        planned = _Planned(task, bool(found[1]), stamp, inner)
        self._all.append(planned)
        if planned.is_scheduled and (":" in stamp or headline_time(task)):
            self.timed.append(planned)

    @lazy
    def _by_day(self) -> dict[str, list[_Planned]]:
        """What can show on a day after today, by its ISO date or else under `_ANY_DAY`."""
        by_day = defaultdict(list)
        for planned in self._all:
            recurs = "+" in planned.text or planned.text[1] == "%"
            by_day[_ANY_DAY if recurs else planned.text[1:11]].append(planned)
        return by_day

    def timed_or_repeating(self) -> list[Task]:
        """The tasks whose SCHEDULED stamp has a time of day or a repeater."""
        tasks = []
        for planned in self._all:
            is_own_stamp = planned.is_scheduled and not planned.inner
            if is_own_stamp and (":" in planned.text or "+" in planned.text):
                tasks.append(planned.task)
        return list(dict.fromkeys(tasks))

    def on(self, day: date, today: date) -> Iterator[AgendaEntry]:
        """The entries of today or of a later day. Only today has what is late or coming up."""
        candidates = self._all
        if day != today:
            candidates = self._by_day.get(day.isoformat(), []) + self._by_day.get(_ANY_DAY, [])
        yield from self.shown(candidates, day, today)
        if self._misplaced:
            yield from self._misplaced.on(day)

    def shown(self, candidates: list[_Planned], day: date, today: date) -> Iterator[AgendaEntry]:
        """The entries that some of the stamps give on a day."""
        for planned in candidates:
            stamp = read_stamp(planned.text) or self._diary_stamp(planned, day)
            if stamp is None:
                continue
            if planned.is_scheduled:
                source: Source = "scheduled"
                is_shown = self._shows_scheduled(planned, stamp, day, today)
            else:
                source = "deadline"
                is_shown = self._shows_deadline(planned, stamp, day, today)
            if not is_shown:
                continue
            own_day = stamp.day if day == today else day
            time = None
            # As in Org, a habit that was missed still shows its hour.
            if own_day == day or (planned.is_scheduled and is_habit(planned.task)):
                time = stamp.time or _time_in_title(planned)
            repeats = stamp.every > 0 or planned.text[1] == "%"
            yield AgendaEntry(planned.task, source, own_day, time, None, repeats, planned.inner)

    def rounds_org_omits(self, day: date, today: date) -> Iterator[AgendaEntry]:
        """The timed rounds of routines for which Org's agenda gives no hour.

        It shows a habit only today, and a late routine without its time even if a round is today.
        """
        for planned in self.timed:
            task = planned.task
            stamp = read_stamp(planned.text)
            if not (stamp and stamp.every and task.is_open) or planned.inner:
                continue
            if not is_habit(task):
                is_omitted = day == today and stamp.day < today
                is_omitted = is_omitted and self._shows_scheduled(planned, stamp, day, today)
            else:
                is_omitted = day > today
                if ".+" in planned.text:  # its rounds count from when it is done
                    stamp = stamp._replace(day=max(stamp.day, today))
            if is_omitted and stamp.falls_on(day):
                own_day = stamp.day if day == today else day
                time = stamp.time or _time_in_title(planned)
                yield AgendaEntry(task, "scheduled", own_day, time, None, True, None)

    def _diary_stamp(self, planned: _Planned, day: date) -> Stamp | None:
        """A stamp for the day, if the planned date is an expression that applies on it."""
        if planned.text[1] != "%":
            return None
        from orgagent.plan.diary import split_expression

        expression, rest = split_expression(planned.text[3:-1])
        if self._file.derived(Appointments).evaluate(planned.task, expression, "", day) is None:
            return None
        return Stamp(day, time_in(rest), every=0, unit="", lead_days=None)

    def _shows_scheduled(self, planned: _Planned, stamp: Stamp, day: date, today: date) -> bool:
        options = self._file.settings.defaults
        late = (day - stamp.day).days
        if not stamp.delay(options.scheduled_delay_days) <= late <= options.scheduled_past_days:
            return False
        if _is_done(planned):
            hidden = options.agenda_skip_scheduled_if_done or is_habit(planned.task)
            return not (late or hidden)
        return day == today or (stamp.falls_on(day) and not is_habit(planned.task))

    def _shows_deadline(self, planned: _Planned, stamp: Stamp, day: date, today: date) -> bool:
        options = self._file.settings.defaults
        left = (stamp.day - day).days
        if _is_done(planned):
            return not (left or options.agenda_skip_deadline_if_done)
        if day != today:
            return stamp.falls_on(day)
        return -options.deadline_past_days <= left <= max(warning_days(planned.task, stamp), 0)


def warning_days(task: Task, deadline: Stamp) -> int:
    """For how many days before its deadline the agenda shows a task."""
    options = task.file.settings.defaults
    days = deadline.lead(options.deadline_warning_days)
    limit = options.agenda_skip_deadline_prewarning_if_scheduled
    scheduled = task.day("SCHEDULED") if limit is not False else None
    if scheduled is None:
        return days
    if limit == "pre-scheduled":
        return min(days, (deadline.day - scheduled).days, options.deadline_warning_days)
    if limit is True or isinstance(limit, str):
        return 0
    return min(days, limit)


def is_habit(task: Task) -> bool:
    """Whether org-habit tracks it."""
    if task.file.text.find("habit", task.start, task.end) < 0:
        return False
    return task.properties.get("STYLE") == "habit"


def _time_in_title(planned: _Planned) -> TimeOfDay | None:
    return time_in(planned.inner.title) if planned.inner else headline_time(planned.task)


def _is_done(planned: _Planned) -> bool:
    return planned.inner.done if planned.inner else planned.task.done


def _inline_task_above(task: Task, line_start: int) -> InnerLine | None:
    """The inline task whose planning line starts at a position, if there is one."""
    text = task.file.text
    above = text.rfind("\n", 0, line_start - 1) + 1
    starred = STARRED_LINE.match(text, above)
    if not starred or starred[1] == "END":
        return None
    keyword = task.file.settings.keywords.get(starred[1])
    heading = starred[2] if keyword else f"{starred[1]} {starred[2]}"
    title, _ = syntax.split_tags(heading.rstrip())
    done = keyword is not None and keyword.done
    return InnerLine(line_at(task, above), syntax.plain_title(title), done)


def agenda_entries(file: PlanFile, day: date, today: date) -> list[AgendaEntry]:
    """What the agenda shows of a file on a day from today on."""
    return [*file.derived(Appointments).on(day), *file.derived(PlannedDates).on(day, today)]


def entries_to_plan(file: PlanFile, day: date, today: date) -> list[AgendaEntry]:
    """The agenda's entries, with each routine at its hour. Call it through `file.derived`."""
    rounds = list(file.derived(PlannedDates).rounds_org_omits(day, today))
    without_hour = {entry._replace(time=None) for entry in rounds}
    entries = agenda_entries(file, day, today)
    if rounds:
        entries = [entry for entry in entries if entry not in without_hour]
    return entries + rounds


def has_timed_entries(file: PlanFile) -> bool:
    """Whether `timed_entries` can find any in a file."""
    return bool(file.derived(PlannedDates).timed or file.derived(Appointments))


def timed_entries(file: PlanFile, day: date, today: date) -> list[AgendaEntry]:
    """Those of a day's appointments and scheduled entries that have a time of day."""
    dates = file.derived(PlannedDates)
    entries = [*file.derived(Appointments).on(day), *dates.shown(dates.timed, day, today)]
    entries += dates.rounds_org_omits(day, today)
    return [entry for entry in entries if entry.time]
