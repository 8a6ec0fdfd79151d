"""Play the work out in all futures at once. Each row is a piece of work, and each column a future."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from orgagent.forecast.dispatch import Dispatch, DispatchItem
from orgagent.forecast.workdays import Floats, Workdays

_NOTHING = -1


class _Person:
    def __init__(self, futures: int) -> None:
        self.free = np.zeros(futures, np.float32)
        self.last = np.full(futures, _NOTHING, np.int32)  # the piece that keeps them until then
        self.idle: tuple[Floats, Floats] | None = None  # the latest stretch that is still unused


class Futures:
    """When each job starts and ends, in working days."""

    def __init__(
        self,
        jobs: Sequence[DispatchItem],
        duration: Callable[[int, str], Floats],
        releases: Mapping[int, Floats],
        pauses: Mapping[int, Floats],
        days: Workdays,
        count: int,
    ) -> None:
        """`releases` holds those that are uncertain, and `pauses` the waits that delay a job but not its person."""
        self.days, self.count = days, count
        dispatch = Dispatch(jobs)
        self._pieces, self._last = dispatch.pieces, np.array(dispatch.last, int)
        self._first = {piece.job: row for row, piece in reversed(list(enumerate(self._pieces)))}
        self._starts, self._ends = np.zeros((2, len(self._pieces), count), np.float32)
        self._causes = np.full(
            (len(self._pieces), count), _NOTHING, np.int32
        )  # the piece that each had to wait for
        people: dict[str, _Person] = {}
        for row, piece in enumerate(self._pieces):
            job, ready, cause = jobs[piece.job], self._starts[row], self._causes[row]
            for other in piece.after:
                cause[self._ends[other] >= ready] = other
                np.maximum(ready, self._ends[other], out=ready)
            if piece.opens and job.lag:
                ready += job.lag
            if piece.opens and (job.release or piece.job in releases):
                release = releases.get(piece.job, job.release)
                cause[release > ready] = _NOTHING
                np.maximum(ready, release, out=ready)
            if piece.person is None:
                self._ends[row] = ready
            else:
                person = people.get(piece.person) or people.setdefault(piece.person, _Person(count))
                self._work(row, person, duration(piece.job, piece.person) * piece.part)
            if piece.job in pauses and row == dispatch.last[piece.job]:
                self._ends[row] += pauses[piece.job]

    def _work(self, row: int, person: _Person, length: Floats) -> None:
        start, end, cause = self._starts[row], self._ends[row], self._causes[row]
        fitted = None
        if person.idle:  # nobody sits still while something else is ready
            idle_from, idle_until = person.idle
            early = np.maximum(start, idle_from)
            room = idle_until - early
            if (usable := room > 0).any():
                fitted = usable & (room >= length)
                early_end = early + length
                np.copyto(idle_from, np.minimum(early_end, idle_until), where=usable)
                length = length - np.maximum(room, 0)
        busy = person.free >= start
        if not busy.all():
            if person.idle:
                np.copyto(person.idle[0], person.free, where=~busy)
                np.copyto(person.idle[1], start, where=~busy)
            else:
                person.idle = person.free.copy(), np.maximum(start, person.free)
        np.maximum(start, person.free, out=start)
        np.add(start, length, out=end)
        if fitted is None:
            np.copyto(cause, person.last, where=busy & (person.last != _NOTHING))
            person.free[:], person.last[:] = end, row
        else:
            np.copyto(cause, person.last, where=busy & ~fitted)
            np.copyto(person.free, end, where=~fitted)
            person.last[~fitted] = row
            np.copyto(end, early_end, where=fitted)
            np.copyto(start, early, where=usable)

    def start(self, job: int) -> Floats:
        start: Floats = self._starts[self._first[job]]
        return start

    def ends(self, jobs: Sequence[int]) -> Floats:
        return self._ends.take(self._last[list(jobs)], axis=0)

    def finish(self, jobs: Sequence[int]) -> Floats:
        """When the last of them ends."""
        finish: Floats = self.ends(jobs).max(axis=0, initial=0)
        return finish

    def criticality(self, jobs: Sequence[int]) -> Floats:
        """For each job, the share of futures in which it is on the chain that decides when these end."""
        columns = np.arange(self.count)
        on_chain = np.zeros((len(self._last), self.count), bool)
        job_of = np.array([piece.job for piece in self._pieces], int)
        rows = self._last[list(jobs)][self.ends(jobs).argmax(axis=0)]
        while len(rows):
            on_chain[job_of[rows], columns] = True
            rows = self._causes[rows, columns]
            rows, columns = rows[rows != _NOTHING], columns[rows != _NOTHING]
        shares: Floats = on_chain.mean(axis=1)
        return shares
