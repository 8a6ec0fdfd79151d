"""Move, reorder and merge subtrees. `fix_references` then updates links and dependencies."""

from orgagent.change.draft import Draft, Node
from orgagent.change.operations.base import Operation, headline
from orgagent.change.operations.merge import merge
from orgagent.change.operations.other_file import cannot_move, prepare_other_file
from orgagent.change.parts import property_parts
from orgagent.change.refs import Ref
from orgagent.change.refusals import refusal_at
from orgagent.org.hunks import matching_runs
from orgagent.org.inert import inert, inert_title
from orgagent.plan import export, source_blocks
from orgagent.plan.match import category
from orgagent.plan.task import Task

GROUPED_BY = "GROUPED_BY"
# These tags are inherited, but say nothing of the subtasks, so one that leaves does not take them.
_ABOUT_THE_HEADLINE_ALONE = frozenset(
    {"plan", "milestone", "oneof", "coarse", "attach", "cancelled", "failed", "blocked"}
)


class Move(Operation, frozen=True):
    """Move a subtree under `to`, or under the heading `group` there, which is made if need be."""

    to: Ref
    group: str = ""
    position: int | None = None
    grouped_by: str = ""  # marks the heading, so that regrouping can tell it from the user's own

    @property
    def targets(self) -> tuple[Ref, ...]:
        return (self.task, self.to)

    def apply(self, draft: Draft) -> None:
        task = headline(draft, self.task)
        host = draft.task(self.to)
        node = draft.node(task)
        if node in draft.node(host).lineage():
            raise cannot_move(task, "it would go inside itself")
        if host.is_protected:
            raise cannot_move(task, f'"{host.name}" is closed to orgagent')
        if host.file is not task.file:
            prepare_other_file(draft, task, host.file)

        parent = self._new_parent(draft, host)
        if node.parent is parent and self.position is None:
            return
        draft.place(parent, [(node, self.position)])
        draft.relocated.append(task)
        _keep_inheritance(draft, task, parent.origin or host)

        style = parent.entry.style
        if style.logs_refiling:
            heading = f"Refiled on {style.log_stamp(draft.now)}"
            draft.edit(node).add_log(heading, "", style.log_drawer(host))

    def _new_parent(self, draft: Draft, host: Task) -> Node:
        if not self.group:
            return draft.node(host)
        title = inert_title(self.group, host.file.settings.keywords) or "Other"
        group = draft.heading(draft.node(host), title)
        if self.grouped_by and not group.origin:
            draft.edit(group).set_property(GROUPED_BY, inert(self.grouped_by))
        return group


def _keep_inheritance(draft: Draft, task: Task, host: Task) -> None:
    """Write on the task what it used to inherit, and would not under its new parent."""
    entry = draft.edit(draft.node(task))
    entry.set_tags(_tags_to_take_along(task, host))
    if category(task) != category(host) and "CATEGORY" not in task.properties:
        entry.set_property("CATEGORY", category(task))
    if not host.file.text:  # a new file gets the settings of the old one
        host = task.file.root
    properties = _properties_to_take_along(task, host)
    draft.edit(draft.node(task), property_parts(properties)).set_properties(properties)


def _tags_to_take_along(task: Task, host: Task) -> list[str]:
    assert task.parent
    offered = host.tags_passed_on
    lost = [tag for tag in task.inherited_tags if tag not in offered]
    # The export looks at every ancestor's tags, inherited or not.
    excluding = export.excluding_tags(task.file.settings)
    for ancestor in host.lineage():
        excluding.difference_update(ancestor.tags)
    for ancestor in task.parent.lineage():
        lost += [tag for tag in ancestor.tags if tag in excluding]
    return [tag for tag in dict.fromkeys(lost) if tag.lower() not in _ABOUT_THE_HEADLINE_ALONE]


def _properties_to_take_along(task: Task, host: Task) -> dict[str, str]:
    """Those that Org always inherits, where the host would pass on something else."""
    kept = {}
    logging = task.inherited("LOGGING")
    if logging and logging != host.inherited("LOGGING"):
        kept["LOGGING"] = logging
    if any(map(source_blocks.has_code, task.subtree)):
        inherited = source_blocks.header_arguments(task.parent or task)
        if inherited != source_blocks.header_arguments(host):
            for name, value in source_blocks.header_arguments(task).items():
                kept[name.lower()] = value
    return kept


class Reorder(Operation, frozen=True):
    """Put all of a headline's children in this order."""

    children: tuple[Ref, ...]

    @property
    def targets(self) -> tuple[Ref, ...]:
        return (self.task, *self.children)

    def apply(self, draft: Draft) -> None:
        host = draft.task(self.task)
        parent = draft.node(host)
        order = [draft.node(draft.task(child)) for child in self.children]
        if len(order) != len(parent.children) or set(order) != set(parent.children):
            raise refusal_at(host, "a new order must name each child once")
        if host.level and host.flag("ORDERED"):
            raise refusal_at(host, f'the children of "{host.name}" are ORDERED')

        # Children that are in order already stay, which keeps the diff small.
        old_index = {node: index for index, node in enumerate(parent.children)}
        wanted = [old_index[node] for node in order]
        staying: set[int] = set()
        for _, start, length in matching_runs(list(old_index.values()), wanted):
            staying.update(range(start, start + length))
        moving = [(node, index) for index, node in enumerate(order) if index not in staying]
        draft.place(parent, moving)


class Merge(Operation, frozen=True):
    """Fold a task into one of the same title, which takes its text, children and properties."""

    into: Ref

    @property
    def targets(self) -> tuple[Ref, ...]:
        return (self.task, self.into)

    def apply(self, draft: Draft) -> None:
        merge(draft, headline(draft, self.task), keeper=headline(draft, self.into))
