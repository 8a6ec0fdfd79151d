"""A working copy of the files that a change touches, as trees that operations can edit."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

from orgagent.change.refs import Ref, resolve
from orgagent.org.cookies import Cookie, counts_recursively, wrong_cookies
from orgagent.org.entry import Entry
from orgagent.org.hunks import Hunk, diff
from orgagent.org.levels import level_step
from orgagent.org.style import Style
from orgagent.org.syntax import COOKIE, PLANNING_ITEM, PROPERTY
from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Task


@dataclass(eq=False, slots=True)
class Node:
    entry: Entry
    origin: Task | None  # None for a new headline
    parent: "Node | None" = None
    children: dict["Node", None] = field(default_factory=dict)  # an ordered set, for quick removal
    moved: bool = False

    def lineage(self) -> Iterator["Node"]:
        node: Node | None = self
        while node:
            yield node
            node = node.parent

    def subtree(self) -> Iterator["Node"]:
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += reversed(node.children)


class EditPermit(NamedTuple):
    """What operations have declared about a headline that they edit."""

    replaces: set[str]
    actors: set[str]


class Revision(NamedTuple):
    before: PlanFile
    after: PlanFile
    nodes: list[
        Node
    ]  # in the order of `after.nodes`; empty where several drafts have followed one another
    arrivals: Sequence[Task] = ()  # the entries that come from other files, as they were there

    @property
    def hunks(self) -> list[Hunk]:
        """Only entries that stayed in place are compared, which keeps this linear."""
        before, after = self.before, self.after
        if not self.nodes:
            return list(diff(before.text, after.text))
        kept = [
            (node.origin.index, index)
            for index, node in enumerate(self.nodes)
            if node.origin and node.origin.file is before and not node.moved
        ]
        hunks: list[Hunk] = []
        old_at = new_at = 0
        for old, new in [*kept, (len(before.nodes), len(after.nodes))]:
            if (old, new) != (old_at, new_at):
                removed = before.text[before.starts[old_at] : before.starts[old]]
                added = after.text[after.starts[new_at] : after.starts[new]]
                unended = old_at == len(before.nodes) and before.text[-1:] not in ("", "\n")
                hunks.append(Hunk(before.line_numbers[old_at] - 1 + unended, removed, added))
            if old < len(before.nodes) and before.nodes[old].text != after.nodes[new].text:
                hunks += _entry_hunks(before.nodes[old], after.nodes[new])
            old_at, new_at = old + 1, new + 1
        return hunks


class Draft:
    def __init__(self, forest: Forest, now: datetime) -> None:
        self.forest = forest
        self.now = now
        self.actor = ""
        self.claims: dict[Node, EditPermit] = {}
        self.containers: dict[
            tuple[Node, str], Node
        ] = {}  # archive headings that were found or made
        self.merged: dict[
            Task, Node
        ] = {}  # headlines that are gone, and those that took in their text
        self.relocated: list[Task] = []  # subtrees that must mean the same where they now stand
        self.archive_moves: set[Task] = set()  # subtrees that go to an archive file, or come back
        self.renames: set[str] = set()  # the old names of tags and keywords
        self.restated: set[Task] = set()  # tasks whose dependencies are changed on purpose
        self.mended: dict[tuple[Task, str], str] = {}  # what each rewritten link now says
        self.serial = count()
        self.new_settings: set[Path] = set()
        self.new_variables: dict[Path, str] = {}  # the Local Variables that new files end with
        self._trees: dict[Path, tuple[PlanFile, list[Node]]] = {}
        self._rendered: dict[Path, PlanFile] = {}
        self._titles: dict[Node, dict[str, Node]] = {}
        self._recounts: dict[Node, set[str]] = {}

    def task(self, target: Ref) -> Task:
        return resolve(self.forest, target)

    def node(self, task: Task) -> Node:
        if task.file.path not in self._trees:
            self._trees[task.file.path] = task.file, _tree(task.file)
        return self._trees[task.file.path][1][task.index]

    def edit(self, node: Node, replaces: Iterable[str] = ()) -> Entry:
        """Declare the node a target. `replaces` names the parts that the gate will let go."""
        claim = self.claims.setdefault(node, EditPermit(set(), set()))
        claim.replaces.update(replaces)
        claim.actors.add(self.actor)
        return node.entry

    def rewrite(self, node: Node, change: Callable[[str], str]) -> None:
        """Change parts of lines, declaring those lines alone as replaced."""
        lines = node.entry.text.split("\n")
        for number, old in enumerate(lines):
            if (new := change(old)) != old:
                lines[number] = new
                parts = [
                    name.upper() for name, stamp in PLANNING_ITEM.findall(old) if stamp not in new
                ]
                parts += (
                    f"property {name.upper().rstrip('+')}"
                    for name, _ in PROPERTY.findall(old + "\n")
                )
                title = ["title"] if node.entry.level and not number else []
                self.edit(node, [*title, *parts, f"line {COOKIE.sub('', old)}"])
        node.entry.text = "\n".join(lines)

    def heading(self, parent: Node, title: str, in_order: bool = False) -> Node:
        """The child with this title, which is made if there is none."""
        if parent not in self._titles:
            self._titles[parent] = {
                child.origin.title: child for child in reversed(parent.children) if child.origin
            }
        titles = self._titles[parent]
        if title not in titles:
            dated = [
                other for other in titles if in_order and other[:1].isdigit() and other > title
            ]
            position = list(parent.children).index(titles[min(dated)]) if dated else None
            titles[title] = self.add(parent, title + "\n", position)
        return titles[title]

    def add(self, parent: Node, text: str, position: int | None = None) -> Node:
        node = Node(Entry("* " + text, parent.entry.style), None)
        self.place(parent, [(node, position)])
        return node

    def place(self, parent: Node, placings: Sequence[tuple[Node, int | None]]) -> None:
        """Put subtrees under a parent, each at an index among its children or else last."""
        for node, _ in placings:
            if node.parent:
                del node.parent.children[node]
                self.recount(node.parent)
        level = next(reversed(parent.children)).entry.level if parent.children else 0
        if all(position is None for _, position in placings):
            for node, _ in placings:
                parent.children[node] = None
                self._settle(node, parent, level)
        else:
            order = list(parent.children)
            for node, position in placings:
                index = len(order) if position is None else position
                order.insert(max(-len(order), min(index, len(order))), node)
            # Where levels are skipped, a shallower newcomer would adopt the sibling after it.
            for node in reversed(order):
                if node in parent.children:
                    level = node.entry.level
                else:
                    self._settle(node, parent, level)
            parent.children = dict.fromkeys(order)
        self.recount(parent)

    def _settle(self, root: Node, parent: Node, sibling_level: int) -> None:
        root.parent = parent
        step = level_step(parent.entry.style.settings) if parent.entry.level else 1
        self.set_level(root, sibling_level or parent.entry.level + step)

    def set_level(self, root: Node, level: int) -> None:
        """Promote or demote a subtree that is being moved."""
        shift = level - root.entry.level
        for node in root.subtree():
            node.moved = True
            self.edit(node).set_level(node.entry.level + shift)

    def recount(self, node: Node, which: str = "headline") -> None:
        """Refresh the `headline`'s, `plain` or `doubtful` cookies once all operations have run."""
        self._recounts.setdefault(node, set()).add(which)
        while node.parent and node.parent.origin and counts_recursively(node.parent.origin):
            node = node.parent
            self._recounts.setdefault(node, set()).add("headline")

    def revisions(self) -> list[Revision]:
        rendered = (
            self._with_cookies(self._render(file, nodes[0])) for file, nodes in self._trees.values()
        )
        return [revision for revision in rendered if revision.after.text != revision.before.text]

    def _with_cookies(self, revision: Revision) -> Revision:
        changed = False
        for node, task in zip(revision.nodes, revision.after.nodes, strict=False):
            if (which := self._recounts.get(node)) and not task.is_protected:
                first_line = (
                    len(task.text.partition("\n")[0]) if "headline" in which and task.level else 0
                )
                is_asked_for = partial(_is_asked_for, which, first_line, node.origin)
                cookies = list(filter(is_asked_for, wrong_cookies(task)))
                if cookies:
                    self.edit(node).set_cookies(cookies)
                    changed = True
        return self._render(revision.before, revision.nodes[0]) if changed else revision

    def _render(self, file: PlanFile, root: Node) -> Revision:
        nodes = list(root.subtree())
        text = "".join(node.entry.text for node in nodes)
        if _unended(file) and not text.endswith("\n\n"):
            text = text.removesuffix("\n")
        known = self._rendered.get(file.path, file)
        if text != known.text:
            known = self._rendered[file.path] = file.with_text(text, file.path in self.new_settings)
        origins = (node.origin for node in nodes if node.moved and node.origin)
        arrivals = [task for task in origins if task.file.path != file.path]
        return Revision(file, known, nodes, arrivals)


