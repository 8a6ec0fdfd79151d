"""`Draft`: an in-memory copy of the Org files that a change touches, for operations to edit.

A `Forest` (the files as they were read) never changes, so the first use of a file copies it into a
tree of `Node`s. Operations edit and move those nodes, and `Draft.revisions` joins them into each
file's new text. An entry's text may change only after `Draft.edit` has recorded a permit for it:
`gate`, the check before writing, refuses any other change.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Literal, NamedTuple

from orgagent.change.parts import line_parts, property_parts
from orgagent.change.refs import Ref, resolve
from orgagent.org.cookies import Cookie, counts_recursively, wrong_cookies
from orgagent.org.entry import Entry
from orgagent.org.hunks import Hunk, diff, lacks_final_newline
from orgagent.org.levels import level_step
from orgagent.org.style import Style
from orgagent.org.syntax import PLANNING_ITEM, PROPERTY
from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Task

# The cookies in an entry's headline; all that are surely statistics; those that may be prose.
CookieKind = Literal["headline", "plain", "doubtful"]


@dataclass(eq=False, slots=True)
class Node:
    """An entry that can be edited and moved, with the task that it was copied from."""

    entry: Entry
    origin: Task | None  # None for a new headline
    parent: "Node | None" = None
    children: dict["Node", None] = field(default_factory=dict)  # an ordered set, for quick removal
    moved: bool = False

    def lineage(self) -> Iterator["Node"]:
        """Itself, then each ancestor up to the root."""
        node: Node | None = self
        while node:
            yield node
            node = node.parent

    def subtree(self) -> Iterator["Node"]:
        """Itself and its descendants, in file order."""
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
    """One file before and after a change."""

    before: PlanFile
    after: PlanFile
    # In the order of `after.nodes`; empty where several drafts have followed one another.
    nodes: list[Node]
    arrivals: Sequence[Task] = ()  # the entries that come from other files, as they were there

    @property
    def changes_text(self) -> bool:
        return self.before.text != self.after.text

    @property
    def hunks(self) -> list[Hunk]:
        """The edits to make. Only entries that stayed are compared, which keeps this linear."""
        before, after = self.before, self.after
        if not self.nodes:
            return list(diff(before.text, after.text))
        hunks: list[Hunk] = []
        old_at = new_at = 0
        for old, new in self._unmoved():
            if (old, new) != (old_at, new_at):
                hunks.append(self._replacement(range(old_at, old), range(new_at, new)))
            if old < len(before.nodes) and before.nodes[old].text != after.nodes[new].text:
                hunks += _entry_hunks(before.nodes[old], after.nodes[new])
            old_at, new_at = old + 1, new + 1
        return hunks

    def _unmoved(self) -> Iterator[tuple[int, int]]:
        """The old and the new index of each entry that stayed, and last those of the file's end."""
        for index, node in enumerate(self.nodes):
            if node.origin and node.origin.file is self.before and not node.moved:
                yield node.origin.index, index
        yield len(self.before.nodes), len(self.after.nodes)

    def _replacement(self, old: range, new: range) -> Hunk:
        """The hunk that replaces one run of whole entries with another."""
        before, after = self.before, self.after
        removed = before.text[before.starts[old.start] : before.starts[old.stop]]
        added = after.text[after.starts[new.start] : after.starts[new.stop]]
        line = before.line_numbers[old.start] - 1
        if old.start == len(before.nodes) and lacks_final_newline(before.text):
            line += 1
        return Hunk(line, removed, added)


class _Tree(NamedTuple):
    file: PlanFile
    nodes: list[Node]  # by the index that each task has in `file`; the root is first


