"""Join the elements of a BPMN process into a graph with one start and one end."""

from orgagent.importers.bpmn_extras import child_of, is_set, text_of
from orgagent.importers.flow_graph import Flow, GatewayKind, Vertex
from orgagent.importers.receipt import ReceiptWriter
from orgagent.importers.source import XmlNode
from orgagent.importers.steps import plain

GATEWAYS: dict[str, GatewayKind] = {
    "exclusiveGateway": "exclusive",
    "eventBasedGateway": "exclusive",
    "parallelGateway": "parallel",
    "inclusiveGateway": "inclusive",
    "complexGateway": "inclusive",
}


class ProcessGraph:
    """Adds the flows to the vertices of one process or subprocess."""

    def __init__(
        self, vertices: dict[XmlNode, Vertex], flows: list[XmlNode], receipt: ReceiptWriter
    ) -> None:
        self._vertices = vertices
        self._receipt = receipt
        self._source = receipt.source
        self.start = Vertex("the start")
        self.end = Vertex("the end")
        self._add_sequence_flows(flows)
        self._add_links()
        for node, vertex in vertices.items():
            _set_implicit_split(node, vertex)
        self._connect_end()
        self._connect_start()

    def _add_sequence_flows(self, flows: list[XmlNode]) -> None:
        """Add an edge for each sequenceFlow. Duplicate ids and dangling flows are errors."""
        by_id = {node.get("id"): node for node in self._vertices}
        for node in self._vertices:
            if by_id[node.get("id")] is not node:
                cause = "this element has no id of its own"
                raise self._source.error(cause, "give it one", node.line)
        for node in flows:
            source = by_id.get(node.get("sourceRef", ""))
            target = by_id.get(node.get("targetRef", ""))
            if source is None or target is None:
                cause = "this flow does not join two elements of its process"
                raise self._source.error(cause, "connect it", node.line)
            self._receipt.keep(node)
            expression = child_of(node, "conditionExpression")
            if expression is not None:
                note = "it is not evaluated, but shown in a task that finds out the answer"
                self._receipt.weaken(expression, note)
            default = node.get("id", "") == source.get("default")
            flow = Flow(
                target=self._vertices[target],
                label=plain(node.get("name")),
                condition=text_of(expression),
                default=default,
                # An activity's flow needs a condition to be optional, but a gateway's does not.
                certain=source.kind not in GATEWAYS and expression is None and not default,
            )
            self._vertices[source].flows.append(flow)

    def _add_links(self) -> None:
        """Join each event that throws a link to the one that catches it."""
        catchers = {}
        for node, vertex in self._vertices.items():
            if node.kind == "intermediateCatchEvent":
                catchers[_link_name(node)] = vertex
        for node, vertex in self._vertices.items():
            link = _link_name(node)
            if node.kind != "intermediateThrowEvent" or link is None:
                continue
            if link not in catchers:
                cause = f"no event catches the link {link!r}"
                raise self._source.error(cause, "add one", node.line)
            vertex.flows.append(Flow(catchers[link]))

    def _connect_end(self) -> None:
        """Merge the end events that do nothing, since any number of paths may come to those."""
        plain_ends = set()
        for node, vertex in self._vertices.items():
            if node.kind == "endEvent" and not vertex.steps:
                plain_ends.add(vertex)
        for vertex in self._vertices.values():
            for index, flow in enumerate(vertex.flows):
                if flow.target in plain_ends:
                    label = flow.label or flow.target.name
                    vertex.flows[index] = flow._replace(target=self.end, label=label)
            if not vertex.flows:
                vertex.flows.append(Flow(self.end))

    def _connect_start(self) -> None:
        """Start one of the start events, and beside it all else that no flow leads to."""
        entered = set()
        for vertex in self._vertices.values():
            entered.update(vertex.targets)
        choice = Vertex("which event starts it", split="exclusive")
        for node, vertex in self._vertices.items():
            if vertex not in entered and _starts_by_itself(node):
                origin = choice if node.kind == "startEvent" else self.start
                origin.flows.append(Flow(vertex))
        self.start.flows.append(Flow(choice if choice.flows else self.end))


def _set_implicit_split(node: XmlNode, vertex: Vertex) -> None:
    """Make an inclusive split of conditional flows that leave no gateway, or stand alone."""
    optional = [flow for flow in vertex.flows if not flow.certain and not flow.default]
    if len(vertex.flows) > 1:
        if optional and node.kind not in GATEWAYS:
            vertex.split = "inclusive"
    elif node.kind != "parallelGateway":
        has_condition = optional and optional[0].condition
        vertex.split = "inclusive" if has_condition else "parallel"


def _link_name(node: XmlNode) -> str | None:
    definition = child_of(node, "linkEventDefinition")
    if definition is None:
        return None
    return definition.get("name") or node.get("name", "")


def _starts_by_itself(node: XmlNode) -> bool:
    """Whether an element that no flow leads to starts with its process."""
    if node.kind in ("boundaryEvent", "endEvent"):
        return False
    if is_set(node, "isForCompensation") or is_set(node, "triggeredByEvent"):
        return False
    return _link_name(node) is None
