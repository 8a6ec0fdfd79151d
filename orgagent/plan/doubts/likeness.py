"""Judge by their words whether two tasks are duplicates.

The most common false match is a step that many pieces of work have ("Write tests"). The next is a
pair that differs in just the word that matters ("Export to CSV", "Export to PDF").
"""

import re
from collections.abc import Mapping
from enum import Enum
from itertools import pairwise

from orgagent.plan.doubts.subjects import have_other_subjects
from orgagent.plan.doubts.titles import Terms, terms, terms_in_order, terms_of, without_prefix
from orgagent.plan.task import PlanFile, Task
from orgagent.text.similarity import similarity

_SPECIFIC = 4  # terms that name one piece of work, wherever the title stands
_FEWEST_SHARED = 3
_CONTAINED = 0.6  # the similarity needed where one title only adds words
_CONTAINED_SPECIFIC = 0.5  # or where the shorter one is specific by itself
_REWORDED = 0.75  # and where each has words of its own, which takes long titles
_DESCRIBED = 0.8  # the share of a title's terms that the other entry must have
_RETOLD = 0.3  # of the terms of its notes, where the other notes say the same
_OVERLAPPING = 0.5  # and the share of the shorter title that makes two merely similar
_LEAST_SIMILAR = 0.3
_PECULIAR = 3  # titles, at most, that have the term
_OPENING = 600  # characters
_NEARBY = 3  # headlines
# A title that adds one of these names another job on the same thing.
_OTHER_JOB = terms(
    "test document review remove fix design plan investigate refactor deploy release benchmark "
    "update improve check measure publish not no non without more again second next other after "
    "before part phase"
)
# Errands come in chains on one subject: choose the tiles, order them, pay for them.
_ERRANDS = terms(
    "ask book buy call cancel choose clean collect compare decide discuss install invite meet pack "
    "paint pay pick print quote read renew return sell send sign submit visit"
)
# Work of these kinds can be done, and then be wanted again.
_RECURRING = terms(
    "improve update refactor review clean check optimize release publish deploy test"
)
# A title of these words alone only keeps a place for work that its parent will need.
_PLACEHOLDER = terms(
    "tbd todo placeholder research required needed determine decide define figure out plan fill "
    "add write break down next further more remaining first steps tasks subtasks details work later"
)
_DIRECTION = re.compile(r" (?:to|into|from|with|before|after|over) |->|\u2192")
_OPPOSITE = {
    "up": "down",
    "in": "out",
    "on": "off",
    "to": "from",
    "left": "right",
    "before": "after",
    "enable": "disable",
    "import": "export",
    "open": "close",
    "start": "stop",
    "read": "write",
    "show": "hide",
    "get": "set",
    "push": "pop",
    "load": "save",
    "encode": "decode",
}
_OPPOSITE |= {opposite: word for word, opposite in _OPPOSITE.items()}
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_AND = re.compile(r",? and |; ")


class Likeness(Enum):
    """How sure it is that two tasks are one."""

    SAME = "same"
    SIMILAR = "similar"


def likeness(first: Task, second: Task, counts: Mapping[str, int]) -> Likeness | None:
    """Compare two tasks. `counts` says how many titles have each term."""
    if _is_identifier(first) and _is_identifier(second) and first.name != second.name:
        return None
    ours, theirs = (task.file.derived(_title, task) for task in (first, second))
    if _were_told_apart(first, second, ours, theirs):
        return Likeness.SIMILAR if _is_one_of_its_jobs(first, second, ours, theirs) else None
    if ours == theirs or _is_rewording(ours, theirs):
        return _of_like_titles(first, second, ours & theirs)
    if not (first.is_open and second.is_open):
        return None
    if _describe_each_other(first, second, ours, theirs) and not _follow_a_pattern(first, second):
        return Likeness.SIMILAR if have_other_subjects(first, second) else Likeness.SAME
    if _restates(first, ours, theirs) or _restates(second, theirs, ours):
        return Likeness.SIMILAR
    is_alike = _share_a_subject(ours, theirs, counts) and not _follow_a_pattern(first, second)
    return (
        Likeness.SIMILAR if is_alike and not _are_opposite(first, second, ours & theirs) else None
    )


