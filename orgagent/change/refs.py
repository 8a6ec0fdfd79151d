"""Identify the task that a proposal refers to, and detect whether it has changed since."""

from functools import partial
from operator import attrgetter
from typing import Literal

import msgspec

from orgagent.errors import Stale
from orgagent.plan.forest import Forest
from orgagent.plan.identity import Clue, find_one
from orgagent.plan.task import Task

Relies = Literal["nothing", "entry", "subtree"]


class Ref(msgspec.Struct, frozen=True, omit_defaults=True):
    file: str
    key: str
    relies_on: Relies = "nothing"
    fingerprint: str = ""


def ref(task: Task, relies_on: Relies = "entry") -> Ref:
    """Point at a task. `relies_on` is how much of it must be unchanged when the ref is used."""
    return Ref(str(task.file.path), task.key, relies_on, _fingerprint(task, relies_on))


def resolve(forest: Forest, target: Ref) -> Task:
    """Find the task, or raise `Stale` if it is gone or what was relied on has changed."""
    file = forest.named(target.file)
    task = file.keyed(target.key) if file else None
    if file and task is None and target.fingerprint:
        # It was moved, or an ancestor was renamed.
        clue = Clue(attrgetter("fingerprint"), partial(_fingerprint, relies_on=target.relies_on))
        task = find_one(target, file.nodes, [clue])
    hint = "run the command again"
    if task is None:
        raise Stale("a task that the proposal rests on is gone", hint, target.file)
    if _fingerprint(task, target.relies_on) != target.fingerprint:
        cause = f'"{task.name}" has changed since the proposal was made'
        raise Stale(cause, hint, target.file, task.line)
    return task


def _fingerprint(task: Task, relies_on: Relies) -> str:
    if relies_on == "nothing":
        return ""
    if relies_on == "entry":
        return task.fingerprint
    return task.subtree_fingerprint
