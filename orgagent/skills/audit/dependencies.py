"""The audit's checks of dependencies: cycles, unreadable blockers, work after a cancelled step."""

from collections.abc import Iterator, Sequence
from datetime import datetime, time

from orgagent.api import Context, Finding, Forest, PlanFile, Task, evidence, finding
from orgagent.api.plan import ONE_OF, DependencyGraph, NoteKind

_CYCLE_SHOWN = 12
_SPANS = frozenset({"LENGTH", "DURATION"})


def check_dependencies(context: Context, tasks: Sequence[Task]) -> Iterator[Finding]:
    """Report the dependencies that can never be met, or that need the user's word."""
    graph = context.forest.derived(DependencyGraph)
    cycles = context.forest.derived(_cycles)
    slow_problems = set(graph.slow.values())
    if graph.stated:
        for task in tasks:
            if task in cycles:
                yield _cycle_finding(task, cycles[task])
            if task in graph.stated and not task.is_closed:
                yield from _unmet(graph, task, slow_problems)
            if task in graph.slow:
                yield finding("slow-pattern", task, f"in its blocker, {graph.slow[task]}")
        yield from _after_cancelled(context, graph, tasks)


def warn_of_slow_patterns(context: Context) -> None:
    """Name each slow regexp outside the scope, since it has cost this run its time too."""
    graph = context.forest.derived(DependencyGraph)
    elsewhere = [task for task in graph.slow if context.roots.isdisjoint(task.lineage())]
    context.warnings.extend(graph.slow_warnings(elsewhere))


def _cycles(forest: Forest) -> dict[Task, list[Task]]:
    """Return each cycle under its first task, where it is reported."""
    graph = forest.derived(DependencyGraph)
    if not graph.stated:
        return {}
    return {cycle[0]: cycle for cycle in graph.network.cycles}


def _cycle_finding(task: Task, cycle: Sequence[Task]) -> Finding:
    shown = cycle[:_CYCLE_SHOWN]
    names = [other.label(task) for other in shown]
    if len(cycle) > len(shown):
        names.append("...")
    path = " -> ".join([*names, names[0]])
    proof = tuple(evidence(other, other.name) for other in shown)
    return finding("cycle", task, f"it waits for itself: {path}", evidence=proof)


def _unmet(graph: DependencyGraph, task: Task, slow_problems: set[str]) -> Iterator[Finding]:
    for need in graph.unmet(task):
        if need.firm and need.target is task:
            yield finding("cycle", task, f"it waits for itself, since {need.text} finds it too")
            continue
        if not need.problem or need.problem in slow_problems:
            continue  # a slow regexp is reported once, where it is written
        # A plan with no keywords, as ox-taskjuggler reads them, has nothing that could be held up.
        if task.status or task.open_below or not need.target:
            message = f"it cannot be started: {need.problem}"
            is_prose = "DEPENDS" in task.properties and not task.file.derived(_has_ids)
            minor = is_prose or task.status == "someday" or _is_buffer(need.target)
            yield finding(f"{need.truth}-dependency", task, message, minor=minor)


def _is_buffer(target: Task | None) -> bool:
    """Whether it is a span of time for TaskJuggler, which has no state on purpose."""
    return target is not None and not _SPANS.isdisjoint(target.properties)


def _has_ids(file: PlanFile) -> bool:
    """In a file with none, a DEPENDS property is a note, and was never meant to be evaluated."""
    return bool(file.with_property("ID", "TASK_ID", "CUSTOM_ID"))


def _after_cancelled(
    context: Context, graph: DependencyGraph, tasks: Sequence[Task]
) -> Iterator[Finding]:
    """Ask once for each cancelled step whether the work that came after it is still wanted."""
    asked: set[Task] = set()
    for task in tasks:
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
    if _has_fact_since(task, step):
        return False
    day = step.day("CLOSED")
    return not day or (context.today - day).days <= context.config.stale_days


def _has_fact_since(task: Task, step: Task) -> bool:
    """A fact that was recorded on the task after the step's last change answers the question."""
    changes = [entry.when for entry in step.prose.log if entry.when]
    if day := step.day("CLOSED"):
        changes.append(datetime.combine(day, time.min))
    last_change = max(changes, default=datetime.min)
    for entry in task.prose.log:
        if NoteKind.FACT.opens(entry.text) and entry.when and entry.when >= last_change:
            return True
    return False
