"""Find values for the variables of a condition."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache

from orgagent.htn.conditions import NO, Atom, Binding, Compare, Condition, Var, conjuncts, variables
from orgagent.htn.evaluate import evaluate, truth
from orgagent.htn.world import CONFLICTED, LATER, UNKNOWN, State

Types = Mapping[str, Sequence[str]]  # of each parameter


class Missing(Exception):
    """Nothing says what this parameter could be."""


@lru_cache(maxsize=4096)
def _parts(condition: Condition) -> list[tuple[Condition, frozenset[str]]]:
    return [(part, frozenset(variables(part))) for part in conjuncts(condition)]


def bindings(
    condition: Condition,
    wanted: Sequence[str],
    types: Types,
    state: State,
    binding: Binding,
    tick: Callable[[], None],
) -> Iterator[Binding]:
    """Each way to give values to the wanted variables, which include the condition's, that does not refute it."""
    stack = [(iter([binding]), _parts(condition))]
    while stack:
        if (current := next(stack[-1][0], None)) is None:
            stack.pop()
            continue
        tick()
        left = []
        for part, names in stack[-1][1]:
            if not names <= current.keys():
                left.append((part, names))
            elif truth(part, state, current) == "refuted":
                break
        else:
            if (free := next((name for name in wanted if name not in current), None)) is None:
                yield current
            else:
                stack.append((_extended(left, free, types, state, current), left))


def _extended(
    parts: Sequence[tuple[Condition, frozenset[str]]],
    free: str,
    types: Types,
    state: State,
    binding: Binding,
) -> Iterator[Binding]:
    """With values for one more variable at least: from the facts if they can tell, and else from the objects."""
    world = state.world
    for part, _ in parts:
        if isinstance(part, Compare) and part.operator == "=":
            for side, other in ((part.left, part.right), (part.right, part.left)):
                if (
                    isinstance(side, Var)
                    and side.name not in binding
                    and binding.keys() >= set(variables(other))
                ):
                    value = binding[other.name] if isinstance(other, Var) else other
                    value = value if isinstance(value, str) else evaluate(value, state, binding)
                    if value not in (UNKNOWN, LATER, CONFLICTED):
                        fits = world.fits(value, types.get(side.name, ()))
                        return iter(
                            [{**binding, side.name: world.spelling.get(value, value)}] * fits
                        )
    atoms = [(len(names - binding.keys()), part) for part, names in parts if isinstance(part, Atom)]
    if atoms:
        _, atom = min(
            atoms, key=lambda pair: (pair[0], len(state.facts.get(pair[1].name.casefold(), ())))
        )
        if (found := list(_facts_like(atom, types, state, binding))) or world.closed:
            return iter(found)
    if not (objects := world.of_type(types.get(free, ()))) and not world.closed:
        raise Missing(free)
    return ({**binding, free: name} for name in objects)


def _facts_like(atom: Atom, types: Types, state: State, binding: Binding) -> Iterator[Binding]:
    world = state.world
    terms = [
        binding.get(term.name, term) if isinstance(term, Var) else term for term in atom.arguments
    ]
    fixed = [(place, term.casefold()) for place, term in enumerate(terms) if isinstance(term, str)]
    free = [(place, term.name) for place, term in enumerate(terms) if isinstance(term, Var)]
    for arguments, value in state.facts.get(atom.name.casefold(), {}).items():
        if (
            value != NO
            and len(arguments) == len(terms)
            and all(arguments[place] == word for place, word in fixed)
        ):
            new = {name: arguments[place] for place, name in free}
            if all(
                new[name] == arguments[place] and world.fits(new[name], types.get(name, ()))
                for place, name in free
            ):
                yield {
                    **binding,
                    **{name: world.spelling.get(word, word) for name, word in new.items()},
                }
