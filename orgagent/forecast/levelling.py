"""New dates, and perhaps new people, under which nobody has more to do than they have time for."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from orgagent.forecast.dispatch import DispatchItem
from orgagent.forecast.forecaster import Scenario
from orgagent.forecast.lateness import Lateness
from orgagent.forecast.outlook import Outlook
from orgagent.forecast.project import leading_to
from orgagent.forecast.simulation import Futures
from orgagent.plan.limits import Diary, bookings, minutes_left
from orgagent.plan.task import Task
from orgagent.schedule.scheduler import Activity, Scheduler

_TICKS = 480  # in a working day
_MOST_SCHEDULES, _MOST_PLACINGS = 1000, 100_000  # a large plan gets fewer schedules and rounds
_UPHEAVAL = 0.05  # for each day that the mean task lies from its place by deadline: a small gain is not worth that
_FEWEST_ROUNDS, _MOST_ROUNDS = 3, 20
_MOST_HANDOVERS = 50
# A candidate must beat a plainer one by this share and by this much, or each run would shuffle the dates again.
_MARGIN, _LEAST_GAIN = 0.05, 0.05


class Candidate(NamedTuple):
    name: str
    scenario: Scenario
    futures: Futures
    score: float


class Leveller:
    """A date only ever moves later: one that is still to come says that the task cannot begin before."""

    def __init__(self, outlook: Outlook, may_move: Callable[[Task], bool]) -> None:
        self.outlook, self.forecaster = outlook, outlook.forecaster
        self.steps, self.tasks = outlook.project.steps, outlook.project.tasks
        self.days, self.lateness = self.forecaster.days, Lateness(outlook)
        self.movable = {
            index
            for index in outlook.project.work
            if may_move(self.tasks[index]) and self._is_loose(index)
        }
        moving = {self.tasks[index] for index in self.movable}
        self._fixed = [
            each
            for each in bookings(outlook.forest, outlook.team, outlook.today)
            if each.task not in moving
        ]
        hours = outlook.team.calendar.hours_per_day
        self._minutes = {index: minutes_left(self.tasks[index], hours) for index in self.movable}

    def _is_loose(self, index: int) -> bool:
        """A task keeps its date if it is under way, waiting, or put on a day off or at a time of day."""
        step, task = self.steps[index], self.tasks[index]
        stamp = task.planning.get("SCHEDULED", "")
        if step.not_before and step.not_before >= self.outlook.today:
            held = (
                ":" in stamp
                or "--" in stamp
                or not self.outlook.team.calendar.is_working_day(step.not_before)
            )
        else:
            held = step.started and bool(step.not_before)
        return not (
            held or task.is_protected or task.repeats or task.status in ("waiting", "failed")
        )

    def candidates(self) -> list[Candidate]:
        """Each simulated, and the one to propose first."""
        found: list[Candidate] = []
        for name, scenario in self._scenarios():
            if all(scenario != other.scenario for other in found):
                futures = self.forecaster.run(scenario)
                candidate = Candidate(
                    name, scenario, futures, self.lateness.of(futures.ends(self.lateness.steps))
                )
                better = not found or candidate.score < found[0].score * (1 - _MARGIN) - _LEAST_GAIN
                found.insert(0 if better else len(found), candidate)
        return found

    def _scenarios(self) -> Iterator[tuple[str, Scenario]]:
        start = Scenario(as_listed=True)
        yield "in the present order", self._settled(start)
        if self.lateness.steps[:-1] or len(self.forecaster.rates) > 1:
            yield "in a better order", self._settled(self._searched(start))
        if people := self._balanced():
            yield (
                "with the work shared anew",
                self._settled(self._searched(start._replace(people=people))),
            )

    def _scheduler(self, scenario: Scenario) -> tuple[Scheduler, list[DispatchItem], list[int]]:
        """With the jobs, and the order of their urgency."""
        jobs = self.forecaster.jobs(scenario, self.days)
        numbers = {person: number for number, person in enumerate(self.forecaster.rates)}
        activities = [
            Activity(
                round(max(job.days, default=0) * _TICKS),
                job.after,
                [(numbers[person], 1) for person in job.people],
                round(job.release * _TICKS),
                round(job.lag * _TICKS),
            )
            for job in jobs
        ]
        scheduler = Scheduler(activities, [1] * len(numbers))
        return (
            scheduler,
            jobs,
            scheduler.order_by(
                [job.urgency + job.preference if job.people else () for job in jobs]
            ),
        )

    def _searched(self, scenario: Scenario) -> Scenario:
        scheduler, jobs, usual = self._scheduler(scenario)
        goals = leading_to(self.steps, self.lateness.far)
        # Tasks that get no date are done by urgency, whatever order is found here; simulating shows what that costs.
        orders = [
            scheduler.order_by(
                [job.urgency[1:] + job.preference if job.people else () for job in jobs]
            ),
            usual,
            scheduler.order_by(
                [(index not in goals, *job.urgency[1:]) for index, job in enumerate(jobs)]
            ),
            scheduler.longest_chain_first(),
        ]

        plain = np.array(scheduler.ends(orders[0])) / _TICKS

        def cost(ticks: list[int]) -> float:
            ends = np.array(ticks) / _TICKS
            return self.lateness.of(ends[self.lateness.steps, None]) + _UPHEAVAL * float(
                np.abs(ends - plain).mean()
            )

        budget = min(_MOST_SCHEDULES, max(_MOST_PLACINGS // len(jobs), 3 * len(orders)))
        best = scheduler.search(cost, orders, budget, self.outlook.team.settings.seed)
        return self._dated(scenario, scheduler, best.order, best.ends)

    def _settled(self, scenario: Scenario) -> Scenario:
        """Dates change the order in which work is taken up, so go on until they bear themselves out."""
        for _ in range(min(_MOST_ROUNDS, max(_MOST_PLACINGS // len(self.steps), _FEWEST_ROUNDS))):
            scheduler, _, order = self._scheduler(scenario)
            if (
                following := self._dated(scenario, scheduler, order, scheduler.ends(order))
            ) == scenario:
                break
            scenario = following
        return scenario

    def _dated(
        self, scenario: Scenario, scheduler: Scheduler, order: Sequence[int], ends: Sequence[int]
    ) -> Scenario:
        diary, dates = Diary(self.outlook.team), dict(scenario.dates)
        for booking in self._fixed:
            diary.book(*booking[1:])
        starts = [
            end - activity.length for end, activity in zip(ends, scheduler.activities, strict=True)
        ]
        earliest = [self.outlook.today] * len(self.steps)
        longest: dict[tuple[tuple[str, ...], date | None], int] = defaultdict(
            int
        )  # by people and day
        for index in sorted(order, key=starts.__getitem__):
            step = self.steps[index]
            stated = dates.get(index, step.not_before)
            day = earliest[index] = max(
                [stated or date.min, self.outlook.today, *(earliest[other] for other in step.after)]
            )
            people, length = (
                scenario.people.get(index, step.people),
                scheduler.activities[index].length,
            )
            first = (
                self.days.day_starting(starts[index] / _TICKS) if index in self.movable else None
            )
            # It keeps its day if there would be room before that day's longest task, or it would be put off for ever.
            swapped = max(ends[index] - longest[people, stated], 0)
            if (
                first
                and longest[people, stated]
                and self.days.day_starting(swapped / _TICKS) == stated
            ):
                first = stated
            if first and (stated or self._wants_a_date(index, max(day, first))):
                minutes = self._minutes[index]
                day = earliest[index] = diary.first_free(people, max(day, first), minutes)
                diary.book(people, day, minutes)
                if day != stated:
                    dates[index] = day
            if day == stated:
                longest[people, day] = max(longest[people, day], length)
        return scenario._replace(dates=dates)

    def _wants_a_date(self, index: int, day: date) -> bool:
        step = self.steps[index]
        # One that is due soon needs its date however late that is, or it would go before those that have theirs.
        soon = (
            min(day, step.due or day) - self.outlook.today
        ).days < self.outlook.team.settings.schedule_days
        return soon and bool(step.minutes or (step.due and self.outlook.has_basis))

    def _balanced(self) -> dict[int, tuple[str, ...]]:
        """Hand tasks from the busiest person to someone who has open work under the same headline."""
        if self.forecaster.method == "throughput":
            return {}
        rates, sizes = self.forecaster.usual_rates, self.forecaster.typical
        loads: dict[str, float] = defaultdict(float)
        colleagues: dict[Task | None, set[str]] = defaultdict(set)
        held: dict[str, list[int]] = defaultdict(list)
        for index in self.outlook.project.work:
            step = self.steps[index]
            for person in step.people:
                loads[person] += sizes[index] / len(step.people) / rates[person]
            if self.tasks[index] in self.outlook.team.assignments(self.tasks[index].file):
                colleagues[self.tasks[index].parent].update(step.people)
                if index in self.movable and len(step.people) == 1 and not step.started:
                    held[step.people[0]].append(index)
        people: dict[int, tuple[str, ...]] = {}
        while loads and len(people) < _MOST_HANDOVERS:
            busiest = max(loads, key=loads.__getitem__)
            moves = [
                (
                    max(
                        loads[other] + sizes[index] / rates[other],
                        loads[busiest] - sizes[index] / rates[busiest],
                    ),
                    -index,
                    other,
                )
                for index in held[busiest]
                for other in colleagues[self.tasks[index].parent]
            ]
            if not moves or (move := min(moves))[0] > loads[busiest] - 0.5:
                break
            index, other = -move[1], move[2]
            held[busiest].remove(index)
            loads[busiest] -= sizes[index] / rates[busiest]
            loads[other] += sizes[index] / rates[other]
            people[index] = (other,)
        return people
