"""Decompose a task network by depth-first search, in the order in which the work would be done.

This is forward decomposition, as in SHOP: the state is known at each step, so preconditions are
judged on the spot. A goal is planned to its end before the next is begun, so the steps of two goals
never interleave.

The search keeps a stack of iterators over SearchNodes, and backtracks when one runs out. A step
whose WHEN is unknown, and each alternative of a `oneof`, is planned by a nested search, and the
facts on which their outcomes differ are unknown afterwards.
"""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from orgagent.htn.conditions import ALWAYS, Binding, Condition, all_of, filled, ground, variables
from orgagent.htn.effect_analysis import independent
from orgagent.htn.evaluate import after, evaluate, fact_of, truth
from orgagent.htn.frames import Frame, FrameCache, SearchNode
from orgagent.htn.goal_expansion import GoalExpansion, MethodInstance, SearchLimits
from orgagent.htn.method_selection import MethodSelector, missing
from orgagent.htn.model import Method, MethodStep
from orgagent.htn.notation import write_condition
from orgagent.htn.questions import assuming, find_out, is_premature
from orgagent.htn.result import NO_INDEX, Bounds, PlanNode, WorkCounter
from orgagent.htn.unification import UnboundVariable, bindings
from orgagent.htn.world import LATER, State, number

_DEEPEST_BRANCH = 40


