"""Pick the few places in a plan that a language model should audit, the likeliest first.

The audit's rules in `doubts` use no model and report only what is certain. This module finds the
cases that are slightly less certain. Titles are compared only if they share a rare term, so the
work grows linearly with the plan.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from orgagent.org.prose import sentences
from orgagent.org.syntax import without_links
from orgagent.plan.doubts.duplicates import claim_to_stay, could_be_one
from orgagent.plan.doubts.statements import statements
from orgagent.plan.doubts.titles import Terms, terms
from orgagent.plan.forest import Forest
from orgagent.plan.outcomes import decisions, latest_note, outcome
from orgagent.plan.task import Task

_RARE = 12  # titles, at most, that have the term
_LEAST_OVERLAP = 0.3  # of the weight of a title's terms
_LONGEST_QUOTE = 200  # characters
_SHORT_NOTE = 100  # characters
_OUTCOME_SENTENCES = 2
_NEWS = re.compile(
    r"\b(?:no longer|any ?more|no (?:need|point)|not (?:needed|necessary|worth|relevant|going)"
    r"|(?:don't|do not|doesn't|won't) need|unnecessary|moot|obsolete|supersed\w+|already|now"
    r"|turn(?:s|ed) out|after all|decided|agreed|never mind|leave it|gave up|cancell?ed"
    r"|called off|dropped|scrapped)\b",
    re.IGNORECASE,
)
_UNDECIDED = re.compile(r"\?|(?:\.\.\.|\u2026|:)$")


class Lead(NamedTuple):
    """Words of the plan that may bear on an open task."""

    task: Task
    source: Task  # the entry that has the words
    words: str
    strength: float


class _Titles:
    """The terms of some tasks' titles, each weighted by how rare it is."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self.terms = {task: terms(task.name) for task in tasks}
        self._holders: dict[str, list[Task]] = defaultdict(list)
        for task, own in self.terms.items():
            for term in own:
                self._holders[term].append(task)

    def sharing_a_rare_term(self, wanted: Terms) -> list[Task]:
        """The tasks whose titles have one of these terms, if few titles have it."""
        found: dict[Task, None] = {}
        for term in sorted(wanted):
            holders = self._holders.get(term, [])
            if len(holders) <= _RARE:
                found |= dict.fromkeys(holders)
        return list(found)

    def weight(self, some: Terms) -> float:
        """The weight of terms that occur in these titles."""
        return sum(
            math.log(1 + len(self.terms) / len(self._holders[term])) for term in sorted(some)
        )


def own_news(tasks: Sequence[Task]) -> list[Lead]:
    """The last words of each open task whose notes may say that it is no longer needed."""
    return _strongest_first([lead for task in tasks if (lead := _last_words(task))])


def _last_words(task: Task) -> Lead | None:
    said = statements(task)
    if not said:
        return None
    newest = sentences(without_links(said[0]))
    words = " ".join(newest[-2:])
    if len(words) > _LONGEST_QUOTE:
        words = newest[-1]
    if not _is_quotable(words):
        return None
    # A log note, or a body of one short remark, may be news in any language.
    is_one_remark = len(said) == 1 and len(said[0]) <= _SHORT_NOTE
    if _NEWS.search(words):
        return Lead(task, task, words, strength=3)
    if latest_note(task):
        return Lead(task, task, words, strength=2)
    return Lead(task, task, words, strength=1) if is_one_remark else None


def outcomes_touching(tasks: Sequence[Task], closed: Sequence[Task]) -> list[Lead]:
    """The outcomes and decisions of closed tasks that speak of what an open task's title names."""
    titles = _Titles(tasks)
    leads = []
    for source in closed:
        for sentence in _results(source):
            said = terms(sentence)
            for task in titles.sharing_a_rare_term(said):
                own = titles.terms[task]
                overlap = titles.weight(own & said) / titles.weight(own)
                if overlap >= _LEAST_OVERLAP and task.plan is source.plan:
                    leads.append(Lead(task, source, sentence, overlap))
    return _strongest_first(leads)


def _results(task: Task) -> Iterator[str]:
    for text in dict.fromkeys([outcome(task), *decisions(task)]):
        yield from filter(_is_quotable, sentences(without_links(text))[:_OUTCOME_SENTENCES])


def similar_titles(forest: Forest, tasks: Sequence[Task]) -> list[Lead]:
    """Open tasks whose titles have much in common with another's, which is the one to keep."""
    titles = _Titles(tasks)
    namesakes = Counter(titles.terms.values())
    # Equal titles are for the rules: the words alone cannot tell a routine step from a copy.
    distinct = {task: own for task, own in titles.terms.items() if namesakes[own] == 1}
    position = {task: number for number, task in enumerate(distinct)}
    weights = {task: titles.weight(own) for task, own in distinct.items()}
    leads = []
    for first, ours in distinct.items():
        for second in titles.sharing_a_rare_term(ours):
            if position.get(second, -1) <= position[first]:
                continue
            shared = titles.weight(ours & distinct[second])
            overlap = shared / math.sqrt(weights[first] * weights[second])
            if overlap >= _LEAST_OVERLAP and could_be_one(forest, first, second):
                copy, keeper = sorted((second, first), key=claim_to_stay)
                leads.append(Lead(copy, keeper, keeper.name, overlap))
    return _strongest_first(leads)


def _is_quotable(words: str) -> bool:
    """Whether it is a statement that is short enough to show. One word is none."""
    is_several_words = " " in words or not words.isascii()
    return is_several_words and len(words) <= _LONGEST_QUOTE and not _UNDECIDED.search(words)


def _strongest_first(leads: Sequence[Lead]) -> list[Lead]:
    return sorted(leads, key=lambda lead: lead.strength, reverse=True)
