"""BPMN 2.0: each process becomes a method."""

from typing import cast

from msgspec.structs import replace

from orgagent.errors import OrgagentError
from orgagent.htn.model import Method, MethodStep, Problem
from orgagent.importers.bpmn_extras import (
    account_for_the_rest,
    notes_by_id,
    reference,
    roles_by_id,
    text_of,
)
from orgagent.importers.flow import (
    Flow,
    Gate,
    Structure,
    Unstructured,
    Vertex,
    group,
    listing,
    question,
    reach,
)
from orgagent.importers.receipt import Import, Names, Receipt, ReceiptWriter, plain, unbound
from orgagent.importers.source import Source, XmlNode

NAMESPACE = "{http://www.omg.org/spec/BPMN/20100524/MODEL}"
MOST_NODES = 5_000
MOST_INSTANCES = 100

_TASKS = {
    "task",
    *(
        f"{kind}Task"
        for kind in ("user", "manual", "service", "script", "send", "receive", "businessRule")
    ),
}
_SUBPROCESSES = {"subProcess", "transaction", "adHocSubProcess"}
_CATCHING = {"startEvent", "intermediateCatchEvent", "boundaryEvent"}
_EVENTS = {*_CATCHING, "intermediateThrowEvent", "endEvent"}
_GATES = {
    "exclusiveGateway": "exclusive",
    "eventBasedGateway": "exclusive",
    "parallelGateway": "parallel",
}
_GATES |= {"inclusiveGateway": "inclusive", "complexGateway": "inclusive"}
_FLOW_NODES = {*_TASKS, *_SUBPROCESSES, *_EVENTS, *_GATES, "callActivity"}
_LOST = {
    "boundaryEvent": "a task cannot be interrupted or watched while it runs",
    "transaction": "nothing is undone when it is cancelled",
    "adHocSubProcess": "its tasks cannot be chosen freely",
    "complexGateway": "its activation rule is not evaluated",
}


def import_bpmn(source: Source, root: XmlNode) -> Import:
    return _BpmnImporter(source, root).result


