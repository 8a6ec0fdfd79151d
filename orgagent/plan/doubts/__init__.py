"""Doubts about tasks: where what a plan says in words disagrees with its keywords and dates.

Each is a guess from prose, so the rules prefer silence to a false alarm. A task gets the doubts of
the first rule that has any: it does not matter that a task is stale if it is obsolete.
"""

import re
from collections.abc import Sequence
from datetime import date

from orgagent.plan.doubts import completion, duplicates, obsolete, stale, vague, waits
from orgagent.plan.doubts.doubt import Doubt, Remedy
from orgagent.plan.doubts.sieve import with_any_word
from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Task

__all__ = ["MOST_HEADLINES_TO_COMPARE", "Doubt", "Remedy", "doubts_about", "find_doubts"]

_EMPTY_BOX = re.compile(r"\[[ -]\] ")
_OPEN_CUES = completion.DONE_CUES | waits.CUES
# In a larger forest, comparing titles or measuring the pace would delay a question about one task.
MOST_HEADLINES_TO_COMPARE = 3000


def find_doubts(
    forest: Forest,
    tasks: Sequence[Task],
    today: date,
    stale_days: int,
    compared: Sequence[PlanFile],
    ready: Sequence[Task] = (),
) -> list[Doubt]:
    """Find the doubts about some headlines, in time that grows linearly with their number.

    Duplicates are looked for in the files `compared`. `ready` are the tasks that come next.
    """
    files = {task.file for task in tasks}
    suspects: set[Task] = set()
    protected: set[Task] = set()
    for file in files:
        suspects.update(file.derived(_with_cues))
        protected.update(file.protected)
    unfinished = [task for task in tasks if task.is_open and task not in protected]
    cued = [task for task in tasks if task in suspects and task not in protected]
    cued_open = [task for task in cued if task.is_open]

    by_rule = (
        obsolete.find(files, unfinished),
        completion.looks_done(cued_open),
        completion.not_delivered([task for task in cued if task.is_closed]),
        duplicates.find(forest, unfinished, compared),
        waits.find(forest, cued_open),
        stale.find(forest, unfinished, today, stale_days),
        vague.find(unfinished, ready, today),
    )
    found: list[Doubt] = []
    for doubts in by_rule:
        settled = {doubt.task for doubt in found}
        found += [doubt for doubt in doubts if doubt.task not in settled]
    # If the task that is to stay is obsolete, accepting both doubts would cancel both.
    dropped = {node for each in found if each.rule == "obsolete" for node in each.task.subtree}
    return [each for each in found if each.rule != "duplicate" or each.other not in dropped]


def doubts_about(forest: Forest, task: Task, today: date, stale_days: int) -> list[Doubt]:
    """Find the doubts about one task that is about to be offered. It is quick in any forest."""
    files = list(forest.files.values())
    if sum(len(file.nodes) for file in files) <= MOST_HEADLINES_TO_COMPARE:
        found = find_doubts(forest, [task], today, stale_days, files, ready=[task])
        return [doubt for doubt in found if doubt.task is task]
    if not task.is_open or task.is_protected:
        return []
    if reason := obsolete.about(task):
        return [reason]
    return list(completion.looks_done([task])) or list(waits.own_waits(forest, task))


def _with_cues(file: PlanFile) -> list[Task]:
    """The tasks whose text is worth reading closely for signs of completion or of a wait."""
    for_open = with_any_word(file, _OPEN_CUES)
    for_closed = with_any_word(file, completion.UNDONE_CUES)
    for_closed.update(file.matching(_EMPTY_BOX))
    found = [task for task in for_open if task.is_open]
    described = {entry.parent for entry in for_open if waits.is_description(entry)}
    found += [task for task in described if task and task.is_open]
    found += [task for task in file.active if task.is_open and "CLOSED" in task.planning]
    found += [task for task in for_closed if task.is_closed]
    return found