def _is_identifier(task: Task) -> bool:
    """A name such as `read-char` means one thing, and no other spelling of it does."""
    return task.name.isascii() and " " not in task.name and not task.name.isalpha()


def are_distinct(first: Task, second: Task) -> bool:
    """Whether their numbers, places or direction show two tasks to differ, whatever they mean."""
    ours, theirs = terms_of(first), terms_of(second)
    if _were_told_apart(first, second, ours, theirs):
        return True
    return _are_opposite(first, second, ours & theirs)


def _were_told_apart(first: Task, second: Task, ours: Terms, theirs: Terms) -> bool:
    """They are numbered or dated, were written side by side, or one refers to a headline."""
    our_days, their_days = (_DAY.findall(task.name) for task in (first, second))
    if our_days and their_days and our_days != their_days:
        return True
    is_adjacent = first.stop == second.index or second.stop == first.index
    is_close = is_adjacent or abs(first.index - second.index) <= _NEARBY
    is_side_by_side = is_close and first.parent is second.parent
    if ours == theirs:
        return is_side_by_side and terms(first.name) != terms(second.name)
    if is_side_by_side or "[[*" in first.heading + second.heading:
        return True
    return not all(map(str.isalpha, ours ^ theirs))


def _is_one_of_its_jobs(first: Task, second: Task, ours: Terms, theirs: Terms) -> bool:
    """As "Paint the fence" is in "Sand the gate and paint the fence"."""
    shorter, longer = (ours, second) if ours < theirs else (theirs, first)
    if len(shorter) < _FEWEST_SHARED or not (ours < theirs or theirs < ours):
        return False
    return first.is_open and second.is_open and shorter in map(terms, _AND.split(longer.name))


def _is_rewording(ours: Terms, theirs: Terms) -> bool:
    shared = ours & theirs
    least = _REWORDED
    if shared in (ours, theirs):
        least = _CONTAINED_SPECIFIC if len(shared) >= _SPECIFIC else _CONTAINED
    if len(shared) < _FEWEST_SHARED or similarity(ours, theirs) < least:
        return False
    return _OTHER_JOB.isdisjoint(ours ^ theirs)


def _of_like_titles(first: Task, second: Task, shared: Terms) -> Likeness | None:
    """Whether titles that say the same do so of the same thing."""
    are_open = first.is_open and second.is_open
    if (len(shared) < _FEWEST_SHARED and not are_open) or _are_opposite(first, second, shared):
        return None
    if are_open and first.parent is second.parent and first.name.lower() == second.name.lower():
        return Likeness.SAME
    if shared <= _PLACEHOLDER and first.parent is not second.parent:
        return None
    if have_other_subjects(first, second):
        # Like pieces of work have like steps, and each is mostly copied from the last.
        is_step = len(shared) < _SPECIFIC or _follow_a_pattern(first, second)
        return None if is_step or _differ_in_notes(first, second) else Likeness.SIMILAR
    if _differ_in_notes(first, second):
        return Likeness.SIMILAR if are_open else None
    are_siblings = first.parent is second.parent
    if are_open:
        return Likeness.SAME if are_siblings or len(shared - _OTHER_JOB) > 1 else Likeness.SIMILAR
    # To cancel work that is wanted is the worst mistake, so a finished twin must be beyond doubt.
    if len(shared) < _SPECIFIC and not are_siblings:
        return None
    asks_for_more = len(terms_of(first if first.is_open else second) - shared) > 1
    return Likeness.SIMILAR if asks_for_more or shared & _RECURRING else Likeness.SAME


def _differ_in_notes(first: Task, second: Task) -> bool:
    """Whether each that is open says much that the other does not."""
    for task, other in ((first, second), (second, first)):
        if task.is_open and not _has_more_to_say(task, other):
            return False
    return True


