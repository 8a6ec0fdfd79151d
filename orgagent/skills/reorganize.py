"""The `reorganize` skill: regroup tasks under new headings, by a property or with a model.

A language model groups them as the user instructs. Each new heading gets the property `GROUPED_BY`,
so that a later run recognises these groups, and regroups the tasks in them and not the groups
themselves.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import msgspec

from orgagent.api import (
    Context,
    ModelError,
    Move,
    OrgagentError,
    Output,
    Proposal,
    RunOptions,
    Task,
    finding,
    propose,
    ref,
)
from orgagent.api.plan import heading, opening
from orgagent.api.text import clip
from orgagent.change.operations.move import GROUPED_BY
from orgagent.org.inert import inert, inert_title
from orgagent.plan.match import property_value
from orgagent.skills.shared.prompts import (
    ASK_ANYWAY,
    HANDLE_PADDING,
    ITEMS_IN_A_PART,
    handle,
    in_parts,
    listing,
    text_field,
)
from orgagent.text.words import suggestion

_GROUPS_TOKENS = 300  # for the names of the groups so far
_DESCRIPTION_TOKENS = 60
_GROUPS_NAMED = 8
_STATUS_ORDER = ("active", "open", "waiting", "failed", "someday")


class ReorganizeOptions(RunOptions, frozen=True, kw_only=True):
    """The flags of `orgagent reorganize`."""

    by: str = ""  # "tag", "status", "horizon", or a property
    instruction: str = ""  # for the model, in place of `by`
    matches: Any = None  # from --match: a test for the tasks that may move

    @property
    def criterion(self) -> str:
        """The value of `GROUPED_BY` on the groups that these options make."""
        return inert(self.by or self.instruction)


def run(context: Context) -> Output:
    """Propose one regrouping for each heading whose tasks are not yet in their groups."""
    options = context.options_as(ReorganizeOptions)
    by = options.by
    if not by and context.has_small_model:
        raise OrgagentError(
            "a small model puts too many tasks in the wrong group",
            f"use --by, name a large model, or {ASK_ANYWAY}",
        )
    if by and not any(_group_by(context, by, task) for task in context.tasks()):
        advice = suggestion(by, ("tag", "status", "horizon"), "name a property")
        context.warnings.append(f"no task has a {by}; {advice}")
    for host in _hosts(context):
        if host.level and host.flag("ORDERED"):
            yield finding("not-regrouped", host, "its children are ORDERED, so they stay")
            continue
        tasks = _tasks_to_group(context, options, host)
        if by:
            groups = {task: _group_by(context, by, task) for task in tasks}
        else:
            groups = _group_by_model(context, options, host, tasks)
        if moving := _misplaced(host, tasks, groups):
            yield _propose_moves(context, options, host, moving)


def _hosts(context: Context) -> Iterator[Task]:
    """Yield a named task, or else each heading whose children are the topmost tasks."""
    for root in context.scope:
        pending = [root]
        for node in pending:
            children = context.forest.active_children(node)
            sections = [] if root.level else list(filter(_is_section, children))
            if (root.level or len(sections) < len(children)) and not node.is_protected:
                yield node
            pending += sections


def _is_section(task: Task) -> bool:
    """It holds the tasks to regroup, and is not one of them."""
    if GROUPED_BY in task.properties:
        return False
    is_only_child = task.parent is not None and len(task.parent.children) == 1
    return not task.status or task.has_tag("plan") or is_only_child


def _tasks_to_group(context: Context, options: ReorganizeOptions, host: Task) -> list[Task]:
    """Return the host's tasks, also from earlier groups. If it has none, its plain headings."""
    entries = []
    for child in context.forest.active_children(host):
        if GROUPED_BY in child.properties:
            entries += child.children
        else:
            entries.append(child)
    tasks = [task for task in entries if task.status and not task.has_tag("plan")] or entries
    if options.matches:
        tasks = list(filter(options.matches, tasks))
    return [task for task in tasks if not any(node.is_protected for node in task.subtree)]


def _present_group(task: Task) -> str | None:
    if task.parent and GROUPED_BY in task.parent.properties:
        return task.parent.title
    return None