class Draft:
    """The edited trees, with what the gate needs to know about the operations' intent."""

    def __init__(self, forest: Forest, now: datetime) -> None:
        self.forest = forest
        self.now = now
        self.actor = ""  # of the proposal that is being applied
        self.permits: dict[Node, EditPermit] = {}
        # Archive headings that were found or made, by their file's root and their location.
        self.containers: dict[tuple[Node, str], Node] = {}
        # Headlines that are gone, and those that took in their text.
        self.merged: dict[Task, Node] = {}
        self.relocated: list[Task] = []  # subtrees that must mean the same where they now stand
        self.archive_moves: set[Task] = set()  # subtrees that go to an archive file, or come back
        self.renames: set[str] = set()  # the old names of tags and keywords
        self.restated: set[Task] = set()  # tasks whose dependencies are changed on purpose
        self.given_hours: set[Task] = set()  # tasks that are scheduled for a chosen time of day
        # What each rewritten link now says; empty for a footnote that needs no more checking.
        self.new_links: dict[tuple[Task, str], str] = {}
        self.serial = count()  # tells new IDs apart
        self.new_settings: set[Path] = set()  # files whose `#+` lines must be read again
        self.new_variables: dict[Path, str] = {}  # the Local Variables that new files end with
        self._trees: dict[Path, _Tree] = {}
        self._rendered: dict[Path, PlanFile] = {}
        self._titles: dict[Node, dict[str, Node]] = {}
        self._recounts: dict[Node, set[CookieKind]] = {}

    @property
    def is_rearranged(self) -> bool:
        """Whether any headline was added, moved or merged."""
        return bool(self.merged) or any(node.moved for node in self.permits)

    def replaces_any(self, parts: set[str]) -> bool:
        """Whether an operation has declared that it replaces one of these parts, in any entry."""
        return any(not permit.replaces.isdisjoint(parts) for permit in self.permits.values())

    def is_archive_move(self, task: Task) -> bool:
        """Whether the task is in a subtree that goes to an archive file, or comes back."""
        return not self.archive_moves.isdisjoint(task.lineage())

    def task(self, target: Ref) -> Task:
        """Resolve a reference in the files as they were before any edit."""
        return resolve(self.forest, target)

    def node(self, task: Task) -> Node:
        """The editable copy of a task."""
        file = task.file
        if file.path not in self._trees:
            self._trees[file.path] = _Tree(file, _tree(file))
        return self._trees[file.path].nodes[task.index]

    def edit(self, node: Node, replaces: Iterable[str] = ()) -> Entry:
        """Declare the node a target. `replaces` names the parts that the gate will let go."""
        permit = self.permits.setdefault(node, EditPermit(set(), set()))
        permit.replaces.update(replaces)
        permit.actors.add(self.actor)
        return node.entry

    def rewrite(self, node: Node, change: Callable[[str], str]) -> None:
        """Change parts of lines, declaring those lines alone as replaced."""
        lines = node.entry.text.split("\n")
        for number, old in enumerate(lines):
            new = change(old)
            if new == old:
                continue
            lines[number] = new
            parts = _replaced_parts(old, new)
            if node.entry.level and number == 0:
                parts.append("title")
            self.edit(node, parts)
        node.entry.text = "\n".join(lines)

    def heading(self, parent: Node, title: str, in_order: bool = False) -> Node:
        """The child with this title, which is made if there is none.

        A new one goes last, or with `in_order` before the first later date, as in a date tree.
        """
        if parent not in self._titles:
            self._titles[parent] = _children_by_title(parent)
        titles = self._titles[parent]
        if title in titles:
            return titles[title]
        position = None
        if in_order:
            later = [other for other in titles if other[:1].isdigit() and other > title]
            if later:
                position = list(parent.children).index(titles[min(later)])
        titles[title] = self.add(parent, title + "\n", position)
        return titles[title]

    def add(self, parent: Node, text: str, position: int | None = None) -> Node:
        """Make a headline under a parent. `text` is the entry without its stars."""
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
        """Hang a subtree under a parent, at its siblings' level if it has any."""
        root.parent = parent
        step = level_step(parent.entry.style.settings) if parent.entry.level else 1
        self.set_level(root, sibling_level or parent.entry.level + step)

    def set_level(self, root: Node, level: int) -> None:
        """Promote or demote a subtree that is being moved."""
        shift = level - root.entry.level
        for node in root.subtree():
            node.moved = True
            self.edit(node).set_level(node.entry.level + shift)

    def recount(self, node: Node, which: CookieKind = "headline") -> None:
        """Refresh the `headline`'s, `plain` or `doubtful` cookies once all operations have run."""
        self._recounts.setdefault(node, set()).add(which)
        while node.parent and node.parent.origin and counts_recursively(node.parent.origin):
            node = node.parent
            self._recounts.setdefault(node, set()).add("headline")

    def revisions(self) -> list[Revision]:
        """Render each file whose text has changed, with its cookies counted again."""
        revisions = []
        for file, nodes in self._trees.values():
            revision = self._render(file, nodes[0])
            if self._update_cookies(revision):
                revision = self._render(file, nodes[0])
            if revision.changes_text:
                revisions.append(revision)
        return revisions

    def _update_cookies(self, revision: Revision) -> bool:
        """Carry out the recounts on the rendered outline, and say whether any cookie changed."""
        changed = False
        for node, task in zip(revision.nodes, revision.after.nodes, strict=False):
            kinds = self._recounts.get(node)
            if not kinds or task.is_protected:
                continue
            cookies = _cookies_to_update(task, node.origin, kinds)
            if cookies:
                self.edit(node).set_cookies(cookies)
                changed = True
        return changed

    def _render(self, file: PlanFile, root: Node) -> Revision:
        nodes = list(root.subtree())
        text = "".join(node.entry.text for node in nodes)
        if lacks_final_newline(file.text) and not text.endswith("\n\n"):
            text = text.removesuffix("\n")
        # The gate renders several times, and parsing is the costly part.
        after = self._rendered.get(file.path, file)
        if text != after.text:
            after = file.with_text(text, new_settings=file.path in self.new_settings)
            self._rendered[file.path] = after
        arrivals = []
        for node in nodes:
            if node.moved and node.origin and node.origin.file.path != file.path:
                arrivals.append(node.origin)
        return Revision(file, after, nodes, arrivals)


