"""Turn the changes from a model's review of a plan into consistent findings and proposals."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from orgagent.api import (
    AddDependency,
    AddTasks,
    AnyOperation,
    Context,
    Output,
    Step,
    Task,
    evidence,
    finding,
    propose,
    ref,
)
from orgagent.api.doubts import Doubt, Remedy, propose_remedies
from orgagent.api.plan import DependencyGraph
from orgagent.api.text import normalised
from orgagent.skills.shared.dead_branches import PruneReason, cancellable, propose_pruning

ACTIONS = {
    "unnecessary": "cancel",
    "duplicate": "cancel",
    "finished": "close",
    "order": "depend",
    "missing": "add",
    "risk": "add",
}


class PlanChange(NamedTuple):
    """One change that a model calls for. Its tasks are those of the public view."""

    kind: str  # a key of `ACTIONS`
    task: Task
    other: Task | None  # the copy that stays, or the task to wait for
    title: str  # of a new task
    quote: str
    source: Task  # the entry that the quote is from
    reason: str

    @property
    def action(self) -> str:
        """The word for its proposal."""
        return ACTIONS[self.kind]


def settled_by(doubts: Iterable[Doubt]) -> set[Task]:
    """The tasks that the rules already propose to close or cancel."""
    return {doubt.task for doubt in doubts if doubt.rule in ("obsolete", "looks-done", "duplicate")}


def propose_changes(
    context: Context, changes: Iterable[PlanChange], doubts: Sequence[Doubt]
) -> Output:
    """Report and propose the changes that neither repeat nor contradict the rules or each other."""
    for change in _consistent(_beyond_the_rules(changes, doubts)):
        yield from _results(context, change)


def _beyond_the_rules(
    changes: Iterable[PlanChange], doubts: Sequence[Doubt]
) -> Iterator[PlanChange]:
    settled = settled_by(doubts)
    known = {frozenset((doubt.task, doubt.other)) for doubt in doubts if doubt.other}
    keepers = {doubt.other for doubt in doubts if doubt.rule == "duplicate"}
    for change in changes:
        task = change.task.original
        other = change.other.original if change.other else None
        is_repeated = task in settled or other in settled or frozenset((task, other)) in known
        # If each kept a different one of two copies, accepting all would cancel the work.
        is_kept = change.action == "cancel" and not keepers.isdisjoint(task.subtree)
        if change.action == "add" or not (is_repeated or is_kept):
            yield change


def _consistent(changes: Iterable[PlanChange]) -> Iterator[PlanChange]:
    """Yield the changes that can be accepted together with the earlier ones."""
    cancelled: set[Task] = set()
    relied_on: set[Task | None] = set()
    seen: set[object] = set()
    for change in changes:
        task, other = change.task, change.other
        identity = change.title if change.action == "add" else frozenset((task, other))
        if identity in seen:
            continue
        if change.action != "add":
            is_needed = change.action == "cancel" and not relied_on.isdisjoint(task.subtree)
            if is_needed or task in cancelled or other in cancelled:
                continue
            relied_on.add(other)
        if change.action == "cancel":
            cancelled.update(task.subtree)
        seen.add(identity)
        yield change


class _Edit(NamedTuple):
    """What a change comes to in the real plan. With no operations, the plan rules it out."""

    task: Task
    advice: str
    operations: Sequence[AnyOperation]


def _results(context: Context, change: PlanChange) -> Output:
    source = change.source.original
    proof = (evidence(source, change.quote),)
    if change.action == "close":
        # A model's word closes no task, so the gate would refuse a proposal.
        message = f"it looks done, so close it if it is: {change.reason}"
        yield finding("plan-review", change.task.original, message, severity="note", evidence=proof)
        return
    task, advice, operations = _edit_for(context, change)
    if not operations or task.is_protected:
        return
    other = change.other.original if change.other else None
    # The model's reason may draw on the whole plan, so it is shown and never written into a task.
    message = f"{advice}: {change.reason}"
    yield finding("plan-review", task, message, severity="note", evidence=proof)
    yield propose(
        change.action,
        task,
        change.reason if change.action == "add" else message,  # its preview shows the new title
        operations,
        [ref(node) for node in (source, other) if node and node.level],
        evidence=proof,
        basis=normalised(change.title),
        actor="model",
        guess=True,
    )


def _edit_for(context: Context, change: PlanChange) -> _Edit:
    task = change.task.original
    if change.action == "add":
        return _addition(change)
    if change.other and change.kind == "order":
        return _dependency(context, task, change.other.original)
    if change.other and change.kind == "duplicate":
        return _merger(context, task, change.other.original)
    return _cancellation(context, change)


def _addition(change: PlanChange) -> _Edit:
    host = _host(change.task.original)
    notes = f'The plan says "{change.quote}".' if change.source.original.quotable_in(host) else ""
    operation = AddTasks(ref(host, "nothing"), (Step(change.title, notes=notes),))
    return _Edit(host, f'add "{change.title}"', [operation])


def _dependency(context: Context, task: Task, other: Task) -> _Edit:
    needs = context.forest.derived(DependencyGraph).prerequisites(task)
    is_stated = any(need.target is other for need in needs)
    operations = [] if is_stated else [AddDependency(ref(task), ref(other))]
    return _Edit(task, f"it should wait for {other.label(task)}", operations)


def _merger(context: Context, task: Task, keeper: Task) -> _Edit:
    """Settle a duplicate as the rules do, which keeps its subtasks and whatever waits for it."""
    advice = f"it repeats {keeper.label(task)}"
    remedy = Remedy.MERGE if keeper.is_open else Remedy.CANCEL
    proposals = propose_remedies(context, [Doubt("duplicate", task, advice, remedy, keeper)])
    return _Edit(task, advice, [each for one in proposals for each in one.operations])


def _cancellation(context: Context, change: PlanChange) -> _Edit:
    task = change.task.original
    advice = "it is no longer needed"
    if task not in cancellable(context, task):
        return _Edit(task, advice, ())
    logged = advice
    if change.source.original.quotable_in(task):
        logged += f', since the plan says "{change.quote}"'
    return _Edit(task, advice, propose_pruning(context, task, PruneReason(logged)).operations)


def _host(neighbour: Task) -> Task:
    """The nearest headline above a task that is not closed, where new work beside it can go."""
    plan = neighbour.plan
    for node in list(neighbour.lineage())[1:]:
        if node is plan or not node.is_closed:
            return node
    return plan
