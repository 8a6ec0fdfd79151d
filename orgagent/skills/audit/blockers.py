"""Find what a task waits for: its stated dependencies, and the tasks that its notes name."""

from orgagent.api import Forest, Task
from orgagent.api.doubts import said_to_block
from orgagent.api.plan import Dependency, DependencyGraph


def blockers_of(forest: Forest, task: Task) -> tuple[Task, ...]:
    """Return the tasks that hold this one up, or did until they ended."""
    stated = forest.derived(DependencyGraph).stated.get(task, ())
    candidates = [need.target for need in stated if _holds_or_held(need)]
    candidates += said_to_block(forest, task)
    blockers: dict[Task, None] = {}
    for other in candidates:
        if other and not other.contains(task) and (other.status or other.tasks_below):
            blockers[other] = None
    return tuple(blockers)


def _holds_or_held(need: Dependency) -> bool:
    """A plain heading that org-edna does not wait for is no blocker."""
    has_ended = need.target is not None and (need.target.is_closed or need.target.is_finished)
    return need.truth == "refuted" or (need.firm and has_ended)
