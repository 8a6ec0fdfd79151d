"""Compare Org files before and after a proposed change, to find its side effects before writing.

It works out what became of each task, link and dependency.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from orgagent.change.draft import Draft, Node, Revision
from orgagent.org.outline import lazy
from orgagent.plan.dependencies import Constraints, DependencyGraph
from orgagent.plan.forest import Forest
from orgagent.plan.links import Links
from orgagent.plan.task import PlanFile, Task


class ChangedWait(NamedTuple):
    """An open task whose dependencies a change would alter by accident."""

    task: Task
    lost: list[Task]  # what it no longer waits for, as they were before
    gained: list[Task]  # what its new place makes it wait for


class BeforeAfter:
    """Pairs the tasks that a draft started from with those that are read from its new text."""

    def __init__(self, draft: Draft, revisions: Sequence[Revision]) -> None:
        self.draft = draft
        self.revisions = revisions
        self.before = draft.forest
        read_back: dict[Node, Task] = {}
        for revision in revisions:
            # The gate refuses a revision in which the two differ in length.
            read_back.update(zip(revision.nodes, revision.after.nodes, strict=False))
        self.successors = {node.origin: task for node, task in read_back.items() if node.origin}
        for merged, keeper in draft.merged.items():
            if keeper in read_back:
                self.successors[merged] = read_back[keeper]

    @lazy
    def after(self) -> Forest:
        """The forest as it would be."""
        return self.before.with_files(revision.after for revision in self.revisions)

    def now(self, task: Task) -> Task:
        """What became of a task. One in an unchanged file is itself."""
        return self.successors.get(task, task)

    def broken_links(self) -> Iterator[tuple[Task, str, Task]]:
        """Links that now lead elsewhere, or need no longer name a file, with their old ends."""
        old = self.before.derived(Links)
        new = self.after.derived(Links)
        for file in self._files_with_links():
            for source, link, target in old.within(file):
                written = self.draft.new_links.get((source, link), link)
                new_file = self.now(source).file
                new_target = self.now(target)
                ends_meet = source.file is not target.file and new_file is new_target.file
                if ends_meet and written == link:
                    yield source, link, target
                    continue
                if written and new.resolve(new_file, written) is not new_target:
                    yield source, link, target

    def _files_with_links(self) -> list[PlanFile]:
        files = list(self.before.files.values())
        files += [revision.before for revision in self.revisions]
        files += [file for file in self.before.archives if "::" in file.text]
        return list(dict.fromkeys(files))

    def changed_waits(self) -> Iterator[ChangedWait]:
        """Find the open tasks that would wait for something other than they did."""
        old = self.before.derived(DependencyGraph)
        new = self.after.derived(DependencyGraph)
        waiting = list(old.stated)
        for revision in self.revisions:
            waiting += revision.before.derived(Constraints).after
        waiting += self.draft.relocated

        for task in dict.fromkeys(waiting):
            was_open = task.is_open or task.open_below
            if not was_open or self.now(task).is_closed or task in self.draft.restated:
                continue
            lost = self._lost(task, old, new)
            gained = self._gained(task, old, new)
            if lost or gained:
                yield ChangedWait(task, lost, gained)

    def _lost(self, task: Task, old: DependencyGraph, new: DependencyGraph) -> list[Task]:
        after = self.now(task)
        still_awaited = set(_awaited(new, after))
        lost = []
        for other in _awaited(old, task):
            other_after = self.now(other)
            if other_after.is_closed or other_after in still_awaited:
                continue
            if not _is_ordered_after(new, after, other_after):
                lost.append(other)
        return lost

    def _gained(self, task: Task, old: DependencyGraph, new: DependencyGraph) -> list[Task]:
        """Only a dependency such as `previous-sibling` can find a new target."""
        meant = {self.now(each.target) for each in old.stated.get(task, ()) if each.target}
        gained = []
        for dependency in new.unmet(self.now(task)):
            if dependency.positional and dependency.target and dependency.target not in meant:
                gained.append(dependency.target)
        return gained


def _awaited(graph: DependencyGraph, task: Task) -> Iterator[Task]:
    """All that the task waits for, itself or through an ancestor."""
    for node in task.lineage():
        yield from node.file.derived(Constraints).after.get(node, ())
        for dependency in graph.outside(node):
            if dependency.target:
                yield dependency.target


def _is_ordered_after(graph: DependencyGraph, task: Task, other: Task) -> bool:
    """Whether an ordered list still puts the task after the other, if not directly."""
    if other.file is not task.file or other.index >= task.index or not graph.held_by(task):
        return False
    parent = other.parent
    return bool(parent and parent.flag("ORDERED") and parent.contains(task))
