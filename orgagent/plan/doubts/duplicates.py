"""Open tasks that name the same work as another task, open or done, in any file.

No two tasks are compared unless their titles have the same terms or share a rare one, so each task
meets a bounded number of others. The commonest false alarm is a step that many pieces of work have
("Write tests"), and the next a pair that differs in just the word that matters.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, combinations

from orgagent.org.blocks import without
from orgagent.plan.doubts.doubt import Doubt, Remedy
from orgagent.plan.doubts.titles import Terms, terms, terms_in_order, title_terms
from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Task
from orgagent.text.similarity import similarity

_RARE = 8  # titles, at most, that have the term
_MOST_NAMESAKES = 2  # more than these are a routine step
_FEWEST_TERMS = 2
_SPECIFIC = 4  # terms that name one piece of work, wherever the title stands
_FEWEST_SHARED = 3
_CONTAINED = 0.6  # the similarity needed where one title only adds words
_CONTAINED_SPECIFIC = 0.5  # or where the shorter one is specific by itself
_REWORDED = 0.75  # and where each has words of its own, which takes long titles
_DESCRIBED = 0.8  # the share of a title's terms that the other entry must have
_OPENING = 600  # characters
_NEARBY = 3  # headlines
# A title that adds one of these names another job on the same thing.
_OTHER_JOB = terms(
    "test document review remove fix design plan investigate refactor deploy release benchmark "
    "update improve check measure publish not no non without more again second next other after "
    "before part phase"
)
_DIRECTION = re.compile(r" (?:to|into|from|with|before|after|over) |->|\u2192")
_BLOCK_END = re.compile(r"#\+end_", re.IGNORECASE)
_LIST_OF_ANYTHING = terms(
    "inbox tasks todo backlog bugs features ideas errands misc next actions open done complete "
    "completed started not later someday current active issues work home personal archive"
)


def find(forest: Forest, tasks: Sequence[Task], compared: Sequence[PlanFile]) -> Iterator[Doubt]:
    """Find those of the open tasks that repeat a task in the files `compared`."""
    twins = forest.derived(_twins, tuple(compared))
    for task in tasks:
        if other := twins.get(task):
            yield _doubt(task, other)


def _doubt(task: Task, other: Task) -> Doubt:
    where = "" if other.file is task.file else f" in {other.file.path.name}"
    name = other.label(task) + where
    if other.is_open:
        return Doubt("duplicate", task, f"it repeats {name}", Remedy.MERGE, other)
    return Doubt("duplicate", task, f"it repeats {name}, which is done", Remedy.CANCEL, other)


def _twins(forest: Forest, files: tuple[PlanFile, ...]) -> dict[Task, Task]:
    """Map each task that repeats another to the one that is to stay."""
    titles: dict[Task, Terms] = {}
    for file in files:
        titles |= file.derived(title_terms)
    found: dict[Task, Task] = {}
    kept: set[Task] = set()
    for first, second in _candidates(titles):
        if not (first.is_open or second.is_open) or first in found or second in found:
            continue
        if not _are_alike(first, second, titles) or not _may_be_one(forest, first, second):
            continue
        copy, keeper = sorted((second, first), key=_claim_to_stay)
        if copy not in kept:
            found[copy] = keeper
            kept.add(keeper)
    return found


def _candidates(titles: dict[Task, Terms]) -> Iterator[tuple[Task, Task]]:
    """Pair the tasks, the earlier one first, whose titles have equal terms or share a rare one."""
    namesakes: dict[Terms, list[Task]] = defaultdict(list)
    for task, own in titles.items():
        if len(own) >= _FEWEST_TERMS:
            namesakes[own].append(task)
    counts = Counter(chain.from_iterable(namesakes))
    rare = {term for term, count in counts.items() if 1 < count <= _RARE}

    holders: dict[str, list[Task]] = defaultdict(list)
    for own, tasks in namesakes.items():
        if len(tasks) > _MOST_NAMESAKES:
            continue
        if len(tasks) > 1:
            yield from combinations(tasks, 2)
        if not rare.isdisjoint(own):
            for term in own & rare:
                holders[term].append(tasks[0])
    for term in sorted(holders):
        yield from combinations(holders[term], 2)


def _are_alike(first: Task, second: Task, titles: dict[Task, Terms]) -> bool:
    ours, theirs = titles[first], titles[second]
    shared = ours & theirs
    if ours != theirs:
        if _were_told_apart(first, second, ours ^ theirs):
            return False
        if not _is_rewording(ours, theirs):
            return _describe_each_other(first, second, titles)
    is_done_before = not (first.is_open and second.is_open)
    if len(shared) < _SPECIFIC and not _share_a_setting(first, second):
        return False
    if is_done_before and len(shared) < _FEWEST_SHARED:
        return False
    return not _are_opposite(first, second, shared)


def _were_told_apart(first: Task, second: Task, differing: Terms) -> bool:
    """They are numbered, or were written side by side, or one's title refers to a headline."""
    is_adjacent = first.stop == second.index or second.stop == first.index
    is_close = is_adjacent or abs(first.index - second.index) <= _NEARBY
    if first.parent is second.parent and is_close:
        return True
    return not all(map(str.isalpha, differing)) or "[[*" in first.heading + second.heading


