"""Judge how much a quote from a finished task matters to the plan's owner."""

import re
from enum import IntEnum

from orgagent.api import Task
from orgagent.api.plan import outcome
from orgagent.api.text import prose_words
from orgagent.skills.compress.results import AMOUNT, is_informative


class Rank(IntEnum):
    """How much a fact matters. The lowest comes first."""

    NOT_DONE = 0  # the outline says the opposite
    RETOLD = 1  # what a person, a model or an agent made of a whole subgroup
    DECISION = 2
    NOTABLE = 3  # an outcome with an amount in it, a surprise, or a release
    HOURS = 4  # the tasks that took most of the time
    DROPPED = 5  # with the reason
    LEFT_OUT = 6  # a part of a task that was done
    STATED = 7  # an outcome that its owner marked as one
    REPORTED = 8  # a routine note on closing, or an outcome that is known only by its wording
    # The rest are no reason for a summary, and only fill one up.
    UNEXPLAINED = 9  # dropped, as the outline shows
    POINTER = 10  # such as "Done in commit 77ab"
    UNFIT = 11  # a headline says it already, or it is cut short; it is never shown


_SURPRISE = re.compile(
    r"^(?:not|no)\b|\b(?:turn(?:ed|s) out|root cause|caused by|instead|ended up|in the end"
    r"|tried|rolled back|reverted|released|launched|went live)\b|\bbut\b(?! also)",
    re.IGNORECASE,
)
_MARKED_AS_OUTCOME = re.compile(
    r"(?:^|[:*_ ])(?:outcome|results?|resolution|conclusion|clos\w+[ _-]reason)\b[^:\n]{0,25}:"
    r"|^\*+ (?:outcome|results?|resolution|conclusion)\s*$",
    re.IGNORECASE | re.MULTILINE,
)
# "The parser is implemented", and not "Implemented as a table", which says how.
_ONLY_SAYS_DONE = re.compile(r"\w (?:implemented|written|done|started|finished)$", re.IGNORECASE)
_FIRST_OF_LIST = re.compile(r"\((?:a|1|i)\)(?!.*\((?:b|2|ii)\))")
_LONG_TITLE = 3  # words; a shorter title names only a topic
_WORDS_OF_NEWS = 5


def is_cut_short(quote: str) -> bool:
    """Whether it stops within a sentence or a list, and so may mislead."""
    return quote.endswith("...") or _FIRST_OF_LIST.search(quote) is not None


def restates_title(quote: str, task: Task) -> bool:
    """Whether a title is a statement of its own, of which the quote holds much."""
    title = prose_words(task.name)
    return len(title) >= _LONG_TITLE and len(title & prose_words(quote)) >= 0.4 * len(title)


def rank_of_result(quote: str, task: Task) -> Rank:
    """The rank of what a task gives as its outcome."""
    if is_cut_short(quote):
        return Rank.UNFIT
    if not is_informative(quote, task):
        return Rank.POINTER
    if AMOUNT.search(quote) or _SURPRISE.search(quote):
        return Rank.NOTABLE
    if outcome(task) and _MARKED_AS_OUTCOME.search(task.text):
        return Rank.STATED
    is_short = len(prose_words(quote) - prose_words(task.name)) < _WORDS_OF_NEWS
    if _ONLY_SAYS_DONE.search(quote) or (is_short and restates_title(quote, task)):
        return Rank.UNFIT
    return Rank.REPORTED


def weight_of(task: Task) -> tuple[str, float, int, int]:
    """A sort key: the highest priority first, then the longest, the highest and the last task."""
    priority = task.priority or task.file.default_priority
    return priority, -(task.clocked_minutes or 0), task.level, -task.index
