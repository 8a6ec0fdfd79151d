"""Rank the headings under which a captured entry could be refiled, and say why.

A heading's score is a weighted sum of the evidence from `signals`. The cheap (`broad`) signals pick
a shortlist from all headings. The costlier (`close`) ones, which compare the capture with a
heading's children, then order it.
"""

import re
from collections.abc import Iterable, Sequence
from statistics import mode
from typing import NamedTuple

import numpy as np

from orgagent.filing.signals import PROJECT_KEYWORDS, WEIGHTS, Headings, Signals, WordMatch
from orgagent.filing.word_index import Indices, Scores
from orgagent.plan.forest import Forest
from orgagent.plan.inbox import is_inbox
from orgagent.plan.milestones import is_in_journal, is_standing_list
from orgagent.plan.status import is_someday
from orgagent.plan.task import Task

# These are chosen, since public plans have no errands, and most of their tasks are done.
_CHOSEN_WEIGHTS = {"standing list": 2.5, "reopens": -1.0, "routines": -3.0}
_SHORTLIST = 60
_LISTS_SHORTLISTED = 5  # besides those
_CLEARLY_ALIKE = 0.3  # from this similarity to any entry on, a list is not favoured
_ALIKE = 0.12  # the least similarity that is worth giving as a reason
_SOMEDAY_NAME = re.compile(
    r"(?:\W*(?:some ?day|maybe))+(?:\W+(?:list|projects|tasks|ideas))?\W*", re.IGNORECASE
)


class Suggestion(NamedTuple):
    """A place for a capture, and why."""

    place: Task
    reason: str
    is_guess: bool = False  # nothing in the capture points to it


class Shortlist(NamedTuple):
    """The likeliest places for a capture, with the evidence for each."""

    places: Indices  # positions in `PlaceFinder.nodes`
    signals: Signals
    alike: Scores  # for all of the nodes


