"""Find a task again after its file has been edited.

A task's key (its internal name) changes when it is moved, gets an ID, or it or an ancestor is
renamed. So code that must find it later stores digests of its parts, called clues. `find_again`
tries them from the most to the least reliable, and trusts one only if it matches a single task.

The journal (orgagent's database) stores clues in three records: `Ref` for a proposed change,
`Anchor` for a task that is being worked on, and `Mark` for the daemon to detect changes of state.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

import msgspec

from orgagent.org.blocks import without
from orgagent.org.notes import without_notes
from orgagent.org.syntax import COOKIE
from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Task
from orgagent.text.digest import digest

Record = TypeVar("Record", bound=Hashable)

# The states in the marks of headings that have no keyword.
OPEN_GROUP = "group"
FINISHED_GROUP = "finished"

# The properties that do not say what is to be done.
_NO_INSTRUCTION = frozenset({"ID", "EFFORT", "LAST_REPEAT"})
_CHECKBOX = re.compile(r"\[[ X-]\]")
_MARK_LENGTH = 8


class Clue(NamedTuple):
    """One way to recognise a task. An empty value tells nothing."""

    kept: Callable[[Any], Hashable]  # its value in a record
    found: Callable[[Task], Hashable]  # its value for a task as it is now


def find_again(
    records: Iterable[Record], tasks: Iterable[Task], clues: Sequence[Clue]
) -> dict[Task, Record]:
    """Pair the tasks with the records that were made of them. Some of each may stay unpaired."""
    paired: dict[Task, Record] = {}
    records_left = list(records)
    tasks_left = list(tasks)
    for clue in clues:
        if not records_left:
            break
        records_by_value = _grouped(records_left, clue.kept)
        for value, candidates in _grouped(tasks_left, clue.found).items():
            holders = records_by_value.get(value, [])
            if value and len(holders) == len(candidates) == 1:
                paired[candidates[0]] = holders[0]
        taken = set(paired.values())
        records_left = [record for record in records_left if record not in taken]
        tasks_left = [task for task in tasks_left if task not in paired]
    return paired


def find_one(record: Hashable, tasks: Iterable[Task], clues: Sequence[Clue]) -> Task | None:
    """The task that one record was made of, if a clue singles it out."""
    return next(iter(find_again([record], tasks, clues)), None)


def _grouped(items: list[Any], value_of: Callable[[Any], Hashable]) -> dict[Hashable, list[Any]]:
    groups = defaultdict(list)
    for item in items:
        groups[value_of(item)].append(item)
    return groups


class Anchor(msgspec.Struct, frozen=True):
    """The clues to one task that is being worked on, and so may change its state and its log."""

    file: str
    key: str
    content: str
    children: str


def anchor(task: Task) -> Anchor:
    """Take the clues by which `locate` will find the task."""
    return Anchor(str(task.file.path), task.key, content(task), _children_digest(task))


def content(task: Task) -> str:
    """A digest of what a task asks for, without its state, log, tags, dates and ticks."""
    task = task.original
    instructions = without(without_notes(task.body), frozenset({":logbook"}))
    words = _CHECKBOX.sub("", COOKIE.sub("", instructions)).split()
    properties = sorted(
        f"{name} {value}" for name, value in task.properties.items() if name not in _NO_INSTRUCTION
    )
    return digest(task.name, *properties, *words)


def _children_digest(task: Task, length: int = 16) -> str:
    children = task.original.children
    if not children:
        return ""
    return digest(*(child.name for child in children), length=length)


_BY_CONTENT = Clue(attrgetter("content"), content)
_BY_CHILDREN = Clue(attrgetter("children"), _children_digest)


def locate(forest: Forest, wanted: Anchor) -> Task | None:
    """The task that an anchor was made for, if it is still there."""
    file = forest.named(wanted.file)
    if file is None:
        return None
    if task := file.by_key.get(wanted.key):
        return task
    return find_one(wanted, file.active, (_BY_CONTENT, _BY_CHILDREN))


class Mark(NamedTuple):
    """The clues to a task or a group, with the state that it had. It holds digests and no text."""

    key: str
    title: str
    children: str  # their titles
    place: str  # its parent, and its position there
    state: str  # its status, `OPEN_GROUP` or `FINISHED_GROUP`


def marked(nodes: Sequence[Task]) -> list[Task]:
    """The nodes that get a mark: tasks and groups whose parents are among the nodes."""
    parents = {node for node in nodes if node not in node.file.encrypted}
    return [node for node in nodes if node.parent in parents and (node.status or node.tasks_below)]


def marks_of(nodes: Sequence[Task]) -> dict[Task, Mark]:
    """The mark of each node that gets one."""
    marks = {}
    for node in marked(nodes):
        marks[node] = Mark(
            key=node.key,
            title=_title_digest(node),
            children=_short_children_digest(node),
            place=_place_digest(node),
            state=state_of(node),
        )
    return marks


def _title_digest(node: Task) -> str:
    return digest(node.name, length=_MARK_LENGTH)


def _short_children_digest(node: Task) -> str:
    return _children_digest(node, _MARK_LENGTH)


def _place_digest(node: Task) -> str:
    assert node.parent
    position = node.file.derived(_sibling_positions)[node.index]
    return digest(node.parent.key, str(position), length=_MARK_LENGTH)


def _sibling_positions(file: PlanFile) -> list[int]:
    """Each node's position among its parent's children, by its index."""
    children_so_far: Counter[Task | None] = Counter()
    positions = []
    for node in file.nodes:
        positions.append(children_so_far[node.parent])
        children_so_far[node.parent] += 1
    return positions


def state_of(node: Task) -> str:
    """The state that its mark holds."""
    if node.status:
        return node.status
    return FINISHED_GROUP if node.is_finished else OPEN_GROUP


def _title_and_children(node: Task) -> Hashable:
    return _title_digest(node), _short_children_digest(node)


_MARK_CLUES = (
    Clue(attrgetter("key"), attrgetter("key")),
    Clue(attrgetter("title", "children"), _title_and_children),
    Clue(attrgetter("title"), _title_digest),
    Clue(attrgetter("children"), _short_children_digest),
    # A task that stands where a vanished one stood was renamed in place.
    Clue(attrgetter("place"), _place_digest),
)


def match_marks(old: Sequence[Mark], tasks: Iterable[Task]) -> dict[Task, Mark]:
    """The old mark of each task that has one. Most are found by their keys, with no more work."""
    return find_again(old, tasks, _MARK_CLUES)
