"""Resolve org-edna's `relatives` finder and its shorthands, such as `previous-sibling`."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache, partial
from itertools import chain, islice
from typing import Any

from orgagent.org.regexp import compile_regexp
from orgagent.org.timestamps import datetime_of
from orgagent.plan.edna_syntax import Quoted, Unreadable
from orgagent.plan.match import property_value
from orgagent.plan.task import Task

# The options that each finder puts before those that it is given.
RELATIVE_FINDERS: dict[str, tuple[str, ...]] = {
    "relatives": (),
    "chain-find": (),
    "siblings": ("from-top",),
    "rest-of-siblings": ("forward-no-wrap",),
    "rest-of-siblings-wrap": ("forward-wrap",),
    "siblings-wrap": ("forward-wrap",),
    "next-sibling": ("1", "forward-no-wrap"),
    "next-sibling-wrap": ("1", "forward-wrap"),
    "previous-sibling": ("1", "backward-no-wrap"),
    "previous-sibling-wrap": ("1", "backward-wrap"),
    "first-child": ("1", "step-down"),
    "children": ("step-down",),
    "parent": ("1", "walk-up"),
    "descendants": ("walk-down",),
    "ancestors": ("walk-up",),
}
_COUNT = re.compile(r"[-+]?\d{1,9}")
_ACTIVE_STAMP = re.compile(r"<\d{4}-\d\d-\d\d[^>\n]*>")


# The walks are lazy, so that a long chain of tasks that each want one neighbour takes linear time.


def _siblings(task: Task, backwards: bool = False) -> Iterator[Task]:
    """It and its siblings. To org-edna, a headline on another level is no sibling."""
    children = task.parent.children if task.parent else []
    ordered = reversed(children) if backwards else children
    return (other for other in ordered if other.level == task.level)


def _children(parent: Task | None) -> Iterable[Task]:
    """Its children as org-edna finds them: the first, and that one's siblings."""
    if parent is None or not parent.children:
        return []
    return _siblings(parent.children[0])


def _before(task: Task) -> Iterator[Task]:
    """Its earlier siblings, the nearest first."""
    other = task.previous_sibling
    while other and other.level == task.level:
        yield other
        other = other.previous_sibling


def _after(task: Task) -> Iterator[Task]:
    other = task.next_sibling
    while other and other.level == task.level:
        yield other
        other = other.next_sibling


def _forward_wrap(task: Task) -> Iterator[Task]:
    """Its later siblings, and then the earlier ones from the top."""
    return chain(_after(task), (other for other in _siblings(task) if other.index < task.index))


def _backward_wrap(task: Task) -> Iterator[Task]:
    """Its earlier siblings, and then the later ones from the bottom."""
    from_bottom = _siblings(task, backwards=True)
    return chain(_before(task), (other for other in from_bottom if other.index > task.index))


def _upwards(task: Task) -> list[Task]:
    return [node for node in task.lineage() if node.level]


# The options that choose the candidates, in their order.
_WALKS: dict[str, Callable[[Task], Iterable[Task]]] = {
    "from-top": lambda task: _children(task.parent),
    "from-bottom": partial(_siblings, backwards=True),
    "from-current": _forward_wrap,
    "forward-wrap": _forward_wrap,
    "no-wrap": _after,
    "forward-no-wrap": _after,
    "backward-no-wrap": _before,
    "backward-wrap": _backward_wrap,
    "walk-up": lambda task: _upwards(task)[1:],
    "walk-up-with-self": _upwards,
    "walk-down": lambda task: task.subtree[1:],
    "walk-down-with-self": lambda task: task.subtree,
    "step-down": _children,
}
_FILTERS: dict[str, Callable[[Task], object]] = {
    "todo-only": lambda task: task.keyword and not task.done,
    "todo-and-done-only": lambda task: task.keyword,
    "no-comment": lambda task: not any(node.commented for node in task.lineage()),
    "no-archive": lambda task: "ARCHIVE" not in task.tags,
}
_SORT = re.compile(r"(?:priority|effort|scheduled|deadline|timestamp)-(?:up|down)|random-sort")
# The sorts that put the largest key first. org-edna's "up" and "down" do not tell.
_DESCENDING = ("priority-down", "effort-up", "scheduled-up", "deadline-up", "timestamp-up")


