"""Notice what happened between two versions of a file, following tasks across renames and moves."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from orgagent.plan.identity import Mark, marks_of, match_marks
from orgagent.plan.milestones import is_real_milestone
from orgagent.plan.task import Task

# Marks of vanished tasks are kept, up to this many, so that a half-written file or a cut and paste loses nothing.
_REMEMBERED = 2000


# `done` is any task turning done, and `near` a coarse one entering the short horizon.
EventKind = Literal["milestone", "reopened", "failure", "done", "near", "drift"]


class Event(NamedTuple):
    kind: EventKind
    task: Task


class Comparison(NamedTuple):
    events: list[Event]
    marks: list[Mark]  # to compare with next time
    new_keys: dict[str, str]  # of renamed and moved tasks, by their old ones


def compare(old: Sequence[Mark], nodes: Sequence[Task]) -> Comparison:
    marks = marks_of(nodes)
    before = match_marks(old, marks)
    delivered = ("done", "closed")
    turned_done = {
        task
        for task, mark in before.items()
        if task.status in delivered and mark.state not in delivered
    }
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