def _is_rewording(ours: Terms, theirs: Terms) -> bool:
    shared = ours & theirs
    least = _REWORDED
    if shared in (ours, theirs):
        least = _CONTAINED_SPECIFIC if len(shared) >= _SPECIFIC else _CONTAINED
    if len(shared) < _FEWEST_SHARED or similarity(ours, theirs) < least:
        return False
    return _OTHER_JOB.isdisjoint(ours ^ theirs)


def _describe_each_other(first: Task, second: Task, titles: dict[Task, Terms]) -> bool:
    """Each entry opens with nearly all that the other's title says, as a fault and its fix do."""
    if first.parent is second.parent or not (first.is_open and second.is_open):
        return False
    for task, other in ((first, second), (second, first)):
        title = titles[task]
        if len(title) < _SPECIFIC or not other.body.strip():
            return False
        if len(title & terms(other.text[:_OPENING])) < _DESCRIBED * len(title):
            return False
    return True


def _share_a_setting(first: Task, second: Task) -> bool:
    """A short title leaves its subject to its parent, unless that is a list of anything."""
    return first.parent is second.parent or _stands_alone(first) or _stands_alone(second)


def _stands_alone(task: Task) -> bool:
    parent = task.parent
    assert parent
    return not parent.level or (not parent.status and terms(parent.name) <= _LIST_OF_ANYTHING)


def _are_opposite(first: Task, second: Task, shared: Terms) -> bool:
    """As "Convert CSV to JSON" and "Convert JSON to CSV" are."""
    sides = []
    for task in (first, second):
        before, *after = _DIRECTION.split(task.name, maxsplit=1)
        sides.append((shared & terms(before), shared & terms("".join(after))))
    (our_start, our_end), (their_start, their_end) = sides
    if our_start & their_end - our_end and our_end & their_start - our_start:
        return True
    if first.tasks_below or second.tasks_below:
        return False
    # With nothing to count, what looks like a cookie is a number, as in "Watch episode [2/8]".
    return _numbers(first) != _numbers(second)


def _numbers(task: Task) -> list[str]:
    return [term for term in terms_in_order(task.title) if term[0].isdigit()]


def _may_be_one(forest: Forest, first: Task, second: Task) -> bool:
    """Not a task and its step, two rounds of a chore, or steps of one ordered list."""
    if first.contains(second) or second.contains(first):
        return False
    for task in (first, second):
        is_given_up = task.is_closed and task.status != "done"
        if is_given_up or task.repeats or not forest.is_active(task):
            return False
        if _BLOCK_END.search(without(task.body)):
            return False  # a sample of Org in a block, whose star was not escaped
        if task.parent and first.parent is second.parent and task.parent.flag("ORDERED"):
            return False
    days = [task.day("SCHEDULED") or task.day("DEADLINE") for task in (first, second)]
    if first.is_open and second.is_open:
        return None in days or days[0] == days[1]
    return days[0 if first.is_open else 1] is None


def _claim_to_stay(task: Task) -> tuple[bool, ...]:
    """Of two, the one stays that is done, has dates, is under way, or that more hangs on."""
    return (
        task.is_closed,
        bool(task.planning),
        task.status == "active",
        bool(task.tasks_below),
        bool(task.id),
    )
