"""Any BPMN graph either does what its tokens would do, or is declared lost."""

import random
from collections import Counter, defaultdict

from orgagent.htn.conditions import Effect
from orgagent.htn.evaluate import after, truth
from orgagent.htn.method_reader import org_file, waits
from orgagent.htn.world import State, World
from orgagent.importers.files import import_files
from tests.support.importing import bpmn, random_process, read_methods


class Tokens:
    """The token game of the BPMN specification. It rests at tasks and at gateways that choose."""

    def __init__(self, nodes, flows):
        self.nodes, self.flows = nodes, flows
        self.marks = Counter(self.edges(0, "start"))

    def edges(self, side, node):
        return [number for number, flow in enumerate(self.flows) if flow[side] == node]

    def leads_to(self, edge, node):
        found = [edge]
        for each in found:
            if self.flows[each][1] != node:
                found += set(self.edges(0, self.flows[each][1])) - set(found)
        return set(found) & set(self.edges(1, node))

    def enabled(self, node):
        full = {edge for edge in self.edges(1, node) if self.marks[edge]}
        if self.nodes[node] == "parallelGateway":
            return full and len(full) == len(self.edges(1, node))
        coming = [
            self.leads_to(edge, node)
            for edge in +self.marks
            if self.nodes[node] == "inclusiveGateway"
        ]
        return full and all(not edges or edges & full for edges in coming)

    def fire(self, node, labels=None):
        full = [edge for edge in self.edges(1, node) if self.marks[edge]]
        self.marks.subtract(
            full if self.nodes[node] in ("parallelGateway", "inclusiveGateway") else full[:1]
        )
        self.marks.update(
            edge for edge in self.edges(0, node) if labels is None or self.flows[edge][2] in labels
        )

    def ready(self):
        for _ in range(200):
            enabled = list(filter(self.enabled, self.nodes))
            chooses = {
                node
                for node in enabled
                if self.nodes[node][0] in "ei" and len(self.edges(0, node)) > 1
            }
            if not (
                silent := [
                    node for node in enabled if self.nodes[node] != "task" and node not in chooses
                ]
            ):
                return set(enabled)
            self.fire(silent[0])
        raise AssertionError("the tokens never rest")


class Steps:
    """Which steps of the methods may be done next."""

    def __init__(self, methods):
        self.methods = {method.wordings[0]: method.body for method in methods}
        self.facts, self.done = defaultdict(lambda: State(World())), set()

    def ready(self, step, path=()):
        if path in self.done or truth(step.when, self.facts[call_at(path)]) != "satisfied":
            return []
        if step.kind == "goal":
            return self.ready(self.methods[step.title], (*path, "goal"))
        if "IMPORTED_ACTION" in step.properties:
            return [(path, step)]
        found = []
        for index, before in enumerate(waits(step)):
            if all((*path, other) in self.done for other in before):
                found += (inner := self.ready(step.steps[index], (*path, index)))
                self.done.update([(*path, index)] * (not inner))
        return found

    def do(self, path, step, answer=None):
        self.done.add(path)
        self.facts[call_at(path)] = after(
            [Effect(step.observe, answer)] * bool(answer), self.facts[call_at(path)]
        )


def call_at(path):
    """An answer holds in the round of a loop in which it was given."""
    return path[: max((index + 1 for index, part in enumerate(path) if part == "goal"), default=0)]


def play(nodes, flows, methods, rng):
    tokens, steps = Tokens(nodes, flows), Steps(methods)

    def offered():
        ready = steps.ready(steps.methods["Process"])
        return {
            step.title.removeprefix("Decide: ").partition(",")[0]: (path, step)
            for path, step in ready
        }

    for _ in range(40):
        ready = offered()
        if "Stop: no path applies" in ready:
            return
        assert set(ready) == tokens.ready()
        if not ready:
            assert not +tokens.marks
            return
        node = rng.choice(sorted(ready))
        labels = (
            [flows[edge][2] for edge in tokens.edges(0, node)] if ready[node][1].observe else None
        )
        if nodes[node] == "inclusiveGateway":
            asked = [label for label in labels if label != "else"]
            labels = [label for label in asked if rng.random() < 0.6]
            for label in asked:
                steps.do(*offered()[node], "yes" if label in labels else "no")
            labels = labels or ["else"]
        else:
            labels = labels and [rng.choice(labels)]
            steps.do(*ready[node], labels and labels[0])
        tokens.fire(node, labels)


def rewired(nodes, flows, rng):
    """With a flow or two led elsewhere, and perhaps a gateway of another kind."""
    inner = [node for node in nodes if node != "start"]
    for _ in range(rng.randint(1, 2)):
        source, _, *label = flows[number := rng.randrange(len(flows))]
        flows[number] = source, rng.choice(inner), *label
    joins = [
        node
        for node in inner
        if "Gateway" in nodes[node] and sum(flow[0] == node for flow in flows) == 1
    ]
    if joins and rng.random() < 0.3:
        nodes[rng.choice(joins)] = rng.choice(
            ["exclusiveGateway", "parallelGateway", "inclusiveGateway"]
        )
    reached = ["start"]
    for node in reached:
        reached += {flow[1]: None for flow in flows if flow[0] == node and flow[1] not in reached}
    return {node: nodes[node] for node in reached}, [flow for flow in flows if flow[0] in reached]


def followed(write, seeds, alter=lambda nodes, flows, rng: (nodes, flows)):
    count = 0
    for seed in seeds:
        rng = random.Random(seed)
        nodes, flows = alter(*random_process(rng), rng)
        (result,) = import_files([write(bpmn(nodes, flows), "p.bpmn")])
        if result.receipt.runnable:
            count += 1
            methods = read_methods(org_file(result.org))
            for _ in range(3):
                play(nodes, flows, methods, rng)
    return count


def test_nested_blocks_are_all_kept(write):
    assert followed(write, range(60)) == 60


def test_a_tangled_graph_is_followed_or_declared_lost(write):
    assert 40 < followed(write, range(200), rewired) < 160
