"""The audit's rule `duplicate`: open tasks that name the same work as another, in any file.

No two tasks are compared unless their titles have the same terms or share a rare one, so each task
meets a bounded number of others.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, combinations

from orgagent.org.blocks import without
from orgagent.plan.doubts.doubt import Doubt, Remedy
from orgagent.plan.doubts.likeness import Likeness, are_distinct, likeness
from orgagent.plan.doubts.titles import terms_of
from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Task

_RARE = 8  # titles, at most, that have the term
_MOST_NAMESAKES = 2  # more than these are a routine step
_FEWEST_TERMS = 2
# What stands under such a heading restates the tasks, to say when they are done.
_CRITERIA = re.compile(
    r"acceptance\b|(?:exit|success) criteri|definition of done|done when|verification$", re.I
)
_BLOCK_END = re.compile(r"#\+end_", re.IGNORECASE)

# The terms of a title, in order of the alphabet. A set for each would take twice the memory.
_Key = tuple[str, ...]


def find(forest: Forest, tasks: Sequence[Task], compared: Sequence[PlanFile]) -> Iterator[Doubt]:
    """Find those of the open tasks that repeat a task in the files `compared`."""
    doubts = forest.derived(_repetitions, tuple(compared))
    return (doubts[task] for task in tasks if task in doubts)


def repetition(task: Task, other: Task, is_minor: bool = False) -> Doubt:
    """The doubt about a task that repeats another."""
    verb = "may repeat" if is_minor else "repeats"
    message = f"it {verb} {other.label(task)}"
    if other.file is not task.file:
        message += f" in {other.file.path.name}"
    if other.is_open:
        return Doubt("duplicate", task, message, Remedy.MERGE, other, is_minor=is_minor)
    message += ", which is done"
    return Doubt("duplicate", task, message, Remedy.CANCEL, other, is_minor=is_minor)


def could_be_one(forest: Forest, first: Task, second: Task) -> bool:
    """Whether nothing but their wording tells two tasks apart. A model may then judge that."""
    return not are_distinct(first, second) and _may_be_one(forest, first, second)


def _repetitions(forest: Forest, files: tuple[PlanFile, ...]) -> dict[Task, Doubt]:
    """The doubt about each task that repeats another, which is to stay."""
    namesakes = _by_key(files)
    counts = Counter(chain.from_iterable(namesakes))
    pairs: dict[Likeness, list[Sequence[Task]]] = {Likeness.SAME: [], Likeness.SIMILAR: []}
    for first, second in dict.fromkeys(_candidates(namesakes, counts)):
        if first.is_open or second.is_open:
            alike = likeness(first, second, counts)
            if alike and _may_be_one(forest, first, second):
                pairs[alike].append(sorted((second, first), key=claim_to_stay))

    found: dict[Task, Doubt] = {}
    kept: set[Task] = set()
    for alike, of_that_likeness in pairs.items():
        for copy, keeper in of_that_likeness:
            if not (copy in found or copy in kept or keeper in found):
                found[copy] = repetition(copy, keeper, is_minor=alike is Likeness.SIMILAR)
                kept.add(keeper)
    return found


def _by_key(files: Iterable[PlanFile]) -> dict[_Key, list[Task]]:
    namesakes = defaultdict(list)
    for file in files:
        for task in file.active:
            if task.status and len(own := terms_of(task)) >= _FEWEST_TERMS:
                namesakes[tuple(sorted(own))].append(task)
    return namesakes


def _candidates(
    namesakes: dict[_Key, list[Task]], counts: Counter[str]
) -> Iterator[tuple[Task, Task]]:
    """Pair the tasks, the earlier one first, whose titles have equal terms or share a rare one."""
    rare = {term for term, count in counts.items() if 1 < count <= _RARE}

    holders: dict[str, list[Task]] = defaultdict(list)
    for own, tasks in namesakes.items():
        if len(tasks) > _MOST_NAMESAKES:
            continue
        if len(tasks) > 1:
            yield from combinations(tasks, 2)
        if not rare.isdisjoint(own):
            for term in rare.intersection(own):
                holders[term].append(tasks[0])
    for term in sorted(holders):
        yield from combinations(holders[term], 2)


def _may_be_one(forest: Forest, first: Task, second: Task) -> bool:
    """Not a task and its step or test, two rounds of a chore, or steps of one ordered list."""
    if first.contains(second) or second.contains(first):
        return False
    if _is_criterion(first) != _is_criterion(second):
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


def _is_criterion(task: Task) -> bool:
    return task.parent is not None and bool(_CRITERIA.match(task.parent.name))


def claim_to_stay(task: Task) -> tuple[bool, ...]:
    """Of two, the one stays that is done, has dates, is under way, or has more to it."""
    return (
        task.is_closed,
        bool(task.planning),
        task.status == "active",
        bool(task.tasks_below),
        bool(task.id),
        bool(task.prose.paragraphs),
    )
