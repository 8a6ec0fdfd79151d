"""Audit rules that find tasks whose text disagrees with their TODO keywords and dates.

Each result, called a doubt, is a guess from prose, so the rules would rather miss a case than
report a false one. Only the first rule that matches a task is reported: it does not matter that a
task is stale if it is obsolete.
"""

from collections.abc import Iterable, Sequence
from datetime import date

from orgagent.plan.doubts import (
    completion,
    delivery,
    duplicates,
    obsolete,
    references,
    stale,
    vague,
    waits,
)
from orgagent.plan.doubts.doubt import Doubt, Remedy
from orgagent.plan.doubts.suspects import suspects_in
from orgagent.plan.forest import Forest
from orgagent.plan.git_dates import DatesOf, without_git
from orgagent.plan.misread_keywords import done_but_open
from orgagent.plan.task import PlanFile, Task

__all__ = ["MOST_HEADLINES_TO_COMPARE", "Doubt", "Remedy", "doubts_about", "find_doubts"]

# To someone who is about to start the task, even a minor doubt with such a remedy matters.
_BEFORE_STARTING = (Remedy.DEPEND, Remedy.CLARIFY, Remedy.SPLIT)
# In a larger forest, comparing titles or measuring the pace would delay a question about one task.
MOST_HEADLINES_TO_COMPARE = 3000


def find_doubts(
    forest: Forest,
    tasks: Sequence[Task],
    today: date,
    stale_days: int,
    compared: Sequence[PlanFile],
    ready: Sequence[Task] = (),
    dates_of: DatesOf = without_git,
) -> list[Doubt]:
    """Find the doubts about some headlines, in time that grows linearly with their number.

    Duplicates are looked for in the files `compared`. `ready` are the tasks that come next.
    """
    files = dict.fromkeys(task.file for task in tasks)
    judged = set(tasks)
    misread: set[Task] = set()
    for file in files:
        judged.difference_update(file.protected)
        misread.update(file.derived(done_but_open))
    judged -= misread
    unfinished = [task for task in tasks if task.is_open and task in judged]
    suspects = [file.derived(suspects_in) for file in files]

    def among_judged(groups: Iterable[set[Task]]) -> list[Task]:
        return [task for group in groups for task in _in_order(group & judged)]

    # What one task says of another counts, even if only that other is asked about.
    referring = [task for each in suspects for task in _in_order(each.referring)]
    stated = references.find(forest, filter(forest.is_active, referring))
    found = _first_for_each_task(
        (doubt for doubt in stated if doubt.task in judged),
        obsolete.find(among_judged(each.dropped for each in suspects)),
        completion.looks_done(among_judged(each.done for each in suspects)),
        delivery.not_delivered(forest, among_judged(each.undelivered for each in suspects), today),
        duplicates.find(forest, unfinished, compared),
        waits.find(forest, among_judged(each.waiting for each in suspects)),
        stale.find(forest, unfinished, today, stale_days, dates_of),
        vague.find(unfinished, ready, today),
    )
    found = [each for each in found if each.other not in misread]
    return _leaving_one_of_each_pair(_without_waits_for_finished_work(found))


def doubts_about(
    forest: Forest, task: Task, today: date, stale_days: int, dates_of: DatesOf = without_git
) -> list[Doubt]:
    """Find the doubts about one task that is about to be offered. It is quick in any forest."""
    files = list(forest.files.values())
    if forest.size <= MOST_HEADLINES_TO_COMPARE:
        found = find_doubts(forest, [task], today, stale_days, files, [task], dates_of)
    elif not task.is_open or task.is_protected:
        found = []
    elif reason := obsolete.about(task):
        found = [reason]
    else:
        found = list(completion.looks_done([task])) or list(waits.own_waits(forest, task))
    told = [doubt for doubt in found if not doubt.is_minor or doubt.remedy in _BEFORE_STARTING]
    return [doubt for doubt in told if doubt.task is task]


def _first_for_each_task(*by_rule: Iterable[Doubt]) -> list[Doubt]:
    """Keep each task's doubts of the first rule that has any. A minor doubt yields to any other."""
    found: list[Doubt] = []
    settled: set[Task] = set()
    minor: dict[Task, Doubt] = {}
    for doubts in by_rule:
        new = []
        for doubt in doubts:
            if doubt.is_minor:
                minor.setdefault(doubt.task, doubt)
            elif doubt.task not in settled:
                new.append(doubt)
        found += dict.fromkeys(new)
        settled.update(doubt.task for doubt in new)
    return found + [doubt for task, doubt in minor.items() if task not in settled]


def _without_waits_for_finished_work(doubts: list[Doubt]) -> list[Doubt]:
    """Drop each doubt that would make a task wait for one that looks done."""
    finished = {each.task for each in doubts if each.rule == "looks-done" and not each.is_minor}
    return [
        each for each in doubts if not (each.remedy is Remedy.DEPEND and each.other in finished)
    ]


def _leaving_one_of_each_pair(doubts: list[Doubt]) -> list[Doubt]:
    """Drop each doubt that would cancel a task in favour of one that is to be cancelled too."""
    leaving: set[Task] = set()
    for doubt in doubts:
        if doubt.rule == "obsolete":
            leaving.update(doubt.task.subtree)
    kept = []
    for doubt in doubts:
        if doubt.rule == "duplicate":
            if doubt.other in leaving:
                continue
            leaving.add(doubt.task)
        kept.append(doubt)
    return kept


def _in_order(tasks: Iterable[Task]) -> list[Task]:
    return sorted(tasks, key=lambda task: task.index)
