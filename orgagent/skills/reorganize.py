"""Regroup tasks under new headings, by a property of theirs or as a model is told."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec

from orgagent.api import Context, ModelError, Move, Output, Task, finding, propose, ref
from orgagent.change.operations.move import GROUPED_BY
from orgagent.org.inert import inert, inert_title
from orgagent.plan.context import heading
from orgagent.plan.match import property_value
from orgagent.plan.outcomes import opening
from orgagent.skills.shared.prompts import ITEMS_IN_A_PART, in_parts, text_field
from orgagent.text.tokens import clip
from orgagent.text.words import suggestion

_GROUPS_TOKENS = 300


def run(context: Context) -> Output:
    by, instruction = context.options.get("by"), context.options.get("instruction")
    mark = inert(by or instruction or "")
    if by and not any(map(_key(context, by), context.tasks())):
        context.warnings.append(
            f"no task has a {by}; {suggestion(by, ('tag', 'status', 'horizon'), 'name a property')}"
        )
    for host in _hosts(context):
        items = _items(context, host)
        if host.level and host.flag("ORDERED"):
            yield finding("not-regrouped", host, "its children are ORDERED, so they stay")
            continue
        if by:
            groups = dict(zip(items, map(_key(context, by), items), strict=True))
        else:
            settled = [
                item
                for item in items
                if item.parent and item.parent.properties.get(GROUPED_BY) == mark
            ]
            groups = _ask(
                context, host, [item for item in items if item not in set(settled)], settled
            )
        keywords = host.file.settings.keywords
        moving = {
            task: name
            for task, name in groups.items()
            if name and inert_title(name, keywords) != _group_of(task)
        }
        # A task cannot become the heading of its own group.
        names = {task.title for task in items}
        moving = {
            task: f"{name} (group)" if name in names else name for task, name in moving.items()
        }
        if moving := {task: name for task, name in moving.items() if name != _group_of(task)}:
            order = {
                name: rank for rank, name in enumerate(_order(context, by, list(moving.values())))
            }
            moves = [
                Move(ref(task, "subtree"), ref(host, "nothing"), name, grouped_by=mark)
                for task, name in sorted(moving.items(), key=lambda pair: order[pair[1]])
            ]
            reason = f"{len(moves)} into {', '.join(list(order)[:8])}{', ...' * (len(order) > 8)}"
            yield propose(
                "regroup", host, reason, moves, actor="rule" if by else "model", basis=mark
            )


def _hosts(context: Context) -> Iterator[Task]:
    """A named task, or else each heading whose children are the topmost tasks."""
    for root in context.scope:
        pending = [root]
        for node in pending:
            children = context.forest.active_children(node)
            sections = [] if root.level else [child for child in children if _is_section(child)]
            if (root.level or len(sections) < len(children)) and not node.is_protected:
                yield node
            pending += sections


def _is_section(task: Task) -> bool:
    """It holds the tasks to regroup, and is not one of them."""
    alone = task.parent and len(task.parent.children) == 1
    return GROUPED_BY not in task.properties and bool(
        not task.status or task.has_tag("plan") or alone
    )


def _items(context: Context, host: Task) -> list[Task]:
    children = context.forest.active_children(host)
    found = [
        task
        for child in children
        for task in (child.children if GROUPED_BY in child.properties else [child])
    ]
    tasks = [task for task in found if task.status and not task.has_tag("plan")] or found
    wanted = context.options.get("matches") or (lambda _: True)
    return [
        task
        for task in tasks
        if wanted(task) and not any(node.is_protected for node in task.subtree)
    ]


def _group_of(task: Task) -> str | None:
    return task.parent.title if task.parent and GROUPED_BY in task.parent.properties else None


def _key(context: Context, by: str) -> Callable[[Task], str | None]:
    if by == "horizon":
        return lambda task: context.timeline.horizon(task, context.now) if task.is_open else None
    if by == "status":
        return lambda task: task.status
    # A group's title would show what a private task holds.
    if by == "tag":
        return lambda task: (
            next(iter(task.tags), None) if task.parent and task.quotable_in(task.parent) else None
        )
    return lambda task: (
        property_value(task, by.upper()) if task.parent and task.quotable_in(task.parent) else None
    )


def _order(context: Context, by: str | None, names: list[str]) -> list[str]:
    known = [*context.config.calendar.names, "active", "open", "waiting", "failed", "someday"]
    ranked = sorted(
        set(names),
        key=lambda name: (known.index(name) if name in known else len(known), name.casefold()),
    )
    return ranked if by else list(dict.fromkeys(names))


def _reply_type(count: int) -> Any:
    """A field for each task, so that the schema itself leaves none out and names none twice."""
    return msgspec.defstruct(
        "Groups", [(f"t{n}", text_field(0, 40, "its group")) for n in range(1, count + 1)]
    )


def _ask(
    context: Context, host: Task, items: Sequence[Task], settled: Sequence[Task]
) -> dict[Task, str | None]:
    """One part after another, each told of the groups so far. Parts that were answered come from the cache."""
    context = context.public()
    shown = context.shown(task for task in items if task.quotable_in(host))
    settled = context.shown(settled)
    host = context.forest.own(host)
    header = (
        f"Instruction: {clip(context.options['instruction'], 150)}\nUnder: {clip(host.name, 40)}\n"
    )
    room = context.room(_reply_type(ITEMS_IN_A_PART)) - _GROUPS_TOKENS
    known = {name.casefold(): name for task in settled if (name := _group_of(task))}
    groups: dict[Task, str | None] = {}

    def describe(task: Task) -> str:
        return (
            clip(
                " ".join([heading(task), *(f"#{tag}" for tag in task.tags), opening(task)]).strip(),
                60,
            )
            + "\n" * 6
        )

    def check(reply: Any) -> None:
        if not any(map(str.strip, msgspec.structs.astuple(reply))):
            raise ModelError("no task was given a group")

    parts = list(in_parts(shown, describe, header, room))
    for number, part in enumerate(parts):
        context.progress(number, len(parts), "regrouping")
        listing = "".join(f"t{index}: {text.strip()}\n" for index, (_, text) in enumerate(part, 1))
        so_far = (
            clip(f"Groups so far: {'; '.join(known.values())}", _GROUPS_TOKENS - 2) + "\n"
            if known
            else ""
        )
        reply = context.ask(host, header + so_far + listing, _reply_type(len(part)), check)
        for (task, _), said in zip(
            part, msgspec.structs.astuple(reply) if reply else (), strict=False
        ):
            name = " ".join(said.split())
            groups[task.original] = known.setdefault(name.casefold(), name) if name else None
    return groups
