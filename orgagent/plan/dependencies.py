"""What a task waits for, as one graph across files.

Three things make a task wait: its open subtasks, the steps before it under an ORDERED parent, and
the dependencies that it or an ancestor states in a property such as BLOCKER.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from orgagent.org.outline import lazy
from orgagent.plan.dialects import PROPERTIES, Dependency, Truth
from orgagent.plan.forest import Forest
from orgagent.plan.network import Network, Waits
from orgagent.plan.task import PlanFile, Task

if TYPE_CHECKING:
    from orgagent.plan.dependency_reader import DependencyReader

ORDERED = "ORDERED"


class Constraints:
    """The order of work that one file states by itself. Get it with `file.derived`."""

    def __init__(self, file: PlanFile) -> None:
        found = file.with_property(ORDERED, *PROPERTIES)
        # The tasks that state a dependency.
        self.stating = [task for task in found if not task.properties.keys().isdisjoint(PROPERTIES)]
        # Their dependencies as last read, which a later snapshot may be able to reuse.
        self.reader: DependencyReader | None = None
        # The unfinished siblings just before each step of an ordered list.
        self.after: Waits = {}
        # Each task that Org would block for its order, with the task that blocks it.
        self.held: dict[Task, Task] = {}
        for parent in found:
            if parent.level and parent.flag(ORDERED):
                self._chain_steps(parent)
                self._block_later_steps(parent)

    def _chain_steps(self, parent: Task) -> None:
        """Make each step wait for the previous one, and for unfinished entries between the two."""
        pending: list[Task] = []
        for child in parent.children:
            if child.is_open and not child.flag("NOBLOCKING"):
                if pending:
                    self.after[child] = pending
                pending = [child]
            elif child.is_open or child.open_below:
                pending.append(child)

    def _block_later_steps(self, parent: Task) -> None:
        """Record that the first open task in an ordered list blocks all the steps after it."""
        first = next(filter(attrgetter("is_open"), parent.subtree[1:]), None)
        if first is None:
            return
        waiting = [child for child in parent.children if child.index > first.index]
        # The list grows as the block passes down, which it does through open tasks only.
        for task in waiting:
            if task.is_open:
                waiting += task.children
                if not task.flag("NOBLOCKING"):
                    self.held.setdefault(task, first)


class Obstacle(NamedTuple):
    """A dependency that keeps a task from being started."""

    holder: Task  # the task that states it: the blocked one, or an ancestor
    dependency: Dependency


class DependencyGraph:
    """The dependencies of a forest. Get it with `forest.derived(DependencyGraph)`."""

    def __init__(self, forest: Forest) -> None:
        self.forest = forest
        self.readers: dict[PlanFile, DependencyReader] = {}
        for file in forest.files.values():
            if file.derived(Constraints).stating:
                self.readers[file] = _current_reader(forest, file)

    @lazy
    def stated(self) -> dict[Task, list[Dependency]]:
        """The dependencies that properties give each task, met or not."""
        stated: dict[Task, list[Dependency]] = {}
        for reader in self.readers.values():
            # ORG_GTD_BLOCKS lets another file add to a task's dependencies.
            in_both = reader.stated.keys() & stated.keys()
            joined = {task: stated[task] + reader.stated[task] for task in in_both}
            stated |= reader.stated
            stated |= joined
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
        """A warning for each of some tasks from `slow`, unless the task is private."""
        for task in tasks:
            if not task.is_private:
                yield f"{task.file.path}:{task.line}: in a blocker, {self.slow[task]}"

    def unmet(self, task: Task) -> list[Dependency]:
        """The dependencies of its own that are not met. NOBLOCKING waives them all."""
        found = [each for each in self.stated.get(task, ()) if each.truth != "satisfied"]
        if found and task.flag("NOBLOCKING"):
            return []
        return found

    def outside(self, task: Task) -> list[Dependency]:
        """Its unmet dependencies on work outside its subtree, which block its subtasks too."""
        return _leaving(task, self.unmet(task))

    def blocked(self, files: list[PlanFile]) -> defaultdict[PlanFile, set[Task]]:
        """For each of a group of files, the tasks whose own dependencies hold them back."""
        blocked: defaultdict[PlanFile, set[Task]] = defaultdict(set)
        for task in self._waiting_in(files):
            # A group may wait for its own subtasks, which must not block them.
            obstacles = self.outside(task) if task.open_below else self.unmet(task)
            if obstacles:
                blocked[task.file].add(task)
        return blocked

    def held_by(self, task: Task) -> Task | None:
        """The open task that comes before it in an ordered list."""
        return task.file.derived(Constraints).held.get(task)

    def is_blocked(self, task: Task) -> bool:
        """Whether it may not be closed yet, as `org-entry-blocked-p` would say."""
        if not task.is_open or task.flag("NOBLOCKING"):
            return False
        if self.held_by(task) or self.unmet(task):
            return True
        return any(node.is_open for node in task.subtree[1:])

    def obstacles(self, task: Task) -> Iterator[Obstacle]:
        """Why it cannot be started: its own dependencies, its order, and then its ancestors'."""
        if task.flag("NOBLOCKING"):
            return
        for dependency in self.unmet(task):
            yield Obstacle(task, dependency)
        if first := self.held_by(task):
            yield Obstacle(task, Dependency(ORDERED, first, "refuted"))
        for ancestor in list(task.lineage())[1:]:
            if not ancestor.is_closed:
                for dependency in self.outside(ancestor):
                    yield Obstacle(ancestor, dependency)

    def prerequisites(self, task: Task) -> list[Dependency]:
        """What it or an ancestor waits for or has waited for, by a property or by order."""
        found = []
        for node in task.lineage():
            found += _leaving(node, self.stated.get(node, ()))
            if not (node.parent and node.parent.flag(ORDERED)):
                continue
            if before := node.previous_sibling:
                truth: Truth = "refuted" if _unfinished(before) else "satisfied"
                found.append(Dependency(ORDERED, before, truth))
        return found

    def waits(self, files: list[PlanFile]) -> Waits:
        """For each unfinished task in the files, the unfinished work that must come first."""
        waits: Waits = {}
        for file in files:
            waits |= file.derived(Constraints).after
        for task in filter(self.forest.is_active, self._waiting_in(files)):
            if targets := self._required_targets(task):
                waits[task] = list(dict.fromkeys(waits.get(task, []) + targets))
        return waits

    def _waiting_in(self, files: list[PlanFile]) -> Iterator[Task]:
        """The unfinished tasks to which the files give dependencies."""
        stating: dict[Task, list[Dependency]] = {}
        for file in files:
            if file in self.readers:
                stating |= self.readers[file].stated
        return filter(_unfinished, stating)

    def _required_targets(self, task: Task) -> list[Task]:
        """The unfinished tasks outside its subtree that it cannot do without."""
        targets = []
        for dependency in self.unmet(task):
            target = dependency.target
            if dependency.firm and target and _unfinished(target) and not task.contains(target):
                targets.append(target)
        return targets

    @lazy
    def network(self) -> Network:
        """The order of all the forest's work, and its cycles."""
        return Network(self.waits(list(self.forest.files.values())))

    @lazy
    def clusters(self) -> list[list[PlanFile]]:
        """The files, grouped so that no dependency leaves a group."""
        # Union by size: the files of one group share one list.
        groups = {file: [file] for file in self.forest.files.values()}
        for file, reader in self.readers.items():
            for other in groups.keys() & reader.files:
                if groups[other] is not groups[file]:
                    small, large = sorted((groups[other], groups[file]), key=len)
                    large += small
                    groups.update(dict.fromkeys(small, large))
        # Put the groups, and the files in each, back in the forest's order.
        ordered: dict[int, list[PlanFile]] = {}
        for file, group in groups.items():
            ordered.setdefault(id(group), []).append(file)
        return list(ordered.values())


def _current_reader(forest: Forest, file: PlanFile) -> "DependencyReader":
    """The dependencies that a file states, read again only if another file's change matters."""
    from orgagent.plan.dependency_reader import (
        DependencyReader,  # most plans need none of its parsers
    )

    constraints = file.derived(Constraints)
    reader = constraints.reader
    if reader is None or not reader.holds_in(forest):
        reader = DependencyReader(forest, file, constraints.stating)
        constraints.reader = reader
    return reader


def _leaving(task: Task, dependencies: Iterable[Dependency]) -> list[Dependency]:
    """The dependencies whose target is not in the task's own subtree."""
    return [each for each in dependencies if not (each.target and task.contains(each.target))]


def _unfinished(task: Task) -> bool:
    return task.is_open or (not task.status and task.open_below > 0)
