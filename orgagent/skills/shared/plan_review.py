"""Have a model review a plan against its goal, and propose the changes that it backs with quotes.

A large model reads a digest of the whole plan. A small one gets the questions of `narrow_review`.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from orgagent.api import (
    Context,
    ModelError,
    Output,
    Task,
)
from orgagent.api.doubts import Doubt
from orgagent.api.plan import is_failing
from orgagent.api.text import normalised, similarity, title_words
from orgagent.skills.shared.dead_branches import (
    dead_branches,
)
from orgagent.skills.shared.narrow_review import (
    dropped_by_own_notes,
    overtaken_by_outcomes,
    repeated_in_other_words,
)
from orgagent.skills.shared.plan_changes import ACTIONS, PlanChange, propose_changes, settled_by
from orgagent.skills.shared.plan_digest import Digest, digest_of
from orgagent.skills.shared.prompts import (
    handle,
    list_field,
    one_line,
    one_of,
    text_field,
    with_titles,
)

_SKILL = "reassess"
_NONE = "none"
_FEWEST_TASKS = 6  # its owner takes in a smaller plan at a glance
_MOST_PLANS = 5
_MOST_CHANGES = 20
_MOST_HANDLES = 100
_SHORTEST_QUOTE = 12
_SAME_TITLE = 0.7
_SMALL_MODEL_LIMITS = (
    "a small model looks only for tasks that are repeated or no longer needed; "
    "missing work, risks and order take a large one"
)


def review_plans(context: Context, doubts: Sequence[Doubt]) -> Output:
    """Propose what a model finds in the plans in scope, beyond the doubts of the rules."""
    if context.has_small_model:
        changes = _by_narrow_questions(context, doubts)
    else:
        changes = _by_whole_plans(context, doubts)
    yield from propose_changes(context, changes, doubts)


def _by_narrow_questions(context: Context, doubts: Sequence[Doubt]) -> list[PlanChange]:
    settled = settled_by(doubts) | dead_branches(context).keys()
    tasks = [
        task for task in context.tasks() if task.is_open and settled.isdisjoint(task.lineage())
    ]
    # The audit's verdict on a task that has stopped already rests on its notes.
    moving = [task for task in tasks if task.status != "waiting" and not is_failing(task)]
    context.caution(_SMALL_MODEL_LIMITS)
    return [
        *dropped_by_own_notes(context, moving),
        *overtaken_by_outcomes(context, tasks),
        *repeated_in_other_words(context, tasks),
    ]


def _by_whole_plans(context: Context, doubts: Sequence[Doubt]) -> list[PlanChange]:
    """Review the plans that have the most open work, with one question each."""
    plans = {task.plan for task in context.tasks() if task.is_open}
    worthwhile = [
        plan
        for plan in context.shown(sorted(plans, key=lambda plan: (plan.file.path, plan.index)))
        if plan.tasks_below >= _FEWEST_TASKS
        and not context.roots.isdisjoint(plan.original.lineage())
    ]
    worthwhile.sort(key=lambda plan: plan.open_below, reverse=True)
    if len(worthwhile) > _MOST_PLANS:
        context.warnings.append(
            f"the model reviewed the {_MOST_PLANS} plans with the most open tasks; "
            "name another's file to have it reviewed"
        )
    public = context.public()
    doubted = set(context.shown(settled_by(doubts)))
    reviews = context.each(lambda plan: _ask(public, plan, doubted), worthwhile[:_MOST_PLANS])
    return [change for changes in reviews for change in changes]


def _ask(public: Context, plan: Task, doubted: set[Task]) -> list[PlanChange]:
    largest_reply = _reply_type([handle(number) for number in range(_MOST_HANDLES)])
    digest = digest_of(public, plan, doubted, public.room(largest_reply, _SKILL))
    if not any(task.is_open for task in digest.handles.values()):
        return []

    def check(reply: Any) -> None:
        # One bad item is dropped. Only a reply with nothing of use is asked for again.
        if reply.changes and not list(_sound(digest, reply.changes)):
            raise ModelError("no change has an exact quote from the plan and the right handles")

    reply_type = _reply_type(list(digest.handles))
    reply = public.ask(plan, digest.text, reply_type, check, _SKILL)
    return list(_sound(digest, reply.changes)) if reply else []


def _reply_type(handles: Sequence[str]) -> Any:
    # The quote comes first, so that the model finds its evidence before it decides.
    fields: list[Any] = [
        ("quote", text_field(0, 200, "exact words from the plan")),
        ("kind", one_of(list(ACTIONS))),
        ("task", one_of(handles)),
        ("other", one_of([*handles, _NONE])),
        ("title", text_field(0, 100, "of a new task")),
        ("reason", text_field(5, 200, "one sentence")),
    ]
    change: Any = msgspec.defstruct("Change", fields)
    return msgspec.defstruct("Review", [("changes", list_field(change, 0, _MOST_CHANGES))])


def _sound(digest: Digest, items: Sequence[Any]) -> Iterator[PlanChange]:
    """Yield the items that quote the plan and make sense."""
    for item in items:
        task = digest.handles[item.task]
        other = digest.handles.get(item.other)
        source = _source_of(item.quote, digest, task)
        if not source:
            continue
        title = one_line(with_titles(item.title, digest.handles, task))
        reason = one_line(with_titles(item.reason, digest.handles, task))
        change = PlanChange(item.kind, task, other, title, one_line(item.quote), source, reason)
        if _makes_sense(change):
            yield change


def _source_of(quote: str, digest: Digest, likeliest: Task) -> Task | None:
    wanted = normalised(quote).strip("\"'. ")
    if len(wanted) < _SHORTEST_QUOTE:
        return None
    for task in (likeliest, *digest.words):
        if wanted in normalised(digest.words[task]):
            return task
    return None


def _makes_sense(change: PlanChange) -> bool:
    task, other = change.task, change.other
    if change.action == "add":
        words = title_words(change.title)
        existing = (node for node in task.file.active if node.status)
        return bool(words) and all(
            similarity(words, title_words(node.name)) < _SAME_TITLE for node in existing
        )
    if not task.is_open:
        return False
    if change.kind in ("unnecessary", "finished"):
        # That a task exists is no evidence for either.
        return normalised(change.quote) not in normalised(f"[{task.status}] {task.name}")
    if not other or other.contains(task) or task.contains(other) or other.is_cancelled:
        return False
    return change.kind == "duplicate" or other.is_open