def count_of(finder: str, arguments: Sequence[str]) -> int:
    """How many targets the finder keeps. Zero is all, and a negative number drops the last."""
    return _read_options(finder, *arguments).count


@dataclass
class _Options:
    """What the options of a relative finder add up to. A later one overrides an earlier."""

    walk: Callable[[Task], Iterable[Task]] | None = None
    filters: list[Callable[[Task], object]] = field(default_factory=list)
    sort: str = ""
    is_reversed: bool = False
    count: int = 0


@lru_cache(maxsize=256, typed=True)  # typed, since a quoted option means something else
def _read_options(finder: str, *arguments: str) -> _Options:
    options = _Options()
    for option in (*RELATIVE_FINDERS[finder], *arguments):
        if isinstance(option, Quoted):
            options.filters.append(_string_filter(option))
        elif option in _WALKS:
            options.walk = _WALKS[option]
        elif option in _FILTERS:
            options.filters.append(_FILTERS[option])
        elif option == "no-sort":
            options.sort = ""
            options.is_reversed = False
        elif option == "reverse-sort":
            options.is_reversed = True
        elif _SORT.fullmatch(option):
            options.sort = option
        elif _COUNT.fullmatch(option):
            options.count = int(option)
    return options


def relatives(
    task: Task,
    finder: str,
    arguments: Sequence[str],
    now: datetime | None = None,
) -> list[Task]:
    """The targets of a relative finder. Like org-edna, it ignores an unknown option."""
    options = _read_options(finder, *arguments)
    if options.walk is None:
        return []
    candidates = options.walk(task)
    for is_wanted in options.filters:
        candidates = filter(is_wanted, candidates)
    count = options.count
    if count > 0 and not (options.sort or options.is_reversed):
        return list(islice(candidates, count))
    found = list(candidates)
    # The order matters only where some are left out, and a sort may be unreadable.
    if options.sort and count and count < len(found):
        found = _sorted(found, options.sort, now)
    if options.is_reversed:
        found.reverse()
    return found[:count] if count else found


def _string_filter(option: str) -> Callable[[Task], object]:
    """The test for a quoted option: `+tag`, `-tag`, or a regexp for the title."""
    if option.startswith("+"):
        return lambda task: option[1:] in task.tags
    if option.startswith("-"):
        return lambda task: option[1:] not in task.tags
    regexp = compile_regexp(option)
    return lambda task: regexp.search(task.title)


def _sorted(tasks: list[Task], order: str, now: datetime | None) -> list[Task]:
    if order == "random-sort":
        raise Unreadable("only Emacs can evaluate random-sort")
    ascending = sorted(tasks, key=partial(_sort_key, order, now))
    # org-edna's descending sorts also reverse the ties.
    return ascending[::-1] if order in _DESCENDING else ascending


def _sort_key(order: str, now: datetime | None, task: Task) -> Any:
    """The value that a sort compares. To org-edna, a missing date is the present moment."""
    name = order.partition("-")[0]
    key: object
    if name == "priority":
        key = property_value(task, "PRIORITY")
    elif name == "effort":
        key = task.effort_minutes
    elif name == "timestamp":
        stamp = _ACTIVE_STAMP.search(task.heading + task.body)
        key = datetime_of(stamp[0]) if stamp else now
    else:
        key = datetime_of(task.planning.get(name.upper())) or now
    if key is None:
        raise Unreadable(f"{order} needs a value that the heading on line {task.line} lacks")
    return key
