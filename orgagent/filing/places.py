"""Rank the headings under which a capture could be filed.

A heading is likely if its own text, or that of its children, is like the capture's, and if its
children were written in the same way and at the same time. Each of these is a signal, and the score
is their weighted sum. `benchmarks/filing.py` fits the weights, and measures them on other plans.
"""

from collections.abc import Hashable, Iterable, Sequence
from itertools import islice
from statistics import mode
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from orgagent.filing.ngrams import Indices, NgramIndex, Scores
from orgagent.filing.profiles import profile_of
from orgagent.plan.forest import Forest
from orgagent.plan.inbox import is_inbox
from orgagent.plan.milestones import is_in_journal, is_standing_list
from orgagent.plan.status import is_someday
from orgagent.plan.task import Task

WEIGHTS = {
    "own text": 8.0,
    "parent's text": 3.3,
    "children's text": 1.0,
    "tasks": 0.9,
    "no tasks": -4.5,
    "closed": -0.6,
    "file": -3.9,
    "keyword": 0.1,
    "title length": 1.4,
    "body length": 0.8,
    "style": 0.5,
    "time": 3.4,
}
# These are chosen. Public plans have few tags and no errands, and most of their tasks are done.
CHOSEN_WEIGHTS = {"tags": 1.0, "standing list": 2.5, "reopens": -1.5}
_PROJECT_KEYWORDS = ("PROJ", "PROJECT")
_ALIKE = 0.12  # the least similarity that is worth giving as a reason
_WEAK_MATCH = 0.05  # a best match below this is noise, and must not be scaled up
_TITLE_SPREAD = 0.3  # of the logarithm of its length
_BODY_SPREAD = 0.5
_SAME_TIME_DAYS = 14


class Suggestion(NamedTuple):
    """A place for a capture, and why."""

    place: Task
    reason: str
    is_guess: bool = False  # nothing in the capture points to it


