"""How much work a task is: its estimate, or else what similar finished work took."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from statistics import median
from typing import NamedTuple

from orgagent.org.outline import lazy
from orgagent.org.timestamps import duration_minutes
from orgagent.plan.task import PlanFile, Task
from orgagent.text.similarity import jaccard_index, title_words

SIZES = {"XXS": "0:15", "XS": "0:30", "S": "2:00", "M": "1d", "L": "3d", "XL": "2w", "XXL": "1m"}
COARSE_TAG = "coarse"
UNKNOWN_MINUTES = 60  # the guess when there is no finished work to go by
_WORKING_DAYS = {"d": 1, "w": 5, "m": 21, "y": 250}
_DAY_UNITS = re.compile(r"(\d{1,9}(?:\.\d*)?) *([dwmy])(?![^\W\d])")
_TIME_RECORD = re.compile(r":(?:(?<=(?i:clock):)|(?i:effort)\+?:)")
_COARSE_FROM_DAYS = 2
_NEIGHBOURS = 5
_ROUNDING = 1e-9
_FEWEST_FOR_USUAL = 5  # one long job must not make every errand long
_RECENT_PER_WORD = 30  # keeps a search short however common its words are


@lru_cache(maxsize=4096)
def effort_of(text: str | None, hours_per_day: float) -> float | None:
    """The minutes of work in an Effort value. None if it is unreadable or zero.

    Org reads `1d` as 24 hours, but people mean a working day.
    """
    if not text:
        return None
    text = SIZES.get(text.upper(), text)
    days = sum(float(count) * _WORKING_DAYS[unit] for count, unit in _DAY_UNITS.findall(text))
    rest = _DAY_UNITS.sub("", text).strip()
    minutes = duration_minutes(rest) if rest else 0
    if minutes is None:
        return None
    total = minutes + days * hours_per_day * 60
    return total or None


def estimate(task: Task, hours_per_day: float) -> float | None:
    """The minutes that the user expects a task to take, if they have said."""
    return effort_of(task.properties.get("EFFORT"), hours_per_day)


def is_coarse(task: Task, hours_per_day: float) -> bool:
    """Whether a task is too large to start on, and not yet broken down."""
    if not task.is_open or task.tasks_below or task.repeats:
        return False
    if task.status in ("someday", "waiting"):
        return False
    if task.has_tag(COARSE_TAG) or task.keyword in ("PROJECT", "PROJ"):
        return True
    minutes = estimate(task, hours_per_day) or 0
    return minutes >= _COARSE_FROM_DAYS * hours_per_day * 60


class SimilarTask(NamedTuple):
    """A result of `TitleIndex.nearest`."""

    similarity: float  # of its title to the one asked about, from 0 to 1
    task: Task


class TitleIndex:
    """An index that finds tasks by the words that their titles share."""

    def __init__(self, tasks: Iterable[Task]) -> None:
        self._by_word: dict[str, list[Task]] = defaultdict(list)
        self._sizes: dict[Task, int] = {}
        for task in tasks:
            words = title_words(task.name)
            self._sizes[task] = len(words)
            for word in words:
                self._by_word[word].append(task)

    def nearest(self, title: str, count: int) -> list[SimilarTask]:
        """The tasks whose titles are most like one, the best first."""
        words = title_words(title)
        shared: Counter[Task] = Counter()
        for word in sorted(words):  # so that ties break alike in every run
            shared.update(self._by_word.get(word, [])[-_RECENT_PER_WORD:])

        def score(task: Task) -> float:
            return jaccard_index(shared[task], len(words), self._sizes[task])

        # No title scores more than the share of the words that it has, which rules most out.
        likeliest = sorted(shared, key=shared.__getitem__, reverse=True)[:count]
        fewest_words = min(map(score, likeliest), default=0) * len(words) - _ROUNDING
        scores = {task: score(task) for task, common in shared.items() if common >= fewest_words}
        best = sorted(scores, key=scores.__getitem__, reverse=True)[:count]
        return [SimilarTask(scores[task], task) for task in best]


class Duration(NamedTuple):
    """How long a task should take."""

    minutes: float
    estimated: bool  # by the user; otherwise it is our guess


class Precedents:
    """Guesses a task's size from what tasks of a like title took."""

    def __init__(
        self, took: Mapping[Task, float], otherwise: float = UNKNOWN_MINUTES, fewest: int = 1
    ) -> None:
        """With less than `fewest` tasks to go by, the usual size is `otherwise`.

        A task that took 0 minutes is nothing to go by.
        """
        self._took = took
        self._otherwise = otherwise
        self._fewest = fewest
        self._similar = TitleIndex(took)
        self._guesses: dict[str, float] = {}

    @lazy
    def usual(self) -> float:
        """The median minutes of all the tasks."""
        known = list(filter(None, self._took.values()))
        return median(known) if len(known) >= self._fewest else self._otherwise

    def guess(self, title: str) -> float:
        """The median minutes of the most similar tasks, or of all if none is similar."""
        if not self._took:
            return self.usual
        if title not in self._guesses:
            neighbours = self._similar.nearest(title, _NEIGHBOURS)
            known = list(filter(None, (self._took[neighbour.task] for neighbour in neighbours)))
            self._guesses[title] = median(known) if known else self.usual
        return self._guesses[title]


class _TimeTaken(Mapping[Task, float]):
    """What finished tasks took, by their clocks or else by their estimates.

    Each is read when it is asked for, since a guess needs only a few.
    """

    def __init__(self, tasks: Iterable[Task], hours_per_day: float) -> None:
        self._minutes: dict[Task, float | None] = dict.fromkeys(tasks)
        self._hours_per_day = hours_per_day

    def __getitem__(self, task: Task) -> float:
        minutes = self._minutes[task]
        if minutes is None:
            minutes = task.clocked_minutes or estimate(task, self._hours_per_day) or 0
            self._minutes[task] = minutes
        return minutes

    def __iter__(self) -> Iterator[Task]:
        return iter(self._minutes)

    def __len__(self) -> int:
        return len(self._minutes)


def _precedents(file: PlanFile, hours_per_day: float) -> Precedents:
    """The file's finished tasks that have a clock or an estimate."""
    finished = [task for task in file.nodes if task.status == "done" and not task.tasks_below]
    timed = [task for task in finished if _TIME_RECORD.search(file.text, task.start, task.end)]
    return Precedents(_TimeTaken(timed, hours_per_day), fewest=_FEWEST_FOR_USUAL)


def duration(task: Task, hours_per_day: float) -> Duration:
    """A task's estimate, or else a guess from the finished tasks of its file."""
    if minutes := estimate(task, hours_per_day):
        return Duration(minutes, estimated=True)
    precedents = task.file.derived(_precedents, hours_per_day)
    return Duration(precedents.guess(task.name), estimated=False)