class _BpmnImporter:
    def __init__(self, source: Source, root: XmlNode) -> None:
        self.result = Import(
            plain(root.get("name")) or plain(source.path.stem), Receipt("BPMN 2.0")
        )
        self.source, self.ledger = source, ReceiptWriter(self.result.receipt, source)
        self.goals, self.facts = Names(), Names()
        own = [node for node in root.subtree if node.tag.startswith(NAMESPACE)]
        if sum(node.kind in _FLOW_NODES for node in own) > MOST_NODES:
            raise source.error(
                f"the model is over the limit of {MOST_NODES:,} tasks, events and gateways",
                "split it",
            )
        self.by_id = {node.get("id", ""): node for node in own if node.get("id")}
        self.roles, self.notes = (
            roles_by_id(own, self.by_id, self.ledger),
            notes_by_id(own, self.by_id, self.ledger),
        )
        pools = {reference(node.get("processRef")): plain(node.get("name")) for node in own}
        self.titles = {
            node: self.goals.fresh(
                plain(node.get("name")) or pools.get(node.get("id", " ")) or self.result.title
            )
            for node in root.children
            if node.tag == f"{NAMESPACE}process"
        }
        if not self.titles:
            raise source.error(
                "this BPMN file holds no process", "only processes can be imported", root.line
            )
        called = {self.by_id.get(reference(node.get("calledElement"))) for node in own}
        for process, title in self.titles.items():
            self.ledger.keep(process)
            position = len(self.result.methods)
            body = replace(
                self._container(process, title, 0), notes=self.notes.get(process.get("id", ""), "")
            )
            self.result.methods.insert(position, Method(body))
            if process not in called and body.steps:
                self.result.problems.append(Problem(title))
        # BPMN does not promise that a task succeeds or a loop ends.
        self.result.methods = [
            replace(each, body=replace(each.body, guarantee="may")) for each in self.result.methods
        ]
        account_for_the_rest(root, self.by_id, self.ledger)

    def _container(self, container: XmlNode, title: str, depth: int) -> MethodStep:
        members = [node for node in container.children if node.tag.startswith(NAMESPACE)]
        vertices = {
            node: self._vertex(node, title, depth) for node in members if node.kind in _FLOW_NODES
        }
        start, end = Vertex("the start"), Vertex("the end")
        self._connect(members, vertices, end)
        entered = {target for vertex in vertices.values() for target in vertex.targets}
        firsts = [
            node
            for node, vertex in vertices.items()
            if vertex not in entered and _starts_by_itself(node)
        ]
        triggers = [Flow(vertices[node]) for node in firsts if node.kind == "startEvent"]
        start.flows = [Flow(vertices[node]) for node in firsts if node.kind != "startEvent"]
        start.flows.append(
            Flow(
                Vertex("which event starts it", split="exclusive", flows=triggers)
                if triggers
                else end
            )
        )
        reached = reach([start])
        forks = any(len(vertex.flows) > 1 and vertex.split != "exclusive" for vertex in reached)
        for node in vertices:
            if (terminate := node.find("{*}terminateEventDefinition")) is not None and forks:
                self.ledger.lose(
                    cast(XmlNode, terminate), "it does not stop the paths that are still running"
                )
        aside = [vertex for vertex in vertices.values() if vertex not in reached]
        if any(vertex.steps for vertex in aside):
            self.result.methods.append(
                Method(listing(self.goals.fresh(f"{title}, off the normal path"), aside))
            )
        try:
            structure = Structure(title, start, end, self.goals, self.facts)
        except Unstructured as error:
            place = next(
                (node for node, vertex in vertices.items() if vertex is error.vertex), container
            )
            self.ledger.lose(
                place, f"{error.reason}; the steps are only listed", construct="unstructured flow"
            )
            own = set(vertices.values())
            return listing(title, [vertex for vertex in reached if vertex in own])
        except OrgagentError as error:
            raise self.source.error(error.cause, error.hint, container.line) from None
        if structure.loops:
            self.ledger.weaken(
                container, "the rounds are limited by the bound on recursion", construct="loop"
            )
        self.result.methods += structure.methods
        return structure.body

    def _connect(
        self, members: list[XmlNode], vertices: dict[XmlNode, Vertex], end: Vertex
    ) -> None:
        by_id = {node.get("id"): node for node in vertices}
        if len(by_id) < len(vertices):
            twin = next(node for node in vertices if by_id[node.get("id")] is not node)
            raise self.source.error("this element has no id of its own", "give it one", twin.line)
        for node in (node for node in members if node.kind == "sequenceFlow"):
            source, target = (by_id.get(node.get(key, "")) for key in ("sourceRef", "targetRef"))
            if source is None or target is None:
                raise self.source.error(
                    "this flow does not join two elements of its process", "connect it", node.line
                )
            self.ledger.keep(node)
            default = node.get("id", "") == source.get("default")
            expression = cast(XmlNode | None, node.find("{*}conditionExpression"))
            if expression is not None:
                self.ledger.weaken(
                    expression, "it is not evaluated, but shown in a task that finds out the answer"
                )
            # An activity's flow is taken for certain unless it has a condition. A gateway's may have only a label.
            certain = source.kind not in _GATES and expression is None and not default
            label = plain(node.get("name"))
            vertices[source].flows.append(
                Flow(vertices[target], label, text_of(expression), default, certain)
            )
        links = {
            _link(node): vertex
            for node, vertex in vertices.items()
            if node.kind == "intermediateCatchEvent"
        }
        for node, vertex in vertices.items():
            if node.kind == "intermediateThrowEvent" and (link := _link(node)) is not None:
                if link not in links:
                    raise self.source.error(
                        f"no event catches the link {link!r}", "add one", node.line
                    )
                vertex.flows.append(Flow(links[link]))
            conditional = [flow for flow in vertex.flows if not flow.certain and not flow.default]
            if len(vertex.flows) > 1 and node.kind not in _GATES and conditional:
                vertex.split = "inclusive"
            elif len(vertex.flows) <= 1 and node.kind != "parallelGateway":
                vertex.split = (
                    "inclusive" if conditional and conditional[0].condition else "parallel"
                )
        # Any number of paths may come to a bare end, so they need no join there.
        bare = {
            vertex
            for node, vertex in vertices.items()
            if node.kind == "endEvent" and not vertex.steps
        }
        for vertex in vertices.values():
            vertex.flows = [
                flow._replace(target=end, label=flow.label or flow.target.name)
                if flow.target in bare
                else flow
                for flow in vertex.flows
            ] or [Flow(end)]

    def _vertex(self, node: XmlNode, process: str, depth: int) -> Vertex:
        self.ledger.keep(node)
        name = plain(node.get("name"))
        if node.kind in _LOST:
            self.ledger.lose(node, _LOST[node.kind])
        if node.kind in _GATES:
            if node.get("eventGatewayType") == "Parallel":
                self.ledger.lose(node, "it cannot wait for all of its events")
            elif node.kind == "eventBasedGateway":
                self.ledger.weaken(node, "a task finds out which event came first")
                name = name or "which comes first"
            return Vertex(
                name, split=cast(Gate, _GATES[node.kind]), join=cast(Gate, _GATES[node.kind])
            )
        name = name or (node.kind if node.kind not in _EVENTS else "")
        steps = (
            self._event(node, name) if node.kind in _EVENTS else [self._activity(node, name, depth)]
        )
        role, notes = self.roles.get(node.get("id", "")), self.notes.get(node.get("id", ""), "")
        for index, step in enumerate(steps):
            properties = step.properties | (
                {"IMPORTED_ROLE": role} if role and "IMPORTED_ACTION" in step.properties else {}
            )
            steps[index] = replace(
                step, properties=properties, notes="\n\n".join(filter(None, [notes, step.notes]))
            )
        return Vertex(name, self._repeated(node, steps, f"{process}, repeat {name}"))

    def _activity(self, node: XmlNode, name: str, depth: int) -> MethodStep:
        if _is_set(node, "isForCompensation"):
            self.ledger.lose(node, "finished work is never undone", construct="compensation")
        if _is_set(node, "triggeredByEvent"):
            self.ledger.lose(node, "no event can start it", construct="event sub-process")
        if {node.get("startQuantity", "1"), node.get("completionQuantity", "1")} != {"1"}:
            self.ledger.lose(node, "a task starts and ends once", construct="token quantity")
        if node.kind == "callActivity":
            called = self.by_id.get(reference(node.get("calledElement")))
            if called in self.titles and any(
                child.kind in _FLOW_NODES for child in called.children
            ):
                return MethodStep(name, steps=(MethodStep(self.titles[called], "goal"),))
            self.ledger.weaken(node, "no process in this file has its steps, so it is one task")
        if node.kind in _SUBPROCESSES and (body := self._container(node, name, depth + 1)).steps:
            if depth < 2:
                return body
            self.result.methods.append(
                Method(replace(body, title=self.goals.fresh(f"{self.result.title}, {name}")))
            )
            return MethodStep(self.result.methods[-1].name, "goal")
        script = cast(XmlNode | None, node.find("{*}script"))
        if script is not None:
            self.ledger.weaken(script, "it is shown in the task, and never run")
        return unbound(name, notes=text_of(script) and f"Script: {text_of(script)}")

    def _event(self, node: XmlNode, name: str) -> list[MethodStep]:
        definitions = [
            child
            for child in node.children
            if child.kind.endswith(("EventDefinition", "DefinitionRef"))
        ]
        if len(definitions) > 1:
            self.ledger.lose(node, "a task stands for one event", construct="multiple event")
        steps = []
        for definition in definitions:
            kind = definition.kind.removesuffix("EventDefinition")
            if kind in ("link", "terminate"):
                self.ledger.keep(definition, whole=True)
                continue
            if kind in ("message", "signal", "timer", "conditional"):
                self.ledger.weaken(definition, "a task sends it or waits for it", whole=True)
            else:
                self.ledger.lose(
                    definition, "such an event is neither thrown nor caught", whole=True
                )
            title = (
                f"{'Wait for' if node.kind in _CATCHING else 'Send'} {kind}"
                + f": {name}" * bool(name)
            )
            host = self.by_id.get(reference(node.get("attachedToRef")))
            notes = [
                text_of(definition),
                "" if host is None else f"While this runs: {plain(host.get('name'))}",
            ]
            steps.append(unbound(title, name, "\n\n".join(filter(None, notes))))
        return steps

    def _repeated(self, node: XmlNode, steps: list[MethodStep], title: str) -> list[MethodStep]:
        loop = next(
            (child for child in node.children if child.kind.endswith("LoopCharacteristics")), None
        )
        if loop is None or not steps:
            return steps
        parts = {child.kind: text_of(child) for child in loop.children}
        if loop.kind == "standardLoopCharacteristics" and not loop.get("loopMaximum"):
            self.ledger.weaken(loop, "a task finds out whether to go round again", whole=True)
            call = MethodStep(self.goals.fresh(title), "goal")
            asking, again = question(
                f"{steps[0].title} again", self.facts, parts.get("loopCondition", "")
            )
            if _is_set(loop, "testBefore"):
                rounds = [asking, replace(group("Another round", [*steps, call]), when=again)]
            else:
                rounds = [*steps, asking, replace(call, when=again)]
            self.result.methods.append(Method(group(call.title, rounds)))
            return [call]
        count = parts.get("loopCardinality", "")
        if (
            len(parts) == 1
            and count.isdecimal()
            and len(count) < 9
            and 0 < int(count) <= MOST_INSTANCES
        ):
            self.ledger.keep(loop, whole=True)
            (step,) = steps
            if step.steps:
                self.result.methods.append(Method(replace(step, title=self.goals.fresh(title))))
                step = MethodStep(self.result.methods[-1].name, "goal")
            copies = (step,) * int(count)
            return [
                MethodStep(
                    f"{count} times: {steps[0].title}",
                    steps=copies,
                    ordered=_is_set(loop, "isSequential"),
                )
            ]
        self.ledger.lose(loop, "its number of rounds cannot be followed; one is shown", whole=True)
        return steps


def _is_set(node: XmlNode, attribute: str) -> bool:
    return node.get(attribute) in ("true", "1")


def _link(node: XmlNode) -> str | None:
    definition = node.find("{*}linkEventDefinition")
    return None if definition is None else definition.get("name") or node.get("name", "")


def _starts_by_itself(node: XmlNode) -> bool:
    """Given that no flow leads to it."""
    waits = (
        node.kind == "boundaryEvent"
        or _is_set(node, "isForCompensation")
        or _is_set(node, "triggeredByEvent")
    )
    return not waits and node.kind != "endEvent" and _link(node) is None
