"""Preselect the headlines that each of the audit's note-reading rules must examine.

This is only for speed. The rules that read notes, such as `looks-done`, are slow, so each is given
just the entries that contain one of its cue words.
"""

import re
from typing import NamedTuple

from orgagent.plan.doubts import completion, delivery, obsolete, references, stated_waits
from orgagent.plan.doubts.sieve import Sieve
from orgagent.plan.task import PlanFile, Task

_EMPTY_BOX = re.compile(r"\[[ -]\] ")
_ENDS_IN_A_PLUS = re.compile(r"\+(?:\r?\n|\Z|[ \t]+:)")  # as a title that is struck out does


class Suspects(NamedTuple):
    """For each rule, the headlines to read. It would find nothing in the others."""

    dropped: set[Task]
    done: set[Task]
    undelivered: set[Task]
    waiting: set[Task]
    referring: set[Task]


def suspects_in(file: PlanFile) -> Suspects:
    """Sift a file for all the rules at once. Use it through `derived`."""
    sieve = Sieve(file)
    dropped = sieve.with_any_word(obsolete.CUES) | sieve.with_sign("+", _ENDS_IN_A_PLUS)
    done = sieve.with_any_word(completion.CUES) | sieve.with_sign(completion.TICKS)
    for headline in list(filter(completion.is_list_of_finished_work, done)):
        done.update(headline.children)
    done.update(task for task in file.active if task.is_open and "CLOSED" in task.text)
    undelivered = sieve.with_any_word(delivery.CUES) | sieve.with_sign("[", _EMPTY_BOX)
    waiting = sieve.with_any_word(stated_waits.CUES)
    return Suspects(
        dropped=obsolete.under_dropped(dropped),
        done={task for task in done if task.is_open},
        undelivered={task for task in undelivered if task.is_closed},
        waiting={task for task in waiting if task.is_open or _is_unfinished_group(task)},
        referring={task for task in sieve.with_any_word(references.CUES) if task.status},
    )


def _is_unfinished_group(headline: Task) -> bool:
    return headline.level > 0 and not headline.status and headline.open_below > 0
