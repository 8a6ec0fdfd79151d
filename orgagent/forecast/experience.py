"""Learn from the finished tasks of all plans how long tasks take and wait, for forecasts.

The result is computed once for each set of parsed files and each day. So many plans can be forecast
quickly, and a task has the same size whichever subtree is forecast.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from operator import attrgetter

from orgagent.forecast import pace
from orgagent.forecast.history import history_of
from orgagent.forecast.ratios import Ratios
from orgagent.forecast.task_history import TaskHistory
from orgagent.forecast.workdays import Workdays
from orgagent.git.history import whole_history
from orgagent.org.outline import lazy
from orgagent.plan.durations import Precedents
from orgagent.plan.forest import Forest
from orgagent.plan.task import Task
from orgagent.plan.team import Team

FEWEST_RATIOS = 10  # before a person's own record is used, and before a forecast counts as learnt
_MOST_PRECEDENTS = 2000  # the latest finished tasks


class Experience:
    """How long work took, against its estimate and by its title, and how long it waited."""

    def __init__(self, records: Sequence[TaskHistory], days: Workdays) -> None:
        self._records = records
        self._days = days
        finished = [record for record in records if record.closed and record.spent]
        finished.sort(key=attrgetter("closed"))
        # Pairs of an estimate and an actual: those of everyone, and those of each person.
        measured: list[tuple[float, float]] = []
        measured_by: dict[str, list[tuple[float, float]]] = defaultdict(list)
        self.actuals: dict[Task, float] = {}
        for record in finished:
            if not record.delivered:
                continue
            if record.estimate:
                pair = (record.estimate, record.spent)
                measured.append(pair)
                measured_by[record.people[0]].append(pair)
            if record.counts:
                self.actuals[record.task] = record.spent
        self.ratios = Ratios(measured)
        self._own_ratios = {}
        for person, own in measured_by.items():
            if FEWEST_RATIOS <= len(own) < len(measured):
                self._own_ratios[person] = Ratios(own)

    def ratios_of(self, person: str) -> Ratios:
        """Return the person's own ratios of actual to estimate, or with too few, everyone's."""
        return self._own_ratios.get(person, self.ratios)

    @lazy
    def precedents(self) -> Precedents:
        """The sizes of finished tasks, by their titles."""
        latest = list(self.actuals.items())[-_MOST_PRECEDENTS:]
        return Precedents(dict(latest))

    @lazy
    def waiting(self) -> pace.WaitingTime:
        """How often and how long tasks have waited."""
        return pace.waiting(self._records, self._days)


def experience_of(forest: Forest, team: Team, last_day: date) -> Experience:
    """Return what the records up to the end of a day teach."""
    return forest.derived(_learn, team, last_day, whole_history(forest).version)


def _learn(forest: Forest, team: Team, last_day: date, _commits: object) -> Experience:
    history = history_of(forest, forest.roots, team, last_day)
    return Experience(history.everything, Workdays(team.calendar, last_day))
