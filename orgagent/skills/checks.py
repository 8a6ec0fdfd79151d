"""The audit's checks of a plan's structure and bookkeeping."""

import re
from collections.abc import Iterator, Sequence

from orgagent.api import Context, Finding, Output, RefreshCookies, Task, evidence, finding, propose, ref
from orgagent.org.blocks import without_verbatim
from orgagent.org.cookies import wrong_cookies
from orgagent.org.notes import read_notes
from orgagent.org.syntax import COOKIE
from orgagent.org.timestamps import clocks, day_of
from orgagent.plan.dependencies import Graph
from orgagent.plan.durations import SIZES
from orgagent.plan.forest import Forest
from orgagent.skills.compress import finished_children, source_of

_CYCLE_SHOWN = 12

_STRAY_DRAWER = re.compile(r"^[ \t]*:PROPERTIES:[ \t\r]*$", re.MULTILINE | re.IGNORECASE)
_STRAY_PLANNING = re.compile(r"^[ \t]*(DEADLINE|SCHEDULED): *<", re.MULTILINE)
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


def overdue(context: Context, tasks: Sequence[Task]) -> list[Finding]:
    late = [(day, task) for task in tasks if task.is_open and (day := task.day("DEADLINE")) and day < context.today]
    return [finding("overdue", task, f"was due on {day}") for day, task in sorted(late, key=lambda pair: pair[0])]


def bookkeeping(context: Context, tasks: Sequence[Task]) -> Iterator[Finding]:
    for task in tasks:
        if task.id and (first := context.forest.with_id(task.id)) and first is not task:
            place = f"{first.file.path.name}:{first.line}"
            yield finding(
                "duplicate-id", task, f"has the same ID as {place}", evidence=(evidence(first, f"ID {task.id}"),)
            )
        if task.level:
            yield from _ignored(task)
            yield from (finding("bad-value", task, problem) for problem in _bad_values(task))
        for note in read_notes(task.text, "summary") if not context.events else ():
            if (children := finished_children(context, task)) and note.source != source_of(children):
                advice = "you edited it, so it is yours to update" if note.edited else "`orgagent compress` renews it"
                yield finding("stale-summary", task, f"its tasks have changed since the summary; {advice}")


def _ignored(task: Task) -> Iterator[Finding]:
    body = task.body
    if _STRAY_DRAWER.search(body) and _STRAY_DRAWER.search(without_verbatim(body)):
        yield finding(
            "ignored-drawer",
            task,
            "Emacs ignores its :PROPERTIES: drawer: it must follow the headline and dates, and hold only properties",
        )
    elif task.is_open and ": <" in body and (stray := _STRAY_PLANNING.search(without_verbatim(body))):
        yield finding(
            "ignored-drawer", task, f"Emacs ignores its {stray[1]}: all dates belong on the one line after the headline"
        )


def _bad_values(task: Task) -> Iterator[str]:
    effort = task.properties.get("EFFORT")
    if effort and task.effort_minutes is None and effort.upper() not in SIZES:
        yield f"the Effort {effort!r} is no duration; write it like 1:30 or 2d"
    for name, stamp in task.planning.items():
        if not day_of(stamp) and not stamp.startswith("<%%"):
            yield f"its {name} is no valid date"
    if "=> -" in task.text and any((clock.minutes or 0) < 0 for clock in clocks(task.body)):
        yield "a clock ends before it starts"


def cookies(context: Context, plan: Task, tasks: Sequence[Task]) -> Output:
    members = set(tasks)
    doubted = []
    for task in plan.file.matching(COOKIE):
        if task in members and not task.is_protected and (wrong := wrong_cookies(task)):
            if plain := [cookie for cookie in wrong if not cookie.doubtful]:
                change = ", ".join(f"{cookie.old} should be {cookie.new}" for cookie in plain)
                yield finding("wrong-cookie", task, change)
                reason = "cookie " + " ".join(cookie.new for cookie in plain)
                yield propose("recount", task, reason, [RefreshCookies(ref(task, "nothing"))], basis=change)
            # Numbers typed by hand are no news at each milestone.
            if not context.events and (cookie := next((cookie for cookie in wrong if cookie.doubtful), None)):
                doubted.append(task)
                yield finding("hand-counted", task, f"Org would turn {cookie.old} into {cookie.new}")
    if doubted:
        operations = [RefreshCookies(ref(task), doubtful=True) for task in doubted]
        yield propose("recount", plan, f"let Org count the hand-typed cookies of {len(doubted)} headlines", operations)
