"""Fit one person's jobs into their free time: the best ranked first, but no deadline missed.

Time is counted in free minutes, so that appointments and nights drop out. A job can be put down
and taken up again, and for such jobs earliest-deadline-first meets every deadline that any order
can. So a set of deadlines is feasible exactly if no interval must hold more work than its length.

First the deadlines are admitted, one by one, while they stay feasible. Then the time is filled in
order of rank, and a job gets only as long as the slack of the earlier deadlines allows. Thus the
admitted deadlines are feasible after every block.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import accumulate
from typing import Any, NamedTuple

from orgagent.plan.calendar import TimeSpan

_NO_DEADLINE = 10**15
_SPLIT_FROM = 90  # minutes; a shorter job is split only to meet a deadline
_SHORTEST_PART = 45  # minutes


class DayJob(NamedTuple):
    """Some work. One of no length marks a moment, such as the end of a project."""

    minutes: int
    after: Sequence[int] = ()  # the jobs that it waits for, which come before it in the list
    release: datetime = datetime.min  # its earliest start
    due: datetime | None = None
    wanted_from: datetime = datetime.min  # before this, it is started only to meet a deadline
    rank: tuple[Any, ...] = ()  # the lowest goes first
    priority: int = 0  # when deadlines compete, the lowest keeps its own


class WorkBlock(NamedTuple):
    """Unbroken work on one job."""

    job: int
    period: TimeSpan


class FreeMinutes:
    """Converts between moments and the number of free minutes before them."""

    def __init__(self, periods: Sequence[TimeSpan]) -> None:
        self.periods = periods
        self.offsets = [0, *accumulate(period.minutes for period in periods)]
        self._ends = [period.end for period in periods]

    def before(self, moment: datetime) -> int:
        """How many free minutes lie before a moment."""
        index = bisect_right(self._ends, moment)
        if index == len(self.periods) or moment <= self.periods[index].start:
            return self.offsets[index]
        return self.offsets[index] + TimeSpan(self.periods[index].start, moment).minutes

    def end_of(self, minutes: int) -> datetime | None:
        """The moment at which so many free minutes have passed. None if there are fewer."""
        index = max(bisect_left(self.offsets, minutes) - 1, 0)
        if index >= len(self.periods):
            return None
        return self.periods[index].start + timedelta(minutes=minutes - self.offsets[index])


class _Window(NamedTuple):
    release: int
    deadline: int


def _is_feasible(demand: Counter[_Window]) -> bool:
    """Whether the work that must lie inside each interval fits into it."""
    by_deadline = sorted(demand, key=lambda window: window.deadline)
    for start in sorted({window.release for window in demand}):
        work = 0
        for window in by_deadline:
            if window.release >= start:
                work += demand[window]
                if work and work > window.deadline - start:
                    return False
    return True


class DayPlanner:
    """Plans jobs into periods of free time. `missed` has those whose deadlines it gave up."""

    def __init__(self, jobs: Sequence[DayJob], periods: Sequence[TimeSpan]) -> None:
        self.jobs = jobs
        self.time = FreeMinutes(periods)
        # No job can start before those that it waits for can.
        self.starts: list[datetime] = []
        for job in jobs:
            self.starts.append(max([job.release, *(self.starts[other] for other in job.after)]))
        self._releases = list(map(self.time.before, self.starts))
        # The admitted deadline of each job, which may be that of one that waits for it.
        self.deadlines = [_NO_DEADLINE] * len(jobs)
        self._demand: Counter[_Window] = Counter()
        self.missed = [index for index in self._goals() if not self._admit(index)]

    def _goals(self) -> list[int]:
        """The jobs with deadlines, by priority. Taking the small ones first keeps the most."""
        sizes: list[int] = []
        for job in self.jobs:
            size = job.minutes + sum(sizes[other] for other in job.after)
            sizes.append(min(size, _NO_DEADLINE))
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
        if not _is_feasible(demand):
            return False
        self._demand = demand
        for index in needed:
            self.deadlines[index] = deadline
        return True

    def _demand_with(self, needed: set[int], deadline: int) -> Counter[_Window]:
        demand = self._demand.copy()
        for index in needed:
            minutes = self.jobs[index].minutes
            if self.deadlines[index] != _NO_DEADLINE:
                demand[_Window(self._releases[index], self.deadlines[index])] -= minutes
            demand[_Window(self._releases[index], deadline)] += minutes
        return demand

    def earliest_finish(self, goal: int) -> datetime | None:
        """The first end of a free period by which a missed job can be done, beside the others."""

        def is_enough(deadline: int) -> bool:
            return _is_feasible(self._demand_with(self.needed_for(goal, deadline), deadline))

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
        spare = min(end - total for end, total in zip(ends, totals, strict=True))
        return max(min(spare, deadline - start), 0)

    def blocks(self, until: datetime) -> list[WorkBlock]:
        """The blocks of the periods that begin before a moment, in order."""
        filler = _Filler(self.jobs, self._releases, self.deadlines, self.time)
        blocks: list[WorkBlock] = []
        for period, offset in zip(self.time.periods, self.time.offsets, strict=False):
            if period.start >= until:
                break
            for block in filler.fill(period, offset):
                last = blocks[-1] if blocks else None
                if last and last.job == block.job and last.period.end == block.period.start:
                    blocks[-1] = WorkBlock(block.job, TimeSpan(last.period.start, block.period.end))
                else:
                    blocks.append(block)
        return blocks


class _Slack:
    """For how long the work on each admitted deadline can be put off, at one moment."""

    def __init__(self, work_by: Counter[int], now: int) -> None:
        self._deadlines = sorted(+work_by)
        self._least = [_NO_DEADLINE]
        work = 0
        for deadline in self._deadlines:
            work += work_by[deadline]
            self._least.append(min(self._least[-1], deadline - now - work))

    def before(self, deadline: int) -> int:
        """The least slack of the deadlines that are earlier than one."""
        return self._least[bisect_left(self._deadlines, deadline)]


class _Turn(NamedTuple):
    job: int | None  # None is idle time
    minutes: int


class _Filler:
    """Chooses block after block, and keeps count of the work that is left."""

    def __init__(
        self, jobs: Sequence[DayJob], releases: list[int], deadlines: list[int], time: FreeMinutes
    ) -> None:
        self._jobs = jobs
        self._releases = releases
        self._deadlines = deadlines
        self._wanted = [time.before(job.wanted_from) for job in jobs]
        self._left = [job.minutes for job in jobs]
        self._by_rank = sorted(range(len(jobs)), key=lambda index: jobs[index].rank)
        self._work_by: Counter[int] = Counter()
        for job, deadline in zip(jobs, deadlines, strict=True):
            if deadline != _NO_DEADLINE:
                self._work_by[deadline] += job.minutes
        self._waiters: list[list[int]] = [[] for _ in jobs]
        self._waits_for = [len(job.after) for job in jobs]
        for index, job in enumerate(jobs):
            for other in job.after:
                self._waiters[other].append(index)
        for index, job in enumerate(jobs):
            if not (job.minutes or job.after):
                self._finish(index)

    def fill(self, period: TimeSpan, offset: int) -> Iterator[WorkBlock]:
        """The blocks of a period, before which there are `offset` free minutes."""
        now = offset
        end = offset + period.minutes
        while now < end:
            job, minutes = self._choose(now, end - now)
            if job is not None:
                start = period.start + timedelta(minutes=now - offset)
                yield WorkBlock(job, TimeSpan(start, start + timedelta(minutes=minutes)))
                self._work(job, minutes)
            now += minutes

    def _choose(self, now: int, length: int) -> _Turn:
        slack = _Slack(self._work_by, now)
        ready = []
        for index in self._by_rank:
            if not self._left[index] or self._waits_for[index] or self._releases[index] > now:
                continue
            ready.append(index)
            if self._wanted[index] > now:
                continue
            left = self._left[index]
            room = min(length, slack.before(self._deadlines[index]))
            if left <= room:
                return _Turn(index, left)
            if left >= _SPLIT_FROM and room >= _SHORTEST_PART:
                return _Turn(index, room)

        # Nothing that is wanted fits. Work goes on only if a deadline cannot spare the time.
        later = [moment - now for moment in (*self._releases, *self._wanted) if moment > now]
        idle = min([length, *later])
        if idle <= slack.before(_NO_DEADLINE):
            return _Turn(None, idle)
        index = min(ready, key=self._deadlines.__getitem__)
        room = min(length, slack.before(self._deadlines[index]))
        return _Turn(index, min(self._left[index], room))

    def _work(self, index: int, minutes: int) -> None:
        self._left[index] -= minutes
        if self._deadlines[index] != _NO_DEADLINE:
            self._work_by[self._deadlines[index]] -= minutes
        if not self._left[index]:
            self._finish(index)

    def _finish(self, index: int) -> None:
        """Release the jobs that wait for one. Those of no length finish with it."""
        finished = [index]
        while finished:
            for waiter in self._waiters[finished.pop()]:
                self._waits_for[waiter] -= 1
                if not (self._waits_for[waiter] or self._jobs[waiter].minutes):
                    finished.append(waiter)
