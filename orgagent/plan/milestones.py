"""Notice what happened between two versions of a file, following tasks across renames and moves."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from orgagent.digest import digest
from orgagent.plan.containers import is_real_milestone
from orgagent.plan.task import Task

# Marks of vanished tasks are kept, up to this many, so that a half-written file or a cut and paste loses nothing.
_REMEMBERED = 2000


class Mark(NamedTuple):
    """What we remember of a task or group. It holds digests and no text."""

    key: str
    title: str
    children: str
    place: str
    state: str


# `done` is any task turning done, and `near` a coarse one entering the short horizon.
EventKind = Literal["milestone", "reopened", "failure", "done", "near", "drift"]


class Event(NamedTuple):
    kind: EventKind
    task: Task


class Comparison(NamedTuple):
    events: list[Event]
    marks: list[Mark]  # to compare with next time
    new_keys: dict[str, str]  # of renamed and moved tasks, by their old ones


def marks_of(nodes: Sequence[Task]) -> dict[Task, Mark]:
    marks = {}
    for parent in nodes:
        for position, node in enumerate(parent.children):
            if (node.status or node.tasks_below) and parent not in parent.file.encrypted:
                children = digest(*(child.name for child in node.children), length=8) if node.children else ""
                place = digest(parent.key, str(position), length=8)
                state = node.status or ("finished" if node.is_finished else "group")
                marks[node] = Mark(node.key, digest(node.name, length=8), children, place, state)
    return {node: marks[node] for node in nodes if node in marks}


def follow(old: Sequence[Mark], new: dict[Task, Mark]) -> dict[Task, Mark]:
    """The old mark of each task that has one."""
    found: dict[Task, Mark] = {}
    left_old, left_new = list(old), list(new)
    clues: list[Callable[[Mark], object]] = [
        lambda mark: mark.key,
        lambda mark: (mark.title, mark.children),
        lambda mark: mark.title,
        lambda mark: mark.children,
    ]
    for clue in clues:
        sides: dict[object, tuple[list[Mark], list[Task]]] = defaultdict(lambda: ([], []))
        for mark in left_old:
            sides[clue(mark)][0].append(mark)
        for task in left_new:
            sides[clue(new[task])][1].append(task)
        found |= {
            tasks[0]: marks[0] for value, (marks, tasks) in sides.items() if value and len(marks) == len(tasks) == 1
        }
        taken = set(found.values())
        left_old = [mark for mark in left_old if mark not in taken]
        left_new = [task for task in left_new if task not in found]
    # What is left was renamed in place, if it stands where a vanished task stood.
    by_place = {mark.place: mark for mark in reversed(left_old)}
    return found | {task: by_place[new[task].place] for task in left_new if new[task].place in by_place}


def compare(old: Sequence[Mark], nodes: Sequence[Task]) -> Comparison:
    marks = marks_of(nodes)
    before = follow(old, marks)
    delivered = ("done", "closed")
    turned_done = {task for task, mark in before.items() if task.status in delivered and mark.state not in delivered}
    over_done = {node for task in turned_done for node in task.lineage()}
    events = []
    for task, mark in marks.items():
        if (was := before.get(task)) is None or was.state == mark.state:
            continue
        if task in turned_done:
            events.append(Event("done", task))
        finished = task in turned_done or (mark.state == "finished" and task in over_done)
        if finished and is_real_milestone(task):
            events.append(Event("milestone", task))
        elif was.state in (*delivered, "finished") and (task.is_open or mark.state == "group"):
            events.append(Event("reopened", task))
        elif mark.state == "failed":
            events.append(Event("failure", task))
    taken = set(before.values())
    vanished = [mark._replace(place="") for mark in old if mark not in taken]
    new_keys = {mark.key: task.key for task, mark in before.items() if mark.key != task.key}
    return Comparison(events, [*marks.values(), *vanished[:_REMEMBERED]], new_keys)
