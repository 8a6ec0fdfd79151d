"""Detect when a plan has drifted from its goal's recorded title and DONE_WHEN property.

The record of those two is a `Pin`.
The journal stores the structs as arrays, so the order of their fields is part of its format.
"""

from collections.abc import Iterator
from datetime import date

import msgspec

from orgagent.forecast.baselines import label
from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Task
from orgagent.text.digest import digest
from orgagent.text.similarity import BETWEEN_SPACES, title_words, words_of

_FEWEST_UNRELATED = 3  # tasks, before they are reported


class Words(msgspec.Struct, array_like=True):
    """A pinned text. Its digest ignores case and spacing."""

    digest: str
    text: str | None  # None if it is private


class Pin(msgspec.Struct, array_like=True):
    """A goal as it was first seen, or last accepted."""

    day: date
    title: Words
    done_when: Words | None
    tasks: list[str]  # the labels of the headlines under it


def goals_in(file: PlanFile) -> list[Task]:
    """Return the unfinished headlines that are plans or have a DONE_WHEN."""
    found = dict.fromkeys([*file.tagged(frozenset({"plan"})), *file.with_property("DONE_WHEN")])
    return [task for task in found if task.level and (task.is_open or task.open_below)]


def _words(goal: Task, text: str) -> Words:
    fingerprint = digest(*words_of(text, BETWEEN_SPACES))
    return Words(fingerprint, None if goal.is_private else text)


def _done_when(goal: Task) -> Words | None:
    text = goal.properties.get("DONE_WHEN")
    return _words(goal, text) if text else None


def pin_of(goal: Task, today: date) -> Pin:
    """Pin the goal as it is now."""
    tasks = []
    # Only a whole plan is checked for unrelated work, or nested goals would count tasks twice.
    if goal.has_tag("plan") or goal.parent is goal.file.root:
        tasks = list(map(label, goal.subtree[1:]))
    return Pin(today, _words(goal, goal.name), _done_when(goal), tasks)


def completed(pin: Pin, goal: Task, today: date) -> Pin:
    """Add to a pin the DONE_WHEN or the tasks that the goal lacked when it was pinned."""
    if pin.done_when and pin.tasks:
        return pin
    fresh = pin_of(goal, today)
    return Pin(pin.day, pin.title, pin.done_when or fresh.done_when, pin.tasks or fresh.tasks)


def departures(forest: Forest, goal: Task, pin: Pin) -> Iterator[str]:
    """Describe each way in which the goal has moved away from its pin."""
    yield from _rewording("title", pin.title, _words(goal, goal.name), pin.day)
    yield from _rewording("DONE_WHEN", pin.done_when, _done_when(goal), pin.day)
    if pin.tasks:
        yield from _unrelated_work(forest, goal, pin)


def _rewording(name: str, old: Words | None, new: Words | None, day: date) -> Iterator[str]:
    if not old or (new and new.digest == old.digest):
        return
    change = "changed" if new else "been removed"
    message = f"its {name} has {change} since it was pinned on {day}"
    if old.text:
        message += f'; it was "{old.text}"'
    yield message


def _unrelated_work(forest: Forest, goal: Task, pin: Pin) -> Iterator[str]:
    known = set(pin.tasks)
    work = [task for task in forest.active(goal)[1:] if task.is_open and not task.open_below]
    new = [task for task in work if label(task) not in known]
    if not _is_most_of(new, work):
        return
    # Breaking a pinned task down is no departure, and nor is work that speaks of the same things.
    pinned = {task for task in goal.subtree[1:] if label(task) in known}
    vocabulary = set(title_words(goal.properties.get("DONE_WHEN", "")))
    for task in (goal, *pinned):
        vocabulary.update(title_words(task.name))
    unrelated = []
    for task in new:
        if pinned.isdisjoint(task.lineage()) and vocabulary.isdisjoint(title_words(task.name)):
            unrelated.append(task)
    if _is_most_of(unrelated, work):
        yield (
            f"{len(unrelated)} of its {len(work)} open tasks came after it was pinned on {pin.day} "
            f"and share no word with it or its first tasks, such as {unrelated[0].label(goal)}"
        )


def _is_most_of(some: list[Task], work: list[Task]) -> bool:
    return len(some) >= _FEWEST_UNRELATED and len(some) > len(work) / 2
