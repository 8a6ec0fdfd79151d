"""Strongly connected components, against their definition."""

import random

import pytest

from orgagent.plan.components import strong_components


def reachable(successors, start):
    found = [start]
    for vertex in found:
        found += set(successors[vertex]) - set(found)
    return set(found)


@pytest.mark.parametrize("size", [1, 3, 8, 20])
def test_each_component_is_whole_and_follows_all_that_it_leads_to(size):
    chance = random.Random(size)
    for _ in range(200):
        successors = [chance.choices(range(size), k=chance.randrange(3)) for _ in range(size)]
        reach = [reachable(successors, vertex) for vertex in range(size)]
        seen = []
        for component in strong_components(successors):
            first = component[0]
            assert set(component) == {other for other in reach[first] if first in reach[other]}
            seen += component
            assert reach[first] <= set(seen)
        assert sorted(seen) == list(range(size))
