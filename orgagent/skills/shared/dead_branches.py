"""Find the subtrees of a plan that are certainly no longer needed, and propose to cancel them.

Such a "dead branch" lies under a cancelled task, is an alternative to a task that is done, has
failed too often, or is an exact copy. Anything less certain is only reported, and is left to
`prune`.
"""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from orgagent.api import (
    Actor,
    Context,
    Evidence,
    PlanFile,
    Proposal,
    SetState,
    Task,
    evidence,
    propose,
    ref,
)
from orgagent.api.plan import (
    ONE_OF,
    NoteKind,
    failure_count,
    failures,
    is_failing,
    note_text,
    succeeded,
    winner,
    without_notes,
)
from orgagent.api.text import brief, counted, times

# Two copies of a task differ in these properties.
_NOT_CONTENT = frozenset({"ID", "CREATED"})
_FAILURES_CITED = 3
_QUOTE_LENGTH = 160


class PruneReason(NamedTuple):
    """Why a branch is dead."""

    reason: str
    grounds: tuple[Task, ...] = ()  # the other tasks that the reason rests on
    evidence: tuple[Evidence, ...] = ()


def dead_branches(context: Context) -> dict[Task, PruneReason]:
    """Return the top of each dead branch in scope. One pass, since plans may be very large."""
    found = {}
    among_siblings: dict[Task, dict[Task, PruneReason]] = {}  # by parent
    for root in context.scope:
        # For each task on the way down, the nearest cancelled one at or above it.
        cancelled = {root.parent: _cancelled_ancestor(root)}
        skip_until = 0
        for task in context.forest.active(root):
            if task.index < skip_until or not (task.is_open or task.open_below):
                continue
            parent = task.parent
            above = cancelled.get(parent)
            if task.open_below:
                cancelled[task] = task if task.is_cancelled else above
            if not parent or (task.is_closed and not parent.has_tag(ONE_OF)):
                continue
            if parent not in among_siblings:
                among_siblings[parent] = _copies(context, parent) | _losers(context, parent)
            why = (
                _under_cancelled(task, above)
                or among_siblings[parent].get(task)
                or _failed_too_often(context, task)
            )
            if why and task.is_open and _is_spared(task):
                skip_until = task.stop
            elif why and cancellable(context, task):
                found[task] = why
                skip_until = task.stop
    return found


def cancellable(context: Context, top: Task) -> list[Task]:
    """Return the open tasks that are cancelled with a branch: all but the spared subtrees."""
    found = []
    skip_until = 0
    for task in context.forest.active(top):
        if not task.is_open or task.index < skip_until:
            continue
        if _is_spared(task):
            skip_until = task.stop
        else:
            found.append(task)
    return found


def propose_pruning(
    context: Context, top: Task, why: PruneReason, actor: Actor = "rule"
) -> Proposal:
    """Propose to cancel a branch, with the reason logged on each of its open tasks."""
    operations = []
    for task in cancellable(context, top):
        if task is top:
            note = NoteKind.CANCELLED.note(f"{why.reason}.")
        else:
            note = NoteKind.CANCELLED_WITH.note(f"{top.label(task)}.")
        operations.append(SetState(ref(task), "cancelled", note))
    subtasks = len(operations) - 1 if top.is_open else len(operations)
    reason = why.reason
    if subtasks:
        reason += f"; takes {counted(subtasks, 'open subtask')} with it"
    facts = [ref(top, "subtree"), *map(ref, why.grounds)]
    return propose("prune", top, reason, operations, facts, evidence=why.evidence, actor=actor)


def failure_evidence(task: Task) -> tuple[Evidence, ...]:
    """Cite the task's latest failures."""
    found = []
    for entry in failures(task)[-_FAILURES_CITED:]:
        text = "failed"
        if entry.when:
            text += f" on {entry.when.date()}"
        if said := brief(note_text(entry.text), _QUOTE_LENGTH):
            text += f": {said}"
        found.append(evidence(task, text))
    return tuple(found)


def _is_spared(task: Task) -> bool:
    """It is protected, repeats, was reopened after we cancelled it, or is being worked on."""
    return (
        task.is_protected
        or task.repeats
        or NoteKind.CANCELLED.occurs_in(task.text)
        or task.is_clocked_in
    )


