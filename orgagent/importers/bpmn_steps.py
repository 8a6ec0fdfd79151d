"""For `import`: translate BPMN tasks, events and gateways into plan steps and graph vertices.

These are the elements that contain no nested flow.
"""

from orgagent.htn.model import MethodStep
from orgagent.importers.bpmn_extras import ElementsById, child_of, is_set, reference, text_of
from orgagent.importers.bpmn_graph import GATEWAYS
from orgagent.importers.flow_graph import Vertex
from orgagent.importers.receipt import ReceiptWriter
from orgagent.importers.source import XmlNode
from orgagent.importers.steps import paragraphs, plain, unbound

CATCHING_EVENTS = {"startEvent", "intermediateCatchEvent", "boundaryEvent"}
_LOST = {
    "boundaryEvent": "a task cannot be interrupted or watched while it runs",
    "transaction": "nothing is undone when it is cancelled",
    "adHocSubProcess": "its tasks cannot be chosen freely",
    "complexGateway": "its activation rule is not evaluated",
}


def record_element(node: XmlNode, receipt: ReceiptWriter) -> None:
    """Enter an element in the receipt, as a loss if its kind has no counterpart."""
    if node.kind in _LOST:
        receipt.lose(node, _LOST[node.kind])
    else:
        receipt.keep(node)


def record_activity_attributes(node: XmlNode, receipt: ReceiptWriter) -> None:
    """Enter as losses the attributes that change when or how often an activity starts."""
    if is_set(node, "isForCompensation"):
        receipt.lose(node, "finished work is never undone", construct="compensation")
    if is_set(node, "triggeredByEvent"):
        receipt.lose(node, "no event can start it", construct="event sub-process")
    if node.get("startQuantity", "1") != "1" or node.get("completionQuantity", "1") != "1":
        receipt.lose(node, "a task starts and ends once", construct="token quantity")


def gateway_vertex(node: XmlNode, name: str, receipt: ReceiptWriter) -> Vertex:
    """Make a vertex that only joins and splits."""
    if node.get("eventGatewayType") == "Parallel":
        receipt.lose(node, "it cannot wait for all of its events")
    elif node.kind == "eventBasedGateway":
        receipt.weaken(node, "a task finds out which event came first")
        name = name or "which comes first"
    return Vertex(name, split=GATEWAYS[node.kind], join=GATEWAYS[node.kind])


def task_step(node: XmlNode, name: str, receipt: ReceiptWriter) -> MethodStep:
    """Make a task. Its script, if it has one, is only shown."""
    script = child_of(node, "script")
    if script is not None:
        receipt.weaken(script, "it is shown in the task, and never run")
    code = text_of(script)
    return unbound(name, notes=f"Script: {code}" if code else "")


def event_steps(
    node: XmlNode, name: str, by_id: ElementsById, receipt: ReceiptWriter
) -> list[MethodStep]:
    """Make a task for each thing that an event sends or waits for."""
    suffixes = ("EventDefinition", "DefinitionRef")
    definitions = [child for child in node.children if child.kind.endswith(suffixes)]
    if len(definitions) > 1:
        receipt.lose(node, "a task stands for one event", construct="multiple event")
    verb = "Wait for" if node.kind in CATCHING_EVENTS else "Send"
    host = by_id.get(reference(node.get("attachedToRef")))
    attachment = "" if host is None else f"While this runs: {plain(host.get('name'))}"
    steps = []
    for definition in definitions:
        kind = definition.kind.removesuffix("EventDefinition")
        if kind in ("link", "terminate"):  # they are part of the graph
            receipt.keep(definition, whole=True)
            continue
        if kind in ("message", "signal", "timer", "conditional"):
            receipt.weaken(definition, "a task sends it or waits for it", whole=True)
        else:
            receipt.lose(definition, "such an event is neither thrown nor caught", whole=True)
        title = f"{verb} {kind}"
        if name:
            title += f": {name}"
        notes = paragraphs(text_of(definition), attachment)
        steps.append(unbound(title, action=name, notes=notes))
    return steps
