"""Schedule activities under limited resources, by a genetic search over their order.

An order lists each activity after its predecessors. The serial schedule generation scheme turns it
into a schedule: each activity in turn starts as early as it fits. Forward-backward improvement
(justification) then closes the gaps. Crossover and mutation both keep predecessors first, so every
schedule that the search meets is feasible.
"""

import random
from collections.abc import Callable, Sequence
from heapq import heapify, heappop, heappush
from operator import attrgetter
from typing import NamedTuple

from orgagent.schedule.resource_profile import ResourceProfile

_POPULATION = 30
_PASSES = 3  # schedules for each order: forwards, backwards and forwards again
_JITTER = 0.25  # how far the positions in a first order move at random, as a share of its length
_MUTATIONS = 2

CostFunction = Callable[[list[int]], float]  # of the end times


class Activity(NamedTuple):
    """Work that cannot be interrupted. Times are whole numbers, in any unit."""

    length: int
    after: Sequence[int]  # its predecessors
    needs: Sequence[tuple[int, int]] = ()  # a resource, and how much of it
    release: int = 0  # its earliest start
    lag: int = 0  # between the end of its predecessors and its start


class Schedule(NamedTuple):
    """An order of the activities, with the end times that it gives."""

    cost: float
    order: list[int]
    ends: list[int]


class Scheduler:
    """Builds schedules for one project.

    Each activity must be listed after its predecessors, and need no more than there is.
    """

    def __init__(self, activities: Sequence[Activity], capacities: Sequence[int]) -> None:
        self.activities = activities
        self.capacities = capacities
        self.schedules = 0  # made so far
        self._successors: list[list[int]] = [[] for _ in activities]
        for index, activity in enumerate(activities):
            for predecessor in activity.after:
                self._successors[predecessor].append(index)
        self._reversed = [
            Activity(activity.length, successors, activity.needs)
            for activity, successors in zip(activities, self._successors, strict=True)
        ]

    def order_by(self, keys: Sequence[float] | Sequence[tuple[float, ...]]) -> list[int]:
        """Order by a priority rule: always the lowest key whose predecessors are placed."""
        unplaced = [len(activity.after) for activity in self.activities]
        ready = [(keys[index], index) for index, count in enumerate(unplaced) if not count]
        heapify(ready)
        order = []
        while ready:
            _, index = heappop(ready)
            order.append(index)
            for successor in self._successors[index]:
                unplaced[successor] -= 1
                if not unplaced[successor]:
                    heappush(ready, (keys[successor], successor))
        return order

    def longest_chain_first(self) -> list[int]:
        """Order by the longest path that follows each activity (the latest-finish-time rule)."""
        tails = [0] * len(self.activities)
        for index in reversed(range(len(tails))):
            for successor in self._successors[index]:
                tail = tails[successor] + self.activities[successor].length
                tails[index] = max(tails[index], tail)
        return self.order_by([-tail for tail in tails])

    def ends(self, order: Sequence[int], backwards: bool = False) -> list[int]:
        """Place each activity in turn, as early as it fits, and return when each ends.

        With `backwards`, time runs from the end of the project to its start.
        """
        self.schedules += 1
        activities = self._reversed if backwards else self.activities
        resources = list(map(ResourceProfile, self.capacities))
        ends = [0] * len(activities)
        # This is the search's hot loop, so it is kept in one piece.
        for index in order:
            length, after, needs, start, lag = activities[index]
            if after:
                start = max(start, max([ends[other] for other in after]) + lag)
            if length and needs:
                # Ask the resources in rotation until all of them accept the same start.
                accepted = 0
                turn = 0
                while accepted < len(needs):
                    resource, amount = needs[turn % len(needs)]
                    earliest = resources[resource].earliest(start, length, amount)
                    if earliest > start:
                        start = earliest
                        accepted = 0
                    accepted += 1
                    turn += 1
                for resource, amount in needs:
                    resources[resource].take(start, start + length, amount)
            ends[index] = start + length
        return ends

    def search(
        self, cost: CostFunction, orders: Sequence[list[int]], budget: int, seed: int = 0
    ) -> Schedule:
        """Return the best of `budget` schedules, beginning from the given orders."""
        rng = random.Random(seed)
        # Keyed by end times, so that copies of one schedule cannot fill the population.
        population: dict[tuple[int, ...], Schedule] = {}
        for number in range(max(budget // _PASSES, 1)):
            if number < len(orders):
                order = orders[number]
            elif number < _POPULATION:
                order = self._jittered(rng.choice(orders), rng)
            else:
                members = list(population.values())
                mother = rng.choice(members)
                father = rng.choice(members)
                order = _crossover(mother.order, father.order, rng)
                self._mutate(order, rng)
            schedule = self._justified(order, cost)
            population[tuple(schedule.ends)] = schedule
            if len(population) > _POPULATION:
                worst = max(population.values(), key=attrgetter("cost"))
                del population[tuple(worst.ends)]
        return min(population.values(), key=attrgetter("cost"))

    def _jittered(self, order: list[int], rng: random.Random) -> list[int]:
        sigma = _JITTER * len(self.activities)
        return self.order_by([position + rng.gauss(0, sigma) for position in _positions(order)])

    def _justified(self, order: list[int], cost: CostFunction) -> Schedule:
        """Close gaps by pushing everything as late as it goes, and then as early."""
        ends = self.ends(order)
        backward_order = _latest_first(order, ends)
        backward_ends = self.ends(backward_order, backwards=True)
        forward_order = _latest_first(backward_order, backward_ends)
        forward_ends = self.ends(forward_order)
        justified = Schedule(cost(forward_ends), forward_order, forward_ends)
        original = Schedule(cost(ends), order, ends)
        best = min(justified, original, key=attrgetter("cost"))

        def start(index: int) -> int:
            return best.ends[index] - self.activities[index].length

        return best._replace(order=sorted(best.order, key=start))

    def _mutate(self, order: list[int], rng: random.Random) -> None:
        """Move a few activities to anywhere between their predecessors and their successors."""
        for _ in range(_MUTATIONS):
            index = order.pop(rng.randrange(len(order)))
            positions = _positions([*order, index])
            low = 0
            for predecessor in self.activities[index].after:
                low = max(low, positions[predecessor] + 1)
            high = len(order)
            for successor in self._successors[index]:
                high = min(high, positions[successor])
            order.insert(rng.randint(low, high), index)


def _latest_first(order: list[int], ends: list[int]) -> list[int]:
    """Ties are reversed too, which keeps activities of no length on the right side of others."""
    return sorted(order, key=ends.__getitem__)[::-1]


def _positions(order: Sequence[int]) -> list[int]:
    """Return where each activity stands in the order."""
    return sorted(range(len(order)), key=order.__getitem__)


def _crossover(mother: list[int], father: list[int], rng: random.Random) -> list[int]:
    """Two-point crossover: the mother's order, with one section put in the father's order."""
    cuts = [rng.randrange(len(mother)), rng.randrange(len(mother) + 1)]
    first, last = sorted(cuts)
    section = set(mother[first:last])
    reordered = [index for index in father if index in section]
    return mother[:first] + reordered + mother[last:]
