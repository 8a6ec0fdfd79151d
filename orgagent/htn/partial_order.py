"""Deorder a plan: find which planned steps must wait for which.

The search tried one total order. Two steps keep that order only if the method says so, or if one
changes a fact that the other reads or changes. Any order that respects this works as well.

A set of a group's children is a bit mask, in which bit `i` stands for the child at position `i`.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from orgagent.htn.conditions import Binding, Part, atoms_in, ground
from orgagent.htn.evaluate import fact_of
from orgagent.htn.method_reader import order, waits
from orgagent.htn.result import NO_INDEX, PlanNode
from orgagent.htn.world import UNKNOWN, Fact

# A fact with a variable left in it gets these arguments, and stands for all facts of its name.
_ANY_ARGUMENTS = (UNKNOWN,)


class Footprint(NamedTuple):
    """The facts that a step and those under it touch."""

    reads: set[Fact]
    writes: set[Fact]


class _FactIndex:
    """By fact, the mask of the children so far that touch it."""

    def __init__(self) -> None:
        self._by_fact: dict[Fact, int] = defaultdict(int)
        self._by_name: dict[str, int] = defaultdict(int)

    def add(self, facts: Iterable[Fact], position: int) -> None:
        for name, arguments in facts:
            self._by_fact[name, arguments] |= 1 << position
            self._by_name[name] |= 1 << position

    def touching(self, facts: Iterable[Fact]) -> int:
        mask = 0
        for name, arguments in facts:
            if arguments == _ANY_ARGUMENTS:
                mask |= self._by_name[name]
            else:
                mask |= self._by_fact[name, arguments] | self._by_fact[name, _ANY_ARGUMENTS]
        return mask


class Ordering:
    """Orders the groups of one tree, and works out each node's footprint only once."""

    def __init__(self) -> None:
        self._footprints: dict[int, Footprint] = {}

    def predecessors(self, group: PlanNode) -> list[int]:
        """For each child, the mask of all the children that come before it, directly or not."""
        stated = _stated_predecessors(group)
        readers = _FactIndex()
        writers = _FactIndex()
        questions = 0  # those that were added for the next step
        masks: list[int] = []
        for position, child in enumerate(group.children):
            if child.index == NO_INDEX:
                mask = 0
                questions |= 1 << position
            else:
                mask = stated[child.index] | questions
                questions = 0
            reads, writes = self._footprint(child)
            mask |= writers.touching(reads | writes) | readers.touching(writes)
            readers.add(reads, position)
            writers.add(writes, position)
            for direct in direct_predecessors(mask, masks):
                mask |= masks[direct]
            masks.append(mask)
        return masks

    def _footprint(self, node: PlanNode) -> Footprint:
        if id(node) not in self._footprints:
            inputs = node.step.inputs
            if node.method:
                inputs.append(node.method.guard)
            reads = _facts(inputs, node.binding)
            writes = _facts([*node.step.changed_atoms, *node.unsettled], node.binding)
            for child in node.children:
                below = self._footprint(child)
                reads |= below.reads
                writes |= below.writes
            self._footprints[id(node)] = Footprint(reads, writes)
        return self._footprints[id(node)]


def _facts(parts: Sequence[Part], binding: Binding) -> set[Fact]:
    facts = set()
    for part in parts:
        for atom in atoms_in(ground(part, binding)):
            name, arguments = fact_of(atom)
            if UNKNOWN in arguments:
                arguments = _ANY_ARGUMENTS
            facts.add((name, arguments))
    return facts


def _stated_predecessors(group: PlanNode) -> dict[int, int]:
    """By the index of each step, the mask of the children that the method puts before it.

    A step that was left out of the plan passes on what it would have waited for.
    """
    bits = {child.index: 1 << position for position, child in enumerate(group.children)}
    direct = waits(group.step)
    masks: dict[int, int] = {}
    for index in order(group.step):
        masks[index] = 0
        for other in direct[index]:
            masks[index] |= masks[other] | bits.get(other, 0)
    return masks


def direct_predecessors(mask: int, masks: Sequence[int]) -> list[int]:
    """The transitive reduction: the positions in the mask that no other in it implies."""
    positions = []
    while mask:
        latest = mask.bit_length() - 1
        positions.append(latest)
        mask &= ~(1 << latest | masks[latest])
    return sorted(positions)
