"""Helpers for BPMN's XML, and the parts of a file outside its flow: roles, notes and drawing."""

from collections.abc import Iterator, Mapping, Sequence
from typing import cast

from orgagent.importers.receipt import ReceiptWriter
from orgagent.importers.source import XmlNode
from orgagent.importers.steps import paragraphs, plain

NAMESPACE = "{http://www.omg.org/spec/BPMN/20100524/MODEL}"

_ROLES = ("performer", "humanPerformer", "potentialOwner", "resourceRole")
_STRUCTURE = [
    "definitions",
    "collaboration",
    "participant",
    "laneSet",
    "childLaneSet",
    "incoming",
    "outgoing",
]

# Elements that have no bearing on which tasks are done, and why each is left out.
_DATA = """
    dataObject dataObjectReference dataStore dataStoreReference ioSpecification ioBinding property
    itemDefinition dataInput dataOutput inputSet outputSet dataInputAssociation
    dataOutputAssociation
"""
_DECLARATIONS = """
    message signal error escalation interface import resource endPoint correlationProperty
    correlationKey correlationSubscription partnerRole partnerEntity interfaceRef relationship
    extension
"""
_DRAWING = """
    BPMNDiagram group category categoryValueRef textAnnotation association documentation rendering
"""
_DECLARATION_NOTE = "declarations have no place in a method"
_EXTENSION_NOTE = "tools' own additions are not read"
_HARMLESS = {
    **dict.fromkeys(_DATA.split(), "no data is passed between tasks"),
    **dict.fromkeys(_DECLARATIONS.split(), _DECLARATION_NOTE),
    **dict.fromkeys(_DRAWING.split(), "it serves the drawing, or describes what is not a task"),
    **dict.fromkeys(("extensionElements", "auditing", "monitoring"), _EXTENSION_NOTE),
}

ElementsById = Mapping[str, XmlNode]


def reference(name: str | None) -> str:
    """Return the id in a reference, without its namespace prefix."""
    return (name or "").strip().rpartition(":")[2]


def text_of(node: XmlNode | None) -> str:
    """Return all the text in an element, made safe for Org."""
    return "" if node is None else plain(" ".join(node.itertext()))


def child_of(node: XmlNode, kind: str) -> XmlNode | None:
    """Return the first child of this kind, in any namespace."""
    return cast(XmlNode | None, node.find(f"{{*}}{kind}"))


def is_set(node: XmlNode, attribute: str) -> bool:
    """Whether a boolean attribute is true."""
    return node.get(attribute) in ("true", "1")


def _ends(edge: XmlNode, by_id: ElementsById) -> list[XmlNode | None]:
    return [by_id.get(reference(edge.get(key))) for key in ("sourceRef", "targetRef")]


def roles_by_id(
    nodes: Sequence[XmlNode], by_id: ElementsById, receipt: ReceiptWriter
) -> dict[str, str]:
    """Return who does each task: its own performers, or else its innermost lane."""
    lanes: dict[str, str] = {}
    performers: dict[str, list[str]] = {}
    for node in nodes:
        if node.kind == "lane":
            receipt.keep(node)
        for child in node.children:
            if child.kind == "flowNodeRef":
                receipt.keep(child)
                member = by_id.get(reference(child.text))
                if member is not None and node.get("name"):
                    for each in member.subtree:
                        lanes[each.get("id", "")] = plain(node.get("name"))
            elif child.kind in _ROLES:
                name = _performer(child, by_id, receipt)
                if name:
                    performers.setdefault(node.get("id", ""), []).append(name)
    return lanes | {key: ", ".join(names) for key, names in performers.items()}


def _performer(role: XmlNode, by_id: ElementsById, receipt: ReceiptWriter) -> str:
    """Name a role by the resource that it refers to, or else by its own name or text."""
    receipt.keep(role, whole=True)
    name = role.get("name")
    resource = by_id.get(reference(role.findtext("{*}resourceRef")))
    if resource is not None:
        receipt.keep(resource)
        name = resource.get("name")
    return plain(name) or text_of(role)


def notes_by_id(
    nodes: Sequence[XmlNode], by_id: ElementsById, receipt: ReceiptWriter
) -> dict[str, str]:
    """Return the documentation and annotations of processes and activities."""
    found = []
    for node in nodes:
        for child in node.children:
            if child.kind == "documentation" and _takes_notes(node):
                found.append((node, child))
    found += _annotations(nodes, by_id, receipt)
    notes: dict[str, str] = {}
    for owner, note in found:
        if key := owner.get("id"):
            receipt.keep(note, whole=True)
            notes[key] = paragraphs(notes.get(key, ""), text_of(note))
    return notes


def _annotations(
    nodes: Sequence[XmlNode], by_id: ElementsById, receipt: ReceiptWriter
) -> Iterator[tuple[XmlNode, XmlNode]]:
    """Yield each element with an annotation that is associated with it, in either direction."""
    for node in nodes:
        if node.kind != "association":
            continue
        source, target = _ends(node, by_id)
        if source is None or target is None:
            continue
        for owner, note in ((source, target), (target, source)):
            if note.kind == "textAnnotation" and _takes_notes(owner):
                receipt.keep(node)
                yield owner, note


def _takes_notes(node: XmlNode) -> bool:
    if node.kind.startswith("global"):
        return False
    return node.kind.lower().endswith(("task", "process", "activity"))


def account_for_the_rest(root: XmlNode, by_id: ElementsById, receipt: ReceiptWriter) -> None:
    """Give a verdict on each element that has none. One not known to be harmless is a loss."""
    for node in receipt.unaccounted(root):
        if node.kind in _STRUCTURE:
            receipt.keep(node)
        elif node.kind == "messageFlow":
            if any(end is not None and end.kind == "participant" for end in _ends(node, by_id)):
                receipt.weaken(node, "the exchange with the other party is left to the task")
            else:
                receipt.lose(node, "one process does not wait for another's message")
        elif node.kind in _HARMLESS:
            receipt.skip(node, _HARMLESS[node.kind], whole=True)
        elif node.kind.startswith("global"):
            receipt.skip(node, _DECLARATION_NOTE, whole=True)
        else:
            receipt.lose(node, "this element is not known", whole=True)
    for node in root.subtree:
        if node.tag.startswith(NAMESPACE) and any(map(_is_extension, node.attrib)):
            receipt.skip(node, _EXTENSION_NOTE, construct="extension attribute")


def _is_extension(attribute: str) -> bool:
    return attribute.startswith("{") and "XMLSchema" not in attribute
