"""The audit's checks of a plan's structure."""

from collections.abc import Iterator, Sequence

from orgagent.api import Context, Finding, Task, evidence, finding
from orgagent.org.timestamps import day_of
from orgagent.plan.alternatives import ONE_OF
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
                "done-with-open",
                task,
                f"done, but over {count}",
                evidence=(evidence(first, f"{first.name} is open"),),
            )
        if task.is_open and task.tasks_below and not task.open_below and not task.repeats:
            # Plain headings and empty boxes under it may well be work that is left.
            if (
                all(child.status or child.tasks_below for child in task.children)
                and "- [ ]" not in task.text
            ):
                yield finding(
                    "left-open",
                    task,
                    "every task under it is closed; close it, or add what is left",
                )
        elif task not in aside and task not in movable and not task.is_closed:
            if task.open_below and all(node in dead for node in task.subtree[1:] if node.is_open):
                continue
            if task.open_below and any(
                node.is_open and node.status in ("waiting", "failed") for node in task.subtree
            ):
                aside.add(task)
                yield finding("stuck", task, "nothing under it can be started")
            elif task.is_open and (
                task.open_below or (task.keyword in _PROJECT_KEYWORDS and not task.children)
            ):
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
    slow_problems = set(graph.slow.values())
    for task in tasks if graph.stated else ():
        if cycle := cycles.get(task):
            names = [other.label(task) for other in cycle[:_CYCLE_SHOWN]] + ["..."] * (
                len(cycle) > _CYCLE_SHOWN
            )
            proof = tuple(evidence(other, other.name) for other in cycle[:_CYCLE_SHOWN])
            yield finding(
                "cycle",
                task,
                f"it waits for itself: {' -> '.join([*names, names[0]])}",
                evidence=proof,
            )
        for unmet in graph.unmet(task) if task in graph.stated and not task.is_closed else ():
            # A plan with no keywords, as ox-taskjuggler reads them, has nothing that could be held up.
            if unmet.firm and unmet.target is task:
                message = f"it waits for itself, since {unmet.text} finds it too"
                yield finding("cycle", task, message)
            elif unmet.problem in slow_problems:
                continue  # reported once, below
            elif unmet.problem and (task.status or task.open_below or not unmet.target):
                yield finding(
                    f"{unmet.truth}-dependency", task, f"it cannot be started: {unmet.problem}"
                )
        if task in graph.slow:
            yield finding("slow-pattern", task, f"in its blocker, {graph.slow[task]}")
    yield from _after_cancelled(context, tasks)
    # A slow regexp outside the scope has cost this run its time too.
    roots = set(context.scope)
    elsewhere = [task for task in graph.slow if roots.isdisjoint(task.lineage())]
    context.warnings.extend(graph.slow_warnings(elsewhere))


def _after_cancelled(context: Context, tasks: Sequence[Task]) -> Iterator[Finding]:
    """One question for each cancelled step: is the work that came after it still wanted?"""
    graph = context.forest.derived(Graph)
    asked: set[Task] = set()
    for task in tasks if graph.stated else ():
        if task not in graph.stated or not task.is_open:
            continue
        for need in graph.stated[task]:
            step = need.target
            if not (step and need.firm and step.is_cancelled) or step in asked:
                continue
            if need.truth != "satisfied":
                question = "give that a done keyword, or cancel this too"
            elif _is_in_doubt(context, task, step):
                question = "is this still wanted?"
            else:
                continue
            asked.add(step)
            message = f"it comes after {step.label(task)}, which is cancelled; {question}"
            proof = (evidence(step, f"{step.name} is cancelled"),)
            yield finding("after-cancelled", task, message, evidence=proof)


def _is_in_doubt(context: Context, task: Task, step: Task) -> bool:
    """Not where the step was optional, or the user has gone on since it was cancelled."""
    is_alternative = step.parent is not None and step.parent.has_tag(ONE_OF)
    if is_alternative or "WHEN" in step.properties or task.contains(step):
        return False
    if task.status != "open" or task.clocked_minutes is not None:
        return False
    day = step.day("CLOSED")
    return not day or (context.today - day).days <= context.config.stale_days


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
                yield finding(
                    "scheduled-late",
                    task,
                    f"is scheduled for {start}, but needed by {needed.date()}",
                )
    yield from (
        finding("overdue", task, f"was due on {day}")
        for day, task in sorted(late, key=lambda pair: pair[0])
    )
