"""Work out when each job starts and ends, in all Monte Carlo samples at once.

The arrays have a row for each segment of work and a column for each sample. The rows are filled in
the order that `dispatch` gave, so one pass is enough. That order came from typical durations and
can leave a person idle in a sample, so later work is backfilled into their latest idle interval.
"""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from orgagent.forecast.dispatch import Dispatch, DispatchItem
from orgagent.forecast.weekly_hours import WeeklyHours
from orgagent.forecast.workdays import Floats, Workdays

_NO_SEGMENT = -1


class _IdleInterval(NamedTuple):
    start: Floats
    end: Floats


class _Availability:
    """When one person can take more work, in each sample."""

    def __init__(self, samples: int, weeks: WeeklyHours | None) -> None:
        self.weeks = weeks
        self.free_from = np.zeros(samples, np.float32)
        self.last_segment = np.full(samples, _NO_SEGMENT, np.int32)  # it ends at `free_from`
        self.idle: _IdleInterval | None = None  # the latest that is still unused

    def wait_until(self, start: Floats) -> np.ndarray:
        """Note the idle time before `start`, and return the samples in which there is some."""
        waits = self.free_from < start
        if not np.count_nonzero(waits):
            return waits
        if self.idle:
            np.copyto(self.idle.start, self.free_from, where=waits)
            np.copyto(self.idle.end, start, where=waits)
        else:
            self.idle = _IdleInterval(self.free_from.copy(), np.maximum(start, self.free_from))
        return waits


class Samples:
    """The sampled start and end of each job, in working days."""

    def __init__(
        self,
        jobs: Sequence[DispatchItem],
        duration: Callable[[int, str], Floats],
        releases: Mapping[int, Floats],
        pauses: Mapping[int, Floats],
        days: Workdays,
        count: int,
        traced: bool = True,
        weekly: Mapping[str, WeeklyHours] = {},
    ) -> None:
        """Simulate `count` samples.

        `duration` gives the sampled length of one person's work on a job. `releases` holds the
        earliest starts that are uncertain, and `pauses` waits that delay a job but not its person.
        Only `traced` samples, which take longer, note what `start` and `criticality` need.
        `weekly` has the people who work only so many hours a week.
        """
        self.days = days
        self.count = count
        dispatch = Dispatch(jobs)
        self._segments = dispatch.segments
        self._first_rows: dict[int, int] = {}
        self._last_rows = np.array(dispatch.last_segments, int)
        shape = (len(self._segments), count)
        self._ends = np.zeros(shape, np.float32)
        # If the starts are not kept, each is worked out in the row in which its end will be.
        self._starts = np.zeros(shape, np.float32) if traced else self._ends
        # The driving predecessor of each segment: the one that it had to wait for.
        self._drivers = np.full(shape, _NO_SEGMENT, np.int32) if traced else None
        people: dict[str, _Availability] = {}
        for row, segment in enumerate(self._segments):
            index = segment.job
            self._first_rows.setdefault(index, row)
            self._wait_until_ready(row, jobs[index], releases.get(index))
            if segment.person is None:
                self._ends[row] = self._starts[row]
            else:
                if segment.person not in people:
                    people[segment.person] = _Availability(count, weekly.get(segment.person))
                length = duration(index, segment.person)
                if segment.fraction < 1:
                    length = length * segment.fraction
                self._work(row, people[segment.person], length)
            if index in pauses and row == dispatch.last_segments[index]:
                self._ends[row] += pauses[index]

    def _wait_until_ready(self, row: int, job: DispatchItem, release: Floats | None) -> None:
        """Set a segment's start to when its predecessors, lag and release allow it."""
        segment = self._segments[row]
        start = self._starts[row]
        drivers = self._drivers
        for other in segment.after:
            if drivers is not None:
                drivers[row][self._ends[other] >= start] = other
            np.maximum(start, self._ends[other], out=start)
        if not segment.is_first:
            return
        if job.lag:
            start += job.lag
        if job.release or release is not None:
            earliest = job.release if release is None else release
            if drivers is not None:
                drivers[row][earliest > start] = _NO_SEGMENT
            np.maximum(start, earliest, out=start)

    def _work(self, row: int, person: _Availability, length: Floats) -> None:
        """Book a segment that is ready: first into idle time, and the rest after all else.

        This is the hot loop, so the rows are changed in place, and `count_nonzero` stands for the
        slower `any`.
        """
        start = self._starts[row]
        end = self._ends[row]
        fits = None  # the samples in which all of the work goes into idle time
        if person.idle and not person.weeks:  # weeks are booked in order
            early_start = np.maximum(start, person.idle.start)
            has_room = early_start < person.idle.end
            if np.count_nonzero(has_room):
                room = person.idle.end - early_start
                fits = has_room & (room >= length)
                early_end = early_start + length
                used_until = np.minimum(early_end, person.idle.end)
                np.copyto(person.idle.start, used_until, where=has_room)
                length = length - np.maximum(room, 0)
        waits = person.wait_until(start)
        np.maximum(start, person.free_from, out=start)
        if person.weeks:
            end[:] = person.weeks.book(start, length)
        else:
            np.add(start, length, out=end)
        if self._drivers is not None:
            _trace(self._drivers[row], row, person, ~waits, fits)
        if fits is None:
            person.free_from[:] = end
        else:
            np.copyto(person.free_from, end, where=~fits)
            np.copyto(end, early_end, where=fits)
            if self._drivers is not None:
                np.copyto(start, early_start, where=has_room)

    def start(self, job: int) -> Floats:
        """Return when work on the job first begins, in each sample."""
        assert self._drivers is not None, "the samples were not traced"
        start: Floats = self._starts[self._first_rows[job]]
        return start

    def ends(self, jobs: Sequence[int]) -> Floats:
        """Return when the jobs end, with a row for each job and a column for each sample."""
        return self._ends.take(self._last_rows[list(jobs)], axis=0)

    def finish(self, jobs: Sequence[int]) -> Floats:
        """Return when the last of the jobs ends, in each sample."""
        finish: Floats = self.ends(jobs).max(axis=0, initial=0)
        return finish

    def chance(self, job: int, day: date) -> float:
        """Return the share of the samples in which the job has ended by the end of the day."""
        return self.days.chance_by(self._ends[self._last_rows[job]], day)

    def criticality(self, jobs: Sequence[int]) -> Floats:
        """Return each job's criticality index: how often it is on the critical path to `jobs`."""
        assert self._drivers is not None, "the samples were not traced"
        critical = np.zeros((len(self._last_rows), self.count), bool)
        job_of_row = np.array([segment.job for segment in self._segments], int)
        # In each sample, follow the driving predecessors back from the job that ends last.
        samples = np.arange(self.count)
        last_to_end = self.ends(jobs).argmax(axis=0)
        rows = self._last_rows[list(jobs)][last_to_end]
        while len(rows):
            critical[job_of_row[rows], samples] = True
            rows = self._drivers[rows, samples]
            goes_on = rows != _NO_SEGMENT
            rows = rows[goes_on]
            samples = samples[goes_on]
        shares: Floats = critical.mean(axis=1)
        return shares


def _trace(
    driver: np.ndarray, row: int, person: _Availability, busy: np.ndarray, fits: np.ndarray | None
) -> None:
    """Note the samples in which a segment had to wait for the person's last one."""
    if fits is None:
        has_worked = person.last_segment != _NO_SEGMENT
        np.copyto(driver, person.last_segment, where=busy & has_worked)
        person.last_segment[:] = row
    else:
        np.copyto(driver, person.last_segment, where=busy & ~fits)
        person.last_segment[~fits] = row
