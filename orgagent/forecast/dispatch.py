"""Work out the order in which people do their tasks, for the Monte Carlo forecast.

Each person works on the most urgent of their jobs that is ready, and puts it down when a more
urgent one becomes ready (pre-emptive dispatching). Simulating that for every random sample would be
slow, so it is done once, on typical durations. The result is a list of segments, or unbroken
stretches of work, which every sample then follows. Each is listed after all that it waits for.
"""

from collections import defaultdict
from collections.abc import Sequence
from heapq import heappop, heappush
from typing import NamedTuple

import msgspec

Priority = tuple[int, ...]  # lower goes first

# The kinds of event, in the order in which those of one time are handled.
_DONE, _READY, _CHOOSE = range(3)


class DispatchItem(msgspec.Struct, frozen=True, gc=False):
    """A job to be dispatched. Times are in working days."""

    after: Sequence[int]  # its predecessors
    people: Sequence[str] = ()
    days: Sequence[float] = ()  # of each person
    release: float = 0  # its earliest start
    lag: float = 0  # between the end of its predecessors and its start
    urgency: Priority = ()
    preference: Priority = ()  # decides among the equally urgent, and interrupts nothing


class WorkSegment(msgspec.Struct, frozen=True, gc=False):
    """One person's unbroken work on a job. With no person, it only joins earlier segments."""

    job: int
    after: Sequence[int]  # earlier segments
    person: str | None
    fraction: float  # of that person's work on the job
    is_first: bool  # the job's release and lag apply to it


class _RunningJob(msgspec.Struct, frozen=True, gc=False):
    job: int
    start: float
    end: float  # unless it is interrupted


class _InterruptedJob(NamedTuple):
    fraction_left: float
    last_segment: int


class Dispatch:
    """Runs the discrete-event simulation. Its results are `segments` and `last_segments`."""

    def __init__(self, jobs: Sequence[DispatchItem]) -> None:
        self.segments: list[WorkSegment] = []
        self.last_segments = [0] * len(jobs)  # the one that ends each job
        self._jobs = jobs
        # The heaps hold plain tuples, for speed. An event is a time, a kind, a job and a person.
        self._events: list[tuple[float, int, int, str]] = []
        self._queues: dict[str, list[tuple[Priority, Priority, int]]] = defaultdict(list)
        self._about_to_choose: set[str] = set()
        self._running: dict[str, _RunningJob] = {}
        self._interrupted: dict[tuple[int, str | None], _InterruptedJob] = {}
        # For each job, the last segment of each person who has finished their share.
        self._finished: dict[int, list[int]] = defaultdict(list)
        self._open_predecessors = [len(job.after) for job in jobs]
        self._successors: list[list[int]] = [[] for _ in jobs]
        for index, job in enumerate(jobs):
            for predecessor in job.after:
                self._successors[predecessor].append(index)
            if not job.after:
                heappush(self._events, (job.release, _READY, index, ""))
        self._run()

    def _run(self) -> None:
        while self._events:
            time, kind, index, person = heappop(self._events)
            if kind == _READY:
                self._make_ready(index, time)
            elif kind == _CHOOSE:
                self._choose(person, time)
            else:
                running = self._running.get(person)
                # An interrupted job leaves an event behind that no longer applies.
                if running and running.job == index and running.end == time:
                    self._finish_share(person, time)

    def _make_ready(self, index: int, time: float) -> None:
        job = self._jobs[index]
        for person in job.people:
            self._enqueue(index, person)
            self._choose_soon(person, time)
        if not job.people:
            self._add_segment(index, None, 0)
            self._finish_job(index, time)

    def _enqueue(self, index: int, person: str) -> None:
        job = self._jobs[index]
        heappush(self._queues[person], (job.urgency, job.preference, index))

    def _choose_soon(self, person: str, time: float) -> None:
        """Let the person choose once, after all that becomes ready at this time."""
        if person not in self._about_to_choose:
            self._about_to_choose.add(person)
            heappush(self._events, (time, _CHOOSE, 0, person))

    def _choose(self, person: str, time: float) -> None:
        """Start the person's most urgent job, unless the one in hand is as urgent."""
        self._about_to_choose.remove(person)
        queue = self._queues[person]
        if not queue:
            return
        if running := self._running.get(person):
            urgency, _, _ = queue[0]
            if urgency >= self._jobs[running.job].urgency or running.end <= time:
                return
            self._interrupt(person, running, time)
        _, _, index = heappop(queue)
        job = self._jobs[index]
        length = job.days[job.people.index(person)]
        end = time + self._fraction_left(index, person) * length
        self._running[person] = _RunningJob(index, time, end)
        heappush(self._events, (end, _DONE, index, person))

    def _interrupt(self, person: str, running: _RunningJob, time: float) -> None:
        index = running.job
        if time > running.start:
            left = self._fraction_left(index, person)
            done = left * (time - running.start) / (running.end - running.start)
            segment = self._add_segment(index, person, done)
            self._interrupted[index, person] = _InterruptedJob(left - done, segment)
        self._enqueue(index, person)

    def _finish_share(self, person: str, time: float) -> None:
        """End one person's work on a job, and the job too if they were the last."""
        index = self._running.pop(person).job
        self._choose_soon(person, time)
        finished = self._finished[index]
        finished.append(self._add_segment(index, person, self._fraction_left(index, person)))
        if len(finished) < len(self._jobs[index].people):
            return
        if len(finished) > 1:
            join = WorkSegment(index, after=finished, person=None, fraction=0, is_first=False)
            self.segments.append(join)
        self._finish_job(index, time)

    def _finish_job(self, index: int, time: float) -> None:
        """End a job with the newest segment, and release the successors that waited for it."""
        self.last_segments[index] = len(self.segments) - 1
        for successor in self._successors[index]:
            self._open_predecessors[successor] -= 1
            if not self._open_predecessors[successor]:
                job = self._jobs[successor]
                ready = max(time + job.lag, job.release)
                heappush(self._events, (ready, _READY, successor, ""))

    def _fraction_left(self, index: int, person: str) -> float:
        interrupted = self._interrupted.get((index, person))
        return interrupted.fraction_left if interrupted else 1

    def _add_segment(self, index: int, person: str | None, fraction: float) -> int:
        interrupted = self._interrupted.get((index, person))
        if interrupted:
            after = [interrupted.last_segment]
        else:
            after = [self.last_segments[other] for other in self._jobs[index].after]
        self.segments.append(WorkSegment(index, after, person, fraction, not interrupted))
        return len(self.segments) - 1
