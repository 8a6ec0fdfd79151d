"""Where a search stands: the steps that it has entered and not yet left, from the innermost outwards."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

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
    all_of,
    conjuncts,
    walk,
)
from orgagent.htn.evaluate import after, doubts, fact_of, truth
from orgagent.htn.method_reader import waits
from orgagent.htn.method_selection import step_variables, types_of
from orgagent.htn.model import ANY_ANSWER, Method, MethodStep
from orgagent.htn.records import FIND_OUT
from orgagent.htn.result import PlanNode, PlanResult, Stop
from orgagent.htn.unification import Types
from orgagent.htn.world import LATER, State


class Shape(NamedTuple):
    """What is worth working out once for a step. Sets of its own steps are bit masks."""

    variables: list[str]
    entry: Condition  # what binds those
    before: list[int]  # for each of its steps, those that it waits for
    everything: int
    quiet_end: bool  # nothing is asked or changed when it ends


def shape_of(step: MethodStep) -> Shape:
    parts = len(step.steps) or step.kind == "goal"
    return Shape(
        step_variables(step),
        all_of(step.when, step.needs),
        [sum(1 << index for index in others) for others in waits(step)],
        (1 << parts) - 1,
        step.needs_at_end == ALWAYS and not step.effects and not step.observe,
    )


class Frame(Struct, frozen=True):
    node: PlanNode  # so far
    shape: Shape
    parent: "Frame | None"
    method: Method | None  # that the step is written in
    entered: int = 0  # the signature of the state in which it was
    done: int = 0
    rest: int = 0  # the same number for the same work left outside it
    depth: int = 0
    size: int = 0  # of the whole plan so far
    last: bool = False  # the search ends when it does

    @property
    def types(self) -> Types:
        return types_of(self.method) if self.method else {}

    def lineage(self) -> "Iterator[Frame]":
        frame: Frame | None = self
        while frame:
            yield frame
            frame = frame.parent

    def ready(self) -> Iterator[int]:
        """The steps that could come next, in written order."""
        left = self.shape.everything & ~self.done
        while left:
            index = (left & -left).bit_length() - 1
            left &= left - 1
            if not self.shape.before[index] & ~self.done:
                yield index

    def having(self, nodes: Sequence[PlanNode], done: int = 0, **changes: object) -> "Frame":
        node = replace(self.node, children=(*self.node.children, *nodes), **changes)
        return replace(self, node=node, done=self.done | done)


def settled(condition: Condition, state: State, binding: Binding) -> tuple[list[PlanNode], State]:
    """Tasks that find out what the condition leaves unknown, but for what the plan will bring to light anyway."""
    found, verdict = doubts(condition, state, binding), truth(condition, state, binding)
    if verdict == "conflicted":
        raise Stop(PlanResult(status="conflict", conflict=found[0]))
    valued = {
        a.name
        for c in walk(condition)
        if isinstance(c, Compare)
        for a in walk(c)
        if isinstance(a, Atom)
    }
    nodes = []
    for doubt in found:
        fact = ("\0done", (doubt.title,)) if isinstance(doubt, Done) else fact_of(doubt, {})
        if state.get(fact) != LATER:
            step = (
                MethodStep(doubt.title)
                if isinstance(doubt, Done)
                else _question(doubt, doubt.name in valued)
            )
            nodes.append(PlanNode(step, {}, step.title, -1))
            state = state.changed([(fact, LATER)])
    return nodes, state


def is_early(condition: Condition, state: State, binding: Binding) -> bool:
    """Whether it is false, or rests on something that no step so far settles."""
    unsettled = (each for each in doubts(condition, state, binding) if isinstance(each, Atom))
    return truth(condition, state, binding) == "refuted" or any(
        state.get(fact_of(a, {})) != LATER for a in unsettled
    )


def _question(atom: Atom, valued: bool) -> MethodStep:
    words = atom.name.replace("_", " ").replace("-", " ")
    words += f" ({', '.join(map(str, atom.arguments))})" if atom.arguments else ""
    if valued:
        return MethodStep(f"{FIND_OUT}{words}", observe=atom, answers=(ANY_ANSWER,))
    return MethodStep(f"{FIND_OUT}{words}?", observe=atom)


def assuming(condition: Condition, state: State, binding: Binding) -> State:
    """The state inside a branch, as far as its condition plainly tells."""
    effects = []
    for part in conjuncts(condition):
        match part if truth(part, state, binding) == "unknown" else None:
            case Atom() as atom:
                effects.append(Effect(atom, YES))
            case Not(Atom() as atom):
                effects.append(Effect(atom, NO))
            case Compare("=", Atom() as atom, str() as value):
                effects.append(Effect(atom, value))
    return after(effects, state, binding)