class PlaceFinder:
    """Suggests places for some captures, among all the other headings."""

    def __init__(self, forest: Forest, captures: Sequence[Task]) -> None:
        self._captures = {capture: number for number, capture in enumerate(captures)}
        self.nodes = _outside(forest, captures)
        position = {node: number for number, node in enumerate(self.nodes)}
        # A root counts as its own parent, but not as its own child.
        self._parent = np.array([position[node.parent or node] for node in self.nodes], np.intp)
        self._is_child = np.array([node.level > 0 for node in self.nodes], bool)
        self._children = self._sum_by_parent(1.0)

        known = [profile_of(node) for node in self.nodes]
        queries = [profile_of(capture).words for capture in captures]
        self._index = NgramIndex([each.words for each in known], queries)
        self._title_size = _size([each.title_length for each in known])
        self._body_size = _size([each.body_length for each in known])
        self._day = np.array([each.day for each in known])
        self._style = _Labels(each.style for each in known)
        self._keyword = _Labels(node.keyword for node in self.nodes)
        self._tags = _Labels(node.tags for node in self.nodes)

        self._tasks = self._sum_by_parent([node.status is not None for node in self.nodes])
        is_project = self._keyword.among(_PROJECT_KEYWORDS)
        self._is_closed = np.array([node.is_closed for node in self.nodes], bool)
        self._list_kind = _Labels(map(_list_kind, self.nodes))
        self._fixed_signals = {
            "tasks": np.log1p(self._tasks),
            "no tasks": (self._tasks == 0) & ~is_project,
            "closed": self._is_closed,
            "file": ~self._is_child,
        }

    def similarities(self, capture: Task) -> Scores:
        """How alike the capture's words are to those of each of `nodes`, from 0 to 1."""
        return self._index.similarities(self._captures[capture])

    def suggest(self, capture: Task, count: int) -> list[Suggestion]:
        """The likeliest places, best first."""
        alike = self.similarities(capture)
        scores = np.zeros(len(self.nodes))
        for name, signal in self.signals(capture, alike).items():
            scores += (WEIGHTS | CHOSEN_WEIGHTS)[name] * signal
        ranked = np.argsort(-scores, kind="stable")
        suggestions = self._best_of(ranked, capture, alike, count)
        if suggestions and suggestions[0].is_guess and _is_project(suggestions[0].place):
            # A general list is a better guess than a project with nothing in common.
            is_list = ~self._list_kind.among([None])[ranked]
            lists_first = np.concatenate([ranked[is_list], ranked[~is_list]])
            return self._best_of(lists_first, capture, alike, count)
        return suggestions

    def _best_of(
        self, ranked: Indices, capture: Task, alike: Scores, count: int
    ) -> list[Suggestion]:
        usable = (each for each in ranked if self._can_hold(each, alike))
        suggestions = []
        for position in islice(usable, count):
            place = self.nodes[position]
            if reason := self._reason(capture, position, alike):
                suggestions.append(Suggestion(place, reason))
            elif kind := _list_kind(place):
                is_other_kind = kind != _kind(capture)
                suggestions.append(Suggestion(place, f"it is a list of {kind}", is_other_kind))
            else:
                suggestions.append(Suggestion(place, "a guess", is_guess=True))
        return suggestions

    def signals(self, capture: Task, alike: Scores) -> dict[str, Scores]:
        """Each signal's value for each of `nodes`. Those that the capture lacks are left out."""
        profile = profile_of(capture)
        best = alike.max(initial=_WEAK_MATCH)
        title_gap = (self._title_size - _size(profile.title_length)) / _TITLE_SPREAD
        signals = self._fixed_signals | {
            "own text": alike,
            "parent's text": alike[self._parent],
            "children's text": self._share((alike / best) ** 2),
            "keyword": self._share(self._keyword.among([capture.keyword])),
            "style": self._share(self._style.among([profile.style])),
            "title length": self._share(np.exp(-(title_gap**2) / 2)),
        }
        # What is like nothing else belongs to no project.
        signals["standing list"] = self._list_kind.among([_kind(capture)]) * (1 - best)
        if not capture.is_closed:
            signals["reopens"] = self._is_closed
        tagged_alike = self._has_a_tag_of(capture)
        if tagged_alike.any():
            signals["tags"] = self._share(tagged_alike)
        if profile.body_length:
            body_gap = (self._body_size - _size(profile.body_length)) / _BODY_SPREAD
            signals["body length"] = self._share(np.exp(-(body_gap**2) / 2))
        if profile.day and self._day.any():
            signals["time"] = self._share(self._nearness_in_time(profile.day))
        return signals

    def _sum_by_parent(self, values: ArrayLike) -> Scores:
        of_children = self._is_child * np.asarray(values, float)
        return np.bincount(self._parent, of_children, minlength=len(self.nodes)).astype(float)

    def _share(self, values: ArrayLike) -> Scores:
        """The logarithm of the mean over each node's children, drawn towards the mean of all."""
        sums = self._sum_by_parent(values)
        overall = sums.sum() / max(self._children.sum(), 1) + 0.01  # the logarithm needs it over 0
        shares: Scores = np.log((sums + overall) / (self._children + 1))
        return shares

    def _nearness_in_time(self, day: int) -> Scores:
        """From 0 to 1 for each node. One with no timestamp is neither near nor far."""
        nearness = 1 / (1 + abs(self._day - day) / _SAME_TIME_DAYS)
        is_dated = self._day > 0
        filled: Scores = np.where(is_dated, nearness, nearness[is_dated].mean())
        return filled

    def _has_a_tag_of(self, capture: Task) -> Scores:
        wanted = set(capture.tags)
        return self._tags.among([tags for tags in self._tags.codes if wanted.intersection(tags)])

    def _can_hold(self, position: int, alike: Scores) -> bool:
        """Whether a node may be offered. Only the best are asked, since some tests are slow."""
        node = self.nodes[position]
        if node.is_protected or is_in_journal(node) or is_inbox(node):
            return False
        if any(above.is_cancelled for above in node.lineage()):
            return False
        if is_someday(node.all_tags):
            return False  # the move would change the capture's status
        if node.status and not self._tasks[position]:
            return node.is_open and alike[position] >= _ALIKE
        return True

    def _reason(self, capture: Task, position: int, alike: Scores) -> str | None:
        children: Indices = np.flatnonzero((self._parent == position) & self._is_child)
        best_child = max(children, key=alike.__getitem__, default=position)
        if alike[position] >= max(_ALIKE, alike[best_child]):
            return "it is about the same thing"
        if alike[best_child] >= _ALIKE:
            return f'it has "{self.nodes[best_child].name}"'
        for child in children:
            if shared := set(capture.tags).intersection(self.nodes[child].tags):
                return f"it has other tasks tagged {min(shared)}"
        return None


class _Labels:
    """One label for each node, as numbers, so that all can be compared at once."""

    def __init__(self, labels: Iterable[Hashable]) -> None:
        self.codes: dict[Any, int] = {}
        self._of_node = np.array([self.codes.setdefault(each, len(self.codes)) for each in labels])

    def among(self, labels: Iterable[Hashable]) -> NDArray[Any]:
        """For each node, whether its label is one of these."""
        return np.isin(self._of_node, [self.codes.get(label, -1) for label in labels])


def _outside(forest: Forest, waiting: Sequence[Task]) -> list[Task]:
    """The headlines and roots that are neither captures nor part of one."""
    inside = {node for capture in waiting for node in capture.subtree}
    return [node for node in forest if node not in inside]


def _kind(task: Task) -> str:
    if task.tasks_below or task.keyword in _PROJECT_KEYWORDS:
        return "projects"
    return "single tasks" if task.status else "notes"


def _list_kind(node: Task) -> str | None:
    """What most entries are, if it is a list such as "Errands" or "Projects" with open tasks."""
    if node.status or not node.open_below or not node.level or not is_standing_list(node):
        return None
    return mode(map(_kind, node.children))


def _is_project(node: Task) -> bool:
    """Whether it is one piece of work, and not an area such as "Backend" that takes any task."""
    return bool(node.status or (node.parent and _list_kind(node.parent) == "projects"))


def _size(length: ArrayLike) -> Scores:
    """A length on the scale on which lengths are compared. Very short ones all count as alike."""
    size: Scores = np.log(np.asarray(length, float) + 10)
    return size
