"""Compute the weighted scores by which a captured entry is matched to a heading to refile under.

Each score is a named signal. The "broad" signals are cheap enough to compute for every heading. The
"close" ones compare the entry with each child of a heading, so only the likeliest headings get
them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from orgagent.filing.profiles import stems_by_node, title_stems
from orgagent.filing.siblings import SiblingGroups
from orgagent.filing.word_index import Indices, Scores, WordIndex
from orgagent.plan.task import Task

Signals = dict[str, Scores]

# `benchmarks/filing.py` fits these on some plans, and measures them on others.
WEIGHTS = {
    "single tasks": 1.2,
    "children": 0.26,
    "one task": 0.79,
    "no tasks": -3.99,
    "empty section": 5.87,
    "file": -3.27,
    "group's words": 0.28,
    "own words": 0.38,
    "title's words": 2.2,
    "best child": -1.34,
    "related words": 0.25,
    "cousins' words": 3.52,
    "nearby words": 0.82,
    "as alike as its children": 0.35,
    "title length": 0.95,
    "first word": 0.21,
    "first word's shape": 0.22,
    "title features": 0.29,
    "body features": 0.34,
    "keyword": 0.15,
    "priority": 0.65,
    "tags": 0.76,
    "time": 3.17,
}
PROJECT_KEYWORDS = ("PROJ", "PROJECT")
_WEAK_MATCH = 0.1  # a best match below this is noise, and must not be scaled up
_FLOOR = 0.02  # added to a mean similarity, since its logarithm needs it over 0
_CHILDREN_COMPARED = 60  # the last ones of a heading
_NEARBY = 6  # headlines; a neighbour's weight falls by e over this distance
_CLOSEST_FOLLOWED = 3  # entries


class WordMatch(NamedTuple):
    """How a capture's words compare with those of each heading."""

    alike: Scores  # to its own words, from 0 to 1
    best: float  # the greatest of these
    likelihoods: Scores  # under its words and its children's


