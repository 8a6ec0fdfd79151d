"""Find unneeded and duplicate tasks in a plan by asking a small model short questions.

Each question is about one task or pair of tasks, which is picked without a model. The number of
questions is bounded, so a plan of any size takes the same few minutes at most.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from orgagent.api import Context, Task
from orgagent.api.questions import (
    Lead,
    outcomes_touching,
    own_news,
    similar_titles,
)
from orgagent.skills.shared.dead_branches import cancellable
from orgagent.skills.shared.plan_changes import PlanChange
from orgagent.skills.shared.review_questions import is_same_work, makes_it_unnecessary

_MOST_LEADS = 20  # of each kind


def dropped_by_own_notes(context: Context, tasks: Sequence[Task]) -> Iterator[PlanChange]:
    """Find those of some open tasks whose last words say that they are no longer needed."""
    leads = own_news(_changeable(context, tasks))
    for lead in _confirmed(context, leads, makes_it_unnecessary, "notes"):
        yield _change("unnecessary", lead, f'its notes say "{lead.words.rstrip(".")}"')


def overtaken_by_outcomes(context: Context, tasks: Sequence[Task]) -> Iterator[PlanChange]:
    """Find those of some open tasks that the outcome of other work has made pointless."""
    files = dict.fromkeys(task.file for task in tasks)
    closed = [task for file in files for task in file.active if task.is_closed]
    leads = outcomes_touching(_changeable(context, tasks), context.shown(closed))
    for lead in _confirmed(context, leads, makes_it_unnecessary, "outcomes"):
        reason = f'{lead.source.label(lead.task)} says "{lead.words.rstrip(".")}"'
        yield _change("unnecessary", lead, reason)


def repeated_in_other_words(context: Context, tasks: Sequence[Task]) -> Iterator[PlanChange]:
    """Find those of some open tasks that name the same work as another of them."""
    leads = similar_titles(context.public().forest, _changeable(context, tasks))
    for lead in _confirmed(context, leads, is_same_work, "pairs of similar titles"):
        yield _change("duplicate", lead, "the model takes the two titles for the same work")


def _changeable(context: Context, tasks: Sequence[Task]) -> list[Task]:
    """The public tasks that could be cancelled, without those whose subtasks are all closed."""
    unfinished = [task for task in tasks if task.open_below or not task.tasks_below]
    return context.shown(task for task in unfinished if not task.repeats and not task.is_protected)


def _confirmed(
    context: Context, leads: Sequence[Lead], judge: Callable[[Context, Lead], bool], what: str
) -> list[Lead]:
    if len(leads) > _MOST_LEADS:
        context.caution(
            f"the model read the likeliest {_MOST_LEADS} of {len(leads):,} {what}; "
            "name one file or --task to have it read others"
        )
    asked = [lead for lead in leads[:_MOST_LEADS] if cancellable(context, lead.task.original)]
    answers = context.each(partial(judge, context.public()), asked)
    return [lead for lead, is_confirmed in zip(asked, answers, strict=True) if is_confirmed]


def _change(kind: str, lead: Lead, reason: str) -> PlanChange:
    other = lead.source if kind == "duplicate" else None
    return PlanChange(kind, lead.task, other, "", lead.words, lead.source, reason)
