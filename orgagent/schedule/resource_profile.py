"""How much of one resource is free over time, while a schedule is being built."""

from bisect import bisect_right

# After so many intervals an activity goes to the end, so that a schedule takes linear time.
_MOST_INTERVALS_SEARCHED = 200


class ResourceProfile:
    """A step function: `free[i]` units are free from `times[i]` until the next time."""

    def __init__(self, capacity: int) -> None:
        self.times = [0]
        self.free = [capacity]

    def earliest(self, start: int, length: int, amount: int) -> int:
        """Return the first time, from `start` on, when `amount` stays free for `length`."""
        times = self.times
        free = self.free
        interval = bisect_right(times, start) - 1
        limit = interval + _MOST_INTERVALS_SEARCHED
        while interval < len(times) and times[interval] < start + length:
            if free[interval] < amount:
                if interval > limit:
                    return times[-1]
                start = times[interval + 1]
            interval += 1
        return start

    def take(self, start: int, end: int, amount: int) -> None:
        """Reserve `amount` from `start` until `end`."""
        first = self._split(start)
        last = self._split(end)
        for interval in range(first, last):
            self.free[interval] -= amount
        # Merging equal neighbours keeps the profile of a fully booked person short.
        for interval in (last, first):
            if interval and self.free[interval] == self.free[interval - 1]:
                del self.times[interval]
                del self.free[interval]

    def _split(self, time: int) -> int:
        """Make an interval begin at this time, and return its index."""
        interval = bisect_right(self.times, time)
        if self.times[interval - 1] == time:
            return interval - 1
        self.times.insert(interval, time)
        self.free.insert(interval, self.free[interval - 1])
        return interval
