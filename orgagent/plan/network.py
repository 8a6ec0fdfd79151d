"""Dependencies and the hierarchy as an order of events: each task starts, and later finishes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from orgagent.plan.task import Task

Waits = dict[Task, list[Task]]
Event = tuple[Task, bool]  # a task, and whether this is its finish


class Network:
    """It covers the ends of each dependency, any other given tasks, and the open work under them."""

    def __init__(self, waits: Waits, tasks: Iterable[Task] = ()) -> None:
        self.waits = waits
        self.waiters: Waits = defaultdict(list)
        for waiter, targets in waits.items():
            for target in targets:
                self.waiters[target].append(waiter)
        self.children: Waits = {}
        pending = [*tasks, *waits, *self.waiters][::-1]
        while pending:
            if (task := pending.pop()) not in self.children:
                self.children[task] = _open_children(task)
                pending += self.children[task][::-1]
        self.backwards: list[Event] = []  # each event before all that must precede it, cycles aside
        self.cycles: list[list[Task]] = []  # each task of one waits for the next
        self._search()

    def after(self, event: Event) -> list[Event]:
        task, finishes = event
        if not finishes:
            return [(child, False) for child in self.children[task]] or [(task, True)]
        above = [(task.parent, True)] if task.parent and task.parent in self.children else []
        return above + [(waiter, False) for waiter in self.waiters.get(task, ())]

    def _search(self) -> None:
        """Tarjan's search for strongly connected components, with its own stack."""
        rank: dict[Event, int] = {}
        low: dict[Event, int] = {}  # of the events that are not yet placed
        unplaced: list[Event] = []
        path: list[tuple[Event, Iterator[Event], int]] = []

        def enter(event: Event) -> None:
            rank[event] = low[event] = len(rank)
            path.append((event, iter(self.after(event)), len(unplaced)))
            unplaced.append(event)

        for task in self.children:
            if (task, False) not in rank:
                enter((task, False))
            while path:
                event, later, height = path[-1]
                if (other := next(later, None)) is None:
                    path.pop()
                    if low[event] == rank[event]:
                        self._place(unplaced[height:])
                        while len(unplaced) > height:
                            del low[unplaced.pop()]
                    else:
                        low[path[-1][0]] = min(low[path[-1][0]], low[event])
                elif other not in rank:
                    enter(other)
                elif other in low:
                    low[event] = min(low[event], rank[other])

    def _place(self, component: list[Event]) -> None:
        self.backwards += component[::-1]
        if len(component) > 1:
            members, event = set(component), component[0]
            walk: dict[Event, int] = {}
            while event not in walk:
                walk[event] = len(walk)
                event = next(other for other in self.after(event) if other in members)
            cycle = list(dict.fromkeys(task for task, _ in list(walk)[walk[event] :]))[::-1]
            first = cycle.index(min(cycle, key=lambda task: (task.file.path, task.index)))
            self.cycles.append(cycle[first:] + cycle[:first])


def _open_children(task: Task) -> list[Task]:
    if not task.open_below:
        return []
    return [
        child
        for child in task.children
        if (child.is_open or child.open_below) and not child.is_inactive
    ]
