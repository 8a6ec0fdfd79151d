"""Have a model review a plan against its goal, and turn what it can quote into proposals."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from orgagent.api import (
    AddDependency,
    AddTasks,
    AnyOperation,
    Context,
    ModelError,
    Output,
    Step,
    Task,
    evidence,
    finding,
    propose,
    ref,
)
from orgagent.api.doubts import Doubt
from orgagent.api.plan import DependencyGraph
from orgagent.api.text import normalised, similarity, title_words
from orgagent.skills.shared.dead_branches import PruneReason, cancellable, propose_pruning
from orgagent.skills.shared.plan_digest import Digest, digest_of
from orgagent.skills.shared.prompts import handle, list_field, one_line, one_of, text_field

_SKILL = "reassess"
_NONE = "none"
_ACTIONS = {
    "unnecessary": "cancel",
    "duplicate": "cancel",
    "order": "depend",
    "missing": "add",
    "risk": "add",
}
_FEWEST_TASKS = 6  # its owner takes in a smaller plan at a glance
_MOST_PLANS = 5
_MOST_CHANGES_SMALL_MODEL = 8
_MOST_CHANGES = 20
_MOST_HANDLES = 100
_SHORTEST_QUOTE = 12
_SAME_TITLE = 0.7


class _Change(NamedTuple):
    """One item of a reply, with its handles resolved in the public view."""

    kind: str
    task: Task
    other: Task | None
    title: str
    quote: str
    source: Task  # the entry that the quote is from
    reason: str


def review_plans(context: Context, doubts: Sequence[Doubt]) -> Output:
    """Review the plans in scope that have the most open work, with one question each."""
    plans = {task.plan for task in context.tasks() if task.is_open}
    roots = set(context.scope)
    worthwhile = [
        plan
        for plan in context.shown(sorted(plans, key=lambda plan: (plan.file.path, plan.index)))
        if plan.tasks_below >= _FEWEST_TASKS and not roots.isdisjoint(plan.original.lineage())
    ]
    worthwhile.sort(key=lambda plan: plan.open_below, reverse=True)
    if len(worthwhile) > _MOST_PLANS:
        context.warnings.append(
            f"the model reviewed the {_MOST_PLANS} plans with the most open tasks; "
            "name another's file to have it reviewed"
        )
    public = context.public()
    settled = {
        doubt.task for doubt in doubts if doubt.rule in ("obsolete", "looks-done", "duplicate")
    }
    doubted = set(context.shown(settled))
    known = {frozenset((doubt.task, doubt.other)) for doubt in doubts}
    keepers = {doubt.other for doubt in doubts if doubt.rule == "duplicate"}
    for changes in context.each(lambda plan: _ask(public, plan, doubted), worthwhile[:_MOST_PLANS]):
        for change in changes:
            if not _is_settled(change, settled, known, keepers):
                yield from _results(context, change)


def _is_settled(
    change: _Change,
    settled: set[Task],
    known: set[frozenset[Task | None]],
    keepers: set[Task | None],
) -> bool:
    """Whether the rules have proposed the same, or something that it would contradict.

    If both kept a different one of two copies, accepting all would cancel the work altogether.
    """
    action = _ACTIONS[change.kind]
    if action == "add":
        return False
    task = change.task.original
    other = change.other.original if change.other else None
    if task in settled or other in settled or frozenset((task, other)) in known:
        return True
    return action == "cancel" and not keepers.isdisjoint(task.subtree)


def _ask(public: Context, plan: Task, doubted: set[Task]) -> list[_Change]:
    most = _MOST_CHANGES_SMALL_MODEL if public.has_small_model else _MOST_CHANGES
    largest_reply = _reply_type([handle(number) for number in range(_MOST_HANDLES)], most)
    digest = digest_of(public, plan, doubted, public.room(largest_reply, _SKILL))
    if not any(task.is_open for task in digest.handles.values()):
        return []

    def check(reply: Any) -> None:
        # One bad item is dropped. Only a reply with nothing of use is asked for again.
        if reply.changes and not list(_sound(digest, reply.changes)):
            raise ModelError("no change has an exact quote from the plan and the right handles")

    reply_type = _reply_type(list(digest.handles), most)
    reply = public.ask(plan, digest.text, reply_type, check, _SKILL)
    return list(_sound(digest, reply.changes)) if reply else []


def _reply_type(handles: Sequence[str], most_changes: int) -> Any:
    # The quote comes first, so that a small model finds its evidence before it decides.
    fields: list[Any] = [
        ("quote", text_field(0, 200, "exact words from the plan")),
        ("kind", one_of(list(_ACTIONS))),
        ("task", one_of(handles)),
        ("other", one_of([*handles, _NONE])),
        ("title", text_field(0, 100, "of a new task")),
        ("reason", text_field(5, 200, "one sentence")),
    ]
    change: Any = msgspec.defstruct("Change", fields)
    return msgspec.defstruct("Review", [("changes", list_field(change, 0, most_changes))])


def _sound(digest: Digest, items: Sequence[Any]) -> Iterator[_Change]:
    """Yield the items that quote the plan and make sense, alone and beside the earlier ones."""
    cancelled: set[Task] = set()
    relied_on: set[Task | None] = set()
    seen: set[object] = set()
    for item in items:
        task = digest.handles[item.task]
        other = digest.handles.get(item.other)
        source = _source_of(item.quote, digest, task)
        if not source:
            continue
        title, reason = one_line(item.title), one_line(item.reason)
        change = _Change(item.kind, task, other, title, one_line(item.quote), source, reason)
        action = _ACTIONS[change.kind]
        identity = title if action == "add" else frozenset((task, other))
        if identity in seen or not _makes_sense(change):
            continue
        if action != "add":
            if (
                task in cancelled
                or other in cancelled
                or (action == "cancel" and task in relied_on)
            ):
                continue
            relied_on.add(other)
        if action == "cancel":
            cancelled.update(task.subtree)
        seen.add(identity)
        yield change


def _source_of(quote: str, digest: Digest, likeliest: Task) -> Task | None:
    wanted = normalised(quote).strip("\"'. ")
    if len(wanted) < _SHORTEST_QUOTE:
        return None
    for task in (likeliest, *digest.words):
        if wanted in normalised(digest.words[task]):
            return task
    return None


def _makes_sense(change: _Change) -> bool:
    task, other = change.task, change.other
    if _ACTIONS[change.kind] == "add":
        words = title_words(change.title)
        existing = (node for node in task.file.active if node.status)
        return bool(words) and all(
            similarity(words, title_words(node.name)) < _SAME_TITLE for node in existing
        )
    if not task.is_open:
        return False
    if change.kind == "unnecessary":
        # That a task exists is no evidence that it is not needed.
        return normalised(change.quote) not in normalised(f"[{task.status}] {task.name}")
    if not other or other.contains(task) or task.contains(other) or other.is_cancelled:
        return False
    return change.kind == "duplicate" or other.is_open


def _results(context: Context, change: _Change) -> Output:
    """Report one change and propose it, unless the real plan rules it out."""
    task = change.task.original
    other = change.other.original if change.other else None
    source = change.source.original
    proof = (evidence(source, change.quote),)
    action = _ACTIONS[change.kind]
    # The model's words may draw on the whole plan, so none of them is written into a task.
    operations: Sequence[AnyOperation] = ()
    if action == "add":
        task = _host(task)
        notes = f'The plan says "{change.quote}".' if source.quotable_in(task) else ""
        operations = [AddTasks(ref(task, "nothing"), (Step(change.title, notes=notes),))]
        advice = f'add "{change.title}"'
    elif action == "depend" and other:
        needs = context.forest.derived(DependencyGraph).prerequisites(task)
        if all(need.target is not other for need in needs):
            operations = [AddDependency(ref(task), ref(other))]
        advice = f"it should wait for {other.label(task)}"
    else:
        advice = "it is no longer needed"
        if other and change.kind == "duplicate":
            advice = f"it repeats {other.label(task)}"
        logged = advice
        if source.quotable_in(task) and change.kind == "unnecessary":
            logged += f', since the plan says "{change.quote}"'
        if task in cancellable(context, task):
            operations = propose_pruning(context, task, PruneReason(logged)).operations
    if not operations or task.is_protected:
        return
    message = f"{advice}: {change.reason}"
    yield finding("plan-review", task, message, severity="note", evidence=proof)
    yield propose(
        action,
        task,
        message,
        operations,
        [ref(node) for node in (source, other) if node and node.level],
        evidence=proof,
        basis=normalised(change.title),
        actor="model",
        guess=True,
    )


def _host(neighbour: Task) -> Task:
    """The nearest headline above a task that is not closed, where new work beside it can go."""
    plan = neighbour.plan
    for node in list(neighbour.lineage())[1:]:
        if node is plan or not node.is_closed:
            return node
    return plan
