"""Help choose where to refile a captured entry, by comparing it with each heading's children.

This measures how alike they are in the way that they are written.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from orgagent.filing.profiles import profile_of
from orgagent.filing.word_index import Indices, Scores
from orgagent.plan.task import Task

_TITLE_SPREAD = 0.3  # of the logarithm of its length
_SAME_TIME_DAYS = 14


class SiblingGroups:
    """Says how much of each group was written in the same way as a capture."""

    def __init__(self, groups: Sequence[Sequence[Task]]) -> None:
        self._sizes = np.array([len(group) for group in groups], np.intp)
        self._group = np.repeat(np.arange(len(groups)), self._sizes)
        self._entries = [entry for group in groups for entry in group]

    def style_signals(self, capture: Task) -> dict[str, Scores]:
        """For each group, the logarithm of the share of it that is like the capture in each way."""
        if not self._entries:
            return {}
        ours = profile_of(capture)
        theirs = [profile_of(entry) for entry in self._entries]
        gaps = (np.array([each.title_size for each in theirs]) - ours.title_size) / _TITLE_SPREAD
        same_features = np.array([each.title_features for each in theirs]) == ours.title_features
        signals = {
            "title length": self.share(np.exp(-(gaps**2) / 2)),
            "first word": self.share([each.first_word == ours.first_word for each in theirs]),
            "first word's shape": self.share(
                [each.first_shape == ours.first_shape for each in theirs]
            ),
            "title features": np.sum([self.share(same) for same in same_features.T], axis=0),
            "body features": self.share(
                [each.body_features == ours.body_features for each in theirs]
            ),
            "keyword": self.share([each.keyword == capture.keyword for each in self._entries]),
        }
        if priority := capture.priority:
            signals["priority"] = self.share([each.priority == priority for each in self._entries])
        if tags := set(capture.tags):
            signals["tags"] = self.share([not tags.isdisjoint(each.tags) for each in self._entries])
        days = np.array([each.day for each in theirs])
        if ours.day and days.any():
            signals["time"] = self.share(_nearness_in_time(days, ours.day))
        return signals

    def share(self, values: ArrayLike) -> Scores:
        """The logarithm of each group's mean of the entries' values, drawn towards that of all."""
        sums = np.bincount(self._group, np.asarray(values, float), minlength=len(self._sizes))
        overall = sums.sum() / max(len(self._entries), 1) + 0.01  # the logarithm needs it over 0
        shares: Scores = np.log((sums + overall) / (self._sizes + 1))
        return shares


def _nearness_in_time(days: Indices, day: int) -> Scores:
    """From 0 to 1 for each day. An entry with no timestamp is neither near nor far."""
    nearness = 1 / (1 + abs(days - day) / _SAME_TIME_DAYS)
    is_dated = days > 0
    filled: Scores = np.where(is_dated, nearness, nearness[is_dated].mean())
    return filled
