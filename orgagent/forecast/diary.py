"""Track each person's booked hours while resource levelling tries tasks on different days."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date

from orgagent.plan.agenda_stamps import days_later
from orgagent.plan.limits import BookedHours, Share
from orgagent.plan.team import Team
from orgagent.schedule.resource_limits import ResourceLimit, monday_of, with_limits

_ROUNDING = 0.01  # minutes
_LONGEST_BOOKING = 200  # weeks; the rest of a longer task is not counted
_SMALLEST_PART = 5  # minutes
_CLOSED = -1.0  # the room on a day on which nothing can begin


class Diary(BookedHours):
    """Booked hours that keep to the limits, and from which work can be taken out again.

    Tentative hours, such as those of a task with no estimate, steer new dates to other days.
    They are too uncertain to move a date that the user gave, so `can_begin` ignores them.
    """

    def __init__(self, team: Team, limits: Mapping[str, ResourceLimit]) -> None:
        super().__init__(with_limits(team, {name: each.daily for name, each in limits.items()}))
        self._limits = limits
        self._tentative: dict[tuple[str, date], float] = defaultdict(float)
        # The room on each day, by person and ordinal, with which a search skips full days quickly.
        self._free_room: dict[str, dict[int, float]] = defaultdict(dict)
        self._spare_room: dict[str, dict[int, float]] = defaultdict(dict)  # less tentative hours

    def spread(self, people: Sequence[str], first: date, minutes: float) -> Iterator[Share]:
        """Divide work over people and days. What exceeds a weekly limit goes to the next week."""
        if self._limits.keys().isdisjoint(people):
            return super().spread(people, first, minutes)
        return self._spread_with_limits(people, first, minutes)

    def _spread_with_limits(
        self, people: Sequence[str], first: date, minutes: float
    ) -> Iterator[Share]:
        for person in people:
            if person in self._limits:
                yield from self._spread_by_week(person, first, minutes / len(people))
            else:
                yield from super().spread([person], first, minutes / len(people))

    def _spread_by_week(self, person: str, day: date, left: float) -> Iterator[Share]:
        for _ in range(_LONGEST_BOOKING):
            next_week = days_later(monday_of(day), 7)
            for share in super().spread([person], day, min(left, self._limits[person].weekly)):
                if share.day >= next_week:
                    break
                yield share
                left -= share.minutes
            if left <= _ROUNDING:
                return
            day = next_week
            while day < date.max and not self.team.calendar.is_working_day(day):
                day = days_later(day, 1)

    def last_day_of(self, people: Sequence[str], first: date, minutes: float) -> date:
        """Return the day on which work ends, if it begins on the first."""
        last = first
        for share in self.spread(people, first, minutes):
            if share.minutes and share.day > last:
                last = share.day
        return last

    def book(self, people: Sequence[str], first: date, minutes: float) -> None:
        """Add work that begins on a day, whether or not it fits."""
        for person, day, share in self.spread(people, first, minutes):
            self._add(person, day, share)

    def release(self, people: Sequence[str], first: date, minutes: float) -> None:
        """Take out work that was booked."""
        for person, day, share in self.spread(people, first, minutes):
            self._add(person, day, -share)

    def _add(self, person: str, day: date, minutes: float) -> None:
        self.booked[person, day] += minutes
        self._free_room[person].pop(day.toordinal(), None)
        self._spare_room[person].pop(day.toordinal(), None)

    def add_tentative(self, people: Sequence[str], day: date, minutes: float) -> None:
        """Note tentative hours on a day. A negative number takes them out."""
        for person in people:
            self._tentative[person, day] += minutes / len(people)
            self._spare_room[person].pop(day.toordinal(), None)

    def can_begin(self, people: Sequence[str], day: date, minutes: float) -> bool:
        """Whether work that begins on a day stays within everyone's days and weeks."""
        if not self._can_begin(people, day, minutes):
            return False
        limited = [person for person in people if person in self._limits]
        if not limited:
            return True
        added: dict[tuple[str, date], float] = defaultdict(float)
        for share in self.spread(limited, day, minutes * len(limited) / len(people)):
            added[share.person, monday_of(share.day)] += share.minutes
        for (person, monday), more in added.items():
            if more > self._left_of_week(person, monday) + _ROUNDING:
                return False
        return True

    def _left_of_week(self, person: str, day: date) -> float:
        if person not in self._limits:
            return math.inf
        week = [days_later(monday_of(day), offset) for offset in range(7)]
        booked = sum(self.booked.get((person, each), 0) for each in week)
        return self._limits[person].weekly - booked

    def book_in_parts(self, people: Sequence[str], minutes: float, first: date, last: date) -> bool:
        """Book work into whatever is left of some days. If that is not enough, book nothing."""
        parts = []
        missing = 0.0
        for person in people:
            left = minutes / len(people)
            for day in self._days_with_room([person], _SMALLEST_PART, first, last, spare=False):
                room = self.limit(person, day) - self.booked.get((person, day), 0)
                part = max(min(left, room, self._left_of_week(person, day)), 0)
                self._add(person, day, part)
                parts.append(Share(person, day, part))
                left -= part
                if left <= _ROUNDING:
                    break
            missing += left
        if missing <= _ROUNDING:
            return True
        for person, day, part in parts:
            self._add(person, day, -part)
        return False

    def free_days(
        self, people: Sequence[str], minutes: float, first: date, last: date
    ) -> Iterator[date]:
        """Yield the days, from the first to the last, on which the work can begin."""
        for day in self._days_with_room(people, minutes, first, last, spare=False):
            if self.can_begin(people, day, minutes):
                yield day

    def spare_days(
        self, people: Sequence[str], minutes: float, first: date, last: date
    ) -> Iterator[date]:
        """Yield the days that have room to begin some work, even with their tentative hours."""
        return self._days_with_room(people, minutes, first, last, spare=True)

    def _days_with_room(
        self, people: Sequence[str], minutes: float, first: date, last: date, spare: bool
    ) -> Iterator[date]:
        share = minutes / len(people) - _ROUNDING
        person, *others = people
        cache = self._spare_room[person] if spare else self._free_room[person]
        # This is levelling's hot loop, so it counts in ordinals.
        for ordinal in range(first.toordinal(), min(last.toordinal() + 1, date.max.toordinal())):
            room = cache.get(ordinal)
            if room is None:
                room = self._room_on(person, date.fromordinal(ordinal), spare)
                cache[ordinal] = room
            if room >= share:
                day = date.fromordinal(ordinal)
                if all(self._room_on(other, day, spare) >= share for other in others):
                    yield day

    def _room_on(self, person: str, day: date, spare: bool) -> float:
        """Return the most minutes that work may have, to begin on a day."""
        if not self.team.calendar.is_working_day(day):
            return _CLOSED
        used = self.booked.get((person, day), 0)
        if spare:
            used += self._tentative.get((person, day), 0)
        if used <= _ROUNDING:
            return math.inf  # what the day cannot hold runs on into the next
        return self.limit(person, day) - used
