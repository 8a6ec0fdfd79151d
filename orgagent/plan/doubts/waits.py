"""The audit's rule `unstated-dependency`: a task says in words that it waits for other work.

It is reported if no dependency records the wait, or if the awaited work is done or cancelled.
`stated_waits` parses the phrases, and this module judges them.
"""

from collections.abc import Iterable, Iterator

from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.doubts.doubt import Doubt, Remedy
from orgagent.plan.doubts.naming import named
from orgagent.plan.doubts.stated_waits import held_up_by, waits_of
from orgagent.plan.doubts.suspects import suspects_in
from orgagent.plan.forest import Forest
from orgagent.plan.log_notes import signed
from orgagent.plan.task import Task

RULE = "unstated-dependency"
# The opening of the note by which we record that a wait is over.
RELEASED = "No longer waits for"
_MOST_STEPS = 500  # through the dependencies, in search of one task


def find(forest: Forest, tasks: Iterable[Task]) -> Iterator[Doubt]:
    """Find the waits that the notes of some unfinished work state: its own, and those it causes."""
    seen: set[frozenset[Task | None]] = set()
    for task in tasks:
        for doubt in (*own_waits(forest, task), *_waits_for_it(forest, task)):
            pair = frozenset((doubt.task, doubt.other))
            if pair not in seen:
                seen.add(pair)
                yield doubt


def own_waits(forest: Forest, task: Task) -> Iterator[Doubt]:
    """Find the tasks that an open task says it waits for, where no dependency says the same."""
    found: dict[Task, Doubt] = {}
    waits = list(waits_of(task))
    has_a_list = any(wait.is_listed for wait in waits)
    for wait in waits:
        for other, is_sure in named(forest, task, wait.phrase, wait.is_firm):
            # Whoever lists a task's dependencies lists those that count, and in the right order.
            if not wait.is_listed and task in forest.derived(_listed_by, other):
                continue
            is_weak = wait.is_implied or not is_sure or (has_a_list and not wait.is_listed)
            if is_weak and (other in found or not _is_unfinished(other)):
                continue
            if doubt := _judge(forest, task, other, wait.is_held):
                # Its owner knows of a declared wait, though Org does not act on it.
                is_known = wait.is_declared and doubt.remedy is Remedy.DEPEND
                found[other] = doubt._replace(is_minor=doubt.is_minor or is_weak or is_known)
    for other, doubt in found.items():
        # Beside a task, the section that holds it is named only to say where that task is.
        is_only_its_place = any(each is not other and other.contains(each) for each in found)
        if not is_only_its_place:
            yield doubt


def _missing_dependency(task: Task, other: Task, message: str) -> Doubt:
    """The doubt about a wait. It is minor for a plain heading, and for work that is set aside."""
    matters = task.status and other.status and task.status != "someday"
    return Doubt(RULE, task, message, Remedy.DEPEND, other, is_minor=not matters)


def _listed_by(forest: Forest, task: Task) -> set[Task]:
    """The work that a task lists as its dependencies."""
    listed = [wait.phrase for wait in waits_of(task) if wait.is_listed]
    return {name.task for phrase in listed for name in named(forest, task, phrase, is_firm=True)}


def said_to_block(forest: Forest, task: Task) -> Iterator[Task]:
    """The work, finished or not, that a task's notes clearly say it waits for."""
    if task not in task.file.derived(suspects_in).waiting:
        return
    for wait in waits_of(task):
        for other, is_sure in named(forest, task, wait.phrase, wait.is_firm):
            if is_sure and (wait.is_held or not wait.is_implied):
                yield other


def waits_for_more(forest: Forest, task: Task) -> bool:
    """Whether it is said to wait for something besides tasks, as in "on API-1 and on legal"."""
    for wait in waits_of(task):
        if not wait.is_held:
            continue
        others = [name.task for name in named(forest, task, wait.phrase, wait.is_firm)]
        unnamed = wait.phrase
        for other in others:
            unnamed = unnamed.replace(other.name, "")
        if others and unnamed.count(" and ") >= len(others):
            return True
    return False


def _waits_for_it(forest: Forest, task: Task) -> Iterator[Doubt]:
    for phrase in held_up_by(task):
        for other, _ in named(forest, task, phrase, is_firm=False):
            if other.is_open and not other.is_protected and _is_unstated(forest, other, task):
                message = f"{task.label(other)} is said to hold it up, which no dependency records"
                yield _missing_dependency(other, task, message)


def _judge(forest: Forest, task: Task, other: Task, is_held: bool) -> Doubt | None:
    name = other.label(task)
    if _is_unfinished(other):
        if not _is_unstated(forest, task, other) or not forest.is_active(other):
            return None
        message = f"it says that it waits for {name}, which no dependency records"
        return _missing_dependency(task, other, message)
    # The verdict on a task that is marked as waiting says these things.
    if task.status in ("waiting", None) or _requires(forest, task, other):
        return None
    if other.is_cancelled:
        message = f"it says that it waits for {name}, which is cancelled"
        return Doubt(RULE, task, message, Remedy.HOLD, other)
    if is_held and other.is_finished and signed(RELEASED) not in task.text:
        message = f"it says that it waits for {name}, which is done"
        # Only the words are out of date: nothing keeps the task from being offered.
        return Doubt(RULE, task, message, Remedy.RELEASE, other, is_minor=True)
    return None


def _is_unfinished(task: Task) -> bool:
    return task.is_open or task.open_below > 0


def _is_unstated(forest: Forest, task: Task, other: Task) -> bool:
    """Whether the plan orders the two in neither direction."""
    return not (_requires(forest, task, other) or _requires(forest, other, task))


def _requires(forest: Forest, task: Task, other: Task) -> bool:
    """Whether the stated dependencies lead from the task to the other."""
    graph = forest.derived(DependencyGraph)
    seen = {task}
    pending = [task]
    while pending and len(seen) < _MOST_STEPS:
        for need in graph.prerequisites(pending.pop()):
            if not need.target or need.target in seen:
                continue
            # A wait for a plain heading is written as a wait for the tasks under it.
            is_part = not other.status and other.contains(need.target)
            if is_part or need.target.contains(other):
                return True
            seen.add(need.target)
            pending.append(need.target)
    return False