def _replaced_parts(old: str, new: str) -> list[str]:
    """The parts that go when one line of an entry is replaced by another."""
    parts = line_parts(old)
    for name, stamp in PLANNING_ITEM.findall(old):
        if stamp not in new:
            parts.append(name.upper())
    for name, _ in PROPERTY.findall(old + "\n"):
        parts += property_parts([name.rstrip("+")])
    return parts


def _children_by_title(parent: Node) -> dict[str, Node]:
    """Of children with the same title, the first wins."""
    return {child.origin.title: child for child in reversed(parent.children) if child.origin}


def _cookies_to_update(task: Task, before: Task | None, kinds: set[CookieKind]) -> list[Cookie]:
    """The task's wrong cookies that are of the kinds asked for."""
    headline_end = 0
    if "headline" in kinds and task.level:
        headline_end = len(task.text.partition("\n")[0])
    # A cookie whose last subtask has just left has nothing to count, but is in no doubt.
    counted_subtasks = before is not None and before.tasks_below > 0
    cookies = []
    for cookie in wrong_cookies(task):
        is_sure = counted_subtasks or not cookie.doubtful
        kind = "doubtful" if cookie.doubtful else "plain"
        if kind in kinds or (cookie.start < headline_end and is_sure):
            cookies.append(cookie)
    return cookies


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
    """Copy a file into nodes, in file order. Each then ends in a line feed."""
    style = Style(file)
    nodes = [Node(Entry(task.text, style), task) for task in file.nodes]
    for node, task in zip(nodes, file.nodes, strict=True):
        if task.parent:
            node.parent = nodes[task.parent.index]
            node.parent.children[node] = None
    if lacks_final_newline(file.text):
        nodes[-1].entry.text += "\n"
    return nodes
