"""Resource levelling: new dates, and perhaps new people, under which nobody is overloaded.

Up to three candidates are built: in the present order of the work, in an order that the scheduler
searches for, and with tasks reassigned. Each is scheduled on typical durations, turned into
SCHEDULED dates by `date_assignment`, improved by `fewest_moves`, and then simulated. A date only
ever moves later, since one that is still to come says that the task cannot begin before it.
"""

from collections.abc import Callable, Iterator, Sequence, Set
from datetime import date
from typing import NamedTuple

import numpy as np

from orgagent.forecast.date_assignment import DateAssignment
from orgagent.forecast.dispatch import DispatchItem, Priority
from orgagent.forecast.fewest_moves import FewestMoves
from orgagent.forecast.forecaster import Scenario
from orgagent.forecast.lateness import Lateness
from orgagent.forecast.levelling_problem import AssignedDates, LastDay, LevellingProblem
from orgagent.forecast.outlook import Outlook
from orgagent.forecast.reassignment import reassignments
from orgagent.forecast.simulation import Samples
from orgagent.plan.agenda_stamps import days_later
from orgagent.plan.task import Task
from orgagent.schedule.scheduler import Activity, Scheduler

_TICKS = 480  # the scheduler's units of time in a working day
_MOST_SCHEDULES = 1000
_MOST_PLACEMENTS = 100_000  # of an activity; so a large plan gets fewer schedules and rounds
_FEWEST_SCHEDULES = 12  # three for each order that the search begins from
_MOST_ROUNDS = 20
# The cost of each day that the mean task moves from its place by deadline.
_DISRUPTION_WEIGHT = 0.05
# A candidate must beat a plainer one by a share and an amount, or each run would shuffle the dates.
_MARGIN = 0.05
_LEAST_GAIN = 0.05


class Harm(NamedTuple):
    """What a schedule costs the user, the worse part first."""

    unfit: float  # the steps that cannot end in time, each doubled for each grade of priority
    moved: int  # how many of the user's dates it changes


class ScoredSchedule(NamedTuple):
    """One levelled schedule, simulated and scored."""

    name: str
    scenario: Scenario
    samples: Samples
    score: float  # its lateness
    unfit: dict[int, LastDay]  # the steps that cannot be finished in time
    fit_in_parts: Set[int]  # those of them for which the hours left on several days would do
    harm: Harm

    def beats(self, other: "ScoredSchedule") -> bool:
        """Whether more of the work fits, or else fewer dates move, or else it is less late."""
        if self.harm != other.harm:
            return self.harm < other.harm
        if not (other.scenario.dates or other.scenario.people):
            return False  # a schedule that needs no change is left alone
        return self.score < other.score * (1 - _MARGIN) - _LEAST_GAIN


