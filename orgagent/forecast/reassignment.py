"""Even out the workload by handing tasks from the busiest person to a colleague."""

from collections import defaultdict
from collections.abc import Iterator, Set
from typing import NamedTuple

from orgagent.forecast.outlook import Outlook
from orgagent.plan.task import Task

_MOST_HANDOVERS = 50
_LEAST_GAIN = 0.5  # working days


class _Handover(NamedTuple):
    peak_load: float  # of the two people, afterwards
    step: int
    receiver: str


def reassignments(outlook: Outlook, movable: Set[int]) -> dict[int, tuple[str, ...]]:
    """Return a new person for some of the movable steps, chosen greedily."""
    if outlook.forecaster.method == "throughput":  # that knows no single person's rate
        return {}
    workload = _TeamLoad(outlook, movable)
    people: dict[int, tuple[str, ...]] = {}
    while workload.days and len(people) < _MOST_HANDOVERS:
        busiest = max(workload.days, key=workload.days.__getitem__)
        best = min(workload.handovers(busiest), key=_rank, default=None)
        if best is None or best.peak_load > workload.days[busiest] - _LEAST_GAIN:
            break
        workload.hand_over(best.step, busiest, best.receiver)
        people[best.step] = (best.receiver,)
    return people


def _rank(handover: _Handover) -> tuple[float, int, str]:
    """Among equal gains, the task that comes last changes hands."""
    return handover.peak_load, -handover.step, handover.receiver


class _TeamLoad:
    """Each person's working days of open work, and which of their tasks could go to whom."""

    def __init__(self, outlook: Outlook, movable: Set[int]) -> None:
        self._rates = outlook.forecaster.typical_rates
        self._sizes = outlook.forecaster.typical_sizes
        self._tasks = outlook.project.tasks
        self.days: dict[str, float] = defaultdict(float)
        # Colleagues are those who have open work under the same headline.
        self._colleagues: dict[Task | None, set[str]] = defaultdict(set)
        self._transferable: dict[str, list[int]] = defaultdict(list)
        for index in outlook.project.work:
            step = outlook.project.steps[index]
            task = self._tasks[index]
            for person in step.people:
                self.days[person] += self._sizes[index] / len(step.people) / self._rates[person]
            if task in outlook.team.assignments(task.file):
                self._colleagues[task.parent].update(step.people)
                if index in movable and len(step.people) == 1 and not step.started:
                    self._transferable[step.people[0]].append(index)

    def handovers(self, giver: str) -> Iterator[_Handover]:
        """Yield each possible handover of one of this person's tasks."""
        for index in self._transferable[giver]:
            relieved = self.days[giver] - self._duration(index, giver)
            for receiver in self._colleagues[self._tasks[index].parent]:
                loaded = self.days[receiver] + self._duration(index, receiver)
                yield _Handover(max(loaded, relieved), index, receiver)

    def hand_over(self, index: int, giver: str, receiver: str) -> None:
        """Move a task's load. It is not moved again."""
        self._transferable[giver].remove(index)
        self.days[giver] -= self._duration(index, giver)
        self.days[receiver] += self._duration(index, receiver)

    def _duration(self, index: int, person: str) -> float:
        return self._sizes[index] / self._rates[person]
