"""Find values for the variables of a condition.

This is a backtracking join. Each round binds at least one more variable: from an equation if one
can be solved, else from the facts that match an atom, else from the objects of the variable's type.
A conjunct is judged as soon as all its variables are bound, which prunes the rest.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from orgagent.htn.conditions import NO, Atom, Binding, Compare, Condition, Var, conjuncts, variables
from orgagent.htn.evaluate import evaluate, truth
from orgagent.htn.world import CONFLICTED, LATER, UNKNOWN, State, World

Types = Mapping[str, Sequence[str]]  # of each parameter


class UnboundVariable(Exception):
    """Nothing says what this variable could be."""

    def __init__(self, name: str) -> None:
        self.name = name


class _Conjunct(NamedTuple):
    condition: Condition
    variables: frozenset[str]


@lru_cache(maxsize=4096)
def _conjuncts(condition: Condition) -> list[_Conjunct]:
    return [_Conjunct(part, frozenset(variables(part))) for part in conjuncts(condition)]


def bindings(
    condition: Condition,
    wanted: Sequence[str],
    types: Types,
    state: State,
    binding: Binding,
    tick: Callable[[], None],
) -> Iterator[Binding]:
    """Each extension of the binding to the wanted variables that does not refute the condition.

    The wanted variables include the condition's. `tick` is called for each binding that is tried.
    """
    # Each level holds the bindings left to try, and the conjuncts that they have yet to pass.
    stack = [(iter([binding]), _conjuncts(condition))]
    while stack:
        candidates, unjudged = stack[-1]
        candidate = next(candidates, None)
        if candidate is None:
            stack.pop()
            continue
        tick()
        remaining = _still_unbound(unjudged, state, candidate)
        if remaining is None:
            continue
        for name in wanted:
            if name not in candidate:
                stack.append((_extensions(remaining, name, types, state, candidate), remaining))
                break
        else:
            yield candidate


def _still_unbound(
    parts: Sequence[_Conjunct], state: State, binding: Binding
) -> list[_Conjunct] | None:
    """The conjuncts that cannot be judged yet, or None if one of the others is refuted."""
    remaining = []
    for part in parts:
        if not part.variables <= binding.keys():
            remaining.append(part)
        elif truth(part.condition, state, binding) == "refuted":
            return None
    return remaining


def _extensions(
    parts: Sequence[_Conjunct], free: str, types: Types, state: State, binding: Binding
) -> Iterator[Binding]:
    """The binding with values for at least one more variable, which is `free` as a last resort."""
    world = state.world
    if solution := _solve_an_equation(parts, state, binding):
        name, value = solution
        if world.fits(value, types.get(name, ())):
            yield {**binding, name: world.as_written(value)}
        return

    if atom := _most_selective_atom(parts, state, binding):
        matches = list(_matching_facts(atom, types, state, binding))
        if matches or world.closed:
            yield from matches
            return

    objects = world.of_type(types.get(free, ()))
    if not objects and not world.closed:
        raise UnboundVariable(free)
    for name in objects:
        yield {**binding, free: name}


def _solve_an_equation(
    parts: Sequence[_Conjunct], state: State, binding: Binding
) -> tuple[str, str] | None:
    """A free variable that one of the conjuncts equates with a known value, and that value."""
    for part, _ in parts:
        if not (isinstance(part, Compare) and part.operator == "="):
            continue
        for side, other in ((part.left, part.right), (part.right, part.left)):
            if not isinstance(side, Var) or side.name in binding:
                continue
            if not binding.keys() >= set(variables(other)):
                continue
            if isinstance(other, Var):
                value = binding[other.name]
            elif isinstance(other, str):
                value = other
            else:
                value = evaluate(other, state, binding)
            if value not in (UNKNOWN, LATER, CONFLICTED):
                return side.name, value
    return None


def _most_selective_atom(parts: Sequence[_Conjunct], state: State, binding: Binding) -> Atom | None:
    """The atom with the fewest free variables, and of those the one with the fewest facts."""
    best = None
    lowest_cost = None
    for part, names in parts:
        if isinstance(part, Atom):
            facts = state.facts.get(part.name.casefold(), ())
            cost = (len(names - binding.keys()), len(facts))
            if lowest_cost is None or cost < lowest_cost:
                best = part
                lowest_cost = cost
    return best


def _matching_facts(atom: Atom, types: Types, state: State, binding: Binding) -> Iterator[Binding]:
    """The binding, extended to unify the atom with each fact that is not false."""
    constants: dict[int, str] = {}  # by position among the arguments
    free: dict[int, str] = {}
    for position, term in enumerate(atom.arguments):
        if isinstance(term, str):
            constants[position] = term.casefold()
        elif term.name in binding:
            constants[position] = binding[term.name].casefold()
        else:
            free[position] = term.name

    # A hot loop, over every fact of that name. Narrowing by one constant at a time is quickest.
    facts = state.facts.get(atom.name.casefold(), {})
    arity = len(atom.arguments)
    candidates = [arguments for arguments in facts if len(arguments) == arity]
    for position, word in constants.items():
        candidates = [arguments for arguments in candidates if arguments[position] == word]

    for arguments in candidates:
        if facts[arguments] == NO:
            continue
        values = _unify(free, arguments, types, state.world)
        if values is not None:
            yield {**binding, **values}


def _unify(
    free: Mapping[int, str], arguments: Sequence[str], types: Types, world: World
) -> Binding | None:
    """The values that a fact gives the variables at these positions, if they can take them."""
    words: dict[str, str] = {}
    for position, name in free.items():
        word = arguments[position]
        if name in words and words[name] != word:
            return None
        if not world.fits(word, types.get(name, ())):
            return None
        words[name] = word
    return {name: world.as_written(word) for name, word in words.items()}
