"""Work out which deadlines one person can meet in their free time.

The day plan and resource levelling both use this.

A job can be put down and taken up again, and for such jobs earliest-deadline-first meets every
deadline that any order can. So a set of deadlines is feasible exactly if no interval must hold more
work than it has room for. The deadlines are accepted, one by one, while they stay feasible.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import accumulate
from typing import Any, NamedTuple

from orgagent.org.outline import lazy
from orgagent.plan.calendar import TimeSpan
from orgagent.schedule.free_minutes import Allowance, FreeMinutes
from orgagent.schedule.free_time import last_minutes, subtract, total_minutes

NO_DEADLINE = 10**15


class DayJob(NamedTuple):
    """Some work. One of no length marks a moment, such as the end of a project."""

    minutes: int
    after: Sequence[int] = ()  # the jobs that it waits for, which come before it in the list
    release: datetime = datetime.min  # its earliest start
    due: datetime | None = None
    wanted_from: datetime = datetime.min  # before this, it is started only to meet a deadline
    rank: tuple[Any, ...] = ()  # the lowest goes first
    priority: int = 0  # when deadlines compete, the lowest keeps its own


def without_deadlines(jobs: Sequence[DayJob], given_up: Sequence[int]) -> list[DayJob]:
    """The jobs, with some of them no longer due."""
    revised = list(jobs)
    for index in given_up:
        revised[index] = jobs[index]._replace(due=None)
    return revised


class _Window(NamedTuple):
    release: int
    deadline: int


class Deadlines:
    """Admits the jobs' deadlines into some periods. `missed` has those that it gave up."""

    def __init__(
        self,
        jobs: Sequence[DayJob],
        periods: Sequence[TimeSpan],
        allowances: Sequence[Allowance] = (),
    ) -> None:
        self.jobs = jobs
        self.time = FreeMinutes(periods, allowances)
        # No job can start before those that it waits for can.
        self.starts: list[datetime] = []
        for job in jobs:
            self.starts.append(max([job.release, *(self.starts[other] for other in job.after)]))
        self._releases = list(map(self.time.before, self.starts))
        # The admitted deadline of each job, which may be that of one that waits for it.
        self.deadlines = [NO_DEADLINE] * len(jobs)
        self._demand: Counter[_Window] = Counter()
        self.missed = [index for index in self._goals() if not self._admit(index)]

    def _goals(self) -> list[int]:
        """The jobs with deadlines, by priority. Taking the small ones first keeps the most."""
        sizes: list[int] = []
        for job in self.jobs:
            size = job.minutes + sum(sizes[other] for other in job.after)
            sizes.append(min(size, NO_DEADLINE))
        goals = [index for index, job in enumerate(self.jobs) if job.due]
        return sorted(goals, key=lambda index: (self.jobs[index].priority, sizes[index]))

    def needed_for(self, goal: int, deadline: int = -1) -> set[int]:
        """A job and all that it waits for, less those that are already due by `deadline`."""
        needed: set[int] = set()
        pending = [goal]
        while pending:
            index = pending.pop()
            if index not in needed and self.deadlines[index] > deadline:
                needed.add(index)
                pending += self.jobs[index].after
        return needed

    def _admit(self, goal: int) -> bool:
        due = self.jobs[goal].due
        assert due
        if self.starts[goal] > due:
            return False
        deadline = self.time.before(due)
        needed = self.needed_for(goal, deadline)
        demand = self._demand_with(needed, deadline)
        if not self._is_feasible(demand):
            return False
        self._demand = demand
        for index in needed:
            self.deadlines[index] = deadline
        return True

    def _demand_with(self, needed: set[int], deadline: int) -> Counter[_Window]:
        demand = self._demand.copy()
        for index in needed:
            minutes = self.jobs[index].minutes
            if self.deadlines[index] != NO_DEADLINE:
                demand[_Window(self._releases[index], self.deadlines[index])] -= minutes
            demand[_Window(self._releases[index], deadline)] += minutes
        return demand

    def _is_feasible(self, demand: Counter[_Window]) -> bool:
        """Whether the work that must lie inside each interval fits into it."""
        by_release = defaultdict(list)
        for window in demand:
            by_release[window.release].append(window)
        # Of the work that is released at the interval's start or later, by deadline.
        work_by = dict.fromkeys(sorted({window.deadline for window in demand}), 0)
        for start in sorted(by_release, reverse=True):
            for window in by_release[start]:
                work_by[window.deadline] += demand[window]
            work = 0
            for deadline, minutes in work_by.items():
                work += minutes
                if minutes and work > self.time.room(start, deadline):
                    return False
        return True

    @lazy
    def admitted(self) -> list[int]:
        """The jobs that the admitted deadlines need."""
        return [index for index, deadline in enumerate(self.deadlines) if deadline != NO_DEADLINE]

    def holds_with(self, later_starts: Mapping[int, int]) -> bool:
        """Whether the admitted deadlines can still be met if some jobs may not begin so soon.

        Each start is counted in the free minutes of `time`.
        """
        releases = dict(later_starts)
        for index in self._admitted_waiters:
            for other in self.jobs[index].after:
                if other in releases:
                    releases[index] = max(releases.get(index, 0), releases[other])
        demand = self._demand.copy()
        for index, release in releases.items():
            if release > self._releases[index]:
                minutes = self.jobs[index].minutes
                demand[_Window(self._releases[index], self.deadlines[index])] -= minutes
                demand[_Window(release, self.deadlines[index])] += minutes
        return self._is_feasible(demand)

    @lazy
    def _admitted_waiters(self) -> list[int]:
        return [index for index in self.admitted if self.jobs[index].after]

    def hours_over_allowance(self) -> list[TimeSpan]:
        """The time to leave unused in each week: the latest that no admitted deadline needs."""
        unused: list[TimeSpan] = []
        for week, allowed in self.time.allowances:
            periods = [each for each in self.time.periods if week.start <= each.start < week.end]
            excess = total_minutes(periods) - allowed
            for period in reversed(periods):
                if excess <= 0:
                    break
                spare = self._spare_end(period, excess, unused)
                unused.append(spare)
                excess -= spare.minutes
        return unused

    def _spare_end(self, period: TimeSpan, most: int, unused: list[TimeSpan]) -> TimeSpan:
        """The longest end of a period, up to `most` minutes, that the deadlines can do without."""
        jobs = without_deadlines(self.jobs, self.missed)

        def is_needed(minutes: int) -> bool:
            periods = subtract(self.time.periods, [*unused, last_minutes(period, minutes)])
            return bool(Deadlines(jobs, periods, self.time.allowances).missed)

        most = min(most, period.minutes)
        if is_needed(most):
            most = bisect_left(range(most), True, key=is_needed) - 1
        return last_minutes(period, most)

    def earliest_finish(self, goal: int) -> datetime | None:
        """The first end of a free period by which a missed job can be done, beside the others."""

        def is_enough(deadline: int) -> bool:
            return self._is_feasible(self._demand_with(self.needed_for(goal, deadline), deadline))

        ends = self.time.offsets[1:]
        first = bisect_right(ends, self._releases[goal])
        index = bisect_left(ends, True, lo=first, key=is_enough)
        return self.time.periods[index].end if index < len(ends) else None

    def room_for(self, goal: int) -> int:
        """The free minutes before a missed job's deadline that other admitted work leaves."""
        due = self.jobs[goal].due
        assert due
        needed = self.needed_for(goal)
        own = [index for index in needed if self.jobs[index].minutes] or [goal]
        start = min(self._releases[index] for index in own)
        deadline = self.time.before(due)
        others = self._demand.copy()
        for index in needed:
            window = _Window(self._releases[index], self.deadlines[index])
            others[window] -= self.jobs[index].minutes
        work_by: Counter[int] = Counter({deadline: 0})
        for window, minutes in others.items():
            work_by[max(window.deadline, deadline)] += minutes
        ends = sorted(work_by)
        totals = accumulate(work_by[end] for end in ends)
        room = self.time.room
        spare = min(room(0, end) - total for end, total in zip(ends, totals, strict=True))
        return max(min(spare, room(start, deadline)), 0)
