"""The forest before and after a change: what became of each task, link and dependency."""

from collections.abc import Iterator, Sequence

from orgagent.change.draft import Draft, Revision
from orgagent.org.outline import lazy
from orgagent.plan.dependencies import Constraints, DependencyGraph
from orgagent.plan.forest import Forest
from orgagent.plan.links import Links
from orgagent.plan.task import Task


class BeforeAfter:
    def __init__(self, draft: Draft, revisions: Sequence[Revision]) -> None:
        self.draft = draft
        self.revisions = revisions
        self.before = draft.forest
        read = {
            node: task
            for each in revisions
            for node, task in zip(each.nodes, each.after.nodes, strict=False)
        }
        self.successors = {node.origin: task for node, task in read.items() if node.origin}
        self.successors |= {gone: read[node] for gone, node in draft.merged.items() if node in read}

    @lazy
    def after(self) -> Forest:
        return self.before.with_files(revision.after for revision in self.revisions)

    def now(self, task: Task) -> Task:
        return self.successors.get(task, task)

    def broken_links(self) -> Iterator[tuple[Task, str, Task]]:
        """Links that now lead elsewhere, or need no longer name a file, with their old ends."""
        old, new = self.before.derived(Links), self.after.derived(Links)
        archives = [file for file in self.before.archives if "::" in file.text]
        changing = [each.before for each in self.revisions]
        for file in dict.fromkeys([*self.before.files.values(), *changing, *archives]):
            for source, link, target in old.within(file):
                written = self.draft.mended.get((source, link), link)
                home = self.now(source).file
                reunited = (
                    written == link
                    and source.file is not target.file
                    and home is self.now(target).file
                )
                if reunited or (written and new.resolve(home, written) is not self.now(target)):
                    yield source, link, target

    def changed_waits(self) -> Iterator[tuple[Task, list[Task], list[Task]]]:
        """Open tasks, with what they no longer wait for, and what they now wait for by accident."""
        old, new = self.before.derived(DependencyGraph), self.after.derived(DependencyGraph)
        ordered = (
            task for each in self.revisions for task in each.before.derived(Constraints).after
        )
        for task in dict.fromkeys([*old.stated, *ordered, *self.draft.relocated]):
            after = self.now(task)
            if (
                not (task.is_open or task.open_below)
                or after.is_closed
                or task in self.draft.restated
            ):
                continue
            had = [other for other in _awaited(old, task) if not self.now(other).is_closed]
            has = set(_awaited(new, after))
            lost = [
                other
                for other in had
                if self.now(other) not in has and not _follows(new, after, self.now(other))
            ]
            meant = {self.now(each.target) for each in old.stated.get(task, ()) if each.target}
            gained = [each.target for each in new.unmet(after) if each.positional and each.target]
            if (gained := [other for other in gained if other not in meant]) or lost:
                yield task, lost, gained


def _awaited(graph: DependencyGraph, task: Task) -> Iterator[Task]:
    for node in task.lineage():
        yield from node.file.derived(Constraints).after.get(node, ())
        yield from (each.target for each in graph.outside(node) if each.target)


def _follows(graph: DependencyGraph, task: Task, other: Task) -> bool:
    """Whether an ordered list still puts the task after the other, if not directly."""
    held = other.file is task.file and other.index < task.index and graph.held_by(task)
    return bool(
        held and other.parent and other.parent.flag("ORDERED") and other.parent.contains(task)
    )
