"""A method, and a problem for methods to solve. Titles, notes and properties may hold `{parameters}`."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from orgagent.htn.conditions import (
    ALWAYS,
    NO,
    YES,
    Atom,
    Binding,
    Condition,
    Effect,
    Value,
    filled,
    ground,
)

ANY_ANSWER = "*"
Guarantee = Literal["always", "retry", "may"]  # strongest first
Kind = Literal[
    "task",  # work to do; with steps of its own, a group of them
    "goal",  # its title is a goal for another method
    "oneof",  # its steps are alternatives, which all enter the plan; the next takes over when one fails
    "check",  # only its conditions and effects count: it adds no task
]


class Parameter(Struct, frozen=True):
    name: str  # in lower case
    types: tuple[str, ...] = ()  # any of them
    default: str | None = None


class MethodStep(Struct, frozen=True):
    title: str
    kind: Kind = "task"
    steps: "tuple[MethodStep, ...]" = ()
    ordered: bool = False  # each of its steps waits for the one before
    after: tuple[int, ...] = ()  # the steps beside it that it waits for, numbered from 1

    when: Condition = (
        ALWAYS  # it is left out otherwise; where that is not known yet, it is a branch
    )
    observe: Atom | None = None  # the fact that it finds out
    answers: tuple[str, ...] = (YES, NO)  # the values that this may have
    tries: int = 0  # it may fail, and is attempted so many times at most
    guarantee: Guarantee = "always"  # no more than this is ever claimed for it

    # In the order in which they count.
    needs: Condition = ALWAYS
    start_effects: tuple[Effect, ...] = ()
    holds: Condition = ALWAYS  # while it runs
    needs_at_end: Condition = ALWAYS
    effects: tuple[Effect, ...] = ()

    effort: str = ""
    duration: Value | None = None  # in minutes, worked out from the facts as it starts
    start: int | None = None  # days from the goal's deadline; negative is before
    due: int | None = None
    tags: tuple[str, ...] = ()
    properties: dict[str, str] = {}  # copied to the task, as ACTION, VERIFY and DONE_WHEN are
    notes: str = ""

    def walk(self) -> "Iterator[MethodStep]":
        yield self
        for step in self.steps:
            yield from step.walk()


def grounded(step: MethodStep, binding: Binding) -> MethodStep:
    """With values in place of its own parameters. Its steps stay as they are."""
    return replace(
        step,
        title=filled(step.title, binding),
        when=ground(step.when, binding),
        observe=step.observe and ground(step.observe, binding),
        needs=ground(step.needs, binding),
        start_effects=tuple(ground(effect, binding) for effect in step.start_effects),
        holds=ground(step.holds, binding),
        needs_at_end=ground(step.needs_at_end, binding),
        effects=tuple(ground(effect, binding) for effect in step.effects),
        effort=filled(step.effort, binding),
        duration=None if step.duration is None else ground(step.duration, binding),
        properties={name: filled(value, binding) for name, value in step.properties.items()},
        notes=filled(step.notes, binding),
    )


class Method(Struct, frozen=True):
    """`body` is the headline itself: its title names the method, and its properties go to the goal's task.

    A parameter gets its value from the goal, the user, a property of the plan or its default. Failing those it is
    free: it takes each value that makes the guard or a step's needs true, or else each object of its type.
    """

    body: MethodStep
    goals: tuple[
        str, ...
    ] = ()  # wordings of the goal that it serves, such as "deliver {p} {l}"; else its title
    parameters: tuple[Parameter, ...] = ()
    guard: Condition = ALWAYS
    priority: int = 0  # higher is tried first
    interchangeable: bool = (
        False  # the planner may choose between it and an equally good one, without asking
    )
    primitive: bool = (
        False  # a single step, which serves its goal directly and which the search may use
    )
    scope: str = (
        ""  # names the import that it came with; its goals are for methods of the same import alone
    )
    file: str = ""
    line: int = 0

    @property
    def name(self) -> str:
        return self.body.title

    @property
    def wordings(self) -> tuple[str, ...]:
        return self.goals or (self.name,)


class Problem(Struct, frozen=True):
    """A goal with what is known at its start. A task states the same in its properties."""

    goal: str
    achieve: Condition = ALWAYS  # what must be true in the end
    facts: tuple[Effect, ...] = ()
    objects: dict[str, tuple[str, ...]] = {}  # with their types
    types: dict[str, tuple[str, ...]] = {}  # with their parents
    closed: bool = False  # a fact that is not stated is false, and not unknown
    properties: dict[str, str] = {}
    notes: str = ""
