"""Let the planner handle a condition on an unknown fact, by adding a step that finds it out.

Inside a conditional branch, the branch's condition is assumed to hold. Once some step will find a
fact out, the fact gets the placeholder value `LATER`, so that nothing asks for it twice.
"""

from typing import NamedTuple

from orgagent.htn.conditions import (
    ALWAYS,
    NO,
    YES,
    Atom,
    Binding,
    Compare,
    Condition,
    Done,
    Effect,
    Not,
    atoms_in,
    conjuncts,
    walk,
)
from orgagent.htn.evaluate import after, doubts, fact_of, truth
from orgagent.htn.model import ANY_ANSWER, MethodStep
from orgagent.htn.records import FIND_OUT
from orgagent.htn.result import NO_INDEX, PlanNode, Stop
from orgagent.htn.world import LATER, Fact, State

_DONE = "\0done"  # names the facts that stand for `done "Title"`; no text can spell it


class Sensing(NamedTuple):
    """The sensing actions that a condition calls for."""

    questions: list[PlanNode]
    state: State  # after them
    is_certain: bool  # the condition is known to hold without them


def find_out(condition: Condition, state: State, binding: Binding) -> Sensing:
    """Add a step for each fact that leaves the condition unknown. Raises Stop at a conflict."""
    if condition == ALWAYS:
        return Sensing([], state, is_certain=True)
    verdict = truth(condition, state, binding)
    if verdict == "satisfied":
        return Sensing([], state, is_certain=True)
    unknowns = doubts(condition, state, binding)
    if verdict == "conflicted":
        raise Stop.at_conflict(unknowns[0])

    compared = _compared_names(condition)
    questions = []
    for unknown in unknowns:
        if isinstance(unknown, Done):
            fact: Fact = (_DONE, (unknown.title,))
            step = MethodStep(unknown.title)
        else:
            fact = fact_of(unknown)
            step = _question(unknown, takes_any_value=unknown.name in compared)
        if state.get(fact) != LATER:
            questions.append(PlanNode(step, {}, step.title, NO_INDEX))
            state = state.changed([(fact, LATER)])
    return Sensing(questions, state, is_certain=False)


def _compared_names(condition: Condition) -> set[str]:
    """The names of the facts whose value matters, and not only whether they hold."""
    comparisons = [part for part in walk(condition) if isinstance(part, Compare)]
    return {atom.name for atom in atoms_in(*comparisons)}


def _question(atom: Atom, takes_any_value: bool) -> MethodStep:
    title = FIND_OUT + atom.name.replace("_", " ").replace("-", " ")
    if atom.arguments:
        title += f" ({', '.join(map(str, atom.arguments))})"
    if takes_any_value:
        return MethodStep(title, observe=atom, answers=(ANY_ANSWER,))
    return MethodStep(f"{title}?", observe=atom)


def is_premature(condition: Condition, state: State, binding: Binding) -> bool:
    """Whether the condition is false, or rests on a fact that no step so far finds out."""
    if truth(condition, state, binding) == "refuted":
        return True
    for unknown in doubts(condition, state, binding):
        if isinstance(unknown, Atom) and state.get(fact_of(unknown)) != LATER:
            return True
    return False


def assuming(condition: Condition, state: State, binding: Binding) -> State:
    """The state inside a branch, as far as its condition plainly tells."""
    effects = []
    for part in conjuncts(condition):
        if truth(part, state, binding) != "unknown":
            continue
        match part:
            case Atom() as atom:
                effects.append(Effect(atom, YES))
            case Not(Atom() as atom):
                effects.append(Effect(atom, NO))
            case Compare("=", Atom() as atom, str() as value):
                effects.append(Effect(atom, value))
    return after(effects, state, binding)
