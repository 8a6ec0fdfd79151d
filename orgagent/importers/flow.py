"""Turn a control-flow graph into nested steps.

A choice reaches from its split to its nearest post-dominator, and becomes a decision task with a
branch for each answer. Parallel paths become steps that wait for each other. A loop becomes a goal
that calls itself. Where the steps could differ from the graph, `Unstructured` is raised.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from orgagent.errors import OrgagentError
from orgagent.htn.conditions import ALWAYS, Compare, Condition, Not, all_of
from orgagent.htn.model import Method, MethodStep
from orgagent.htn.world import UNKNOWN, normal
from orgagent.importers.flow_graph import (
    Flow,
    FlowAnalysis,
    Unstructured,
    Vertex,
    all_reachable,
    reachable,
)
from orgagent.importers.steps import Names, decision, sequence, subgoal, unbound

MOST_STEPS = 100_000
_DEEPEST = 5  # a branch further down than this becomes a method of its own
_NO_JOIN = "parallel paths meet here without a join"


class _FlowRegion(NamedTuple):
    """What happens from `start` until `stop`, which every path reaches."""

    start: Vertex
    stop: Vertex


class _FlowBlock(NamedTuple):
    """The steps, one after another, that stand for a vertex."""

    steps: list[MethodStep]
    successors: list[Vertex]
    is_compound: bool = False  # it is a choice or a loop, and covers all up to its successor


class NestedFlow:
    """A graph as a `body`, with the `methods` for the goals that this calls."""

    def __init__(self, title: str, start: Vertex, end: Vertex, goals: Names, facts: Names) -> None:
        self._title = title
        self._end = end
        self._goals = goals
        self._facts = facts
        self._graph = FlowAnalysis(start, end)
        self._expanded: set[Vertex] = set()  # the choices that have been written out once
        self._region_goals: dict[_FlowRegion, str] = {}
        self._queue: list[_FlowRegion] = []
        self._size = 0
        self.has_loops = bool(self._graph.loops)
        self.body = self._group(title, _FlowRegion(start, end), depth=0)
        self.methods: list[Method] = []
        for region in self._queue:  # it grows as calls are met
            body = self._group(self._region_goals[region], region, depth=0, is_method=True)
            self.methods.append(Method(body))

    def _group(
        self, title: str, region: _FlowRegion, depth: int, is_method: bool = False
    ) -> MethodStep:
        """Make a group of a region. In the region's own method, its start is not a call."""
        start, stop = region
        entry = start if is_method else None
        blocks: dict[Vertex, _FlowBlock] = {}
        arrivals: dict[Vertex, list[Vertex]] = {start: [], stop: []}
        queue = [] if start is stop else [start]
        for vertex in queue:
            blocks[vertex] = self._block(vertex, stop, depth, may_call=vertex is not entry)
            for target in blocks[vertex].successors:
                if target not in arrivals:
                    queue.append(target)
                arrivals.setdefault(target, []).append(vertex)
        self._size += len(blocks)
        if self._size > MOST_STEPS:
            cause = f"the flow unfolds to more than the limit of {MOST_STEPS:,} steps"
            raise OrgagentError(cause, "split the process")
        for vertex, sources in arrivals.items():
            if len(sources) > 1:
                self._check_disjoint(vertex, _covered(vertex, sources, blocks))
            if vertex is not entry:
                paths = len(sources) + int(vertex is start)
                self._check_join(vertex, paths, region)
        return _in_partial_order(title, blocks, arrivals)

    def _check_disjoint(self, join: Vertex, paths: Sequence[Iterable[Vertex]]) -> None:
        """Refuse paths that share a vertex before their join, since it would run twice."""
        if join is self._end:
            return
        for vertex, count in Counter(chain(*paths)).items():
            if count > 1:
                raise Unstructured(vertex, _NO_JOIN)

    def _check_join(self, vertex: Vertex, paths: int, region: _FlowRegion) -> None:
        """Refuse a vertex that would not wait for exactly the parallel paths that arrive."""
        if vertex is self._end:
            return
        sources = self._graph.predecessors[vertex]
        is_inner = vertex is not region.stop
        if vertex.join == "inclusive":
            if is_inner and len(sources) > 1 and not all_reachable(sources, region.start, vertex):
                reason = "this inclusive join waits for paths of different splits"
                raise Unstructured(vertex, reason)
        elif vertex.join == "parallel" and is_inner:
            if paths != len(sources):
                reason = "this parallel join waits for a path that may not be taken"
                raise Unstructured(vertex, reason)
        elif paths > 1:
            raise Unstructured(vertex, _NO_JOIN)

    def _block(self, vertex: Vertex, stop: Vertex, depth: int, may_call: bool) -> _FlowBlock:
        """Translate one vertex. A loop, or a choice that is deep or met again, becomes a call."""
        join = self._graph.post_dominator[vertex]
        if may_call and vertex in self._graph.loops:
            # The loop ends at the first post-dominator that lies beyond all of its back edges.
            while join is not stop and not all_reachable(self._graph.loops[vertex], vertex, join):
                join = self._graph.post_dominator[join]
            return self._call(_FlowRegion(vertex, join))
        if vertex.split == "exclusive" and len(vertex.flows) > 1:
            choose = self._exclusive
        elif vertex.split == "inclusive":
            choose = self._inclusive
        else:
            return _FlowBlock(vertex.steps, vertex.targets)
        if may_call and (vertex in self._expanded or depth >= _DEEPEST):
            return self._call(_FlowRegion(vertex, join))
        self._expanded.add(vertex)
        steps = vertex.steps + choose(vertex, join, depth + 1)
        return _FlowBlock(steps, [join], is_compound=True)

    def _call(self, region: _FlowRegion) -> _FlowBlock:
        """Call the goal for a region, and queue its method if that is new."""
        if region not in self._region_goals:
            title = f"{self._title}, from {_landmark(region.start) or 'a gateway'}"
            self._region_goals[region] = self._goals.fresh(title)
            self._queue.append(region)
        call = subgoal(self._region_goals[region])
        return _FlowBlock([call], [region.stop], is_compound=True)

    def _branch(
        self, title: str, when: Condition, region: _FlowRegion, depth: int
    ) -> list[MethodStep]:
        """Return the one step, if any, that is done when a path is taken."""
        branch = self._group(title, region, depth)
        if not branch.steps:
            return []
        if len(branch.steps) == 1 and branch.steps[0].when == ALWAYS:
            branch = branch.steps[0]
        return [replace(branch, when=when)]

    def _exclusive(self, vertex: Vertex, join: Vertex, depth: int) -> list[MethodStep]:
        """Ask one question, with an answer for each path."""
        answers = _answers(vertex)
        notes = []
        for answer, flow in answers.items():
            if flow.condition or flow.default:
                notes.append(_explanation(answer, flow))
        asking, fact = decision(vertex.name or "which way", self._facts, "\n\n".join(notes))
        steps = [replace(asking, answers=tuple(answers))]
        for answer, flow in answers.items():
            when = Compare("=", fact, answer)
            steps += self._branch(f"If {answer}", when, _FlowRegion(flow.target, join), depth)
        return steps

    def _inclusive(self, vertex: Vertex, join: Vertex, depth: int) -> list[MethodStep]:
        """Ask a question for each path, so that any number of them can be taken."""
        paths = [reachable(flow.target, join) for flow in vertex.flows if not flow.default]
        if len(paths) > 1 and join is not self._end and join.join != "inclusive":
            reason = "the paths of an inclusive choice meet here without an inclusive join"
            raise Unstructured(join, reason)
        self._check_disjoint(join, paths)
        answers = _answers(vertex)
        steps = []
        taken: dict[str, Condition] = {}
        for answer, flow in answers.items():
            if not flow.certain and not flow.default:
                title = f"{vertex.name or 'Take the path'}, {answer}"
                notes = _explanation("yes", flow) if flow.condition else ""
                asking, taken[answer] = decision(title, self._facts, notes)
                steps.append(asking)
        none_taken = all_of(*map(Not, taken.values()))
        branches = []
        for answer, flow in answers.items():
            when = none_taken if flow.default else taken.get(answer, ALWAYS)
            branches += self._branch(f"Path {answer}", when, _FlowRegion(flow.target, join), depth)
        if len(taken) == len(answers):
            # BPMN stops here with an error, so going on would claim more than the source does.
            branches.append(replace(unbound("Stop: no path applies", "fail"), when=none_taken))
        if len(branches) > 1:
            branches = [MethodStep("Each path that applies", steps=tuple(branches))]
        return steps + branches


