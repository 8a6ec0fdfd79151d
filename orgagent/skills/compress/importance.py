"""Rank the sentences from finished tasks' notes, to choose which ones a summary quotes."""

import re
from enum import IntEnum

from orgagent.api import Task
from orgagent.api.plan import outcome
from orgagent.api.text import prose_words
from orgagent.skills.compress.results import AMOUNT, is_informative


class Rank(IntEnum):
    """How much a fact matters. The lowest comes first."""

    VERDICT = 0  # what its owner noted on closing the whole; by itself, no reason for a summary
    NOT_DONE = 1  # the outline says the opposite
    RETOLD = 2  # what a person, a model or an agent made of a whole subgroup
    DECISION = 3
    NOTABLE = 4  # an outcome with an amount in it, a surprise, or a release
    HOURS = 5  # the tasks that took most of the time
    DROPPED = 6  # with the reason
    LEFT_OUT = 7  # a part of a done task that its owner declined
    STATED = 8  # an outcome that its owner marked as one
    REPORTED = 9  # a routine note on closing, or an outcome that is known only by its wording
    # The rest are no reason for a summary, and only fill one up.
    UNEXPLAINED = 10  # dropped, as the outline shows
    UNTICKED = 11  # boxes that were left open, as people often do with no meaning
    POINTER = 12  # such as "Done in commit 77ab"
    UNFIT = 13  # it restates a headline, is a detail of code, or cannot stand alone; never shown


_SURPRISE = re.compile(
    r"^not an? |\b(?:turn(?:ed|s) out|root cause|caused by|instead(?! *$)|ended up|in the end|tried"
    r"|rolled back|reverted|downgraded|released|launched|went live|workaround|known limitation"
    r"|accepted as|not fixed|only reached|came back)\b",
    re.IGNORECASE,
)
_MARKED_AS_OUTCOME = re.compile(
    r"^[ \t]*+(?:- )?[:*_]{0,2}(?:outcome|results?|resolution|conclusion|clos\w+[ _-]reason)\b"
    r"[^:\n]{0,25}:"
    r"|^\*+ (?:outcome|results?|resolution|conclusion)\s*$",
    re.IGNORECASE | re.MULTILINE,
)
# "The parser is implemented", and not "Implemented as a table", which says how.
_ONLY_SAYS_DONE = re.compile(r"\w (?:implemented|written|done|started|finished)$", re.IGNORECASE)
_FIRST_OF_LIST = re.compile(r"\((?:a|1|i)\)(?!.*\((?:b|2|ii)\))")
# Words that mean nothing once the text around them is folded away.
_REFERS_TO_NOTES = re.compile(
    r"\b(?:option|approach|variant|alternative) \(?(?:\d|[a-d])\b(?!\)?:)"
    r"|\b(?:above|below)\b(?! \d)"
    r"|^(?:this|that) (?!turn)|^decided against (?:it|this|that)\b",
    re.IGNORECASE,
)
# A later task may have dealt with it, so it is no lasting result.
_STILL_TO_DO = re.compile(r"\b(?:needs?|should|todo|yet to|must)\b", re.IGNORECASE)
_CODE = re.compile(r"(?<!\w)([=~`])\S(?:.*?\S)?\1(?!\w)")
_STRAY_MARKUP = re.compile(r"(?<!\S)[=~`*]\w|\w[=~`](?!\w)|:\*?$")
_REPORT_ON_TASK = re.compile(r"this was \w+ (?:by|in|with) [^,;]+", re.IGNORECASE)
_LONG_TITLE = 3  # words; a shorter title names only a topic
_WORDS_OF_NEWS = 5
_FEWEST_WORDS = 3  # of a note that only says where the work was done


def stands_alone(quote: str) -> bool:
    """Whether it is whole, and can be understood without the notes that it comes from."""
    if quote.endswith("...") or _FIRST_OF_LIST.search(quote) or _REFERS_TO_NOTES.search(quote):
        return False
    prose = _CODE.sub("", quote)
    return not _STRAY_MARKUP.search(prose) and any(map(str.isalpha, prose))


def is_about_code(quote: str) -> bool:
    """Whether it names identifiers or files, as a note on how something was built does."""
    return _CODE.search(quote) is not None


def restates_title(quote: str, task: Task) -> bool:
    """Whether a title is a statement of its own, of which the quote holds much."""
    title = prose_words(task.name)
    return len(title) >= _LONG_TITLE and len(title & prose_words(quote)) >= 0.4 * len(title)


def rank_of_result(quote: str, task: Task) -> Rank:
    """The rank of what a task gives as its outcome, or a model has chosen as that."""
    if not is_informative(quote, task):
        is_readable = len(quote.split()) >= _FEWEST_WORDS and not is_about_code(quote)
        return Rank.POINTER if is_readable else Rank.UNFIT
    is_stated = bool(outcome(task) and _MARKED_AS_OUTCOME.search(task.text))
    if not stands_alone(quote):
        return Rank.POINTER if _is_short_report(quote) else Rank.UNFIT
    if _STILL_TO_DO.search(quote) and not is_stated:
        return Rank.UNFIT
    if AMOUNT.search(_CODE.sub("", quote)) or _SURPRISE.search(quote):
        return Rank.NOTABLE
    if is_stated:
        return Rank.STATED
    is_short = len(prose_words(quote) - prose_words(task.name)) < _WORDS_OF_NEWS
    if is_about_code(quote) or _ONLY_SAYS_DONE.search(quote):
        return Rank.UNFIT
    return Rank.UNFIT if is_short and restates_title(quote, task) else Rank.REPORTED


def _is_short_report(quote: str) -> bool:
    """In "This was fixed by Dana", "this" is the task, which the item names."""
    return _REPORT_ON_TASK.fullmatch(quote) is not None


def weight_of(task: Task) -> tuple[str, float, int, int]:
    """A sort key: the highest priority first, then the longest, the highest and the last task."""
    priority = task.priority or task.file.default_priority
    return priority, -(task.clocked_minutes or 0), task.level, -task.index
