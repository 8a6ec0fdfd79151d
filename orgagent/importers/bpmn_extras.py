"""The parts of a BPMN file that lie outside its flow: roles, notes, data and drawing."""

from collections.abc import Mapping, Sequence

from orgagent.importers.receipt import ReceiptWriter, plain
from orgagent.importers.source import XmlNode

_ROLES = ("performer", "humanPerformer", "potentialOwner", "resourceRole")
_STRUCTURE = (
    "definitions",
    "collaboration",
    "participant",
    "laneSet",
    "childLaneSet",
    "incoming",
    "outgoing",
)
_DATA = "dataObject dataObjectReference dataStore dataStoreReference ioSpecification ioBinding property itemDefinition"
_DATA += " dataInput dataOutput inputSet outputSet dataInputAssociation dataOutputAssociation"
_DECLARATIONS = "message signal error escalation interface import resource endPoint correlationProperty correlationKey"
_DECLARATIONS += (
    " correlationSubscription partnerRole partnerEntity interfaceRef relationship extension"
)
_DRAWING = (
    "BPMNDiagram group category categoryValueRef textAnnotation association documentation rendering"
)
_HARMLESS = {
    **dict.fromkeys(_DATA.split(), "no data is passed between tasks"),
    **dict.fromkeys(_DECLARATIONS.split(), "declarations have no place in a method"),
    **dict.fromkeys(_DRAWING.split(), "it serves the drawing, or describes what is not a task"),
    **dict.fromkeys(
        ("extensionElements", "auditing", "monitoring"), "tools' own additions are not read"
    ),
}


def reference(name: str | None) -> str:
    """References may have a namespace prefix."""
    return (name or "").strip().rpartition(":")[2]


def text_of(node: XmlNode | None) -> str:
    return "" if node is None else plain(" ".join(node.itertext()))


def roles_by_id(
    nodes: Sequence[XmlNode], by_id: Mapping[str, XmlNode], ledger: ReceiptWriter
) -> dict[str, str]:
    """A task's own performer counts before its lane, and an inner lane before an outer."""
    lanes: dict[str, str] = {}
    performers: dict[str, str] = {}
    for node in nodes:
        if node.kind == "lane":
            ledger.keep(node)
        for child in node.children:
            if child.kind == "flowNodeRef":
                ledger.keep(child)
                member = by_id.get(reference(child.text))
                for each in member.subtree if member is not None and node.get("name") else ():
                    lanes[each.get("id", "")] = plain(node.get("name"))
            elif child.kind in _ROLES:
                ledger.keep(child, whole=True)
                resource = by_id.get(reference(child.findtext("{*}resourceRef")))
                if resource is not None:
                    ledger.keep(resource)
                if name := plain((child if resource is None else resource).get("name")) or text_of(
                    child
                ):
                    known = performers.get(node.get("id", ""))
                    performers[node.get("id", "")] = f"{known}, {name}" if known else name
    return lanes | performers


def notes_by_id(
    nodes: Sequence[XmlNode], by_id: Mapping[str, XmlNode], ledger: ReceiptWriter
) -> dict[str, str]:
    """The documentation and annotations of processes and activities."""
    found = [
        (node, child) for node in nodes for child in node.children if child.kind == "documentation"
    ]
    for association in (node for node in nodes if node.kind == "association"):
        one, other = (
            by_id.get(reference(association.get(key))) for key in ("sourceRef", "targetRef")
        )
        for owner, note in ((one, other), (other, one)):
            if (
                owner is not None
                and note is not None
                and note.kind == "textAnnotation"
                and _has_notes(owner)
            ):
                ledger.keep(association)
                found.append((owner, note))
    notes: dict[str, list[str]] = {}
    for owner, note in found:
        if _has_notes(owner) and owner.get("id"):
            ledger.keep(note, whole=True)
            notes.setdefault(owner.get("id", ""), []).append(text_of(note))
    return {key: "\n\n".join(filter(None, texts)) for key, texts in notes.items()}


def _has_notes(node: XmlNode) -> bool:
    return node.kind.lower().endswith(("task", "process", "activity")) and not node.kind.startswith(
        "global"
    )


def account_for_the_rest(
    root: XmlNode, by_id: Mapping[str, XmlNode], ledger: ReceiptWriter
) -> None:
    """What is not known to be harmless counts as a loss."""
    for node in ledger.unaccounted(root):
        if node.kind in _STRUCTURE:
            ledger.keep(node)
        elif node.kind == "messageFlow":
            ends = [by_id.get(reference(node.get(key))) for key in ("sourceRef", "targetRef")]
            if any(end is not None and end.kind == "participant" for end in ends):
                ledger.weaken(node, "the exchange with the other party is left to the task")
            else:
                ledger.lose(node, "one process does not wait for another's message")
        elif node.kind in _HARMLESS or node.kind.startswith("global"):
            ledger.skip(node, _HARMLESS.get(node.kind, _HARMLESS["import"]), whole=True)
        else:
            ledger.lose(node, "this element is not known", whole=True)
    namespace = root.tag.removesuffix(root.kind)
    for node in root.subtree:
        if node.tag.startswith(namespace) and any(
            key[0] == "{" and "XMLSchema" not in key for key in node.attrib
        ):
            ledger.skip(node, _HARMLESS["extensionElements"], construct="extension attribute")
