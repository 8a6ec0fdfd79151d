"""How much work a task is: its estimate, or else what similar finished work took."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from statistics import median
from typing import NamedTuple

from orgagent.org.timestamps import duration_minutes
from orgagent.plan.task import PlanFile, Task
from orgagent.text.similarity import title_words as title_words

SIZES = {"XXS": "0:15", "XS": "0:30", "S": "2:00", "M": "1d", "L": "3d", "XL": "2w", "XXL": "1m"}
COARSE_TAG = "coarse"
UNKNOWN_MINUTES = 60
_WORKING_DAYS = {"d": 1, "w": 5, "m": 21, "y": 250}
_DAY_UNITS = re.compile(r"(\d{1,9}(?:\.\d*)?) *([dwmy])(?![^\W\d])")
_COARSE_FROM_DAYS = 2
_NEIGHBOURS = 5
_RECENT_PER_WORD = 30  # keeps a search short however common its words are


@lru_cache(maxsize=4096)
def effort_of(text: str | None, hours_per_day: float) -> float | None:
    """Minutes of work. Org reads `1d` as 24 hours, but people mean a working day."""
    text = SIZES.get((text or "").upper(), text or "")
    days = sum(float(count) * _WORKING_DAYS[unit] for count, unit in _DAY_UNITS.findall(text))
    rest = _DAY_UNITS.sub("", text).strip()
    minutes = duration_minutes(rest) if rest else 0
    return None if minutes is None else minutes + days * hours_per_day * 60 or None


def estimate(task: Task, hours_per_day: float) -> float | None:
    return effort_of(text, hours_per_day) if (text := task.properties.get("EFFORT")) else None


def is_coarse(task: Task, hours_per_day: float) -> bool:
    """Too large to start on, and not yet broken down."""
    if (
        not task.is_open
        or task.tasks_below
        or task.repeats
        or task.status in ("someday", "waiting")
    ):
        return False
    large = (estimate(task, hours_per_day) or 0) >= _COARSE_FROM_DAYS * hours_per_day * 60
    return large or task.has_tag(COARSE_TAG) or task.keyword in ("PROJECT", "PROJ")


class Similar:
    """Finds tasks by the words that their titles share."""

    def __init__(self, tasks: Iterable[Task]) -> None:
        self._by_word: dict[str, list[Task]] = defaultdict(list)
        self._sizes: dict[Task, int] = {}
        for task in tasks:
            words = title_words(task.name)
            self._sizes[task] = len(words)
            for word in words:
                self._by_word[word].append(task)

    def nearest(self, title: str, count: int) -> list[tuple[float, Task]]:
        """The best first, each with the share of words in common."""
        words = title_words(title)
        shared = Counter(
            task
            for word in sorted(words)
            for task in self._by_word.get(word, [])[-_RECENT_PER_WORD:]
        )
        scored = [
            (common / (len(words) + self._sizes[task] - common), task)
            for task, common in shared.items()
        ]
        return sorted(scored, key=lambda pair: -pair[0])[:count]


class Duration(NamedTuple):
    minutes: float
    estimated: bool  # by the user


class Precedents:
    """Guesses a task's size from what tasks of a like title took."""

    def __init__(self, took: dict[Task, float], otherwise: float = UNKNOWN_MINUTES) -> None:
        self._took, self._similar = took, Similar(took)
        self.usual = median(took.values()) if took else otherwise

    def guess(self, title: str) -> float:
        like = (
            [self._took[other] for _, other in self._similar.nearest(title, _NEIGHBOURS)]
            if self._took
            else []
        )
        return median(like) if like else self.usual


def _precedents(file: PlanFile, hours_per_day: float) -> Precedents:
    done = (task for task in file.nodes if task.status == "done" and not task.tasks_below)
    return Precedents(
        {
            task: minutes
            for task in done
            if (minutes := task.clocked_minutes or estimate(task, hours_per_day))
        }
    )


def duration(task: Task, hours_per_day: float) -> Duration:
    if minutes := estimate(task, hours_per_day):
        return Duration(minutes, True)
    return Duration(task.file.derived(_precedents, hours_per_day).guess(task.name), False)