class Headings:
    """The headlines and roots that could be places, in file order, with their words indexed."""

    def __init__(self, nodes: Sequence[Task]) -> None:
        self.nodes = nodes
        position = {node: number for number, node in enumerate(nodes)}
        # A root counts as its own parent, but not as its own child.
        self._parent = np.array([position[node.parent or node] for node in nodes], np.intp)
        self._is_child = np.array([node.level > 0 for node in nodes], bool)
        self._file = np.cumsum(~self._is_child)
        children = np.flatnonzero(self._is_child)
        self._by_parent = children[np.argsort(self._parent[children], kind="stable")]
        self._child_count = self._sum_by_parent(1)
        self._grandchild_count = self._sum_by_parent(self._child_count)
        self._children_end = np.cumsum(self._child_count).astype(np.intp)
        self._index = WordIndex([_stems_of(node) for node in nodes], self._parent)

        self.is_task = np.array([node.status is not None for node in nodes], bool)
        self.tasks = self._sum_by_parent(self.is_task)
        self.structure = self._structure()

    def _structure(self) -> Signals:
        """The signals that hold for any capture."""
        has_tasks = self.tasks > 0
        is_project = np.array([node.keyword in PROJECT_KEYWORDS for node in self.nodes], bool)
        is_empty = ~has_tasks & ~is_project
        single_tasks = self._sum_by_parent(self.is_task & ~has_tasks)
        # A heading with no tasks may be a section that awaits some, if its siblings have them.
        siblings_with_tasks = self._sum_by_parent(has_tasks)[self._parent]
        section_share = (siblings_with_tasks + 0.3) / (self._child_count[self._parent] + 0.6)
        return {
            "single tasks": np.log1p(single_tasks),
            "children": np.log1p(self._child_count),
            "one task": (single_tasks == 1).astype(float),
            "no tasks": is_empty.astype(float),
            "empty section": np.where(is_empty & self._is_child, section_share, 0),
            "file": (~self._is_child).astype(float),
        }

    def _sum_by_parent(self, values: ArrayLike) -> Scores:
        of_children = np.where(self._is_child, values, 0)
        return np.bincount(self._parent, of_children, minlength=len(self.nodes)).astype(float)

    def children(self, position: int) -> Indices:
        """The positions of a heading's children."""
        end = self._children_end[position]
        return self._by_parent[end - int(self._child_count[position]) : end]

    def match(self, capture: Task) -> WordMatch:
        """Compare a capture's words with every heading's."""
        stems = _stems_of(capture)
        alike = self._index.cosines(stems)
        return WordMatch(alike, alike.max(initial=_WEAK_MATCH), self._index.likelihoods(stems))

    def word_signals(self, match: WordMatch) -> Signals:
        """The broad signals that depend on the capture, for every heading."""
        return {"group's words": match.likelihoods, "own words": np.sqrt(match.alike)}

    def close_signals(self, capture: Task, match: WordMatch, places: Indices) -> Signals:
        """The other signals, for some headings. Those that the capture lacks are left out."""
        children = [self.children(place)[-_CHILDREN_COMPARED:] for place in places]
        groups = SiblingGroups([[self.nodes[child] for child in group] for group in children])
        related = self._related(match)
        title = title_stems(capture)
        return groups.style_signals(capture) | {
            "title's words": np.array([_share_in(title, self.nodes[place]) for place in places]),
            "best child": np.array([match.alike[group].max(initial=0) for group in children]),
            "related words": groups.share(related[np.concatenate(children)]),
            "cousins' words": self._cousins_words(match, places),
            "nearby words": self._nearby_words(match, places),
            "as alike as its children": self._relative_likeness(match, places),
        }

    def _related(self, match: WordMatch) -> Scores:
        """How alike each entry is to those most like the capture. It may share no word with it."""
        count = min(_CLOSEST_FOLLOWED, len(self.nodes))
        related = np.zeros(len(self.nodes))
        for closest in np.argpartition(-match.alike, count - 1)[:count]:
            alike = self._index.cosines(_stems_of(self.nodes[closest]))
            alike[closest] = 0
            related += match.alike[closest] ** 2 * alike
        scaled: Scores = related / (related.max() or 1)
        return scaled

    def _cousins_words(self, match: WordMatch, places: Indices) -> Scores:
        """How alike the children of each place's siblings are, on average."""
        parents = self._parent[places]
        likeness = self._sum_by_parent(match.alike)
        total = self._sum_by_parent(likeness)[parents] - likeness[places]
        count = self._grandchild_count[parents] - self._child_count[places]
        means: Scores = np.where(self._is_child[places], (total + _FLOOR) / (count.clip(0) + 1), 0)
        return means

    def _nearby_words(self, match: WordMatch, places: Indices) -> Scores:
        """How alike the headlines around each place are. People keep related work together."""
        offsets = np.arange(-3 * _NEARBY, 3 * _NEARBY + 1)
        wanted = places[:, None] + offsets
        around = wanted.clip(0, len(self.nodes) - 1)
        is_in_file = (around == wanted) & (self._file[around] == self._file[places, None])
        weights = np.where(is_in_file, np.exp(-abs(offsets) / _NEARBY), 0)
        likeness = (match.alike[around] / match.best) ** 2
        nearby: Scores = np.log(np.average(likeness, axis=1, weights=weights) + _FLOOR)
        return nearby

    def _relative_likeness(self, match: WordMatch, places: Indices) -> Scores:
        """How alike the capture is to the children, against how alike they are to each other.

        A mixed list takes a stranger more readily than a group of near copies does.
        """
        count = self._child_count[places]
        to_capture = np.array([match.alike[self.children(place)].sum() for place in places])
        to_each_other = self._index.sibling_cosines[places] / (count * (count - 1) + 2)
        ratios: Scores = np.log((to_capture / (count + 0.5) + _FLOOR) / (to_each_other + _FLOOR))
        return ratios


def _share_in(stems: set[str], heading: Task) -> float:
    """How much of a heading's title is among some stems."""
    own = title_stems(heading)
    return len(own & stems) / (len(own) + 1)


def _stems_of(node: Task) -> tuple[str, ...]:
    return node.file.derived(stems_by_node)[node.index]
