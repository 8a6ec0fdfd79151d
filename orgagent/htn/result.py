"""What planning returns: a decomposition tree, or the reason why there is none."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from msgspec import Struct

from orgagent.htn.conditions import Atom, Binding, Done
from orgagent.htn.model import Guarantee, Method, MethodStep

Status = Literal[
    "planned",
    "no-method",  # nothing serves the goal
    "no-plan",  # all that serves it was tried
    "bound",  # a plan may exist beyond it
    "choice",  # between equally good methods
    "missing",  # the value of a parameter
    "conflict",  # the plan states a fact in two ways
]
# Why a goal or a branch is not broken down yet.
Undecided = Literal[
    "",  # it is
    "waiting",  # a guard is unknown
    "again",  # it is the next round of a loop
    "stuck",  # no plan was found for this branch
]
# The index of a node that is none of its parent's steps: a method, or a question that we added.
NO_INDEX = -1


class Bounds(NamedTuple):
    """The limits that make every search end."""

    recursion: int = 30  # how often a method may stand inside itself
    depth: int = 120  # of goals and groups inside each other
    size: int = 2000  # steps in a plan
    work: int = 200_000  # steps and values tried


class PlanNode(Struct, frozen=True):
    """A node of the decomposition tree: a step with values for its parameters.

    The last child of a goal is the method that serves it.
    """

    step: MethodStep
    binding: Binding
    title: str
    index: int  # among the steps of its group, or NO_INDEX
    children: "tuple[PlanNode, ...]" = ()  # in the order in which they were planned
    method: Method | None = None  # of which `step` is the body
    rivals: tuple[Method, ...] = ()  # as good as that, and not tried
    branch: bool = False  # its `when` is not known yet
    doubtful: bool = False  # nor are its other conditions
    undecided: Undecided = ""
    unsettled: tuple[Atom, ...] = ()  # what an undecided goal may read or change
    choices: int = 0  # how many methods serve a goal
    minutes: str = ""  # its duration, as an exact number such as "7/3"

    @property
    def is_primitive(self) -> bool:
        """Whether it is an action: work that is not broken down any further."""
        if self.method:
            return self.method.primitive
        return self.step.kind == "task" and not self.step.steps

    def walk(self) -> "Iterator[PlanNode]":
        """This node and all below it, in the order in which they were planned."""
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            stack += reversed(node.children)

    def actions(self) -> "list[PlanNode]":
        """The primitive steps, in an order that works."""
        return [node for node in self.walk() if node.is_primitive]


class PlanResult(Struct, kw_only=True):
    """How planning ended. Which fields are set depends on the status."""

    status: Status
    message: str = ""
    tree: PlanNode | None = None  # of the goal
    guarantee: Guarantee = "may"
    remarks: list[str] = []  # what weakens the guarantee
    methods: tuple[Method, ...] = ()  # those to choose from, or the one that lacks a value
    conflict: Atom | Done | None = None


class Stop(Exception):
    """The search cannot go on without the user, or has reached a bound."""

    def __init__(self, outcome: PlanResult) -> None:
        self.outcome = outcome

    @classmethod
    def at_conflict(cls, fact: Atom | Done) -> "Stop":
        """Stop because the plan states this fact in two ways."""
        return cls(PlanResult(status="conflict", conflict=fact))


class WorkCounter:
    """Counts the steps and values that a search tries, and stops it at the bound."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._count = 0

    def tick(self) -> None:
        """Count one try."""
        self._count += 1
        if self._count > self._limit:
            message = f"stopped at the bound of {self._limit:,} tries"
            raise Stop(PlanResult(status="bound", message=message))
