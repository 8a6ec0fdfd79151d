"""Build the graph of what must come before what, from dependencies and the outline.

Its nodes are events: each task starts, and later finishes. A task starts before its subtasks do and
finishes after them, and it starts after whatever it waits for has finished. With two events to a
task, a dependency on a group needs one edge, and not one for each pair of subtasks.

Events are numbered, since a dense plan has very many: task `n` of `Network.tasks` starts at event
`2 * n`, and finishes at the one after.
"""

from collections import defaultdict
from collections.abc import Iterable

from orgagent.org.outline import lazy
from orgagent.plan.components import strong_components
from orgagent.plan.task import Task

Waits = dict[Task, list[Task]]  # what each task waits for
# A task, and whether this is its finish. A plain tuple, since a cold start makes very many.
NetworkEvent = tuple[Task, bool]
START = False
FINISH = True


class Network:
    """The order of the tasks in `waits`, of any other `tasks`, and of the open work under them."""

    def __init__(self, waits: Waits, tasks: Iterable[Task] = ()) -> None:
        self.waits = waits
        self.waiters: Waits = defaultdict(list)
        for waiter, targets in waits.items():
            for target in targets:
                self.waiters[target].append(waiter)
        self.children: Waits = {}  # the unfinished ones, for each task in the network
        pending = [*tasks, *waits, *self.waiters][::-1]
        while pending:
            task = pending.pop()
            if task not in self.children:
                self.children[task] = children = _open_children(task)
                pending += reversed(children)
        self.tasks = list(self.children)
        self.successors = self._successors()  # the events that directly wait for each
        self.order: list[int] = []  # each event before all that must precede it, cycles aside
        self.cycles: list[list[Task]] = []  # each task of one waits for the next
        for component in strong_components(self.successors):
            self.order += reversed(component)
            if len(component) > 1:
                self.cycles.append(self._cycle_in(component))

    @lazy
    def backwards(self) -> list[NetworkEvent]:
        """The events of `order`, with their tasks."""
        return [(self.tasks[event // 2], event % 2 == FINISH) for event in self.order]

    def _successors(self) -> list[list[int]]:
        start_of = {task: 2 * number for number, task in enumerate(self.tasks)}
        start = start_of.__getitem__
        successors: list[list[int]] = []
        for task, children in self.children.items():
            after_start = list(map(start, children)) if children else [start(task) + FINISH]
            after_finish = [start(task.parent) + FINISH] if task.parent in start_of else []
            after_finish += map(start, self.waiters.get(task, ()))
            successors += (after_start, after_finish)
        return successors

    def _cycle_in(self, component: list[int]) -> list[Task]:
        """One cycle of a component, starting from the task that comes first in the files."""
        members = set(component)
        # Any walk inside a component comes back to an event that it has passed.
        step_of: dict[int, int] = {}
        event = component[0]
        while event not in step_of:
            step_of[event] = len(step_of)
            event = next(filter(members.__contains__, self.successors[event]))
        loop = list(step_of)[step_of[event] :]
        cycle = list(dict.fromkeys(self.tasks[event // 2] for event in loop))
        cycle.reverse()
        earliest = min(cycle, key=lambda task: (task.file.path, task.index))
        first = cycle.index(earliest)
        return cycle[first:] + cycle[:first]


def _open_children(task: Task) -> list[Task]:
    if not task.open_below:
        return []
    return [
        child
        for child in task.children
        if (child.is_open or child.open_below) and not child.is_inactive
    ]
