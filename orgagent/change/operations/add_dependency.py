"""Write a dependency in the dialect that the file already uses, and keep org-gtd's graph whole."""

import re
from collections.abc import Sequence
from uuid import UUID

from orgagent.change.draft import Draft, Node
from orgagent.change.operations.base import Operation, headline
from orgagent.change.refs import Ref
from orgagent.errors import Refused
from orgagent.org.syntax import COOKIE
from orgagent.plan.dependencies import Constraints, DependencyGraph
from orgagent.plan.dependency_reader import is_taskjuggler_plan, written_in
from orgagent.plan.dialects import GTD_BLOCKS, GTD_NEEDS, GTD_PROJECTS
from orgagent.plan.edna_syntax import UNTIL_DONE, parse
from orgagent.plan.task import PlanFile
from orgagent.text.digest import digest

_EDNA = "edna"
_GTD_TRIGGER = "self org-gtd-update-project-after-task-done!"
_PLAIN_NAME = re.compile(r'[^\s(),{}"\\]+(?<![?!])')


class AddDependency(Operation, frozen=True):
    """Make the task wait for another, which gets an ID if it has none."""

    on: Ref

    def apply(self, draft: Draft) -> None:
        task, target = headline(draft, self.task), headline(draft, self.on)
        if task.contains(target):
            raise Refused(
                f'"{task.name}" cannot wait for itself or its own subtask',
                "",
                task.file.path,
                task.line,
            )
        wait_for(draft, draft.node(task), draft.node(target), task.file)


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


def wait_for(draft: Draft, node: Node, target: Node, file: PlanFile) -> None:
    """Make the node wait for a task, or for the work under a plain heading.

    Naming the heading would not do: org-edna ignores it, and org-depend and org-gtd wait for ever.
    """
    work = [target] if file.derived(is_taskjuggler_plan) else _topmost_tasks(target)
    if not work:
        raise Refused("a heading with no keyword and no tasks cannot be waited for")
    stated = (
        draft.forest.derived(DependencyGraph).stated.get(node.origin, []) if node.origin else []
    )
    awaited = {each.target for each in stated if each.target}
    for each in work:
        if each.origin not in awaited:
            depend(draft, node, each, file)


def _topmost_tasks(top: Node) -> list[Node]:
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
    dialect = _dialect_of(node.entry.properties) or file.derived(_usual_dialect)
    local = target.origin and target.origin.file is file and dialect in ("DEPENDS", "BLOCKER")
    name = (local and target.entry.properties.get("TASK_ID")) or identify(draft, target)
    if dialect == _EDNA or not _PLAIN_NAME.fullmatch(name):
        finder = 'ids("{}")'.format(re.sub(r'["\\]', r"\\\g<0>", name))
        old = node.entry.properties.get("BLOCKER", "")
        # A condition ends the scope, or the new finder would become one of a `consider`'s choices.
        if "consider" in old and parse(old)[-1][-1] is UNTIL_DONE:
            old += " !done?"
        value = f"{old} {finder}".strip()
        draft.edit(node, ["property BLOCKER"]).set_property("BLOCKER", value)
        return
    _extend(draft, node, "depends" if dialect == "DEPENDS" else dialect, name)
    if dialect == GTD_NEEDS:
        _extend(draft, target, GTD_BLOCKS, identify(draft, node))


def join_gtd_projects(draft: Draft, node: Node) -> None:
    """Give a new task the properties of an org-gtd action, if it lies in an org-gtd project."""
    for above in list(node.lineage())[1:]:
        properties = above.entry.properties
        if properties.get("ORG_GTD") == "Projects":
            projects, title = identify(draft, above), above.origin and above.origin.title
            break
        if projects := properties.get(GTD_PROJECTS, ""):
            title = properties.get("ORG_GTD_PROJECT")
            break
    else:
        return
    identify(draft, node)
    values = {"ORG_GTD": "Actions", GTD_PROJECTS: projects, "TRIGGER": _GTD_TRIGGER}
    if title:
        values["ORG_GTD_PROJECT"] = COOKIE.sub("", title).strip()
    for name in values.keys() & node.entry.properties.keys():
        del values[name]
    draft.edit(node).set_properties(values)


def link_into_gtd_projects(draft: Draft, nodes: Sequence[Node], file: PlanFile) -> None:
    """Put new actions where org-gtd finds them: after another action, or among the first tasks.

    `nodes` has each parent before its children. Those that can be started become NEXT, since
    org-gtd's views show no other keyword.
    """
    actions = [node for node in nodes if GTD_PROJECTS in node.entry.properties]
    new = {identify(draft, node): node for node in actions}

    def named(node: Node, name: str) -> list[Node]:
        found = []
        for word in node.entry.properties.get(name, "").split():
            if word in new:
                found.append(new[word])
            elif task := draft.forest.with_id(word):
                found.append(draft.node(task))
        return found

    for node in actions:
        # A part of a task waits for what that task waits for.
        inherited = (named(above, GTD_NEEDS) for above in node.lineage())
        needs = next(filter(None, inherited), [])
        if GTD_NEEDS not in node.entry.properties:
            needs = [need for need in needs if not (need.origin and need.origin.done)]
            for need in needs:
                depend(draft, node, need, file)
        reached = {word for need in needs for word in _gtd_projects(need)}
        for word in _gtd_projects(node):
            project = _gtd_project(draft, node, word)
            if project and word not in reached:
                _extend(draft, project, "ORG_GTD_FIRST_TASKS", identify(draft, node))
        if not needs and node.entry.keyword and "NEXT" in file.settings.keywords:
            draft.edit(node).set_keyword(node.entry.keyword, "NEXT")


def _gtd_projects(node: Node) -> list[str]:
    return node.entry.properties.get(GTD_PROJECTS, "").split()


def _gtd_project(draft: Draft, node: Node, identifier: str) -> Node | None:
    for above in node.lineage():
        if above.entry.properties.get("ID") == identifier:
            return above
    elsewhere = draft.forest.with_id(identifier)
    return draft.node(elsewhere) if elsewhere else None


def _extend(draft: Draft, node: Node, name: str, word: str) -> None:
    old = node.entry.properties.get(name.upper(), "")
    draft.edit(node, [f"property {name.upper()}"]).set_property(name, f"{old} {word}".strip())


def _dialect_of(properties: dict[str, str]) -> str | None:
    """The property that takes bare names, or `edna`."""
    if dialect := written_in(properties.get("BLOCKER", "")):
        return _EDNA if dialect == "edna" else "BLOCKER"
    if not properties.keys().isdisjoint((GTD_NEEDS, GTD_BLOCKS, GTD_PROJECTS)):
        return GTD_NEEDS
    return "DEPENDS" if "DEPENDS" in properties else None


def _usual_dialect(file: PlanFile) -> str:
    used = [
        dialect
        for task in file.derived(Constraints).stating
        if (dialect := _dialect_of(task.properties))
    ]
    default = "BLOCKER" if file.derived(is_taskjuggler_plan) else _EDNA
    return max(dict.fromkeys(used), key=used.count, default=default)