def _covered(
    join: Vertex, sources: list[Vertex], blocks: dict[Vertex, _FlowBlock]
) -> list[Iterable[Vertex]]:
    """Return the vertices that each block before a join stands for."""
    covered: list[Iterable[Vertex]] = []
    for source in dict.fromkeys(sources):
        covered.append(reachable(source, join) if blocks[source].is_compound else [source])
    return covered


def _in_partial_order(
    title: str, blocks: dict[Vertex, _FlowBlock], arrivals: dict[Vertex, list[Vertex]]
) -> MethodStep:
    """Group the blocks' steps, each waiting for those that come directly before it."""
    sorter = TopologicalSorter({vertex: arrivals[vertex] for vertex in blocks})
    try:
        order = list(sorter.static_order())
    except CycleError as error:
        _, cycle = error.args
        raise Unstructured(cycle[0], "a parallel path leads back to its own start") from None
    steps: list[MethodStep] = []
    # For each vertex, the numbers of the steps that its successors must wait for.
    last: dict[Vertex, set[int]] = {}
    for vertex in order:
        after: set[int] = set()
        for source in arrivals[vertex]:
            after |= last[source]
        for step in blocks[vertex].steps:
            steps.append(replace(step, after=tuple(sorted(after))))
            after = {len(steps)}
        last[vertex] = after
    is_chain = all(index in steps[index].after for index in range(1, len(steps)))
    if is_chain:
        return sequence(title, [replace(step, after=()) for step in steps])
    return MethodStep(title, steps=tuple(steps))