def _has_more_to_say(task: Task, other: Task) -> bool:
    own = task.file.derived(_notes, task) - terms_of(task)
    known = other.file.derived(_notes, other)
    return len(own) >= _FEWEST_SHARED and len(own & known) < _RETOLD * len(own)


def _notes(_: PlanFile, task: Task) -> Terms:
    """The terms at the start of its notes and of its subheadings."""
    steps = [child.name for child in task.children]
    return terms(" ".join([*task.prose.paragraphs, *steps])[:_OPENING])


def _describe_each_other(first: Task, second: Task, ours: Terms, theirs: Terms) -> bool:
    """Each entry opens with nearly all that the other's title says, as a fault and its fix do."""
    if first.parent is second.parent or min(len(ours), len(theirs)) < _SPECIFIC:
        return False
    return _describes(second, ours) and _describes(first, theirs)


def _describes(task: Task, title: Terms) -> bool:
    opening = task.file.derived(_opening_terms, task)
    return len(title & opening) >= _DESCRIBED * len(title)


def _title(_: PlanFile, task: Task) -> Terms:
    return terms_of(task)


def _opening_terms(_: PlanFile, task: Task) -> Terms:
    return terms(task.text[:_OPENING]) if task.body.strip() else frozenset()


def _restates(task: Task, own: Terms, other: Terms) -> bool:
    """The other title joins this one to its parent's, as "Paint the shed" does "Shed / Paint"."""
    if not (own < other and task.parent and task.parent.level):
        return False
    whole = own | terms(task.parent.name)
    return own < whole <= other and similarity(whole, other) >= _CONTAINED


def _share_a_subject(ours: Terms, theirs: Terms, counts: Mapping[str, int]) -> bool:
    """Much of the shorter title is in the longer, and hardly any third title has those words."""
    shared = (ours & theirs) - _OTHER_JOB
    peculiar = [term for term in shared if counts[term] <= _PECULIAR]
    if len(peculiar) < 2 or len(shared) < _OVERLAPPING * min(len(ours), len(theirs)):
        return False
    return similarity(ours, theirs) >= _LEAST_SIMILAR and _ERRANDS.isdisjoint(ours ^ theirs)


def _follow_a_pattern(first: Task, second: Task) -> bool:
    """Titles that start or end alike were mostly written as variations of one another."""
    ours, theirs = (terms_in_order(without_prefix(task.name)) for task in (first, second))
    return ours[:1] == theirs[:1] or ours[-2:] == theirs[-2:]


def _are_opposite(first: Task, second: Task, shared: Terms) -> bool:
    """Whether the order of their words, opposite words or their numbers tell them apart."""
    if _run_opposite_ways(first.name, second.name, shared):
        return True
    if _have_opposite_words(first.name, second.name):
        return True
    if first.tasks_below or second.tasks_below:
        return False
    # With nothing to count, what looks like a cookie is a number, as in "Watch episode [2/8]".
    return _numbers(first) != _numbers(second)


def _run_opposite_ways(ours: str, theirs: str, shared: Terms) -> bool:
    """As "Convert CSV to JSON" and "Convert JSON to CSV" do."""
    halves = [_DIRECTION.split(title, maxsplit=1) for title in (ours, theirs)]
    if min(map(len, halves)) < 2:
        return False
    our_start, our_end = (shared & terms(half) for half in halves[0])
    their_start, their_end = (shared & terms(half) for half in halves[1])
    return bool(our_start & their_end - our_end and our_end & their_start - our_start)


def _have_opposite_words(ours: str, theirs: str) -> bool:
    """As "Move the block up" and "Move the block down" have, beside the same word."""
    our_pairs = set(pairwise(ours.lower().split()))
    their_pairs = set(pairwise(theirs.lower().split()))
    only_theirs = their_pairs - our_pairs
    for first, second in our_pairs - their_pairs:
        if (_OPPOSITE.get(first), second) in only_theirs:
            return True
        if (first, _OPPOSITE.get(second)) in only_theirs:
            return True
    return False


def _numbers(task: Task) -> list[str]:
    return [term for term in terms_in_order(without_prefix(task.title)) if term[0].isdigit()]
