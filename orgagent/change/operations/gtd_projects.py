"""Make new tasks part of the org-gtd project that they are added to.

org-gtd does not go by the outline. It starts at a project's ORG_GTD_FIRST_TASKS and follows the
dependencies from there, so a task that is on neither path appears in none of its views.
"""

from collections.abc import Sequence
from typing import NamedTuple

from orgagent.change.draft import Draft, Node
from orgagent.change.operations.add_dependency import add_to_property, depend, identify
from orgagent.org.syntax import COOKIE
from orgagent.plan.dialects import GTD_NEEDS, GTD_PROJECTS
from orgagent.plan.task import PlanFile

_GTD_TRIGGER = "self org-gtd-update-project-after-task-done!"


class _Membership(NamedTuple):
    project_ids: str  # separated by spaces
    title: str | None


def join_gtd_projects(draft: Draft, node: Node) -> None:
    """Give a new task the properties of an org-gtd action, if it lies in an org-gtd project."""
    membership = _membership(draft, node)
    if not membership:
        return
    identify(draft, node)
    values = {"ORG_GTD": "Actions", GTD_PROJECTS: membership.project_ids, "TRIGGER": _GTD_TRIGGER}
    if membership.title:
        values["ORG_GTD_PROJECT"] = COOKIE.sub("", membership.title).strip()
    for name in node.entry.properties:  # what the step itself says wins
        values.pop(name, None)
    draft.edit(node).set_properties(values)


def _membership(draft: Draft, node: Node) -> _Membership | None:
    """The projects of the nearest ancestor that is a project or belongs to one."""
    _, *ancestors = node.lineage()
    for ancestor in ancestors:
        properties = ancestor.entry.properties
        if properties.get("ORG_GTD") == "Projects":
            title = ancestor.origin.title if ancestor.origin else None
            return _Membership(identify(draft, ancestor), title)
        if properties.get(GTD_PROJECTS):
            return _Membership(properties[GTD_PROJECTS], properties.get("ORG_GTD_PROJECT"))
    return None


def link_into_gtd_projects(draft: Draft, nodes: Sequence[Node], file: PlanFile) -> None:
    """Put new actions where org-gtd finds them: after another action, or among the first tasks.

    `nodes` has each parent before its children. Those that can be started become NEXT, since
    org-gtd's views show no other keyword.
    """
    actions = [node for node in nodes if GTD_PROJECTS in node.entry.properties]
    new_by_id = {identify(draft, node): node for node in actions}
    for node in actions:
        needs = _nearest_needs(draft, node, new_by_id)
        if GTD_NEEDS not in node.entry.properties:
            needs = [need for need in needs if not (need.origin and need.origin.done)]
            for need in needs:
                depend(draft, node, need, file)
        _list_as_first_task(draft, node, needs)
        if not needs and node.entry.keyword and "NEXT" in file.settings.keywords:
            draft.edit(node).set_keyword(node.entry.keyword, "NEXT")


def _nearest_needs(draft: Draft, node: Node, new_by_id: dict[str, Node]) -> list[Node]:
    """What the action waits for. If it names nothing, it waits for what its parent does."""
    for ancestor in node.lineage():
        needs = []
        for identifier in _listed(ancestor, GTD_NEEDS):
            if identifier in new_by_id:
                needs.append(new_by_id[identifier])
            elif task := draft.forest.with_id(identifier):
                needs.append(draft.node(task))
        if needs:
            return needs
    return []


def _list_as_first_task(draft: Draft, node: Node, needs: Sequence[Node]) -> None:
    """Name the action in each of its projects in which none of its `needs` leads to it."""
    reached: set[str] = set()
    for need in needs:
        reached.update(_listed(need, GTD_PROJECTS))
    for identifier in _listed(node, GTD_PROJECTS):
        project = _project(draft, node, identifier)
        if project and identifier not in reached:
            add_to_property(draft, project, "ORG_GTD_FIRST_TASKS", identify(draft, node))


def _project(draft: Draft, node: Node, identifier: str) -> Node | None:
    # Ancestors come first, since the forest does not know an ID that was only just given.
    for ancestor in node.lineage():
        if ancestor.entry.properties.get("ID") == identifier:
            return ancestor
    elsewhere = draft.forest.with_id(identifier)
    return draft.node(elsewhere) if elsewhere else None


def _listed(node: Node, name: str) -> list[str]:
    return node.entry.properties.get(name, "").split()
