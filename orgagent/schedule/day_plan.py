"""Fit one person's tasks into their free time, in order of rank, while keeping deadlines.

First `deadlines` selects the deadlines that can be met. Then the time is filled in order of rank,
and a task gets only as much time as the slack of the earlier deadlines allows. So the selected
deadlines can still be met after every block of work.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from orgagent.plan.calendar import TimeSpan
from orgagent.schedule.deadlines import NO_DEADLINE, DayJob, Deadlines
from orgagent.schedule.free_minutes import FreeMinutes

_SPLIT_FROM = 90  # minutes; a shorter job is split only to meet a deadline
_SHORTEST_PART = 45  # minutes


class WorkBlock(NamedTuple):
    """Unbroken work on one job."""

    job: int
    period: TimeSpan


class DayPlanner(Deadlines):
    """Plans jobs into periods of free time, all of which may be worked."""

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
        self._least = [NO_DEADLINE]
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
            if deadline != NO_DEADLINE:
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
        if idle <= slack.before(NO_DEADLINE):
            return _Turn(None, idle)
        index = min(ready, key=self._deadlines.__getitem__)
        room = min(length, slack.before(self._deadlines[index]))
        return _Turn(index, min(self._left[index], room))

    def _work(self, index: int, minutes: int) -> None:
        self._left[index] -= minutes
        if self._deadlines[index] != NO_DEADLINE:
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
