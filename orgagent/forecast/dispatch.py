"""The order in which people take up the work: the most urgent of what is ready, which may interrupt what is less so.

It is settled once, on typical durations. Every simulated future then follows it.
"""

from collections import defaultdict
from collections.abc import Sequence
from heapq import heappop, heappush
from typing import NamedTuple

Urgency = tuple[int, ...]  # lower goes first
_DONE, _READY, _CHOOSE = range(3)  # the order of what happens at one time


class DispatchItem(NamedTuple):
    after: Sequence[int]
    people: Sequence[str]
    days: Sequence[float]  # of each person
    release: float
    lag: float
    urgency: Urgency
    preference: Urgency  # decides among the equally urgent, and interrupts nothing


class Piece(NamedTuple):
    """A stretch of one person's work on a job; or with no person, the moment when all that is before it has ended."""

    job: int
    after: Sequence[int]  # earlier pieces
    person: str | None
    part: float  # of that person's work on the job
    opens: bool  # the job's release and lag apply to it


class Dispatch:
    def __init__(self, jobs: Sequence[DispatchItem]) -> None:
        self.pieces: list[Piece] = []
        self.last = [0] * len(jobs)  # the piece that ends each job
        self._jobs = jobs
        self._events: list[tuple[float, int, int, str]] = []
        self._queues: dict[str, list[tuple[Urgency, Urgency, int]]] = defaultdict(list)
        self._running: dict[
            str, tuple[int, float, float]
        ] = {}  # the job, and when its stretch starts and would end
        self._left: dict[
            tuple[int, str], tuple[float, int]
        ] = {}  # of an interrupted job: the part, and its last piece
        self._ended: dict[int, list[int]] = defaultdict(
            list
        )  # the last piece of each of a job's people
        self._waiting = [len(job.after) for job in jobs]
        self._followers: list[list[int]] = [[] for _ in jobs]
        for index, job in enumerate(jobs):
            for other in job.after:
                self._followers[other].append(index)
            if not job.after:
                heappush(self._events, (job.release, _READY, index, ""))
        while self._events:
            time, kind, index, person = heappop(self._events)
            if kind == _READY:
                self._offer(index, time)
            elif kind == _CHOOSE:
                self._choose(person, time)
            elif self._running.get(person, (None, 0, 0))[::2] == (index, time):
                self._finish(person, time)

    def _offer(self, index: int, time: float) -> None:
        job = self._jobs[index]
        for person in job.people:
            heappush(self._queues[person], (job.urgency, job.preference, index))
            heappush(self._events, (time, _CHOOSE, 0, person))
        if not job.people:
            self._end(index, self._add(index, None, 0), time)

    def _choose(self, person: str, time: float) -> None:
        if not (queue := self._queues[person]):
            return
        if person in self._running:
            index, start, end = self._running[person]
            job = self._jobs[index]
            if queue[0][0] >= job.urgency or end <= time:
                return
            if time > start:
                left = self._part_left(index, person)
                part = left * (time - start) / (end - start)
                self._left[index, person] = left - part, self._add(index, person, part)
            heappush(queue, (job.urgency, job.preference, index))
        job = self._jobs[index := heappop(queue)[2]]
        end = time + self._part_left(index, person) * job.days[job.people.index(person)]
        self._running[person] = index, time, end
        heappush(self._events, (end, _DONE, index, person))

    def _finish(self, person: str, time: float) -> None:
        index = self._running.pop(person)[0]
        heappush(self._events, (time, _CHOOSE, 0, person))
        ended = self._ended[index]
        ended.append(self._add(index, person, self._part_left(index, person)))
        if len(ended) == len(self._jobs[index].people):
            if len(ended) > 1:
                self.pieces.append(Piece(index, ended, None, 0, False))
            self._end(index, len(self.pieces) - 1, time)

    def _part_left(self, index: int, person: str) -> float:
        return self._left.get((index, person), (1, 0))[0]

    def _add(self, index: int, person: str | None, part: float) -> int:
        resumed = self._left.get((index, person or "")) if person is not None else None
        after = [resumed[1]] if resumed else [self.last[other] for other in self._jobs[index].after]
        self.pieces.append(Piece(index, after, person, part, not resumed))
        return len(self.pieces) - 1

    def _end(self, index: int, piece: int, time: float) -> None:
        self.last[index] = piece
        for other in self._followers[index]:
            self._waiting[other] -= 1
            if not self._waiting[other]:
                job = self._jobs[other]
                heappush(self._events, (max(time + job.lag, job.release), _READY, other, ""))
