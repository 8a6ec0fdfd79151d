"""Dependencies and the hierarchy as an order of events: each task starts, and later finishes.

A task starts before its subtasks do and finishes after them, and it starts after whatever it waits
for has finished. With two events to a task, a dependency on a group needs one edge, and not one for
each pair of subtasks.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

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
                self.children[task] = _open_children(task)
                pending += self.children[task][::-1]
        self.backwards: list[
            NetworkEvent
        ] = []  # each event before all that must precede it, cycles aside
        self.cycles: list[list[Task]] = []  # each task of one waits for the next
        self._search()

    def after(self, event: NetworkEvent) -> list[NetworkEvent]:
        """The events that directly wait for one."""
        task, is_finish = event
        if not is_finish:
            if children := self.children[task]:
                return [(child, START) for child in children]
            return [(task, FINISH)]
        later = []
        if task.parent and task.parent in self.children:
            later.append((task.parent, FINISH))
        for waiter in self.waiters.get(task, ()):
            later.append((waiter, START))
        return later

    def _search(self) -> None:
        """Fill `backwards` and `cycles`, by Tarjan's search for strongly connected components.

        It keeps its own stack, since a chain of dependencies can be deeper than Python's.
        """
        visit_number: dict[NetworkEvent, int] = {}
        low_link: dict[NetworkEvent, int] = {}  # of the events that are in no component yet
        unplaced: list[NetworkEvent] = []
        # Each event being visited, its successors that are left, and its position in `unplaced`.
        path: list[tuple[NetworkEvent, Iterator[NetworkEvent], int]] = []

        def enter(event: NetworkEvent) -> None:
            number = len(visit_number)
            visit_number[event] = number
            low_link[event] = number
            path.append((event, iter(self.after(event)), len(unplaced)))
            unplaced.append(event)

        for task in self.children:
            if (task, START) not in visit_number:
                enter((task, START))
            while path:
                event, successors, position = path[-1]
                successor = next(successors, None)
                if successor is None:
                    path.pop()
                    if low_link[event] == visit_number[event]:  # it is the root of a component
                        self._add_component(unplaced[position:])
                        while len(unplaced) > position:
                            del low_link[unplaced.pop()]
                    else:
                        predecessor = path[-1][0]
                        low_link[predecessor] = min(low_link[predecessor], low_link[event])
                elif successor not in visit_number:
                    enter(successor)
                elif successor in low_link:
                    low_link[event] = min(low_link[event], visit_number[successor])

    def _add_component(self, component: list[NetworkEvent]) -> None:
        self.backwards += component[::-1]
        if len(component) > 1:
            self.cycles.append(self._cycle_in(component))

    def _cycle_in(self, component: list[NetworkEvent]) -> list[Task]:
        """One cycle of a component, starting from the task that comes first in the files."""
        members = set(component)
        # Any walk inside a component comes back to an event that it has passed.
        step_of: dict[NetworkEvent, int] = {}
        event = component[0]
        while event not in step_of:
            step_of[event] = len(step_of)
            event = next(filter(members.__contains__, self.after(event)))
        loop = list(step_of)[step_of[event] :]
        cycle = list(dict.fromkeys(task for task, _ in loop))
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
