"""The audit's checks of a plan's structure."""

from collections.abc import Iterator, Sequence

from orgagent.api import Context, Finding, Task, evidence, finding
from orgagent.org.timestamps import day_of
from orgagent.plan.dependencies import Graph
from orgagent.plan.forest import Forest

_CYCLE_SHOWN = 12

_PROJECT_KEYWORDS = ("PROJECT", "PROJ")


def structure(context: Context, tasks: Sequence[Task], dead: set[Task]) -> Iterator[Finding]:
    aside: set[Task] = set()  # subtrees that are parked, or already reported as stuck
    movable = _movable(context, tasks)
    for task in tasks:
        if not task.level or task in dead:
            continue
        if task.status in ("someday", "waiting") or task.is_cancelled or task.parent in aside:
            aside.add(task)
        if task.status in ("done", "closed") and task.open_below:
            first = next(node for node in context.forest.active(task) if node.is_open)
            count = "an open task" if task.open_below == 1 else f"{task.open_below} open tasks"
            yield finding(
                "done-with-open", task, f"done, but over {count}", evidence=(evidence(first, f"{first.name} is open"),)
            )
        if task.is_open and task.tasks_below and not task.open_below and not task.repeats:
            # Plain headings and empty boxes under it may well be work that is left.
            if all(child.status or child.tasks_below for child in task.children) and "- [ ]" not in task.text:
                yield finding("left-open", task, "every task under it is closed; close it, or add what is left")
        elif task not in aside and task not in movable and not task.is_closed:
            if task.open_below and all(node in dead for node in task.subtree[1:] if node.is_open):
                continue
            if task.open_below and any(node.is_open and node.status in ("waiting", "failed") for node in task.subtree):
                aside.add(task)
                yield finding("stuck", task, "nothing under it can be started")
            elif task.is_open and (task.open_below or (task.keyword in _PROJECT_KEYWORDS and not task.children)):
                aside.add(task)
                yield finding("stuck", task, "it has no next action")


def _movable(context: Context, tasks: Sequence[Task]) -> set[Task]:
    """The headlines with something under them that can be started, now or once other work is done."""
    graph = context.forest.derived(Graph)
    movable: set[Task] = set()
    for task in reversed(tasks):
        if task.status in ("waiting", "someday", "failed"):
            continue
        leaf = task.is_open and not task.open_below and task.keyword not in _PROJECT_KEYWORDS
        held = graph.held_by(task) if leaf else None
        if task in movable or (leaf and not (held and held.status in ("waiting", "failed"))):
            movable.add(task)
            if task.parent:
                movable.add(task.parent)
    return movable


def dependencies(context: Context, tasks: Sequence[Task]) -> Iterator[Finding]:
    graph = context.forest.derived(Graph)
    cycles = context.forest.derived(_cycles)
    for task in tasks if graph.stated else ():
        if cycle := cycles.get(task):
            names = [other.label(task) for other in cycle[:_CYCLE_SHOWN]] + ["..."] * (len(cycle) > _CYCLE_SHOWN)
            proof = tuple(evidence(other, other.name) for other in cycle[:_CYCLE_SHOWN])
            yield finding("cycle", task, f"it waits for itself: {' -> '.join([*names, names[0]])}", evidence=proof)
        for unmet in graph.unmet(task) if task in graph.stated and not task.is_closed else ():
            # A plan with no keywords, as ox-taskjuggler reads them, has nothing that could be held up.
            if unmet.problem and (task.status or task.open_below or not unmet.target):
                yield finding(f"{unmet.truth}-dependency", task, f"it cannot be started: {unmet.problem}")


def _cycles(forest: Forest) -> dict[Task, list[Task]]:
    graph = forest.derived(Graph)
    return {cycle[0]: cycle for cycle in graph.network.cycles} if graph.stated else {}


def dates(context: Context, tasks: Sequence[Task]) -> Iterator[Finding]:
    due, today = context.timeline.due, context.today
    late = []
    for task in tasks:
        if task.is_open and (needed := due(task)) and (planning := task.planning):
            if (day := day_of(planning.get("DEADLINE"))) and day < today:
                late.append((day, task))
            elif (start := day_of(planning.get("SCHEDULED"))) and start > needed.date() >= today:
                yield finding("scheduled-late", task, f"is scheduled for {start}, but needed by {needed.date()}")
    yield from (finding("overdue", task, f"was due on {day}") for day, task in sorted(late, key=lambda pair: pair[0]))
