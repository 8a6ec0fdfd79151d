"""Add a dependency between tasks, in the dialect (dependency syntax) that the file already uses.

The dialects are org-edna's finders in BLOCKER, org-depend's bare IDs in BLOCKER, TaskJuggler's
`depends`, and org-gtd's pair of properties. All but org-edna go by the name of their property.
"""

import re
from collections import Counter
from uuid import UUID

from orgagent.change.draft import Draft, Node
from orgagent.change.operations.base import Operation, headline
from orgagent.change.parts import property_parts
from orgagent.change.refs import Ref
from orgagent.change.refusals import refusal_at
from orgagent.errors import Refused
from orgagent.plan.dependencies import Constraints, DependencyGraph
from orgagent.plan.dependency_reader import is_taskjuggler_plan, written_in
from orgagent.plan.dialects import GTD_BLOCKS, GTD_NEEDS, GTD_PROJECTS
from orgagent.plan.edna_syntax import UNTIL_DONE, parse
from orgagent.plan.task import PlanFile
from orgagent.text.digest import digest

_EDNA = "edna"
# A name that can stand in a list without quotes.
_PLAIN_NAME = re.compile(r'[^\s(),{}"\\]+(?<![?!])')


class AddDependency(Operation, frozen=True):
    """Make the task wait for another, which gets an ID if it has none."""

    on: Ref

    def apply(self, draft: Draft) -> None:
        task, target = headline(draft, self.task), headline(draft, self.on)
        if task.contains(target):
            raise refusal_at(task, f'"{task.name}" cannot wait for itself or its own subtask')
        wait_for(draft, draft.node(task), draft.node(target), task.file)


def fresh_id(draft: Draft, node: Node) -> str:
    """Make an ID that is the same in a preview as when it is written, and unlike any other."""
    place = next(each.origin for each in node.lineage() if each.origin)
    seed = str(place.file.path), place.file.derived(_text_digest), str(place.index)
    return str(UUID(digest(*seed, str(next(draft.serial)), length=32), version=4))


def _text_digest(file: PlanFile) -> str:
    return digest(file.text)


def identify(draft: Draft, node: Node) -> str:
    """The node's ID, which it is given if it has none."""
    identifier = node.entry.properties.get("ID")
    if not identifier:
        identifier = fresh_id(draft, node)
        draft.edit(node, ["property ID"]).set_property("ID", identifier)
    return identifier


def wait_for(draft: Draft, node: Node, target: Node, file: PlanFile) -> None:
    """Make the node wait for a task, or for the work under a plain heading.

    Naming the heading would not do: org-edna ignores it, and org-depend and org-gtd wait for ever.
    """
    work = [target] if file.derived(is_taskjuggler_plan) else _topmost_tasks(target)
    if not work:
        raise Refused("a heading with no keyword and no tasks cannot be waited for")
    awaited = set()
    if node.origin:
        stated = draft.forest.derived(DependencyGraph).stated.get(node.origin, [])
        awaited = {each.target for each in stated if each.target}
    for each in work:
        if each.origin not in awaited:
            depend(draft, node, each, file)


def _topmost_tasks(top: Node) -> list[Node]:
    """The node itself if it is a task, and else the nearest tasks below it."""
    found = []
    pending = [top]
    while pending:
        node = pending.pop()
        if node.entry.keyword or (node.origin and node.origin.status):
            found.append(node)
        else:
            pending += reversed(node.children)
    return found


def depend(draft: Draft, node: Node, target: Node, file: PlanFile) -> None:
    """Write that `node`, which is in `file`, waits for `target`."""
    dialect = _dialect_of(node.entry.properties) or file.derived(_usual_dialect)
    name = _name_of(draft, target, dialect, file)
    if dialect == _EDNA or not _PLAIN_NAME.fullmatch(name):
        _add_edna_finder(draft, node, name)
    elif dialect == "DEPENDS":
        add_to_property(draft, node, "depends", name)  # as TaskJuggler plans spell it
    else:
        add_to_property(draft, node, dialect, name)
        if dialect == GTD_NEEDS:
            add_to_property(draft, target, GTD_BLOCKS, identify(draft, node))


def _name_of(draft: Draft, target: Node, dialect: str, file: PlanFile) -> str:
    """The target's TASK_ID where that will do, which is only within a file, or else its ID."""
    in_same_file = target.origin and target.origin.file is file
    task_id = target.entry.properties.get("TASK_ID")
    if task_id and in_same_file and dialect in ("DEPENDS", "BLOCKER"):
        return task_id
    return identify(draft, target)


def _add_edna_finder(draft: Draft, node: Node, identifier: str) -> None:
    old = node.entry.properties.get("BLOCKER", "")
    # A condition ends the scope, or the new finder would become one of a `consider`'s choices.
    if "consider" in old and parse(old)[-1][-1] is UNTIL_DONE:
        add_to_property(draft, node, "BLOCKER", "!done?")
    escaped = re.sub(r'["\\]', r"\\\g<0>", identifier)
    add_to_property(draft, node, "BLOCKER", f'ids("{escaped}")')


def add_to_property(draft: Draft, node: Node, name: str, word: str) -> None:
    """Append a word to a property that holds a list, making the property if need be."""
    old = node.entry.properties.get(name.upper(), "")
    draft.edit(node, property_parts([name])).set_property(name, f"{old} {word}".strip())


def _dialect_of(properties: dict[str, str]) -> str | None:
    """The dialect that an entry uses: `edna`, or the property that takes bare names."""
    blocker_dialect = written_in(properties.get("BLOCKER", ""))
    if blocker_dialect == "edna":
        return _EDNA
    if blocker_dialect:
        return "BLOCKER"
    if not properties.keys().isdisjoint((GTD_NEEDS, GTD_BLOCKS, GTD_PROJECTS)):
        return GTD_NEEDS
    if "DEPENDS" in properties:
        return "DEPENDS"
    return None


def _usual_dialect(file: PlanFile) -> str:
    """The one that most of the file's entries use. In a tie, the first wins."""
    uses: Counter[str] = Counter()
    for task in file.derived(Constraints).stating:
        if dialect := _dialect_of(task.properties):
            uses[dialect] += 1
    if uses:
        return uses.most_common(1)[0][0]
    return "BLOCKER" if file.derived(is_taskjuggler_plan) else _EDNA
