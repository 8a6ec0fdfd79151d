"""What a task waits for: one graph across files, from the hierarchy, ORDERED and the stated dependencies."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from orgagent.org.outline import lazy
from orgagent.plan.dialects import PROPERTIES, Dependency, Truth
from orgagent.plan.forest import Forest
from orgagent.plan.network import Network, Waits
from orgagent.plan.task import PlanFile, Task

if TYPE_CHECKING:
    from orgagent.plan.dependency_reader import Reader

ORDERED = "ORDERED"


class Constraints:
    """What one file says by itself."""

    def __init__(self, file: PlanFile) -> None:
        found = file.with_property(ORDERED, *PROPERTIES)
        self.stating = [task for task in found if not task.properties.keys().isdisjoint(PROPERTIES)]
        self.reader: Reader | None = None
        self.after: Waits = {}  # the unfinished siblings just before each step of an ordered list
        self.held: dict[
            Task, Task
        ] = {}  # each task that Org would block for its order, and what stands in its way
        for parent in found:
            if parent.level and parent.flag(ORDERED):
                self._order(parent)

    def _order(self, parent: Task) -> None:
        pending: list[Task] = []
        for child in parent.children:
            if child.is_open and not child.flag("NOBLOCKING"):
                if pending:
                    self.after[child] = pending
                pending = [child]
            elif child.is_open or child.open_below:
                pending.append(child)
        if first := next((node for node in parent.subtree[1:] if node.is_open), None):
            waiting = [child for child in parent.children if child.index > first.index]
            # The hold passes down through open tasks only.
            for task in waiting:
                if task.is_open:
                    waiting += task.children
                    if not task.flag("NOBLOCKING"):
                        self.held.setdefault(task, first)


class Graph:
    def __init__(self, forest: Forest) -> None:
        self.forest = forest
        self.readers: dict[PlanFile, Reader] = {}
        for file in forest.files.values():
            own = file.derived(Constraints)
            if own.stating:
                from orgagent.plan import dependency_reader  # most plans need none of its parsers

                if not ((reader := own.reader) and reader.holds_in(forest)):
                    reader = own.reader = dependency_reader.Reader(forest, file, own.stating)
                self.readers[file] = reader

    @lazy
    def stated(self) -> dict[Task, list[Dependency]]:
        stated: dict[Task, list[Dependency]] = {}
        for reader in self.readers.values():
            stated |= reader.stated | {
                task: stated[task] + reader.stated[task] for task in reader.stated.keys() & stated
            }
        return stated

    @lazy
    def slow(self) -> dict[Task, str]:
        """What is wrong with each slow regexp in a blocker, by the first open task that has it."""
        first: dict[str, Task] = {}
        for reader in self.readers.values():
            for task, problem in reader.slow.items():
                if _unfinished(task):
                    first.setdefault(problem, task)
        return {task: problem for problem, task in first.items()}

    def slow_warnings(self, tasks: Iterable[Task]) -> Iterator[str]:
        for task in tasks:
            if not task.is_private:
                yield f"{task.file.path}:{task.line}: in a blocker, {self.slow[task]}"

    def unmet(self, task: Task) -> list[Dependency]:
        """The conditions of its own that do not hold."""
        found = [each for each in self.stated.get(task, ()) if each.truth != "satisfied"]
        return found if found and not task.flag("NOBLOCKING") else []

    def outside(self, task: Task) -> list[Dependency]:
        """Those of them that hold back its subtasks too."""
        return [
            each for each in self.unmet(task) if not (each.target and task.contains(each.target))
        ]

    def held_by(self, task: Task) -> Task | None:
        return task.file.derived(Constraints).held.get(task)

    def is_blocked(self, task: Task) -> bool:
        """Whether it may not be closed yet, as `org-entry-blocked-p` would say."""
        if not task.is_open or task.flag("NOBLOCKING"):
            return False
        return bool(self.held_by(task) or self.unmet(task)) or any(
            node.is_open for node in task.subtree[1:]
        )

    def obstacles(self, task: Task) -> Iterator[tuple[Task, Dependency]]:
        """Why it cannot be started, each with the task that states it: itself, or one above it."""
        if task.flag("NOBLOCKING"):
            return
        yield from ((task, each) for each in self.unmet(task))
        if first := self.held_by(task):
            yield task, Dependency(ORDERED, first, "refuted")
        for node in list(task.lineage())[1:]:
            yield from ((node, each) for each in self.outside(node) if not node.is_closed)

    def prerequisites(self, task: Task) -> list[Dependency]:
        """What it waits for or has waited for: what it and those above it state, and the step before it."""
        found = []
        for node in task.lineage():
            found += [
                each
                for each in self.stated.get(node, ())
                if not (each.target and node.contains(each.target))
            ]
            if node.parent and node.parent.flag(ORDERED) and (before := node.previous_sibling):
                truth: Truth = "refuted" if _unfinished(before) else "satisfied"
                found.append(Dependency(ORDERED, before, truth))
        return found

    def waits(self, files: list[PlanFile]) -> Waits:
        """For each unfinished task in the files, the unfinished work that must come first."""
        waits: Waits = {}
        for file in files:
            waits |= file.derived(Constraints).after
        stating = (
            task for file in files if file in self.readers for task in self.readers[file].stated
        )
        for task in dict.fromkeys(stating):
            if _unfinished(task) and self.forest.is_active(task):
                first = [each.target for each in self.outside(task) if each.firm and each.target]
                if first := list(filter(_unfinished, first)):
                    waits[task] = list(dict.fromkeys(waits.get(task, []) + first))
        return waits

    @lazy
    def network(self) -> Network:
        return Network(self.waits(list(self.forest.files.values())))

    @lazy
    def clusters(self) -> list[list[PlanFile]]:
        """The files, grouped so that no dependency leaves a group."""
        groups = {file: [file] for file in self.forest.files.values()}
        for file, reader in self.readers.items():
            for other in reader.files & groups.keys():
                if groups[other] is not groups[file]:
                    small, large = sorted((groups[other], groups[file]), key=len)
                    large += small
                    groups.update(dict.fromkeys(small, large))
        ordered: dict[int, list[PlanFile]] = {}
        for file, group in groups.items():
            ordered.setdefault(id(group), []).append(file)
        return list(ordered.values())


def _unfinished(task: Task) -> bool:
    return task.is_open or (not task.status and task.open_below > 0)
