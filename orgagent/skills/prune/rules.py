"""The rules that find dead branches."""

import re
from typing import NamedTuple

from orgagent.api import Context, Evidence, Proposal, SetState, Task, evidence, propose, ref
from orgagent.org.notes import without_notes
from orgagent.plan.alternatives import ONE_OF, succeeded, winner
from orgagent.plan.failures import failure_count, failures, is_failing
from orgagent.plan.outcomes import brief, note_text
from orgagent.text.words import counted, times

_CANCELLED_BY_US = "orgagent: Cancelled"
_NOT_CONTENT = frozenset({"ID", "CREATED"})


class PruneReason(NamedTuple):
    reason: str
    grounds: tuple[Task, ...] = ()  # the other tasks that the reason rests on
    evidence: tuple[Evidence, ...] = ()


def dead_branches(context: Context) -> dict[Task, PruneReason]:
    """The top of each dead branch."""
    found: dict[Task, PruneReason] = {}
    by_parent: dict[Task, dict[Task, PruneReason]] = {}
    for root in context.scope:
        # The nearest cancelled ancestor of each node on the way down; closed tasks pass it on.
        cancelled = {
            root.parent: next(
                (node for node in root.lineage() if node is not root and node.is_cancelled), None
            )
        }
        skip_until = 0
        for task in context.forest.active(root):
            if task.index < skip_until or not (task.is_open or task.open_below):
                continue
            above = cancelled.get(task.parent)
            if task.open_below:
                cancelled[task] = task if task.is_cancelled else above
            if not task.parent or (task.is_closed and not task.parent.has_tag(ONE_OF)):
                continue
            if task.parent not in by_parent:
                by_parent[task.parent] = _duplicates(context, task.parent) | _losers(
                    context, task.parent
                )
            death = (
                _orphaned(task, above)
                or by_parent[task.parent].get(task)
                or _worn_out(context, task)
            )
            if death and task.is_open and _is_spared(task):
                skip_until = task.stop
            elif death and victims(context, task):
                found[task] = death
                skip_until = task.stop
    return found


def victims(context: Context, top: Task) -> list[Task]:
    """The open tasks that go with a branch."""
    found = []
    skip_until = 0
    for task in context.forest.active(top):
        if task.is_open and task.index >= skip_until:
            if _is_spared(task):
                skip_until = task.stop
            else:
                found.append(task)
    return found


def pruning(context: Context, top: Task, death: PruneReason, actor: str = "rule") -> Proposal:
    operations = [
        SetState(
            ref(task),
            "cancelled",
            f"Cancelled: {death.reason}." if task is top else f"Cancelled with {top.label(task)}.",
        )
        for task in victims(context, top)
    ]
    below = len(operations) - top.is_open
    reason = death.reason + (f"; takes {counted(below, 'open subtask')} with it" if below else "")
    facts = (ref(top, "subtree"), *(ref(task) for task in death.grounds))
    return propose("prune", top, reason, operations, facts, evidence=death.evidence, actor=actor)


def _is_spared(task: Task) -> bool:
    """It repeats, is being worked on, or was reopened after we cancelled it."""
    return task.is_protected or task.repeats or _CANCELLED_BY_US in task.text or task.is_clocked_in


def _orphaned(task: Task, cancelled: Task | None) -> PruneReason | None:
    if not cancelled or not task.is_open:
        return None
    kin = "parent" if cancelled is task.parent else "ancestor"
    return PruneReason(
        f"its {kin} {cancelled.label(task)} is cancelled",
        (cancelled,),
        (evidence(cancelled, f"{cancelled.name} is cancelled"),),
    )


def _losers(context: Context, parent: Task) -> dict[Task, PruneReason]:
    won = winner(parent) if parent.level and parent.has_tag(ONE_OF) else None
    if won is None:
        return {}
    proof = (
        evidence(won, f"{won.name} is done"),
        evidence(parent, f"{parent.name} needs only one of its children"),
    )
    losers = {}
    for option in context.forest.active_children(parent):
        if option.status != "done" and not succeeded(option):
            failed = f"failed {times(count)}; " if (count := failure_count(option)) else ""
            losers[option] = PruneReason(
                f"{failed}its alternative {won.label(option)} is done", (won, parent), proof
            )
    return losers


def _worn_out(context: Context, task: Task) -> PruneReason | None:
    if not is_failing(task) or (count := failure_count(task)) < context.config.max_failures:
        return None
    return PruneReason(f"failed {times(count)}", evidence=failure_evidence(task))


def failure_evidence(task: Task) -> tuple[Evidence, ...]:
    found = []
    for entry in failures(task)[-3:]:
        when = f" on {entry.when.date()}" if entry.when else ""
        found.append(
            evidence(task, f"failed{when}: {brief(note_text(entry.text), 160)}".removesuffix(": "))
        )
    return tuple(found)


def _duplicates(context: Context, parent: Task) -> dict[Task, PruneReason]:
    by_name: dict[str, list[Task]] = {}
    for child in parent.children if parent.open_below > 1 else ():
        if child.is_open:
            by_name.setdefault(child.name, []).append(child)
    found = {}
    for name, namesakes in by_name.items():
        if not name or len(namesakes) < 2:
            continue
        originals: dict[object, Task] = {}
        # Of two copies, the one that stays is the one under way, or that something may point at.
        for task in sorted(
            filter(context.forest.is_active, namesakes),
            key=lambda task: (task.status != "active", not task.id),
        ):
            original = originals.setdefault(
                tuple(_content(node, task) for node in task.subtree), task
            )
            apart = task.index != original.stop and original.index != task.stop
            # A step such as "review" may well come again: in an ordered list, or bare and all along the way.
            recurs = apart and (
                parent.flag("ORDERED") or (len(namesakes) > 2 and not task.body.strip())
            )
            if original is not task and not recurs and not _is_referred_to(context, task):
                proof = (evidence(original, "the same title and text"),)
                found[task] = PruneReason(
                    "it is an exact copy of another task under the same parent", (original,), proof
                )
    return found


def _content(node: Task, top: Task) -> object:
    properties = tuple(
        sorted(item for item in node.properties.items() if item[0] not in _NOT_CONTENT)
    )
    status = "open" if node is top and node.status == "active" else node.status
    head = node.level - top.level, status, node.priority, node.title, node.tags
    return head, tuple(node.planning.items()), properties, tuple(without_notes(node.body).split())


def _is_referred_to(context: Context, task: Task) -> bool:
    if task.id is None or task.file.by_id[task.id][0] is not task:
        return False
    return sum(file.text.count(task.id) for file in context.forest.files.values()) > len(
        task.file.matching(re.compile(f"(?i):ID: +{re.escape(task.id)}"))
    )
