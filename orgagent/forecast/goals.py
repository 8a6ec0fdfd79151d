"""Pin the words of a goal, and tell when the plan has moved away from them."""

from collections.abc import Iterator
from datetime import date

import msgspec

from orgagent.forecast.baselines import label
from orgagent.plan.durations import title_words
from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Task
from orgagent.text.digest import digest

_FEWEST_STRAYS = 3


class Words(msgspec.Struct, array_like=True):
    digest: str
    text: str | None  # None if it is private


class Pin(msgspec.Struct, array_like=True):
    day: date
    title: Words
    done_when: Words | None
    tasks: list[str]  # the labels of the headlines under it


def goals_in(file: PlanFile) -> list[Task]:
    found = dict.fromkeys([*file.tagged(frozenset({"plan"})), *file.with_property("DONE_WHEN")])
    return [task for task in found if task.level and (task.is_open or task.open_below)]


def _words(goal: Task, text: str) -> Words:
    return Words(digest(*text.casefold().split()), None if goal.is_private else text)


def _done_when(goal: Task) -> Words | None:
    return _words(goal, text) if (text := goal.properties.get("DONE_WHEN")) else None


def pin_of(goal: Task, today: date) -> Pin:
    # Only a whole plan is watched for stray work, which keeps goals inside goals from counting tasks again.
    tasks = list(map(label, goal.subtree[1:])) if _is_outermost(goal) else []
    return Pin(today, _words(goal, goal.name), _done_when(goal), tasks)


def completed(pin: Pin, goal: Task, today: date) -> Pin:
    """A DONE_WHEN or steps that the goal lacked when it was pinned are pinned when they first appear."""
    if pin.done_when is None or not pin.tasks:
        fresh = pin_of(goal, today)
        return Pin(pin.day, pin.title, pin.done_when or fresh.done_when, pin.tasks or fresh.tasks)
    return pin


def _is_outermost(goal: Task) -> bool:
    return goal.has_tag("plan") or goal.parent is goal.file.root


def departures(forest: Forest, goal: Task, pin: Pin) -> Iterator[str]:
    for name, was, now in (
        ("title", pin.title, _words(goal, goal.name)),
        ("DONE_WHEN", pin.done_when, _done_when(goal)),
    ):
        if was and (not now or now.digest != was.digest):
            old = f'; it was "{was.text}"' if was.text else ""
            yield f"its {name} has {'changed' if now else 'been removed'} since it was pinned on {pin.day}{old}"
    known = set(pin.tasks)
    work = (
        [task for task in forest.active(goal)[1:] if task.is_open and not task.open_below]
        if known
        else []
    )
    new = [task for task in work if label(task) not in known]
    if len(new) < _FEWEST_STRAYS or 2 * len(new) <= len(work):
        return
    # Breaking a pinned task down is no departure, and nor is work that speaks of the same things.
    pinned = {task for task in goal.subtree[1:] if label(task) in known}
    texts = [goal.name, goal.properties.get("DONE_WHEN", ""), *(task.name for task in pinned)]
    theme = set().union(*map(title_words, texts))
    strays = [
        task
        for task in new
        if pinned.isdisjoint(task.lineage()) and theme.isdisjoint(title_words(task.name))
    ]
    if len(strays) >= _FEWEST_STRAYS and 2 * len(strays) > len(work):
        yield (
            f"{len(strays)} of its {len(work)} open tasks came after it was pinned on {pin.day} and share no word "
            f"with it or its first tasks, such as {strays[0].label(goal)}"
        )
