"""The planner's search stack: the steps that it has begun to break down and not yet finished.

Frames never change and link to their parents, so backtracking is only a matter of keeping an older
one. A set of a step's subtasks is a bit mask, in which bit `i` stands for the subtask at index `i`.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from orgagent.htn.conditions import ALWAYS, Condition, all_of
from orgagent.htn.method_reader import waits
from orgagent.htn.method_selection import types_of
from orgagent.htn.model import Method, MethodStep
from orgagent.htn.result import PlanNode
from orgagent.htn.unification import Types
from orgagent.htn.world import State


class CompiledStep(NamedTuple):
    """What the search asks of a step again and again, worked out once."""

    step: MethodStep
    variables: list[str]
    precondition: Condition
    predecessors: list[int]  # for each subtask, the mask of those that it waits for
    all_subtasks: int  # a mask
    acts_at_end: bool  # it has a condition, an effect or an observation at its end


def compile_step(step: MethodStep) -> CompiledStep:
    """Prepare a step for the search. A goal has one subtask: the method that serves it."""
    subtask_count = len(step.steps)
    if step.kind == "goal" and not step.steps:
        subtask_count = 1
    predecessors = []
    for indexes in waits(step):
        predecessors.append(sum(1 << index for index in indexes))
    return CompiledStep(
        step=step,
        variables=step.variables(),
        precondition=all_of(step.when, step.needs),
        predecessors=predecessors,
        all_subtasks=(1 << subtask_count) - 1,
        acts_at_end=step.needs_at_end != ALWAYS or bool(step.effects or step.observe),
    )


class Frame(Struct, frozen=True, kw_only=True):
    """A step that is being decomposed."""

    node: PlanNode  # with the children planned so far
    compiled: CompiledStep
    parent: "Frame | None" = None
    method: Method | None = None  # in which the step is written
    entry_signature: int  # hash of the state when this frame was entered
    done: int = 0  # the mask of the subtasks that are planned
    continuation: int = 0  # equal for two frames that have the same work left outside them
    depth: int = 0
    size: int = 0  # of the whole plan so far
    is_root: bool = False  # the search, or a nested search for a branch, ends with this frame

    @property
    def types(self) -> Types:
        """The types of the parameters that are in scope."""
        if self.method:
            return types_of(self.method)
        return {}

    @property
    def is_complete(self) -> bool:
        """Whether all its subtasks are planned."""
        return self.done == self.compiled.all_subtasks

    def lineage(self) -> "Iterator[Frame]":
        """This frame and those around it, from the innermost outwards."""
        frame: Frame | None = self
        while frame:
            yield frame
            frame = frame.parent

    def ready(self) -> Iterator[int]:
        """The indexes of the subtasks with no unplanned predecessor, in written order."""
        unplanned = self.compiled.all_subtasks & ~self.done
        remaining = unplanned
        while remaining:
            lowest_bit = remaining & -remaining
            remaining ^= lowest_bit
            index = lowest_bit.bit_length() - 1
            if not self.compiled.predecessors[index] & unplanned:
                yield index

    def updated(
        self, children: Sequence[PlanNode] = (), done: int = 0, **node_changes: object
    ) -> "Frame":
        """This frame with more children, more subtasks done, and other changes to its node."""
        node = replace(self.node, children=(*self.node.children, *children), **node_changes)
        return replace(self, node=node, done=self.done | done)

    def completed(self, children: Sequence[PlanNode] = (), **node_changes: object) -> "Frame":
        """The same as `updated`, with nothing left to plan."""
        return self.updated(children, self.compiled.all_subtasks, **node_changes)

    def popped(self) -> "Frame":
        """The parent's frame, with this one's node as its next child."""
        assert self.parent
        # Steps share the variables of their method, but a method's variables are its own.
        binding = self.parent.node.binding if self.node.method else self.node.binding
        parent = self.parent.updated([self.node], binding=binding)
        return replace(parent, size=self.size)


class SearchNode(NamedTuple):
    """A point of the search: a partial decomposition, and the state that it leads to."""

    frame: Frame
    state: State


class FrameCache:
    """What one search has worked out about its steps and frames."""

    def __init__(self) -> None:
        # By the id of the step. An entry keeps its step alive, so the id is never reused.
        self._compiled: dict[int, CompiledStep] = {}
        self._continuations: dict[object, int] = {}

    def compiled(self, step: MethodStep) -> CompiledStep:
        """The step, prepared for the search."""
        if id(step) not in self._compiled:
            self._compiled[id(step)] = compile_step(step)
        return self._compiled[id(step)]

    def continuation(self, frame: Frame) -> int:
        """A number for the work that is left in the frame and outside it.

        A frame with nothing left to do does not count, so tail recursion is seen to be a loop.
        """
        if frame.is_complete and not frame.compiled.acts_at_end:
            return frame.continuation
        node = frame.node
        key = (frame.continuation, id(node.step), frame.done, frozenset(node.binding.items()))
        return self._continuations.setdefault(key, len(self._continuations) + 1)