def _cancelled_ancestor(task: Task) -> Task | None:
    for node in task.lineage():
        if node is not task and node.is_cancelled:
            return node
    return None


def _under_cancelled(task: Task, cancelled: Task | None) -> PruneReason | None:
    if not cancelled or not task.is_open:
        return None
    relation = "parent" if cancelled is task.parent else "ancestor"
    return PruneReason(
        f"its {relation} {cancelled.label(task)} is cancelled",
        grounds=(cancelled,),
        evidence=(evidence(cancelled, f"{cancelled.name} is cancelled"),),
    )


def _losers(context: Context, parent: Task) -> dict[Task, PruneReason]:
    """Find the other children of a `oneof` task, once one of them is done."""
    if not (parent.level and parent.has_tag(ONE_OF)):
        return {}
    won = winner(parent)
    if won is None:
        return {}
    proof = (
        evidence(won, f"{won.name} is done"),
        evidence(parent, f"{parent.name} needs only one of its children"),
    )
    losers = {}
    for option in context.forest.active_children(parent):
        if option.status == "done" or succeeded(option):
            continue
        reason = f"its alternative {won.label(option)} is done"
        if count := failure_count(option):
            reason = f"failed {times(count)}; {reason}"
        losers[option] = PruneReason(reason, grounds=(won, parent), evidence=proof)
    return losers


def _failed_too_often(context: Context, task: Task) -> PruneReason | None:
    if not is_failing(task):
        return None
    count = failure_count(task)
    if count < context.config.max_failures:
        return None
    return PruneReason(f"failed {times(count)}", evidence=failure_evidence(task))


def _copies(context: Context, parent: Task) -> dict[Task, PruneReason]:
    """Find the open children that are exact copies of another."""
    if parent.open_below < 2:
        return {}
    by_name: dict[str, list[Task]] = {}
    for child in parent.children:
        if child.is_open:
            by_name.setdefault(child.name, []).append(child)
    found: dict[Task, PruneReason] = {}
    for name, namesakes in by_name.items():
        if name and len(namesakes) > 1:
            found |= _copies_among(context, parent, namesakes)
    return found


def _copies_among(
    context: Context, parent: Task, namesakes: Sequence[Task]
) -> dict[Task, PruneReason]:
    # Of two copies, the one that stays is the one under way, or that something may point at.
    candidates = list(filter(context.forest.is_active, namesakes))
    candidates.sort(key=lambda task: (task.status != "active", not task.id))
    originals: dict[Hashable, Task] = {}
    found = {}
    for task in candidates:
        content = tuple(_content(node, task) for node in task.subtree)
        original = originals.setdefault(content, task)
        if original is task:
            continue
        # A step such as "review" may well come again: in an ordered list, or bare and many times.
        is_adjacent = task.index == original.stop or original.index == task.stop
        is_routine = not task.body.strip() and task.file.derived(_title_counts)[task.name] > 2
        recurs = not is_adjacent and (parent.flag("ORDERED") or is_routine)
        if not recurs and not _is_referred_to(context, task):
            found[task] = PruneReason(
                "it is an exact copy of another task under the same parent",
                grounds=(original,),
                evidence=(evidence(original, "the same title and text"),),
            )
    return found


def _title_counts(file: PlanFile) -> Counter[str]:
    return Counter(task.name for task in file.nodes if task.status)


def _content(node: Task, top: Task) -> Hashable:
    """Return all that must be equal in an entry of a subtree and in the same entry of its copy."""
    properties = sorted(item for item in node.properties.items() if item[0] not in _NOT_CONTENT)
    status = "open" if node is top and node.status == "active" else node.status
    return (
        node.level - top.level,
        status,
        node.priority,
        node.title,
        node.tags,
        tuple(node.planning.items()),
        tuple(properties),
        tuple(without_notes(node.body).split()),
    )


def _is_referred_to(context: Context, task: Task) -> bool:
    """Whether the task's ID leads to it, and occurs anywhere other than in ID properties."""
    if task.id is None or task.file.by_id[task.id][0] is not task:
        return False
    mentions = sum(file.text.count(task.id) for file in context.forest.files.values())
    holders = task.file.matching(re.compile(f"(?i):ID: +{re.escape(task.id)}"))
    return mentions > len(holders)
