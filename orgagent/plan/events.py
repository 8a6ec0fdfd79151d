"""Compare two versions of a file to find the events that the daemon reacts to.

Examples are a task that was done, failed or reopened, and a milestone that was reached. Tasks are
recognised even if they were renamed or moved.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from orgagent.plan.identity import FINISHED_GROUP, OPEN_GROUP, Mark, marked, match_marks, state_of
from orgagent.plan.milestones import is_real_milestone
from orgagent.plan.status import DELIVERED
from orgagent.plan.task import Task

# Marks of vanished tasks are kept, up to this many, so that a half-written file or a cut and paste
# loses nothing.
_REMEMBERED = 2000

# `done` is any task turning done, and `near` a coarse one entering the short horizon.
EventKind = Literal["milestone", "reopened", "failure", "done", "near", "drift"]


class Event(NamedTuple):
    """Something that happened to a task, which skills can react to."""

    kind: EventKind
    task: Task


class Comparison(NamedTuple):
    """What has changed in a file since its marks were last taken."""

    events: list[Event]
    vanished: list[Mark]  # to keep beside the new version's own marks
    new_keys: dict[str, str]  # of renamed and moved tasks, by their old ones


def compare(old: Sequence[Mark], nodes: Sequence[Task]) -> Comparison:
    """Compare a file's nodes with the marks that were taken of its last version."""
    tasks = marked(nodes)
    before = match_marks(old, tasks)
    matched = set(before.values())
    # With no place, a vanished task cannot be taken for whatever stands there next.
    vanished = [mark._replace(place="") for mark in old if mark not in matched]
    new_keys = {mark.key: task.key for task, mark in before.items() if mark.key != task.key}
    return Comparison(
        events=_events(before, tasks),
        vanished=vanished[:_REMEMBERED],
        new_keys=new_keys,
    )


def _events(before: dict[Task, Mark], tasks: Sequence[Task]) -> list[Event]:
    """What each change of state means, in file order."""
    turned_done: set[Task] = set()
    # A group that is finished only by deleting or cancelling its tasks has reached nothing.
    with_new_delivery: set[Task] = set()
    for task, was in before.items():
        if task.status in DELIVERED and was.state not in DELIVERED:
            turned_done.add(task)
            with_new_delivery.update(task.lineage())

    events = []
    for task in tasks:
        state = state_of(task)
        if task not in before or before[task].state == state:
            continue
        if task in turned_done:
            events.append(Event("done", task))
        group_finished = state == FINISHED_GROUP and task in with_new_delivery
        was_finished = before[task].state in (*DELIVERED, FINISHED_GROUP)
        if (task in turned_done or group_finished) and is_real_milestone(task):
            events.append(Event("milestone", task))
        elif was_finished and (task.is_open or state == OPEN_GROUP):
            events.append(Event("reopened", task))
        elif state == "failed":
            events.append(Event("failure", task))
    return events