class Leveller:
    """Levels the work of an outlook, moving only the tasks that `may_move` allows."""

    def __init__(self, outlook: Outlook, may_move: Callable[[Task], bool]) -> None:
        self._outlook = outlook
        self._forecaster = outlook.forecaster
        self._steps = outlook.project.steps
        self._days = outlook.forecaster.days
        self._lateness = Lateness(outlook)
        self.problem = LevellingProblem(outlook, may_move)
        self._affordable = _MOST_PLACEMENTS // len(self._steps)  # schedules
        self._can_search = self._affordable >= _FEWEST_SCHEDULES

    def candidates(self) -> list[ScoredSchedule]:
        """Return the distinct candidates, with the one to propose first."""
        found: list[ScoredSchedule] = []
        for name, assigned in self._scenarios():
            scenario = assigned.scenario
            if any(scenario == other.scenario for other in found):
                continue
            samples = self._forecaster.run(scenario, traced=False)
            candidate = ScoredSchedule(
                name=name,
                scenario=scenario,
                samples=samples,
                score=self._lateness.of(samples.ends(self._lateness.steps)),
                unfit=assigned.unfit,
                fit_in_parts=assigned.fit_in_parts,
                harm=self._harm(assigned),
            )
            if found and candidate.beats(found[0]):
                found.insert(0, candidate)
            else:
                found.append(candidate)
        return found

    def _harm(self, assigned: AssignedDates) -> Harm:
        return Harm(
            unfit=sum(2.0 ** self._steps[index].priority for index in assigned.unfit),
            moved=sum(1 for index in assigned.scenario.dates if self._steps[index].not_before),
        )

    def _scenarios(self) -> Iterator[tuple[str, AssignedDates]]:
        """Yield each scenario with its description, the plainest first."""
        present = Scenario(as_listed=True)
        yield "in the present order", self._level(present)
        has_several_people = len(self._forecaster.rates) > 1
        # With one person and one end to meet, every order finishes at the same time.
        if self._can_search and (has_several_people or len(self._lateness.steps) > 1):
            yield "in a better order", self._level(self._search(present))
        if not has_several_people:
            return
        if people := reassignments(self._outlook, self.problem.movable.keys()):
            reassigned = present._replace(people=people)
            if self._can_search:
                reassigned = self._search(reassigned)
            yield "with the work shared anew", self._level(reassigned)

    def _level(self, scenario: Scenario) -> AssignedDates:
        """Date the tasks, and then try to do it with less harm."""
        assigned = self._converge(scenario)
        if self._can_search and (improved := FewestMoves(self.problem, assigned).improved()):
            return min(assigned, self._converge(improved), key=self._harm)
        return assigned

    def _scheduler(self, jobs: list[DispatchItem]) -> Scheduler:
        """State the jobs as a scheduling problem, in which each person is a resource of one."""
        resources = {person: number for number, person in enumerate(self._forecaster.rates)}
        activities = []
        for job in jobs:
            activity = Activity(
                length=round(max(job.days, default=0) * _TICKS),
                after=job.after,
                needs=[(resources[person], 1) for person in job.people],
                release=round(job.release * _TICKS),
                lag=round(job.lag * _TICKS),
            )
            activities.append(activity)
        return Scheduler(activities, capacities=[1] * len(resources))

    def _search(self, scenario: Scenario) -> Scenario:
        """Date the tasks by the best order that the scheduler finds.

        Tasks that get no date are still done by urgency. Simulating shows what that costs.
        """
        jobs = self._forecaster.jobs(scenario, self._days)
        scheduler = self._scheduler(jobs)
        for_goals = self._outlook.project.leading_to(self._lateness.long_term)
        goals_first = [(index not in for_goals, *job.urgency[1:]) for index, job in enumerate(jobs)]
        by_deadline = scheduler.order_by(list(map(_deadline_priority, jobs)))
        orders = [
            by_deadline,
            scheduler.order_by(list(map(_dispatch_priority, jobs))),
            scheduler.order_by(goals_first),
            scheduler.longest_chain_first(),
        ]
        ends_by_deadline = np.array(scheduler.ends(by_deadline)) / _TICKS

        def cost(ticks: list[int]) -> float:
            ends = np.array(ticks) / _TICKS
            lateness = self._lateness.of(ends[self._lateness.steps, None])
            disruption = float(np.abs(ends - ends_by_deadline).mean())
            return lateness + _DISRUPTION_WEIGHT * disruption

        budget = min(self._affordable, _MOST_SCHEDULES)
        best = scheduler.search(cost, orders, budget, self._outlook.team.settings.seed)
        return self._assign_dates(scenario, scheduler, best.order, best.ends).scenario

    def _converge(self, scenario: Scenario) -> AssignedDates:
        """Date the tasks until nothing changes, since dates alter the order of the work."""
        rounds = min(self._affordable, _MOST_ROUNDS) if self._can_search else 1
        for _ in range(rounds):
            jobs = self._forecaster.jobs(scenario, self._days)
            scheduler = self._scheduler(jobs)
            order = scheduler.order_by(list(map(_dispatch_priority, jobs)))
            revised = self._assign_dates(scenario, scheduler, order, scheduler.ends(order))
            if revised.scenario == scenario:
                break
            scenario = revised.scenario
        return revised

    def _assign_dates(
        self, scenario: Scenario, scheduler: Scheduler, order: Sequence[int], ends: Sequence[int]
    ) -> AssignedDates:
        """Date the movable tasks, in the order in which the schedule starts them."""
        ticks = [end - each.length for end, each in zip(ends, scheduler.activities, strict=True)]
        starts = {}
        for index in self.problem.movable:
            day = self._days.day_starting(ticks[index] / _TICKS)
            if self._steps[index].not_before and index in self._forecaster.by_rate:
                day = self._outlook.today  # the rate of closing is no reason to put it off
            if day and (self._steps[index].not_before or self._needs_a_date(index, day)):
                starts[index] = day
        assignment = DateAssignment(self.problem, scenario)
        return assignment.assign(sorted(order, key=ticks.__getitem__), starts)

    def _needs_a_date(self, index: int, day: date) -> bool:
        """Whether a task with no date should get one: it is near, and its place is known."""
        if index in self._forecaster.by_rate:
            return False
        step = self._steps[index]
        horizon = days_later(self._outlook.today, self._outlook.team.settings.schedule_days)
        # One that is due soon needs a date however late that is, or it would go before dated ones.
        if step.due and step.due < horizon:
            return bool(step.minutes) or self._outlook.has_basis
        return bool(step.minutes) and day < horizon


def _dispatch_priority(job: DispatchItem) -> Priority:
    """The order in which the simulation takes up work. A step that needs nobody goes at once."""
    if not job.people:
        return ()
    return job.urgency + job.preference


def _deadline_priority(job: DispatchItem) -> Priority:
    """The same without its first member, which comes from the SCHEDULED date."""
    return _dispatch_priority(job)[1:]
