"""Find the tasks that a sentence given to `orgagent tell` may be about, by shared words.

A rare word counts for more than a common one. A word in the title counts for more than one in a
heading above it, which only distinguishes tasks with similar titles.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from orgagent.api import Task
from orgagent.api.text import words_of
from orgagent.skills.tell.dates import without_days

_SMALL_WORDS = """a an the and or but of to in on at by for from with about into is are was were
    be been it its this that these we i you they he she my our their your me us them so as not no
    ll ve re s t d m can will won have has had do did does don didn all any some up out now just
    also then there der die das den dem ein eine einen und ist sind wir ich nicht mit für von zu
    im am le la les un une des du de et est on je j ai l pour pas el los las y es lo al en que
    para por il di che per het een van"""
_STOP_WORDS = frozenset(_SMALL_WORDS.split())
# These say what to do with a task, so by themselves they name none.
_COMMAND_WORDS = "move push cancel drop finish done complete wait hold add split need schedule use"
# Nor do these, which turn up in talk about anything.
_COMMON_WORDS = """get go come came make take put set sort give look start keep new old good big
    next last more round off back down over through after before again still thing people time"""
_IRREGULAR_VERBS = """bought:buy sent:send paid:pay wrote:write written:write made:make took:take
    taken:take got:get found:find built:build sold:sell chose:choose chosen:choose ran:run rang:ring
    met:meet gave:give given:give brought:bring drew:draw drawn:draw spoke:speak told:tell held:hold
    hung:hang threw:throw thrown:throw taught:teach fed:feed dug:dig swept:sweep saw:see
    went:go gone:go bled:bleed lent:lend spent:spend kept:keep
    laid:lay led:lead lit:light drove:drive flew:fly swam:swim rode:ride ate:eat grew:grow
    froze:freeze caught:catch shot:shoot tore:tear wore:wear"""
BASE_FORMS = dict(pair.split(":") for pair in _IRREGULAR_VERBS.split())
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ied|ies|ed|es|(?<!s)s|e|y)$")
_DOUBLED_LAST_LETTER = re.compile(r"(?<=\w\w)([^\W\d])\1$")
_SHORTEST_PREFIX = 4  # "cert" names "certificate", and "car" does not name "carpet"
_HEADING_WEIGHT = 0.2
_VERB_WEIGHT = 0.5  # a title's first word says what to do, and the others to what
_STEMS_KEPT = 50_000


class Candidate(NamedTuple):
    """A task, and how well a statement names it."""

    task: Task
    score: float
    in_title: frozenset[str]  # the statement's stems that its title has
    in_headings: frozenset[str]  # the further ones that the headings above it have


@lru_cache(maxsize=_STEMS_KEPT)
def stem(word: str) -> str:
    """Return what the forms of a lower-case word have in common."""
    without_ending = _ENDING.sub("", BASE_FORMS.get(word, word))
    return _DOUBLED_LAST_LETTER.sub(r"\1", without_ending)


def stems(text: str) -> list[str]:
    """Return the stems of the words that carry meaning, in order."""
    return [stem(word) for word in words_of(text, ignoring=_STOP_WORDS)]


def ranked(said: str, tasks: Sequence[Task]) -> list[Candidate]:
    """Return the tasks whose title or headings the statement names, the best first."""
    words = words_of(without_days(said), ignoring=_STOP_WORDS)
    wanted = set(map(stem, words))
    # "Cert" may be short for a title's word, but not the "clos" of "closing".
    whole_words = wanted.intersection(words) | {word.removesuffix("s") for word in words}
    commands = frozenset(stems(_COMMAND_WORDS))
    unspecific = commands | frozenset(stems(_COMMON_WORDS))

    @cache
    def naming(word: str) -> frozenset[str]:
        alike = [each for each in wanted if _is_same_word(each, word)]
        return frozenset(each for each in alike if len(each) >= len(word) or each in whole_words)

    @cache
    def in_title(task: Task) -> frozenset[str]:
        return frozenset().union(*map(naming, stems(task.name)))

    @cache
    def in_lineage(task: Task | None) -> frozenset[str]:
        if task is None or not task.level:
            return frozenset()
        return in_title(task) | in_lineage(task.parent)

    frequency = Counter(word for task in tasks for word in in_title(task))

    def weight(words: frozenset[str]) -> float:
        return sum(math.log(1 + len(tasks) / (frequency[word] or 1)) for word in sorted(words))

    found = []
    for task in tasks:
        own = in_title(task)
        above = in_lineage(task) - own
        if (
            own
            and not above
            and (own <= unspecific or _shares_only_the_verb(task, own, wanted - commands))
        ):
            continue
        if own or above:
            verb, *objects = stems(task.name) or [""]
            as_verb = own & naming(verb) if objects else frozenset()
            score = weight(own - as_verb) + _VERB_WEIGHT * weight(as_verb)
            score += _HEADING_WEIGHT * weight(above)
            found.append(Candidate(task, score, own, above))
    return sorted(found, key=lambda candidate: -candidate.score)


def has_a_topic(said: str) -> bool:
    """Whether it has any word that could tell one task from another. "It's done" has none."""
    return not set(stems(without_days(said))) <= set(stems(_COMMAND_WORDS))


def best_of(candidates: Sequence[Candidate]) -> tuple[Task, ...]:
    """Return the tasks whose titles are named equally well. With several, the words cannot tell."""
    named = [candidate for candidate in candidates if candidate.in_title]
    return tuple(each.task for each in named if each.score == named[0].score)


def all_about(candidates: Sequence[Candidate]) -> tuple[Task, ...]:
    """Return every task that has all the words that the best one has, itself or above it."""
    if not candidates:
        return ()
    topic = candidates[0].in_title | candidates[0].in_headings
    return tuple(each.task for each in candidates if topic <= each.in_title | each.in_headings)


def _is_same_word(first: str, second: str) -> bool:
    if min(len(first), len(second)) < _SHORTEST_PREFIX or first.isdigit():
        return first == second
    return first.startswith(second) or second.startswith(first)


def _shares_only_the_verb(task: Task, shared: frozenset[str], wanted: set[str]) -> bool:
    """Whether it is like "Call the bank" to "called the vet": the same action on something else."""
    verb, *rest = words_of(task.name)
    has_article = bool(rest) and rest[0] in _STOP_WORDS
    is_verb = all(_is_same_word(word, stem(verb)) for word in shared)
    return has_article and is_verb and len(wanted) > 1
