"""Which planned steps must wait for which. The search tried one order; any that respects these works as well."""

from collections.abc import Sequence
from typing import NamedTuple

from orgagent.knowhow.conditions import Atom, Part, Var, ground, walk
from orgagent.knowhow.reading import order, waits
from orgagent.knowhow.result import Node
from orgagent.knowhow.truth import fact_of
from orgagent.knowhow.world import Fact


class Touched(NamedTuple):
    facts: frozenset[Fact] = frozenset()
    kinds: frozenset[str] = frozenset()  # the names of those, and of the families
    families: frozenset[str] = frozenset()  # names for which any arguments count

    def meets(self, other: "Touched") -> bool:
        apart = self.facts.isdisjoint(other.facts) and self.families.isdisjoint(other.kinds)
        return not (apart and other.families.isdisjoint(self.kinds))


class Footprint(NamedTuple):
    reads: Touched
    writes: Touched


def _touched(node: Node, parts: Sequence[Part], below: Sequence[Touched]) -> Touched:
    atoms = [each for part in parts for each in walk(ground(part, node.binding)) if isinstance(each, Atom)]
    families = {atom.name.casefold() for atom in atoms if any(isinstance(term, Var) for term in atom.arguments)}
    own = Touched(
        frozenset(fact_of(a, {}) for a in atoms), frozenset(a.name.casefold() for a in atoms), frozenset(families)
    )
    return Touched(*(frozenset().union(*sets) for sets in zip(own, *below, strict=True)))


class Ordering:
    def __init__(self) -> None:
        self._footprints: dict[int, Footprint] = {}

    def footprint(self, node: Node) -> Footprint:
        if id(node) not in self._footprints:
            step, below = node.step, list(map(self.footprint, node.children))
            effects = *step.start_effects, *step.effects
            reads: list[Part] = [step.when, step.needs, step.holds, step.needs_at_end, *(e.value for e in effects)]
            reads += [step.duration or "", node.method.guard if node.method else ""]
            writes = [*(effect.atom for effect in effects), *filter(None, [step.observe]), *node.unsettled]
            self._footprints[id(node)] = Footprint(
                _touched(node, reads, [each.reads for each in below]),
                _touched(node, writes, [each.writes for each in below]),
            )
        return self._footprints[id(node)]

    def earlier(self, group: Node) -> list[int]:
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
        touching: list[tuple[int, Footprint]] = []
        questions = 0
        for place, child in enumerate(children):
            mask, questions = (0, questions | 1 << place) if child.index < 0 else (by_step[child.index] | questions, 0)
            reads, writes = footprint = self.footprint(child)
            if reads.kinds or writes.kinds:
                for other, theirs in reversed(touching):
                    if not mask >> other & 1 and (
                        writes.meets(theirs.reads) or writes.meets(theirs.writes) or reads.meets(theirs.writes)
                    ):
                        mask |= 1 << other | masks[other]
                touching.append((place, footprint))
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