def _landmark(start: Vertex) -> str:
    """Name a place by its vertex, or else by the first task after it."""
    if start.name:
        return start.name
    for vertex in reachable(start):
        if vertex.steps:
            return vertex.name
    return ""


def _answers(vertex: Vertex) -> dict[str, Flow]:
    """Give each flow out of a choice the answer that selects it."""
    names = Names()
    answers = {}
    for flow in vertex.flows:
        unlabelled = "otherwise" if flow.default else flow.target.name
        word = flow.label or unlabelled or "other"
        # Some words mean yes or no, and some, such as "maybe", that there is no answer yet.
        answer = normal(word)
        if answer == UNKNOWN:
            answer = f"{word} path"
        answers[names.fresh(answer)] = flow
    return answers


def _explanation(answer: str, flow: Flow) -> str:
    condition = "no other answer applies" if flow.default else flow.condition
    return f'Answer "{answer}" if {condition}'


def listing(title: str, vertices: Iterable[Vertex]) -> MethodStep:
    """List a graph that steps cannot follow: each part, with a note of where it leads."""
    steps = []
    for vertex in vertices:
        steps += vertex.steps or [MethodStep(vertex.name or "A gateway", "check")]
        if vertex.flows:
            notes = f"{steps[-1].notes}\n\nLeads to: {', '.join(map(_destination, vertex.flows))}"
            if len(vertex.flows) > 1:
                notes += f" ({vertex.split})"
            steps[-1] = replace(steps[-1], notes=notes)
    return MethodStep(title, steps=tuple(steps))


def _destination(flow: Flow) -> str:
    name = flow.target.name or "a gateway"
    return f"{name} ({flow.label})" if flow.label else name