def _group_by(context: Context, by: str, task: Task) -> str | None:
    if by == "horizon":
        return context.timeline.horizon(task, context.now) if task.is_open else None
    if by == "status":
        return task.status
    if not (task.parent and task.quotable_in(task.parent)):
        return None  # a group's title would show what a private task holds
    if by == "tag":
        return task.tags[0] if task.tags else None
    return property_value(task, by.upper())


def _misplaced(
    host: Task, tasks: Sequence[Task], groups: Mapping[Task, str | None]
) -> dict[Task, str]:
    """Return the tasks that are not in their groups yet, each with its group's title."""
    keywords = host.file.settings.keywords
    titles = {task.title for task in tasks}
    moving = {}
    for task, name in groups.items():
        if not name or inert_title(name, keywords) == _present_group(task):
            continue
        if name in titles:  # a task cannot become the heading of its own group
            name = f"{name} (group)"
        if name != _present_group(task):
            moving[task] = name
    return moving


def _propose_moves(
    context: Context, options: ReorganizeOptions, host: Task, moving: Mapping[Task, str]
) -> Proposal:
    names = list(dict.fromkeys(moving.values()))
    if options.by:
        names = _in_natural_order(context, names)
    ranks = {name: rank for rank, name in enumerate(names)}
    criterion = options.criterion
    moves = [
        Move(ref(task, "subtree"), ref(host, "nothing"), moving[task], grouped_by=criterion)
        for task in sorted(moving, key=lambda task: ranks[moving[task]])
    ]
    reason = f"{len(moves)} into {', '.join(names[:_GROUPS_NAMED])}"
    if len(names) > _GROUPS_NAMED:
        reason += ", ..."
    actor = "rule" if options.by else "model"
    return propose("regroup", host, reason, moves, actor=actor, basis=criterion)


def _in_natural_order(context: Context, names: Collection[str]) -> list[str]:
    """Horizons from near to far, statuses from active to parked, and the rest by the alphabet."""
    known = dict.fromkeys([*context.config.calendar.names, *_STATUS_ORDER])
    others = sorted((name for name in names if name not in known), key=str.casefold)
    return [name for name in known if name in names] + others


def _group_by_model(
    context: Context, options: ReorganizeOptions, host: Task, tasks: Sequence[Task]
) -> dict[Task, str | None]:
    """Ask for one part after another, each told of the groups so far."""
    criterion = options.criterion
    grouped = []
    ungrouped = []
    for task in tasks:
        if task.parent and task.parent.properties.get(GROUPED_BY) == criterion:
            grouped.append(task)
        elif task.quotable_in(host):
            ungrouped.append(task)

    public = context.public()
    host = public.forest.own(host)
    spellings = {}  # of the groups so far, by the name in lower case
    for name in filter(None, map(_present_group, public.shown(grouped))):
        spellings[name.casefold()] = name
    header = f"Instruction: {clip(options.instruction, 150)}\nUnder: {clip(host.name, 40)}\n"
    room = public.room(_reply_type(ITEMS_IN_A_PART)) - _GROUPS_TOKENS
    parts = list(in_parts(public.shown(ungrouped), _describe, header, room))

    groups: dict[Task, str | None] = {}
    for number, part in enumerate(parts):
        public.progress(number, len(parts), "regrouping")
        question = header + _groups_so_far(spellings.values()) + listing(part)
        reply = public.ask(host, question, _reply_type(len(part)), _check)
        if reply is None:
            continue
        for described, said in zip(part, msgspec.structs.astuple(reply), strict=True):
            if name := " ".join(said.split()):
                groups[described.task.original] = spellings.setdefault(name.casefold(), name)
    return groups


def _reply_type(count: int) -> Any:
    """A field for each task, so that the schema itself leaves none out and names none twice."""
    fields = [(handle(number), text_field(0, 40, "its group")) for number in range(1, count + 1)]
    return msgspec.defstruct("Groups", fields)


def _describe(task: Task) -> str:
    tags = [f"#{tag}" for tag in task.tags]
    text = " ".join([heading(task), *tags, opening(task)]).strip()
    return clip(text, _DESCRIPTION_TOKENS) + HANDLE_PADDING


def _groups_so_far(names: Collection[str]) -> str:
    if not names:
        return ""
    return clip(f"Groups so far: {'; '.join(names)}", _GROUPS_TOKENS - 2) + "\n"


def _check(reply: Any) -> None:
    if not any(map(str.strip, msgspec.structs.astuple(reply))):
        raise ModelError("no task was given a group")
