"""Choose which methods the planner tries for a goal, or leave the goal to be broken down later."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from orgagent.htn.conditions import Atom, Binding, atoms_in, ground, variables
from orgagent.htn.effect_analysis import possible_changes
from orgagent.htn.evaluate import fact_of
from orgagent.htn.frames import Frame, SearchNode
from orgagent.htn.method_selection import ApplicableMethod, MethodSelector
from orgagent.htn.model import Method
from orgagent.htn.questions import find_out
from orgagent.htn.result import Bounds, PlanNode, Undecided
from orgagent.htn.world import LATER, State


class MethodInstance(NamedTuple):
    """A method to enter, with values for its parameters."""

    method: Method
    binding: Binding
    rivals: tuple[Method, ...]  # equally good, and not to be chosen among without the user


class SearchLimits:
    """The bounds of one search, and what they have made it leave untried."""

    def __init__(self, bounds: Bounds) -> None:
        self.bounds = bounds
        self.reached = ""  # the last bound at which something was left untried, in words
        # Interchangeable methods may recurse in search of a plan, so they get a limit of their
        # own, which iterative deepening raises.
        self.deepening = bounds.recursion
        self.needs_deepening = False

    def allow_step(self, parent: Frame) -> bool:
        """Whether the plan has room for another step under this frame."""
        if parent.depth >= self.bounds.depth:
            self.reached = f"{self.bounds.depth} levels"
            return False
        if parent.size >= self.bounds.size:
            self.reached = f"{self.bounds.size:,} steps"
            return False
        return True

    def allow_method(self, frame: Frame, method: Method, no_progress: bool) -> bool:
        """Whether the method may be entered, perhaps inside itself.

        `no_progress` says that the same goal is being planned further up, from the same state.
        """
        repeats = [each.node.method is method for each in frame.lineage()].count(True)
        is_endless = repeats > 0 and no_progress and not method.interchangeable
        if is_endless or repeats >= self.bounds.recursion:
            self.reached = f'recursion, in "{method.name}"'
            if not no_progress:
                self.reached += f" ({repeats} deep)"
            return False
        if method.interchangeable and repeats >= self.deepening:
            self.needs_deepening = True
            return False
        return True


class GoalExpansion:
    """The choices that the search has at a goal."""

    def __init__(
        self, chooser: MethodSelector, limits: SearchLimits, tick: Callable[[], None]
    ) -> None:
        self._chooser = chooser
        self._limits = limits
        self._tick = tick

    def choices(
        self, frame: Frame, state: State, in_branch: bool
    ) -> Iterator[MethodInstance | SearchNode]:
        """The methods to try, best first. A SearchNode is the goal left whole, and comes last."""
        if not state.world.closed and not frame.node.choices:
            yield SearchNode(frame.completed(), state)  # no method serves it: work for a person
            return
        outer = _same_goal_above(frame)
        if outer and in_branch:
            yield self._postponed(frame, state, (), "again")
            return
        no_progress = any(each.entry_signature == frame.entry_signature for each in outer)
        for tier in self._chooser.tiers(frame.node.title, state, frame.method, self._tick):
            if unknown := _worth_waiting_for(tier):
                yield self._postponed(frame, state, unknown, "waiting")
                return
            applicable = [option for option in tier if option.truth == "satisfied"]
            for position, (method, binding, _) in enumerate(applicable):
                if self._limits.allow_method(frame, method, no_progress):
                    yield MethodInstance(method, binding, _rivals(method, applicable[position:]))

    def _postponed(
        self, frame: Frame, state: State, options: Sequence[ApplicableMethod], why: Undecided
    ) -> SearchNode:
        """Leave a goal whole until its guards can be judged.

        Whatever its methods might change is unknown until then.
        """
        questions: list[PlanNode] = []
        read: list[Atom] = []
        for method, binding, _ in options:
            sensing = find_out(method.guard, state, binding)
            questions += sensing.questions
            state = sensing.state
            read += atoms_in(ground(method.guard, binding))
        goal = replace(frame.node.step, title=frame.node.title)
        changed = possible_changes(self._chooser, goal, frame.node.binding, frame.method)
        state = state.changed((fact_of(atom), LATER) for atom in changed if not variables(atom))
        frame = frame.completed(questions, undecided=why, unsettled=(*read, *changed))
        return SearchNode(frame, state)


def _same_goal_above(frame: Frame) -> list[Frame]:
    """The frames around this one that are planning the same goal."""
    found = []
    for outer in frame.lineage():
        is_same = outer.node.step.kind == "goal" and outer.node.title == frame.node.title
        if is_same and outer is not frame:
            found.append(outer)
    return found


def _worth_waiting_for(tier: Sequence[ApplicableMethod]) -> list[ApplicableMethod]:
    """The options whose guards must be known before one of these equals can be chosen."""
    applicable = {id(option.method) for option in tier if option.truth == "satisfied"}
    if applicable and all(option.method.interchangeable for option in tier):
        return []
    return [option for option in tier if id(option.method) not in applicable]


def _rivals(method: Method, options: Sequence[ApplicableMethod]) -> tuple[Method, ...]:
    rivals = {}
    for other, _, _ in options:
        if other is not method and not (other.interchangeable and method.interchangeable):
            rivals[id(other)] = other
    return tuple(rivals.values())
