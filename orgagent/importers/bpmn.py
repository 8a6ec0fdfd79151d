"""Import BPMN 2.0 process models.

Each process becomes a method (a reusable recipe for decomposing a task). A process that no other
calls also becomes a task to start from.
"""

from msgspec.structs import replace

from orgagent.errors import OrgagentError
from orgagent.htn.model import Method, MethodStep, Problem
from orgagent.importers import bpmn_extras, bpmn_steps
from orgagent.importers.bpmn_extras import NAMESPACE, child_of, is_set, reference, text_of
from orgagent.importers.bpmn_graph import GATEWAYS, ProcessGraph
from orgagent.importers.flow import NestedFlow, listing
from orgagent.importers.flow_graph import Unstructured, Vertex, reachable
from orgagent.importers.receipt import Receipt, ReceiptWriter
from orgagent.importers.result import Import
from orgagent.importers.source import Source, XmlNode, read_count
from orgagent.importers.steps import (
    IMPORTED_ACTION,
    IMPORTED_ROLE,
    Names,
    decision,
    paragraphs,
    plain,
    sequence,
    subgoal,
)

MOST_NODES = 5_000
MOST_INSTANCES = 100
_DEEPEST = 2  # a subprocess that is nested further becomes a method of its own

_TASKS = [
    "task",
    "userTask",
    "manualTask",
    "serviceTask",
    "scriptTask",
    "sendTask",
    "receiveTask",
    "businessRuleTask",
]
_SUBPROCESSES = {"subProcess", "transaction", "adHocSubProcess"}
_EVENTS = {*bpmn_steps.CATCHING_EVENTS, "intermediateThrowEvent", "endEvent"}
_FLOW_NODES = {*_TASKS, *_SUBPROCESSES, *_EVENTS, *GATEWAYS, "callActivity"}


def import_bpmn(source: Source, root: XmlNode) -> Import:
    """Import all the processes under a `definitions` element."""
    return _BpmnImporter(source, root).run()


