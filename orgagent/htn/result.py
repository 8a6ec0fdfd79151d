"""What planning gives: a tree of steps, or the reason why there is none."""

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
    "conflict",
]


class Bounds(NamedTuple):
    recursion: int = 30  # how often a method may stand inside itself
    depth: int = 120  # of goals and groups inside each other
    size: int = 2000  # steps in a plan
    work: int = 200_000  # steps and values tried


class PlanNode(Struct, frozen=True):
    """A step with values for its parameters. The last child of a goal is the method that serves it."""

    step: MethodStep
    binding: Binding
    title: str
    index: int  # among the steps of its group; -1 for a method, or for a task that was added to find something out
    children: "tuple[PlanNode, ...]" = ()  # in the order in which they were planned
    method: Method | None = None  # of which `step` is the body
    rivals: tuple[Method, ...] = ()  # as good as that, and not tried
    branch: bool = False  # its `when` is not known yet
    doubtful: bool = False  # nor are its other conditions
    undecided: Literal["", "waiting", "again", "stuck"] = (
        ""  # why a goal or a branch is not broken down yet
    )
    unsettled: tuple[Atom, ...] = ()  # what such a goal may read or change
    choices: int = 0  # how many methods serve a goal
    minutes: str = ""  # its duration, as an exact number such as "7/3"

    def walk(self) -> "Iterator[PlanNode]":
        stack = [self]
        while stack:
            yield (node := stack.pop())
            stack += reversed(node.children)

    def actions(self) -> "list[PlanNode]":
        """The single steps, in an order that works."""
        return [
            node
            for node in self.walk()
            if (
                node.method.primitive
                if node.method
                else node.step.kind == "task" and not node.step.steps
            )
        ]


class PlanResult(Struct, kw_only=True):
    status: Status
    message: str = ""
    tree: PlanNode | None = None  # of the goal
    guarantee: Guarantee = "may"
    remarks: list[str] = []  # what weakens the guarantee
    methods: tuple[Method, ...] = ()  # those to choose from, or the one that lacks a value
    parameter: str = ""  # that is missing
    conflict: Atom | Done | None = None
    guards_judged: int = 0


class Stop(Exception):
    """The search cannot go on without the user, or has reached a bound."""

    def __init__(self, outcome: PlanResult) -> None:
        self.outcome = outcome
