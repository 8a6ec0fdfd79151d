"""A flow graph as nested steps. A split ends at its nearest post-dominator; a loop is a goal that calls itself."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Literal, NamedTuple

from msgspec.structs import replace

from orgagent.errors import OrgagentError
from orgagent.htn.conditions import ALWAYS, Atom, Compare, Condition, Not, all_of
from orgagent.htn.model import Method, MethodStep
from orgagent.htn.world import UNKNOWN, normal
from orgagent.importers.receipt import Names, unbound

MOST_STEPS = 100_000
_DEEPEST = 5  # a branch further down than this becomes a method of its own

Gate = Literal["exclusive", "parallel", "inclusive"]


class Flow(NamedTuple):
    target: "Vertex"
    label: str = ""
    condition: str = ""
    default: bool = False
    certain: bool = False  # an inclusive split always takes it


@dataclass(eq=False)
class Vertex:
    name: str
    steps: list[MethodStep] = field(default_factory=list)
    split: Gate = "parallel"
    join: Gate = "exclusive"
    flows: list[Flow] = field(default_factory=list)

    @property
    def targets(self) -> list["Vertex"]:
        return [flow.target for flow in self.flows]


class Unstructured(Exception):
    def __init__(self, vertex: Vertex, reason: str) -> None:
        self.vertex, self.reason = vertex, reason


def group(title: str, steps: Sequence[MethodStep]) -> MethodStep:
    return MethodStep(title, steps=tuple(steps), ordered=len(steps) > 1)


def question(title: str, facts: Names, notes: str = "") -> tuple[MethodStep, Atom]:
    fact = Atom(facts.fresh("-".join(re.findall(r"[^\W_]+", title.lower())[:5]) + "?", ""))
    return replace(unbound(f"Decide: {title}", title, notes), observe=fact), fact


def reach(starts: Iterable[Vertex], stop: Vertex | None = None) -> dict[Vertex, None]:
    """In the order in which a breadth-first walk meets them."""
    found = dict.fromkeys(start for start in starts if start is not stop)
    queue = list(found)
    for vertex in queue:
        fresh = dict.fromkeys(
            target for target in vertex.targets if target not in found and target is not stop
        )
        found |= fresh
        queue += fresh
    return found


def _depth_first(start: Vertex, edges: Mapping[Vertex, list[Vertex]]) -> list[Vertex]:
    """In post-order."""
    finished, seen, stack = [], {start}, [(start, iter(edges[start]))]
    while stack:
        if (following := next((each for each in stack[-1][1] if each not in seen), None)) is None:
            finished.append(stack.pop()[0])
        else:
            seen.add(following)
            stack.append((following, iter(edges[following])))
    return finished


def _post_dominators(end: Vertex, sources: Mapping[Vertex, list[Vertex]]) -> dict[Vertex, Vertex]:
    """For each vertex, the nearest that every path from it to the end passes (Cooper, Harvey and Kennedy's method)."""
    rank = {vertex: number for number, vertex in enumerate(_depth_first(end, sources))}
    for vertex in sources.keys() - rank.keys():
        raise Unstructured(vertex, "a loop here has no way out")
    nearest, changed = {end: end}, True
    while changed:
        changed = False
        for vertex in list(reversed(rank))[1:]:
            common, *others = (target for target in vertex.targets if target in nearest)
            for other in others:
                while common is not other:
                    common, other = (
                        (nearest[common], other)
                        if rank[common] < rank[other]
                        else (common, nearest[other])
                    )
            changed |= nearest.get(vertex) is not common
            nearest[vertex] = common
    return nearest


class Structure:
    """Raises `Unstructured` where steps could not do exactly what the graph does."""

    def __init__(self, title: str, start: Vertex, end: Vertex, goals: Names, facts: Names) -> None:
        self.title, self.end, self.goals, self.facts = title, end, goals, facts
        finished = _depth_first(start, {vertex: vertex.targets for vertex in reach([start])})
        rank = {vertex: number for number, vertex in enumerate(finished)}
        self.sources: dict[Vertex, list[Vertex]] = {vertex: [] for vertex in [*finished, end]}
        self.loops: dict[
            Vertex, list[Vertex]
        ] = {}  # for the head of each, the vertices that lead back to it
        for vertex in finished:
            for target in vertex.targets:
                self.sources[target].append(vertex)
                if rank[target] >= rank[vertex]:
                    self.loops.setdefault(target, []).append(vertex)
        self.after = _post_dominators(end, self.sources)
        self.opened: set[Vertex] = set()
        self.called: dict[tuple[Vertex, Vertex], str] = {}
        self.pending: list[tuple[Vertex, Vertex]] = []
        self.size = 0
        self.body = self._region(title, start, end, 0)
        self.methods: list[Method] = []
        for first, stop in self.pending:
            self.methods.append(
                Method(self._region(self.called[first, stop], first, stop, 0, inside=True))
            )

    def _region(
        self, title: str, start: Vertex, stop: Vertex, depth: int, inside: bool = False
    ) -> MethodStep:
        """What happens from `start` until `stop`, which every path reaches. `inside` the goal for it, it is no call."""
        units: dict[Vertex, list[MethodStep]] = {}
        arrivals: dict[Vertex, list[Vertex]] = {start: [], stop: []}
        queue = [start] * (start is not stop)
        for vertex in queue:
            units[vertex], following = self._unit(vertex, stop, depth, inside and vertex is start)
            for target in following:
                if target not in arrivals:
                    queue.append(target)
                arrivals.setdefault(target, []).append(vertex)
        self.size += len(units)
        if self.size > MOST_STEPS:
            raise OrgagentError(
                f"the flow unfolds to more than the limit of {MOST_STEPS:,} steps",
                "split the process",
            )
        blocks = {vertex for vertex, steps in units.items() if steps is not vertex.steps}
        for vertex, before in arrivals.items():
            if len(before) > 1:
                spans = [
                    reach([each], vertex) if each in blocks else [each]
                    for each in dict.fromkeys(before)
                ]
                self._check_apart(vertex, spans)
            if not (inside and vertex is start):
                self._check_join(vertex, len(before) + (vertex is start), start, stop)
        try:
            order = list(
                TopologicalSorter({vertex: arrivals[vertex] for vertex in units}).static_order()
            )
        except CycleError as error:
            raise Unstructured(
                error.args[1][0], "a parallel path leads back to its own start"
            ) from None
        steps: list[MethodStep] = []
        last: dict[
            Vertex, set[int]
        ] = {}  # the numbers of the steps that are the last before what follows it
        for vertex in order:
            last[vertex] = {number for before in arrivals[vertex] for number in last[before]}
            for step in units[vertex]:
                steps.append(replace(step, after=tuple(sorted(last[vertex]))))
                last[vertex] = {len(steps)}
        if all(index in step.after for index, step in enumerate(steps) if index):
            return group(title, [replace(step, after=()) for step in steps])
        return MethodStep(title, steps=tuple(steps))

    def _check_apart(self, join: Vertex, paths: Sequence[Iterable[Vertex]]) -> None:
        met = Counter(vertex for path in paths for vertex in path) if join is not self.end else {}
        for vertex in (vertex for vertex, count in met.items() if count > 1):
            raise Unstructured(vertex, "parallel paths meet here without a join")

    def _check_join(self, vertex: Vertex, paths: int, start: Vertex, stop: Vertex) -> None:
        if vertex is self.end:
            return
        sources = self.sources[vertex]
        if vertex.join == "inclusive":
            if (
                vertex is not stop
                and len(sources) > 1
                and not set(sources) <= reach([start], vertex).keys()
            ):
                raise Unstructured(
                    vertex, "this inclusive join waits for paths of different splits"
                )
        elif vertex.join == "parallel" and vertex is not stop:
            if paths != len(sources):
                raise Unstructured(
                    vertex, "this parallel join waits for a path that may not be taken"
                )
        elif paths > 1:
            raise Unstructured(vertex, "parallel paths meet here without a join")

    def _unit(
        self, vertex: Vertex, stop: Vertex, depth: int, inside: bool
    ) -> tuple[list[MethodStep], list[Vertex]]:
        """The steps, one after another, that stand for a vertex and what it chooses among; and where to go on."""
        flows, join = vertex.flows, self.after[vertex]
        chooses = vertex.split == "inclusive" or (vertex.split == "exclusive" and len(flows) > 1)
        if vertex in self.loops and not inside:
            while join is not stop and not set(self.loops[vertex]) <= reach([vertex], join).keys():
                join = self.after[join]
            return self._call(vertex, join)
        if not chooses:
            return vertex.steps, vertex.targets
        if not inside and (vertex in self.opened or depth >= _DEEPEST):
            return self._call(vertex, join)
        self.opened.add(vertex)
        choose = self._exclusive if vertex.split == "exclusive" else self._inclusive
        return vertex.steps + choose(vertex, join, depth + 1), [join]

    def _call(self, start: Vertex, stop: Vertex) -> tuple[list[MethodStep], list[Vertex]]:
        if (start, stop) not in self.called:
            named = (
                next((vertex for vertex in reach([start]) if vertex.steps), start)
                if not start.name
                else start
            )
            self.called[start, stop] = self.goals.fresh(
                f"{self.title}, from {named.name or 'a gateway'}"
            )
            self.pending.append((start, stop))
        return [MethodStep(self.called[start, stop], "goal")], [stop]

    def _branch(
        self, title: str, when: Condition, flow: Flow, join: Vertex, depth: int
    ) -> list[MethodStep]:
        branch = self._region(title, flow.target, join, depth)
        if len(branch.steps) == 1 and branch.steps[0].when == ALWAYS:
            return [replace(branch.steps[0], when=when)]
        return [replace(branch, when=when)] if branch.steps else []

    def _exclusive(self, vertex: Vertex, join: Vertex, depth: int) -> list[MethodStep]:
        answers = _answers(vertex)
        notes = [
            _explained(answer, flow)
            for answer, flow in answers.items()
            if flow.condition or flow.default
        ]
        asking, fact = question(vertex.name or "which way", self.facts, "\n\n".join(notes))
        steps = [replace(asking, answers=tuple(answers))]
        for answer, flow in answers.items():
            steps += self._branch(f"If {answer}", Compare("=", fact, answer), flow, join, depth)
        return steps

    def _inclusive(self, vertex: Vertex, join: Vertex, depth: int) -> list[MethodStep]:
        """A question for each path, so that any number of them can be taken."""
        several = sum(not flow.default for flow in vertex.flows) > 1
        if several and join is not self.end and join.join != "inclusive":
            raise Unstructured(
                join, "the paths of an inclusive choice meet here without an inclusive join"
            )
        self._check_apart(
            join, [reach([flow.target], join) for flow in vertex.flows if not flow.default]
        )
        answers, asking, taken = _answers(vertex), [], dict[str, Condition]()
        for answer, flow in answers.items():
            if not flow.certain and not flow.default:
                title = f"{vertex.name or 'Take the path'}, {answer}"
                step, taken[answer] = question(
                    title, self.facts, flow.condition and _explained("yes", flow)
                )
                asking.append(step)
        none = all_of(*map(Not, taken.values()))
        branches = []
        for answer, flow in answers.items():
            when = none if flow.default else taken.get(answer, ALWAYS)
            branches += self._branch(f"Path {answer}", when, flow, join, depth)
        if len(taken) == len(answers):
            # BPMN stops here with an error, so going on would claim more than the source does.
            branches.append(replace(unbound("Stop: no path applies", "fail"), when=none))
        return asking + (
            [MethodStep("Each path that applies", steps=tuple(branches))]
            if branches[1:]
            else branches
        )


def _answers(vertex: Vertex) -> dict[str, Flow]:
    names = Names()
    words = (
        flow.label or ("otherwise" if flow.default else flow.target.name) or "other"
        for flow in vertex.flows
    )
    # Some words mean yes or no, and some, such as "maybe", that there is no answer yet.
    words = (f"{word} path" if normal(word) == UNKNOWN else normal(word) for word in words)
    return {names.fresh(word): flow for word, flow in zip(words, vertex.flows, strict=True)}


def _explained(answer: str, flow: Flow) -> str:
    return f'Answer "{answer}" if {"no other answer applies" if flow.default else flow.condition}'


def listing(title: str, vertices: Iterable[Vertex]) -> MethodStep:
    """For a graph that steps cannot follow: each part, with a note of where it leads."""
    steps = []
    for vertex in vertices:
        ways = [
            (flow.target.name or "a gateway") + f" ({flow.label})" * bool(flow.label)
            for flow in vertex.flows
        ]
        note = f"Leads to: {', '.join(ways)}" + f" ({vertex.split})" * (len(ways) > 1)
        *first, last = vertex.steps or [MethodStep(vertex.name or "A gateway", "check")]
        steps += [*first, replace(last, notes=f"{last.notes}\n\n{note}" if ways else last.notes)]
    return MethodStep(title, steps=tuple(steps))