class _BpmnImporter:
    """Translates what can hold or call a flow: processes, subprocesses and repeated activities."""

    def __init__(self, source: Source, root: XmlNode) -> None:
        self._source = source
        self._root = root
        title = plain(root.get("name")) or plain(source.path.stem)
        self._result = Import(title, Receipt("BPMN 2.0"))
        self._receipt = ReceiptWriter(self._result.receipt, source)
        self._methods: list[Method] = []
        self._goals = Names()
        self._facts = Names()
        self._nodes = [node for node in root.subtree if node.tag.startswith(NAMESPACE)]
        if sum(node.kind in _FLOW_NODES for node in self._nodes) > MOST_NODES:
            cause = f"the model is over the limit of {MOST_NODES:,} tasks, events and gateways"
            raise source.error(cause, "split it")
        self._by_id = {node.get("id", ""): node for node in self._nodes if node.get("id")}
        self._roles = bpmn_extras.roles_by_id(self._nodes, self._by_id, self._receipt)
        self._notes = bpmn_extras.notes_by_id(self._nodes, self._by_id, self._receipt)
        self._titles = self._process_titles()

    def _process_titles(self) -> dict[XmlNode, str]:
        """Name each process after itself, or else its pool, or else the file."""
        pools: dict[str | None, str] = {}
        for node in self._nodes:
            pools[reference(node.get("processRef"))] = plain(node.get("name"))
        titles = {}
        for node in self._root.children:
            if node.tag == f"{NAMESPACE}process":
                name = plain(node.get("name")) or pools.get(node.get("id")) or self._result.title
                titles[node] = self._goals.fresh(name)
        return titles

    def run(self) -> Import:
        """Translate each process. Its method comes before those that were split off it."""
        if not self._titles:
            cause = "this BPMN file holds no process"
            raise self._source.error(cause, "only processes can be imported", self._root.line)
        called = set(map(self._callee, self._nodes))
        for process, title in self._titles.items():
            self._receipt.keep(process)
            position = len(self._methods)
            body = self._process(process, title, depth=0)
            body = replace(body, notes=self._notes.get(process.get("id", ""), ""))
            self._methods.insert(position, Method(body))
            if process not in called and body.steps:
                self._result.problems.append(Problem(title))
        for method in self._methods:
            # BPMN does not promise that a task succeeds or a loop ends.
            body = replace(method.body, guarantee="may")
            self._result.methods.append(replace(method, body=body))
        bpmn_extras.account_for_the_rest(self._root, self._by_id, self._receipt)
        return self._result

    def _callee(self, node: XmlNode) -> XmlNode | None:
        return self._by_id.get(reference(node.get("calledElement")))

    def _split_off(self, step: MethodStep, title: str) -> MethodStep:
        """Make a method of a group, and return a call of it."""
        method = Method(replace(step, title=self._goals.fresh(title)))
        self._methods.append(method)
        return subgoal(method.name)

    def _process(self, process: XmlNode, title: str, depth: int) -> MethodStep:
        """Translate a process or a subprocess. If its flow cannot be nested, it is listed."""
        members = [node for node in process.children if node.tag.startswith(NAMESPACE)]
        vertices = {}
        for node in members:
            if node.kind in _FLOW_NODES:
                vertices[node] = self._vertex(node, title, depth)
        flows = [node for node in members if node.kind == "sequenceFlow"]
        graph = ProcessGraph(vertices, flows, self._receipt)
        reached = reachable(graph.start)
        if any(len(vertex.flows) > 1 and vertex.split != "exclusive" for vertex in reached):
            self._lose_terminations(list(vertices))
        unreached = [vertex for vertex in vertices.values() if vertex not in reached]
        if any(vertex.steps for vertex in unreached):
            goal = self._goals.fresh(f"{title}, off the normal path")
            self._methods.append(Method(listing(goal, unreached)))
        try:
            nested = NestedFlow(title, graph.start, graph.end, self._goals, self._facts)
        except Unstructured as error:
            elements = {vertex: node for node, vertex in vertices.items()}
            place = elements.get(error.vertex, process)
            note = f"{error.reason}; the steps are only listed"
            self._receipt.lose(place, note, construct="unstructured flow")
            return listing(title, [vertex for vertex in reached if vertex in elements])
        except OrgagentError as error:
            raise self._source.error(error.cause, error.hint, process.line) from None
        if nested.has_loops:
            note = "the rounds are limited by the bound on recursion"
            self._receipt.weaken(process, note, construct="loop")
        self._methods += nested.methods
        return nested.body

    def _lose_terminations(self, nodes: list[XmlNode]) -> None:
        """In a process with parallel paths, a terminate event would have to stop the others."""
        for node in nodes:
            terminate = child_of(node, "terminateEventDefinition")
            if terminate is not None:
                self._receipt.lose(terminate, "it does not stop the paths that are still running")

    def _vertex(self, node: XmlNode, process: str, depth: int) -> Vertex:
        """Translate one task, event or gateway, without its flows."""
        bpmn_steps.record_element(node, self._receipt)
        name = plain(node.get("name"))
        if node.kind in GATEWAYS:
            return bpmn_steps.gateway_vertex(node, name, self._receipt)
        if node.kind in _EVENTS:
            steps = bpmn_steps.event_steps(node, name, self._by_id, self._receipt)
        else:
            name = name or node.kind
            steps = [self._activity(node, name, depth)]
        steps = [self._with_role_and_notes(step, node.get("id", "")) for step in steps]
        for child in node.children:
            if steps and child.kind.endswith("LoopCharacteristics"):
                return Vertex(name, self._repeated(child, steps, f"{process}, repeat {name}"))
        return Vertex(name, steps)

    def _with_role_and_notes(self, step: MethodStep, element_id: str) -> MethodStep:
        properties = dict(step.properties)
        role = self._roles.get(element_id)
        if role and IMPORTED_ACTION in properties:
            properties[IMPORTED_ROLE] = role
        notes = paragraphs(self._notes.get(element_id, ""), step.notes)
        return replace(step, properties=properties, notes=notes)

    def _activity(self, node: XmlNode, name: str, depth: int) -> MethodStep:
        """Translate a call, a subprocess or a task. One with no steps of its own is a task."""
        bpmn_steps.record_activity_attributes(node, self._receipt)
        if node.kind == "callActivity":
            called = self._callee(node)
            if called in self._titles and any(each.kind in _FLOW_NODES for each in called.children):
                return MethodStep(name, steps=(subgoal(self._titles[called]),))
            self._receipt.weaken(node, "no process in this file has its steps, so it is one task")
        elif node.kind in _SUBPROCESSES:
            body = self._process(node, name, depth + 1)
            if body.steps and depth < _DEEPEST:
                return body
            if body.steps:
                return self._split_off(body, f"{self._result.title}, {name}")
        return bpmn_steps.task_step(node, name, self._receipt)

    def _repeated(self, loop: XmlNode, steps: list[MethodStep], title: str) -> list[MethodStep]:
        """Apply an activity's loop marker: a loop with no maximum, or a fixed number of copies."""
        parts = {child.kind: text_of(child) for child in loop.children}
        if loop.kind == "standardLoopCharacteristics" and not loop.get("loopMaximum"):
            return [self._standard_loop(loop, steps, title, parts.get("loopCondition", ""))]
        cardinality = parts.get("loopCardinality", "")
        count = read_count(cardinality)
        if len(parts) != 1 or not count or count > MOST_INSTANCES:
            note = "its number of rounds cannot be followed; one is shown"
            self._receipt.lose(loop, note, whole=True)
            return steps
        self._receipt.keep(loop, whole=True)
        (step,) = steps
        instance = self._split_off(step, title) if step.steps else step
        group = MethodStep(
            f"{cardinality} times: {step.title}",
            steps=(instance,) * count,
            ordered=is_set(loop, "isSequential"),
        )
        return [group]

    def _standard_loop(
        self, loop: XmlNode, steps: list[MethodStep], title: str, condition: str
    ) -> MethodStep:
        """Add a method that calls itself while the answer is yes, and return a call of it."""
        self._receipt.weaken(loop, "a task finds out whether to go round again", whole=True)
        call = subgoal(self._goals.fresh(title))
        asking, again = decision(f"{steps[0].title} again", self._facts, condition)
        if is_set(loop, "testBefore"):
            another = sequence("Another round", [*steps, call])
            body = [asking, replace(another, when=again)]
        else:
            body = [*steps, asking, replace(call, when=again)]
        self._methods.append(Method(sequence(call.title, body)))
        return call
