"""Schedule activities under limited resources: a genetic search over orders, each improved by justifying it."""

import random
from bisect import bisect_right
from collections.abc import Callable, Sequence
from heapq import heapify, heappop, heappush
from typing import NamedTuple

_POPULATION = 30
_PASSES = 3  # schedules for each order: forwards, backwards and forwards again
_SHAKE = 0.25  # how far a first order's places are moved at random, as a share of its length
_MOVES = 2
_MOST_GAPS = 200  # stretches that are searched for room before going to the end, which keeps a schedule linear


class Activity(NamedTuple):
    length: int
    after: Sequence[int]
    needs: Sequence[tuple[int, int]] = ()  # a resource, and how much of it
    release: int = 0
    lag: int = 0  # between the end of those before it and its start


class Schedule(NamedTuple):
    cost: float
    order: list[int]
    ends: list[int]


class _Resource:
    """What is free from each time until the next."""

    def __init__(self, capacity: int) -> None:
        self.times, self.free = [0], [capacity]

    def earliest(self, start: int, length: int, amount: int) -> int:
        times, free = self.times, self.free
        place = bisect_right(times, start) - 1
        limit = place + _MOST_GAPS
        while place < len(times) and times[place] < start + length:
            if free[place] < amount:
                if place > limit:
                    return times[-1]
                start = times[place + 1]
            place += 1
        return start

    def take(self, start: int, end: int, amount: int) -> None:
        first, last = self._split(start), self._split(end)
        for place in range(first, last):
            self.free[place] -= amount
        for place in (last, first):  # joining equal stretches keeps a person's full diary short
            if place and self.free[place] == self.free[place - 1]:
                del self.times[place], self.free[place]

    def _split(self, time: int) -> int:
        place = bisect_right(self.times, time)
        if self.times[place - 1] == time:
            return place - 1
        self.times.insert(place, time)
        self.free.insert(place, self.free[place - 1])
        return place


class Scheduler:
    def __init__(self, activities: Sequence[Activity], capacities: Sequence[int]) -> None:
        """Each activity comes after those that it names, and needs no more of a resource than there is."""
        self.activities, self.capacities = activities, capacities
        self.followers: list[list[int]] = [[] for _ in activities]
        for index, activity in enumerate(activities):
            for other in activity.after:
                self.followers[other].append(index)
        self._mirrored = [
            Activity(a.length, later, a.needs)
            for a, later in zip(activities, self.followers, strict=True)
        ]
        self.schedules = 0  # made so far

    def order_by(self, keys: Sequence[float] | Sequence[tuple[float, ...]]) -> list[int]:
        """Always the lowest key among those whose predecessors are placed."""
        waiting = [len(activity.after) for activity in self.activities]
        ready = [(keys[index], index) for index, count in enumerate(waiting) if not count]
        heapify(ready)
        order = []
        while ready:
            order.append(index := heappop(ready)[1])
            for other in self.followers[index]:
                waiting[other] -= 1
                if not waiting[other]:
                    heappush(ready, (keys[other], other))
        return order

    def longest_chain_first(self) -> list[int]:
        behind = [0] * len(self.activities)
        for index in reversed(range(len(behind))):
            behind[index] = max(
                (behind[other] + self.activities[other].length for other in self.followers[index]),
                default=0,
            )
        return self.order_by([-length for length in behind])

    def ends(self, order: Sequence[int], mirrored: bool = False) -> list[int]:
        """Place each activity in turn, as early as it fits."""
        self.schedules += 1
        activities = self._mirrored if mirrored else self.activities
        resources = list(map(_Resource, self.capacities))
        ends = [0] * len(activities)
        for index in order:
            length, after, needs, release, lag = activities[index]
            start = max(release, max([ends[other] for other in after]) + lag) if after else release
            if length and needs:
                settled = place = 0
                while settled < len(needs):
                    resource, amount = needs[place % len(needs)]
                    earliest = resources[resource].earliest(start, length, amount)
                    start, settled, place = (
                        earliest,
                        1 if earliest > start else settled + 1,
                        place + 1,
                    )
                for resource, amount in needs:
                    resources[resource].take(start, start + length, amount)
            ends[index] = start + length
        return ends

    def search(
        self,
        cost: Callable[[list[int]], float],
        orders: Sequence[list[int]],
        budget: int,
        seed: int = 0,
    ) -> Schedule:
        """The best that `budget` schedules find, beginning from the given orders."""
        chance, size = random.Random(seed), len(self.activities)
        population: dict[tuple[int, ...], Schedule] = {}
        for number in range(max(budget // _PASSES, 1)):
            if number < len(orders):
                order = orders[number]
            elif number < _POPULATION:
                places = _places(chance.choice(orders))
                order = self.order_by([place + chance.gauss(0, _SHAKE * size) for place in places])
            else:
                members = list(population.values())
                order = self._mutated(
                    _crossed(chance.choice(members).order, chance.choice(members).order, chance),
                    chance,
                )
            schedule = self._justified(order, cost)
            population[tuple(schedule.ends)] = schedule
            if len(population) > _POPULATION:
                del population[max(population, key=lambda ends: population[ends].cost)]
        return min(population.values(), key=lambda schedule: schedule.cost)

    def _justified(self, order: list[int], cost: Callable[[list[int]], float]) -> Schedule:
        """Pushing everything as late as it goes, and then as early, closes gaps."""
        first = self.ends(order)
        backwards = sorted(order, key=first.__getitem__)[::-1]
        mirrored = self.ends(backwards, mirrored=True)
        forwards = sorted(backwards, key=mirrored.__getitem__)[::-1]
        second = self.ends(forwards)
        best = min(
            Schedule(cost(second), forwards, second),
            Schedule(cost(first), order, first),
            key=lambda s: s.cost,
        )
        return best._replace(
            order=sorted(
                best.order, key=lambda index: best.ends[index] - self.activities[index].length
            )
        )

    def _mutated(self, order: list[int], chance: random.Random) -> list[int]:
        """Move a few activities to anywhere between their predecessors and their followers."""
        for _ in range(_MOVES):
            index = order.pop(chance.randrange(len(order)))
            places = _places([*order, index])
            low = max((places[other] + 1 for other in self.activities[index].after), default=0)
            high = min((places[other] for other in self.followers[index]), default=len(order))
            order.insert(chance.randint(low, high), index)
        return order


def _places(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def _crossed(mother: list[int], father: list[int], chance: random.Random) -> list[int]:
    """The mother's order, but for a stretch that follows the father's. Both respect the dependencies, so it does."""
    first, last = sorted((chance.randrange(len(mother)), chance.randrange(len(mother) + 1)))
    middle = set(mother[first:last])
    return mother[:first] + [index for index in father if index in middle] + mother[last:]
