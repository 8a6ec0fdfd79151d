"""Write a dependency in the dialect that the file already uses."""

import re
from uuid import UUID

from orgagent.change.draft import Draft, Node
from orgagent.change.operations import Operation, headline
from orgagent.change.refs import Ref
from orgagent.digest import digest
from orgagent.errors import Refused
from orgagent.plan.dependencies import Constraints, Graph
from orgagent.plan.dialects import GTD_BLOCKS, GTD_NEEDS
from orgagent.plan.finders import FINDERS
from orgagent.plan.task import PlanFile

_EDNA = "edna"
_PLAIN_NAME = re.compile(r'[^\s(),{}"\\]+(?<![?!])')


class AddDependency(Operation, frozen=True):
    """Make the task wait for another, which gets an ID if it has none."""

    on: Ref

    def apply(self, draft: Draft) -> None:
        task, target = headline(draft, self.task), headline(draft, self.on)
        if task.contains(target):
            raise Refused(f'"{task.name}" cannot wait for itself or its own subtask', "", task.file.path, task.line)
        if all(each.target is not target for each in draft.forest.derived(Graph).stated.get(task, ())):
            depend(draft, draft.node(task), draft.node(target), task.file)


def fresh_id(draft: Draft, node: Node) -> str:
    """The same in a preview as when it is written, and unlike any other."""
    place = next(each.origin for each in node.lineage() if each.origin)
    seed = str(place.file.path), place.file.derived(_text_digest), str(place.index)
    return str(UUID(digest(*seed, str(next(draft.serial)), length=32), version=4))


def _text_digest(file: PlanFile) -> str:
    return digest(file.text)


def identify(draft: Draft, node: Node) -> str:
    if not (identifier := node.entry.properties.get("ID")):
        draft.edit(node, ["property ID"]).set_property("ID", identifier := fresh_id(draft, node))
    return identifier


def depend(draft: Draft, node: Node, target: Node, file: PlanFile) -> None:
    dialect = _dialect_of(node.entry.properties) or file.derived(_usual_dialect)
    local = target.origin and target.origin.file is file and dialect in ("DEPENDS", "BLOCKER")
    name = (local and target.entry.properties.get("TASK_ID")) or identify(draft, target)
    if dialect == _EDNA or not _PLAIN_NAME.fullmatch(name):
        finder = 'ids("{}")'.format(re.sub(r'["\\]', r"\\\g<0>", name))
        old = node.entry.properties.get("BLOCKER", "")
        # After a `consider`, a new finder would become one of its choices.
        value = f"{finder} !done? {old}" if "consider" in old else f"{old} {finder}".strip()
        draft.edit(node, ["property BLOCKER"]).set_property("BLOCKER", value)
        return
    _extend(draft, node, "depends" if dialect == "DEPENDS" else dialect, name)
    if dialect == GTD_NEEDS:
        _extend(draft, target, GTD_BLOCKS, identify(draft, node))


def _extend(draft: Draft, node: Node, name: str, word: str) -> None:
    old = node.entry.properties.get(name.upper(), "")
    draft.edit(node, [f"property {name.upper()}"]).set_property(name, f"{old} {word}".strip())


def _dialect_of(properties: dict[str, str]) -> str | None:
    """The property that takes bare names, or `edna`. A lone `previous-sibling` belongs to several dialects."""
    blocker = properties.get("BLOCKER", "")
    if "(" in blocker or "?" in blocker or set(blocker.split()) & FINDERS.keys() - {"previous-sibling"}:
        return _EDNA
    if set(blocker.split()) - {"previous-sibling"}:
        return "BLOCKER"
    if GTD_NEEDS in properties or GTD_BLOCKS in properties:
        return GTD_NEEDS
    return "DEPENDS" if "DEPENDS" in properties else None


def _usual_dialect(file: PlanFile) -> str:
    used = [dialect for task in file.derived(Constraints).stating if (dialect := _dialect_of(task.properties))]
    default = "BLOCKER" if file.tagged(frozenset({"taskjuggler_project"})) else _EDNA
    return max(dict.fromkeys(used), key=used.count, default=default)
