"""Which planned steps must wait for which. The search tried one order; any that respects these works as well."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from orgagent.htn.conditions import Atom, Part, ground, walk
from orgagent.htn.evaluate import fact_of
from orgagent.htn.method_reader import order, waits
from orgagent.htn.result import PlanNode
from orgagent.htn.world import UNKNOWN, Fact

_ANY = (UNKNOWN,)


class Footprint(NamedTuple):
    """The facts that a step and those under it touch. One with a variable left in it stands for all of its name."""

    reads: frozenset[Fact]
    writes: frozenset[Fact]


def _facts(node: PlanNode, parts: Sequence[Part]) -> frozenset[Fact]:
    atoms = (
        each
        for part in parts
        for each in walk(ground(part, node.binding))
        if isinstance(each, Atom)
    )
    facts = (fact_of(atom, {}) for atom in atoms)
    return frozenset(
        (name, _ANY if UNKNOWN in arguments else arguments) for name, arguments in facts
    )


class _Users:
    """By fact, a bit mask of the steps so far that touch it."""

    def __init__(self) -> None:
        self._of_fact: dict[Fact, int] = defaultdict(int)
        self._of_name: dict[str, int] = defaultdict(int)

    def add(self, facts: Iterable[Fact], place: int) -> None:
        for fact in facts:
            self._of_fact[fact] |= 1 << place
            self._of_name[fact[0]] |= 1 << place

    def of(self, facts: Iterable[Fact]) -> int:
        found = 0
        for name, arguments in facts:
            found |= self._of_name[name] if arguments == _ANY else self._of_fact[name, arguments]
            found |= self._of_fact[name, _ANY]
        return found


class Ordering:
    def __init__(self) -> None:
        self._footprints: dict[int, Footprint] = {}

    def footprint(self, node: PlanNode) -> Footprint:
        if id(node) not in self._footprints:
            step, below = node.step, list(map(self.footprint, node.children))
            effects = *step.start_effects, *step.effects
            reads: list[Part] = [
                step.when,
                step.needs,
                step.holds,
                step.needs_at_end,
                *(e.value for e in effects),
            ]
            reads += [step.duration or "", node.method.guard if node.method else ""]
            writes = [
                *(effect.atom for effect in effects),
                *filter(None, [step.observe]),
                *node.unsettled,
            ]
            self._footprints[id(node)] = Footprint(
                _facts(node, reads).union(*(each.reads for each in below)),
                _facts(node, writes).union(*(each.writes for each in below)),
            )
        return self._footprints[id(node)]

    def earlier(self, group: PlanNode) -> list[int]:
        """For each child, a bit mask of all the children that come before it, directly or not."""
        children, stated = group.children, waits(group.step)
        places = {child.index: place for place, child in enumerate(children) if child.index >= 0}
        # A step that was left out passes on what it would have waited for.
        by_step: dict[int, int] = {}
        for index in order(group.step):
            by_step[index] = 0
            for other in stated[index]:
                by_step[index] |= by_step[other] | (1 << places[other] if other in places else 0)
        masks: list[int] = []
        readers, writers = _Users(), _Users()
        questions = 0
        for place, child in enumerate(children):
            mask, questions = (
                (0, questions | 1 << place)
                if child.index < 0
                else (by_step[child.index] | questions, 0)
            )
            reads, writes = self.footprint(child)
            mask |= writers.of(reads | writes) | readers.of(writes)
            readers.add(reads, place)
            writers.add(writes, place)
            masks.append(mask | _inherited(mask, masks))
        return masks


def _inherited(mask: int, masks: Sequence[int]) -> int:
    found = 0
    for place in nearest(mask, masks):
        found |= masks[place]
    return found


def nearest(mask: int, masks: Sequence[int]) -> list[int]:
    """Those in the mask that no other in it implies."""
    found = []
    while mask:
        found.append(place := mask.bit_length() - 1)
        mask &= ~(1 << place | masks[place])
    return found[::-1]
