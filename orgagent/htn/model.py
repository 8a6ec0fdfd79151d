"""Define the data types for methods, their steps, and the planning problems that they solve.

A method is a reusable recipe for decomposing a task, in a hierarchical task network (HTN).
Titles, notes and properties may hold `{parameters}`.
"""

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
    placeholders,
    variables,
)

ANY_ANSWER = "*"
Guarantee = Literal["always", "retry", "may"]  # strongest first
Kind = Literal[
    "task",  # work to do; with steps of its own, a group of them
    "goal",  # a compound task: its title is a goal for another method
    "oneof",  # its steps are alternatives, which all enter the plan; each backs up the one before
    "check",  # only its conditions and effects count: it adds no task
]


class Parameter(Struct, frozen=True):
    """A parameter that a method declares."""

    name: str  # in lower case
    types: tuple[str, ...] = ()  # any of them
    default: str | None = None


class MethodStep(Struct, frozen=True):
    """One task of a method's task network, with its preconditions, effects and subtasks."""

    title: str
    kind: Kind = "task"
    steps: "tuple[MethodStep, ...]" = ()
    ordered: bool = False  # each of its steps waits for the one before
    after: tuple[int, ...] = ()  # the steps beside it that it waits for, numbered from 1

    # The step is left out unless this holds. While that is unknown, the step is a branch.
    when: Condition = ALWAYS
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

    @property
    def conditions(self) -> tuple[Condition, ...]:
        """Everything that the step asks of the state."""
        return self.when, self.needs, self.holds, self.needs_at_end

    @property
    def all_effects(self) -> tuple[Effect, ...]:
        """The effects at its start, then those at its end."""
        return self.start_effects + self.effects

    @property
    def changed_atoms(self) -> list[Atom]:
        """The facts that it sets or finds out."""
        atoms = [effect.atom for effect in self.all_effects]
        if self.observe:
            atoms.append(self.observe)
        return atoms

    @property
    def inputs(self) -> list[Condition | Value]:
        """All that reads the state: its conditions, the values that it assigns and its duration."""
        parts: list[Condition | Value] = [*self.conditions]
        parts += [effect.value for effect in self.all_effects]
        if self.duration is not None:
            parts.append(self.duration)
        return parts

    def variables(self) -> list[str]:
        """The variables that need a value before the step can be written down."""
        optional = [part for part in (self.observe, self.duration) if part is not None]
        names = variables(*self.conditions, *self.all_effects, *optional)
        return list(dict.fromkeys(names + placeholders(self.title)))

    def walk(self) -> "Iterator[MethodStep]":
        """This step and all below it, in written order."""
        yield self
        for step in self.steps:
            yield from step.walk()


def grounded(step: MethodStep, binding: Binding) -> MethodStep:
    """The step with values in place of its own parameters. Its steps stay as they are."""
    return replace(
        step,
        title=filled(step.title, binding),
        when=ground(step.when, binding),
        observe=None if step.observe is None else ground(step.observe, binding),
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
    """One way to break a goal down, and the precondition (its guard) under which it applies.

    A parameter gets its value from the goal, the user, a property of the plan or its default.
    Failing those it is free: it takes each value that makes the guard or a step's needs true, or
    else each object of its type.
    """

    # The headline itself. Its title names the method, and its properties go to the goal's task.
    body: MethodStep
    goals: tuple[str, ...] = ()  # patterns of the goals that it serves, such as "deliver {p} {l}"
    parameters: tuple[Parameter, ...] = ()
    guard: Condition = ALWAYS
    priority: int = 0  # higher is tried first
    # The planner may choose between it and an equally good one, without asking.
    interchangeable: bool = False
    # An operator: a single step, which serves its goal directly and which the search may use.
    primitive: bool = False
    # Names the import that it came with. Its subgoals are for methods of the same import alone.
    scope: str = ""
    file: str = ""
    line: int = 0

    @property
    def name(self) -> str:
        """The title of its headline."""
        return self.body.title

    @property
    def wordings(self) -> tuple[str, ...]:
        """The patterns of the goals that it serves. If it states none, its title is one."""
        return self.goals or (self.name,)


class Problem(Struct, frozen=True):
    """A goal with its initial state. A task states the same in its properties."""

    goal: str
    achieve: Condition = ALWAYS  # what must be true in the end
    facts: tuple[Effect, ...] = ()
    objects: dict[str, tuple[str, ...]] = {}  # with their types
    types: dict[str, tuple[str, ...]] = {}  # with their parents
    closed: bool = False  # a fact that is not stated is false, and not unknown
    properties: dict[str, str] = {}
    notes: str = ""
