"""The `prune` skill: propose to cancel tasks that are no longer needed.

Uncertain cases are marked as guesses.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from orgagent.api import Context, Finding, Output, Task, evidence, finding
from orgagent.api.doubts import Doubt, Remedy, as_finding, doubts_in, propose_remedies
from orgagent.api.plan import ONE_OF, is_real_milestone
from orgagent.api.text import STAMP, WITH_SYMBOLS, day_of, words_of
from orgagent.skills.prune.with_model import dead_by_their_notes
from orgagent.skills.shared.dead_branches import dead_branches, propose_pruning
from orgagent.skills.shared.narrow_review import (
    dropped_by_own_notes,
    overtaken_by_outcomes,
    repeated_in_other_words,
)
from orgagent.skills.shared.plan_changes import propose_changes

_STAMP = re.compile(STAMP)
_FILLER = frozenset({"a", "an", "the", "our", "my", "some"})


def run(context: Context) -> Output:
    """When a task is done, prune only its alternatives. Otherwise look at the whole scope."""
    only_alternatives = bool(context.events) and context.events[0].kind == "done"
    if only_alternatives:
        context = replace(context, scope=_decided_choices(context))
    dead = dead_branches(context)
    for top, why in dead.items():
        yield propose_pruning(context, top, why)
    # The weekly review has the doubts from the audit already.
    if only_alternatives or context.options.get("decisions_only"):
        return

    pruned = {task for top in dead for task in top.subtree}
    remaining = [
        task
        for task in context.tasks()
        if task.is_open and task not in pruned and not task.is_protected
    ]
    doubts = [doubt for doubt in doubts_in(context, remaining) if doubt.remedy is Remedy.CANCEL]
    doubted = {task for doubt in doubts for task in doubt.task.subtree}
    undoubted = [task for task in remaining if task not in doubted]
    yield from _similar_titles(undoubted)
    yield from _untouched(context, undoubted)
    if context.model and not context.has_small_model:
        yield from dead_by_their_notes(context, remaining)
    if not context.events:  # at a milestone the audit runs too, and offers these itself
        yield from map(as_finding, doubts)
        unjudged = [doubt for doubt in doubts if not _model_judged(context, doubt)]
        yield from propose_remedies(context, unjudged)
        if context.model:
            yield from _by_narrow_questions(context, undoubted, doubts)


def _by_narrow_questions(
    context: Context, tasks: Sequence[Task], doubts: Sequence[Doubt]
) -> Output:
    """Judge the evidence that the audit's review picks. A large model has read all notes by now."""
    changes = list(overtaken_by_outcomes(context, tasks))
    if context.has_small_model:
        changes += dropped_by_own_notes(context, tasks)
    changes += repeated_in_other_words(context, tasks)
    yield from propose_changes(context, changes, doubts)


def _model_judged(context: Context, doubt: Doubt) -> bool:
    """Whether the doubt rests on a task's own notes, and a large model has been shown those."""
    if not context.model or context.has_small_model:
        return False
    if any(failure.is_unavailable for failure in context.model_failures):
        return False
    is_from_notes = doubt.rule == "obsolete" and not doubt.other and doubt.task.prose.paragraphs
    return bool(is_from_notes and context.shown([doubt.task]))


def _decided_choices(context: Context) -> list[Task]:
    """Return the `oneof` parents of the tasks just done. A milestone has an event of its own."""
    choices = []
    for _, task in context.events:
        if task.parent and task.parent.has_tag(ONE_OF) and not is_real_milestone(task):
            choices.append(task.parent)
    return choices


def _similar_titles(tasks: Sequence[Task]) -> Iterator[Finding]:
    """Report siblings whose titles differ only in case, articles and plurals."""
    first_with: dict[tuple[Task | None, tuple[str, ...]], Task] = {}
    for task in tasks:
        words = words_of(task.name, WITH_SYMBOLS, ignoring=_FILLER)
        if not words:
            continue
        stems = tuple(word.removesuffix("s") for word in words)
        first = first_with.setdefault((task.parent, stems), task)
        if first is not task:
            message = f"much like the task on line {first.line}, but not a copy"
            proof = (evidence(first, first.name),)
            yield finding("similar-title", task, message, severity="note", evidence=proof)


def _untouched(context: Context, tasks: Sequence[Task]) -> Iterator[Finding]:
    """Report tasks whose newest timestamp is older than `stale_days`."""
    for task in tasks:
        if task.tasks_below or task.status == "someday" or task.repeats:
            continue
        # Active and inactive stamps differ in their first character, which must not count.
        newest = max(_STAMP.findall(task.text), key=lambda stamp: stamp[1:], default=None)
        day = day_of(newest)
        if day and (context.today - day).days > context.config.stale_days:
            yield finding("old", task, f"nothing has happened since {day}", severity="note")
