"""What a task waits for."""

import re
from typing import NamedTuple

from orgagent.org.outline import lazy
from orgagent.plan.forest import Forest
from orgagent.plan.task import Task

_ID_LIST = re.compile(r"ids\(([^()]*)\)")


class Dependency(NamedTuple):
    text: str  # as written
    target: Task | None  # None when it cannot be found


class Graph:
    def __init__(self, forest: Forest) -> None:
        self.forest = forest

    @lazy
    def stated(self) -> dict[Task, list[Dependency]]:
        """The dependencies that BLOCKER properties state."""
        return {task: self._read(task) for file in self.forest.files.values() for task in file.with_property("BLOCKER")}

    def _read(self, task: Task) -> list[Dependency]:
        found = []
        for word in _ID_LIST.sub(r"\1", task.properties["BLOCKER"]).split():
            if word == "previous-sibling":
                siblings = task.parent.children if task.parent else [task]
                found += [Dependency(word, sibling) for sibling in siblings[: siblings.index(task)][-1:]]
            else:
                found.append(Dependency(word, self.forest.with_id(word.strip('"').removeprefix("id:"))))
        return found

    def unmet(self, task: Task) -> list[Dependency]:
        return [d for d in self.stated.get(task, ()) if not d.target or d.target.status not in ("done", "closed")]

    @lazy
    def held_by_order(self) -> dict[Task, Task]:
        """Each task that an ORDERED parent holds back, with the first open task before it."""
        held: dict[Task, Task] = {}
        for file in self.forest.files.values():
            for parent in file.with_property("ORDERED"):
                if parent.level and parent.flag("ORDERED"):
                    first = next((node for node in parent.subtree[1:] if node.is_open), None)
                    waiting = [child for child in parent.children if first and child.index > first.index]
                    # The hold passes down through open tasks only.
                    for task in waiting:
                        if first and task.is_open:
                            held.setdefault(task, first)
                            waiting += task.children
        return {task: first for task, first in held.items() if not task.flag("NOBLOCKING")}

    def prerequisites(self, task: Task) -> list[Dependency]:
        """What it waits for or has waited for: what it states, and the step before it in an ORDERED list."""
        found = list(self.stated.get(task, ()))
        if task.parent and task.parent.flag("ORDERED"):
            siblings = task.parent.children
            found += [Dependency("ORDERED", sibling) for sibling in siblings[: siblings.index(task)][-1:]]
        return found
