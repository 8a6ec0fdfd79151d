"""Represent an imported BPMN process as a control-flow graph, and find its loops and joins.

The `flow` module uses this analysis to turn the graph's tasks and gateways into nested steps.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from orgagent.htn.model import MethodStep

GatewayKind = Literal["exclusive", "parallel", "inclusive"]


class Flow(NamedTuple):
    """An edge."""

    target: "Vertex"
    label: str = ""
    condition: str = ""
    default: bool = False
    certain: bool = False  # an inclusive split always takes it


@dataclass(eq=False)
class Vertex:
    """A task, event or gateway: it joins the paths that arrive, does its steps, and splits."""

    name: str
    steps: list[MethodStep] = field(default_factory=list)
    split: GatewayKind = "parallel"
    join: GatewayKind = "exclusive"
    flows: list[Flow] = field(default_factory=list)

    @property
    def targets(self) -> list["Vertex"]:
        """Its successors."""
        return [flow.target for flow in self.flows]


class Unstructured(Exception):
    """Nested steps could not do exactly what the graph does at this vertex."""

    def __init__(self, vertex: Vertex, reason: str) -> None:
        self.vertex = vertex
        self.reason = reason


def reachable(start: Vertex, stop: Vertex | None = None) -> dict[Vertex, None]:
    """Return, as an ordered set, what a breadth-first search meets without entering `stop`."""
    if start is stop:
        return {}
    found: dict[Vertex, None] = {start: None}
    queue = [start]
    for vertex in queue:
        for target in vertex.targets:
            if target not in found and target is not stop:
                found[target] = None
                queue.append(target)
    return found


def all_reachable(vertices: Iterable[Vertex], start: Vertex, stop: Vertex) -> bool:
    """Whether each of the vertices can be reached from `start` before `stop`."""
    return set(vertices) <= reachable(start, stop).keys()


class FlowAnalysis:
    """The predecessors, loops and post-dominators of what can be reached from the start."""

    def __init__(self, start: Vertex, end: Vertex) -> None:
        successors = {vertex: vertex.targets for vertex in reachable(start)}
        rank = _post_order(start, successors)
        self.predecessors: dict[Vertex, list[Vertex]] = {vertex: [] for vertex in [*rank, end]}
        # For the head of each loop, the vertices that lead back to it.
        self.loops: dict[Vertex, list[Vertex]] = {}
        for vertex in rank:
            for target in vertex.targets:
                self.predecessors[target].append(vertex)
                if rank[target] >= rank[vertex]:
                    self.loops.setdefault(target, []).append(vertex)
        self.post_dominator = _post_dominators(end, self.predecessors)


def _post_order(start: Vertex, edges: Mapping[Vertex, list[Vertex]]) -> dict[Vertex, int]:
    """Number the vertices in the order in which a depth-first search finishes them."""
    rank: dict[Vertex, int] = {}
    seen = {start}
    stack = [(start, iter(edges[start]))]
    while stack:
        vertex, untried = stack[-1]
        for target in untried:
            if target not in seen:
                seen.add(target)
                stack.append((target, iter(edges[target])))
                break
        else:
            stack.pop()
            rank[vertex] = len(rank)
    return rank


def _post_dominators(
    end: Vertex, predecessors: Mapping[Vertex, list[Vertex]]
) -> dict[Vertex, Vertex]:
    """Find, for each vertex, the nearest that every path from it to the end passes.

    This is Cooper, Harvey and Kennedy's iterative algorithm, on the reversed graph.
    """
    rank = _post_order(end, predecessors)
    for vertex in predecessors:
        if vertex not in rank:
            raise Unstructured(vertex, "a loop here has no way out")
    nearest = {end: end}

    def common_ancestor(one: Vertex, other: Vertex) -> Vertex:
        while one is not other:
            if rank[one] < rank[other]:
                one = nearest[one]
            else:
                other = nearest[other]
        return one

    changed = True
    while changed:
        changed = False
        for vertex in reversed(rank):
            if vertex is end:
                continue
            common, *others = [target for target in vertex.targets if target in nearest]
            for other in others:
                common = common_ancestor(common, other)
            if nearest.get(vertex) is not common:
                nearest[vertex] = common
                changed = True
    return nearest