def _is_asked_for(which: set[str], first_line: int, before: Task | None, cookie: Cookie) -> bool:
    # A cookie whose last subtask has just left has nothing to count, but is in no doubt.
    counted_subtasks = before is not None and before.tasks_below > 0
    if cookie.start < first_line and (counted_subtasks or not cookie.doubtful):
        return True
    return ("doubtful" if cookie.doubtful else "plain") in which


def _entry_hunks(before: Task, after: Task) -> Iterator[Hunk]:
    """The headline gets its own hunk, so that a later edit to it does not pin the lines below."""
    old, new = before.text, after.text
    if not before.level or "\n" not in old or "\n" not in new:
        yield from diff(old, new, before.line - 1)
        return
    old_cut, new_cut = old.index("\n") + 1, new.index("\n") + 1
    if old[:old_cut] != new[:new_cut]:
        yield Hunk(before.line - 1, old[:old_cut], new[:new_cut])
    if old[old_cut:] != new[new_cut:]:
        yield from diff(old[old_cut:], new[new_cut:], before.line)


def _tree(file: PlanFile) -> list[Node]:
    style = Style(file)
    nodes = [Node(Entry(task.text, style), task) for task in file.nodes]
    for node, task in zip(nodes, file.nodes, strict=True):
        if task.parent:
            node.parent = nodes[task.parent.index]
            node.parent.children[node] = None
    if _unended(file):
        nodes[-1].entry.text += "\n"
    return nodes


def _unended(file: PlanFile) -> bool:
    return file.text[-1:] not in ("", "\n")
