"""The org-edna finders that name headlines by where they stand."""

from collections.abc import Callable, Sequence

from orgagent.plan.task import Task


class Unreadable(Exception):
    """Something that only Emacs could evaluate."""


def _siblings(task: Task) -> list[Task]:
    return [other for other in task.parent.children if other is not task] if task.parent else []


def _before(task: Task) -> list[Task]:
    return [other for other in _siblings(task) if other.index < task.index][::-1]


def _after(task: Task) -> list[Task]:
    return [other for other in _siblings(task) if other.index > task.index]


def _ancestors(task: Task) -> list[Task]:
    return [node for node in task.lineage() if node.level][1:]


_MANY: dict[str, Callable[[Task], list[Task]]] = {
    "ancestors": _ancestors,
    "children": lambda task: task.children,
    "descendants": lambda task: task.subtree[1:],
    "siblings": _siblings,
    "rest-of-siblings": _after,
    "rest-of-siblings-wrap": lambda task: _after(task) + _before(task)[::-1],
    "siblings-wrap": lambda task: _after(task) + _before(task)[::-1],
}
ONE: dict[str, Callable[[Task], list[Task]]] = {
    "self": lambda task: [task],
    "parent": _ancestors,
    "first-child": lambda task: task.children,
    "next-sibling": _after,
    "next-sibling-wrap": _MANY["siblings-wrap"],
    "previous-sibling": _before,
    "previous-sibling-wrap": lambda task: _before(task) + _after(task)[::-1],
}
FINDERS = _MANY | ONE
_FILTERS: dict[str, Callable[[Task], object]] = {
    "todo-only": lambda task: task.keyword and not task.done,
    "todo-and-done-only": lambda task: task.keyword,
    "no-comment": lambda task: not task.commented,
    "no-archive": lambda task: "ARCHIVE" not in task.all_tags,
}


def find(task: Task, finder: str, options: Sequence[str]) -> list[Task]:
    # The usual two in constant time, so that a long chain of them is linear.
    if finder in ("previous-sibling", "next-sibling") and not options:
        sibling = task.previous_sibling if finder == "previous-sibling" else task.next_sibling
        return [sibling] if sibling else []
    found = FINDERS[finder](task)
    for option in options:
        if option in _FILTERS:
            found = list(filter(_FILTERS[option], found))
        elif option[:1] in ("+", "-") and not option[1:].isdigit():
            found = [other for other in found if (option[1:] in other.all_tags) == (option[0] == "+")]
        else:
            raise Unreadable(f"orgagent does not know the option {option} of {finder}")
    return found[:1] if finder in ONE else found