class PlaceFinder:
    """Suggests places for some captures, among all the other headings."""

    def __init__(self, forest: Forest, captures: Sequence[Task]) -> None:
        inside = {node for capture in captures for node in capture.subtree}
        self.nodes = [node for node in forest if node not in inside]
        self._headings = Headings(self.nodes)
        self._structure_score = _score(self._headings.structure)
        self._is_closed = np.array([node.is_closed for node in self.nodes], bool)
        self._is_single_task = self._headings.is_task & (self._headings.tasks == 0)
        # It grows as places are looked at, since some of the tests are slow.
        self._is_ruled_out = self._is_single_task & self._is_closed
        self._allowed: set[int] = set()
        self._list_kinds = np.array([_list_kind(node) for node in self.nodes], "U12")
        self._lists = np.flatnonzero(self._list_kinds != "")

    def suggest(self, capture: Task, count: int) -> list[Suggestion]:
        """The likeliest places, best first."""
        places, signals, alike = self.shortlist(capture)
        ranked = places[np.argsort(-_score(signals), kind="stable")]
        suggestions = self._best_of(ranked, capture, alike, count)
        if suggestions and suggestions[0].is_guess and _is_project(suggestions[0].place):
            # A general list is a better guess than a project with nothing in common.
            lists_first = sorted(ranked, key=lambda place: not self._list_kinds[place])
            return self._best_of(lists_first, capture, alike, count)
        return suggestions

    def _best_of(
        self, ranked: Iterable[int], capture: Task, alike: Scores, count: int
    ) -> list[Suggestion]:
        """The first few. Where a general list could take it, no closed project is guessed at."""
        avoids_closed = not capture.is_closed and len(self._lists) > 0
        suggestions = []
        for position in ranked:
            suggestion = self._suggestion(capture, position, alike)
            if not (avoids_closed and suggestion.is_guess and suggestion.place.is_closed):
                suggestions.append(suggestion)
            if len(suggestions) == count:
                break
        return suggestions

    def shortlist(self, capture: Task) -> Shortlist:
        """The places that the broad signals favour, in file order, with all their signals."""
        match = self._headings.match(capture)
        broad = self._headings.word_signals(match) | self._chosen_signals(capture, match)
        scores = self._structure_score + _score(broad)
        # A single task becomes a project only for something that is like it.
        is_eligible = ~self._is_single_task | (match.alike >= _ALIKE)
        places = np.union1d(
            self._best_allowed(np.flatnonzero(is_eligible), scores, _SHORTLIST),
            self._best_allowed(self._lists, scores, _LISTS_SHORTLISTED),
        )
        signals = {name: each[places] for name, each in (self._headings.structure | broad).items()}
        if len(places):
            signals |= self._headings.close_signals(capture, match, places)
        if not capture.repeats:
            signals["routines"] = np.array([_holds_routines(self.nodes[each]) for each in places])
        return Shortlist(places, signals, match.alike)

    def _chosen_signals(self, capture: Task, match: WordMatch) -> Signals:
        # What is like nothing else belongs to no project.
        lists = self._lists[self._list_kinds[self._lists] == _kind(capture)]
        signals: Signals = {"standing list": np.zeros(len(self.nodes))}
        signals["standing list"][lists] = max(1 - match.alike.max(initial=0) / _CLEARLY_ALIKE, 0)
        if not capture.is_closed:
            signals["reopens"] = self._is_closed.astype(float)
        return signals

    def _best_allowed(self, places: Indices, scores: Scores, count: int) -> Indices:
        """Of some places, the best that may be offered, in no order."""
        while True:
            places = places[~self._is_ruled_out[places]]
            best: Indices = places
            if len(places) > count:
                best = places[np.argpartition(-scores[places], count)[:count]]
            for place in set(best.tolist()) - self._allowed:
                if _can_hold_captures(self.nodes[place]):
                    self._allowed.add(place)
                else:
                    self._is_ruled_out[place] = True
            if not self._is_ruled_out[best].any():
                return best

    def _suggestion(self, capture: Task, position: int, alike: Scores) -> Suggestion:
        place = self.nodes[position]
        if reason := self._reason(capture, position, alike):
            return Suggestion(place, reason)
        if kind := str(self._list_kinds[position]):
            return Suggestion(place, f"it is a list of {kind}", is_guess=kind != _kind(capture))
        return Suggestion(place, "a guess", is_guess=True)

    def _reason(self, capture: Task, position: int, alike: Scores) -> str | None:
        children = self._headings.children(position)
        best_child = max(children, key=alike.__getitem__, default=position)
        if alike[position] >= max(_ALIKE, alike[best_child]):
            return "it is about the same thing"
        if alike[best_child] >= _ALIKE:
            return f'it has "{self.nodes[best_child].name}"'
        for child in children:
            if shared := set(capture.tags).intersection(self.nodes[child].tags):
                return f"it has other tasks tagged {min(shared)}"
        return None


def _score(signals: Signals) -> Scores:
    weights = WEIGHTS | _CHOSEN_WEIGHTS
    return np.asarray(sum(weights[name] * signal for name, signal in signals.items()))


def _can_hold_captures(node: Task) -> bool:
    if node.is_protected or is_in_journal(node) or is_inbox(node):
        return False
    if any(above.is_cancelled or _is_for_someday(above) for above in node.lineage()):
        return False
    return not (is_someday(node.all_tags) or _holds_only_someday(node))


def _is_for_someday(node: Task) -> bool:
    """Whether its keyword sets it aside, or its name does, as in "Someday/Maybe"."""
    if node.status:
        return node.status == "someday"
    name = node.name if node.level else node.file.path.stem
    return _SOMEDAY_NAME.fullmatch(name) is not None


def _holds_only_someday(node: Task) -> bool:
    """Whether it is a list of several tasks that are all set aside, whatever its name."""
    if node.status or len(node.children) < 2:
        return False
    return all(child.status == "someday" for child in node.children)


def _holds_routines(node: Task) -> bool:
    """Whether it is a list of habits or other tasks that repeat."""
    return bool(node.tasks_below) and all(child.repeats for child in node.children)


def _kind(task: Task) -> str:
    if task.tasks_below or task.keyword in PROJECT_KEYWORDS:
        return "projects"
    return "single tasks" if task.status else "notes"


def _list_kind(node: Task) -> str:
    """What most entries are, if it is a list such as "Errands" or "Projects" with open tasks."""
    if node.status or not node.open_below or not node.level or not is_standing_list(node):
        return ""
    return mode(map(_kind, node.children))


def _is_project(node: Task) -> bool:
    """Whether it is one piece of work, and not an area such as "Backend" that takes any task."""
    return bool(node.status or (node.parent and _list_kind(node.parent) == "projects"))