class Expansion:
    """One search for decompositions. It raises Stop at the bound on work, or to ask the user."""

    def __init__(self, chooser: MethodSelector, bounds: Bounds) -> None:
        self.limits = SearchLimits(bounds)
        self._chooser = chooser
        self._tick = WorkCounter(bounds.work).tick
        self._goals = GoalExpansion(chooser, self.limits, self._tick)
        self._cache = FrameCache()
        self._independent: dict[object, set[int]] = {}
        self._branch_depth = 0

    def trees(self, step: MethodStep, state: State) -> Iterator[PlanNode]:
        """The decompositions of a step, the preferred one first."""
        root = Frame(
            node=PlanNode(step, {}, step.title, index=0),
            compiled=self._cache.compiled(step),
            entry_signature=state.signature,
            is_root=True,
        )
        for end in self._search(iter([SearchNode(root, state)])):
            yield end.frame.node

    def _search(self, starts: Iterator[SearchNode]) -> Iterator[SearchNode]:
        """Each way from one of the starts to the end of its root frame."""
        stack = [starts]
        visited: dict[object, int] = {}
        while stack:
            current = next(stack[-1], None)
            if current is None:
                stack.pop()
                continue
            self._tick()
            frame, state = current
            if not frame.is_complete:
                if self._visit(current, visited):
                    stack.append(self._successors(frame, state))
            elif final_state := self._state_at_end(frame, state):
                if frame.is_root:
                    yield SearchNode(frame, final_state)
                else:
                    stack.append(iter([SearchNode(frame.popped(), final_state)]))

    def _visit(self, node: SearchNode, visited: dict[object, int]) -> bool:
        """Record a visit, and say whether the node is worth expanding.

        It is not if the same work was left in the same state before, at no greater depth.
        """
        key = (self._cache.continuation(node.frame), node.state.signature)
        if key in visited and visited[key] <= node.frame.depth:
            return False
        visited[key] = node.frame.depth
        return True

    def _successors(self, frame: Frame, state: State) -> Iterator[SearchNode]:
        match frame.node.step.kind:
            case "goal":
                return self._apply_methods(frame, state)
            case "oneof":
                return self._plan_alternatives(frame, state)
        return self._choose_subtask(frame, state)

    def _apply_methods(self, frame: Frame, state: State) -> Iterator[SearchNode]:
        serving = self._chooser.serving(frame.node.title, state, frame.method)
        frame = frame.updated(choices=len(serving))
        for choice in self._goals.choices(frame, state, in_branch=self._branch_depth > 0):
            if isinstance(choice, MethodInstance):
                method, binding, rivals = choice
                node = PlanNode(method.body, binding, "", NO_INDEX, method=method, rivals=rivals)
                yield from self._enter(frame, node, state)
            else:
                yield choice

    def _choose_subtask(self, frame: Frame, state: State) -> Iterator[SearchNode]:
        """Begin each of the subtasks that could come next."""
        group = frame.node.step
        premature = []
        for index in frame.ready():
            # Where its place in the order cannot matter, no other need be tried.
            if group.ordered or self._is_independent(frame, index):
                yield from self._begin(frame, index, state)
                return
            # It is better not to ask the user for a fact that another step may yet bring about.
            precondition = self._cache.compiled(group.steps[index]).precondition
            if is_premature(precondition, state, frame.node.binding):
                premature.append(index)
            else:
                yield from self._begin(frame, index, state)
        for index in premature:
            yield from self._begin(frame, index, state)

    def _is_independent(self, frame: Frame, index: int) -> bool:
        group = frame.node.step
        binding = frame.node.binding
        key = (id(group), frozenset(binding.items()))
        if key not in self._independent:
            self._independent[key] = independent(self._chooser, group, binding, frame.method)
        return index in self._independent[key]

    def _begin(self, frame: Frame, index: int, state: State) -> Iterator[SearchNode]:
        """Skip a subtask, enter it or make it a branch, as its WHEN decides."""
        subtasks = self._instances(frame, index, state)
        step = frame.node.step.steps[index]
        if not subtasks or self._is_already_done(step, frame.node.binding, state):
            yield SearchNode(frame.updated(done=1 << index), state)
            return
        for subtask in subtasks:
            if step.when == ALWAYS or truth(step.when, state, subtask.binding) == "satisfied":
                yield from self._enter(frame, subtask, state)
            else:
                yield self._plan_branch(frame, subtask, state)

    def _instances(self, frame: Frame, index: int, state: State) -> list[PlanNode]:
        """A node, with no title yet, for each binding that does not refute a subtask's WHEN."""
        step = frame.node.step.steps[index]
        binding = frame.node.binding
        if step.when == ALWAYS:
            return [PlanNode(step, binding, "", index)]
        found = self._bindings(frame, step.when, variables(step.when), state, binding)
        return [PlanNode(step, each, "", index) for each in found]

    def _is_already_done(self, step: MethodStep, binding: Binding, state: State) -> bool:
        """Whether it was done under an earlier method, and what it brought about still holds."""
        finished = self._chooser.finished
        if not finished or filled(step.title, binding).casefold() not in finished:
            return False
        if state.world.closed and step.kind == "goal":
            return False
        return after(step.effects, state, binding).signature == state.signature

    def _bindings(
        self,
        scope: Frame,
        condition: Condition,
        wanted: Sequence[str],
        state: State,
        binding: Binding,
    ) -> Iterator[Binding]:
        try:
            yield from bindings(condition, wanted, scope.types, state, binding, self._tick)
        except UnboundVariable as error:
            raise missing(scope.method or Method(scope.node.step), error.name) from None

    def _enter(
        self, parent: Frame, node: PlanNode, state: State, is_root: bool = False
    ) -> Iterator[SearchNode]:
        """Start a subtask or a method, once for each binding that its preconditions allow."""
        if not self.limits.allow_step(parent):
            return
        step = node.step
        wanted = self._cache.compiled(step).variables
        scope = replace(parent, method=node.method) if node.method else parent
        applicable = False
        for binding in self._bindings(scope, step.needs, wanted, state, node.binding):
            if started := self._start(parent, node, binding, state, is_root):
                applicable = True
                yield started
        if not applicable:
            self._chooser.explain(lambda: _unmet_needs(node))

    def _start(
        self, parent: Frame, node: PlanNode, binding: Binding, state: State, is_root: bool
    ) -> SearchNode | None:
        """Push the frame of a ground step and apply its start effects. None if it cannot run."""
        step = node.step
        needs = find_out(step.needs, state, binding)
        minutes = ""
        if step.duration is not None:
            minutes = evaluate(step.duration, needs.state, binding)
        running = after(step.start_effects, needs.state, binding)
        # In an open world, what must hold meanwhile may come about by itself: the step waits.
        if running.world.closed and not _can_run(step, minutes, running, binding):
            return None
        holds = find_out(step.holds, running, binding)

        questions = needs.questions + holds.questions
        if node.method:
            parent = parent.completed(questions)
        else:
            parent = parent.updated(questions, done=1 << node.index, binding=binding)
        node = replace(
            node,
            binding=binding,
            title=filled(step.title, binding),
            doubtful=not (needs.is_certain and holds.is_certain),
            minutes=minutes if number(minutes) else "",
        )
        frame = Frame(
            node=node,
            compiled=self._cache.compiled(step),
            parent=parent,
            method=node.method or parent.method,
            entry_signature=state.signature,
            continuation=self._cache.continuation(parent),
            depth=parent.depth + 1,
            size=parent.size if node.method else parent.size + 1,
            is_root=is_root,
        )
        return SearchNode(frame, holds.state)

    def _state_at_end(self, frame: Frame, state: State) -> State | None:
        """The state after a step's last effects. None if its end condition is refuted."""
        if not frame.compiled.acts_at_end:
            return state
        step = frame.node.step
        binding = frame.node.binding
        if truth(step.needs_at_end, state, binding) == "refuted":
            self._chooser.explain(
                lambda: f"it would not end with {write_condition(step.needs_at_end)}"
            )
            return None
        state = after(step.effects, state, binding)
        if step.observe:
            state = state.changed([(fact_of(step.observe, binding), LATER)])
        return state

    def _nested_search(self, starts: Iterator[SearchNode]) -> SearchNode | None:
        """The end of the first way through a branch or an alternative."""
        if self._branch_depth >= _DEEPEST_BRANCH:
            self.limits.reached = f"{_DEEPEST_BRANCH} branches inside each other"
            return None
        self._branch_depth += 1
        try:
            return next(self._search(starts), None)
        finally:
            self._branch_depth -= 1

    def _plan_branch(self, frame: Frame, node: PlanNode, state: State) -> SearchNode:
        """Plan a subtask whose WHEN is unknown, after the questions that will settle it."""
        questions, state, _ = find_out(node.step.when, state, node.binding)
        frame = frame.updated(questions)
        inside = assuming(node.step.when, state, node.binding)
        if end := self._nested_search(self._enter(frame, node, inside, is_root=True)):
            return SearchNode(end.frame.updated(branch=True).popped(), state.merged(end.state))
        title = filled(node.step.title, node.binding)
        stuck = replace(node, title=title, branch=True, undecided="stuck")
        return SearchNode(frame.updated([stuck], done=1 << node.index), state)

    def _plan_alternatives(self, frame: Frame, state: State) -> Iterator[SearchNode]:
        """Plan every alternative of a `oneof` from the same state. One at least must work."""
        outcome: State | None = None
        for index, step in enumerate(frame.node.step.steps):
            end = self._nested_search(self._enter_alternative(frame, index, state))
            if end is None:
                continue
            is_branch = truth(step.when, state, end.frame.node.binding) != "satisfied"
            frame = end.frame.updated(branch=is_branch).popped()
            outcome = outcome.merged(end.state) if outcome else end.state
        if outcome:
            yield SearchNode(frame.completed(), outcome)

    def _enter_alternative(self, frame: Frame, index: int, state: State) -> Iterator[SearchNode]:
        for alternative in self._instances(frame, index, state):
            yield from self._enter(frame, alternative, state, is_root=True)


def _can_run(step: MethodStep, minutes: str, state: State, binding: Binding) -> bool:
    """Whether its WHILE may hold, and its duration, if it has one, is a number and not negative."""
    if truth(step.holds, state, binding) == "refuted":
        return False
    if not minutes:
        return True
    duration = number(minutes)
    return duration is not None and duration >= 0


def _unmet_needs(node: PlanNode) -> str:
    title = filled(node.step.title, node.binding)
    needs = ground(all_of(node.step.needs, node.step.holds), node.binding)
    return f'"{title}" needs {write_condition(needs)}'
