"""Check whether the user's coming deadlines can be met, so that `today` and `replan` agree."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Set
from datetime import date, datetime, timedelta
from typing import NamedTuple

from orgagent.plan.agenda_stamps import days_later
from orgagent.plan.calendar import END_OF_DAY, TimeSpan, days_from
from orgagent.plan.durations import estimate
from orgagent.plan.forest import Forest
from orgagent.plan.task import Task
from orgagent.plan.team import Team
from orgagent.plan.timeline import timeline
from orgagent.schedule.daily_jobs import STEP_MINUTES, DailyJobs, in_whole_steps
from orgagent.schedule.deadlines import Deadlines
from orgagent.schedule.free_time import shortened, subtract, total_minutes
from orgagent.schedule.own_hours import OwnHours
from orgagent.schedule.routines import routines

LOOKAHEAD_DAYS = 45  # after the plan's last day; later deadlines are left to `forecast`


class Shortfall(NamedTuple):
    """A deadline that the free time cannot meet, with the ways out."""

    task: Task
    due: datetime
    needs: int  # minutes, with all that it waits for
    is_guess: bool  # some of that work has no Effort
    has: int
    starts: date | None  # the later day before which some of the work is held back
    held_back: Task  # the work with that day
    competitor: Task | None  # the largest other work or appointment before the deadline
    possible: date | None  # the first day by which it can be done


class DeadlineCheck:
    """The work that is due after `now`, held against the hours that routines leave for it.

    `wanted` chooses the deadlines. All appointments and routines take their time, wanted or not.
    """

    def __init__(
        self,
        forest: Forest,
        team: Team,
        now: datetime,
        day_count: int = 1,
        wanted: Callable[[Task], bool] = lambda _: True,
        excluded: Set[Task] = frozenset(),
    ) -> None:
        self.forest = forest
        self.team = team
        self.now = _rounded_up(now)
        self.today = now.date()
        self.days = days_from(self.today, days_later(self.today, day_count - 1))
        self.times = timeline(forest, now, team.calendar)
        self._wanted = wanted
        last = days_later(self.days[-1], LOOKAHEAD_DAYS)
        self._hours = OwnHours(forest, team, self.now, last)
        self.free_time = self._hours.free_time

        self._span = TimeSpan(self.now, datetime.combine(last, END_OF_DAY))
        self.jobs = DailyJobs(forest, self.times, team, self._span, self._hours.fixed, excluded)
        for task in self._due_in_lookahead():
            self.jobs.add(task)

        self._rounds = self._routine_rounds()
        routine_minutes = {day: sum(rounds.values()) for day, rounds in self._rounds.items()}
        self._beside_routines: dict[date, list[TimeSpan]] = {}
        for day, periods in self._hours.periods.items():
            left = total_minutes(periods) - routine_minutes.get(day, 0)
            self._beside_routines[day] = shortened(periods, left)
        periods = [period for each in self._beside_routines.values() for period in each]
        allowances = self._hours.allowances(routine_minutes)
        self.deadlines = Deadlines(list(self.jobs.jobs), periods, allowances)

    def _due_in_lookahead(self) -> Iterator[Task]:
        for part in self.times.parts:
            for task, due in part.stated_due.items():
                if self.now < due <= self._span.end and self._wanted(task):
                    yield task

    def _routine_rounds(self) -> dict[date, dict[Task, int]]:
        """The minutes that each routine with no set time takes of each day."""
        rounds: dict[date, dict[Task, int]] = defaultdict(dict)
        working_days = list(filter(self.team.calendar.is_working_day, self._hours.periods))
        for task, stamp in routines(self.forest, self.team):
            minutes = estimate(task, self.team.calendar.hours_per_day)
            if stamp.time or not minutes:
                continue
            days = list(filter(stamp.falls_on, working_days))
            if self.jobs.index.get(task) is not None:
                days = days[1:]  # a deadline needs its next round, which is thus counted already
            for day in days:
                is_today = day == self.today
                rounds[day][task] = (
                    self.jobs.minutes_left(task) if is_today else in_whole_steps(minutes)
                )
        return rounds

    def _routine_hours(self, day: date) -> list[TimeSpan]:
        """The time of a day that is kept for its routines."""
        return subtract(self._hours.periods[day], self._beside_routines[day])

    def missed(self, handed_over: Set[Task] = frozenset()) -> list[Task]:
        """The tasks whose deadlines cannot be met, even if others take some of the work."""
        deadlines = self.deadlines
        if handed_over:
            jobs = list(deadlines.jobs)
            for index, job in enumerate(jobs):
                if self.jobs.tasks[index] in handed_over:
                    jobs[index] = job._replace(minutes=0)
            deadlines = Deadlines(jobs, deadlines.time.periods, deadlines.time.allowances)
        return [self.jobs.tasks[index] for index in deadlines.missed]

    def covers(self, task: Task, goal: Task) -> bool:
        """Whether the goal's deadline is checked here, with this task among its work."""
        index = self.jobs.index.get(goal)
        if index is None or self.jobs.index.get(task) is None:
            return False
        return self.jobs.jobs[index].due is not None

    def due(self, goal: Task) -> datetime:
        """The moment of a goal's deadline."""
        return self.times.part_of(goal).stated_due[goal]

    def rests_on_a_guess(self, goal: Task) -> bool:
        """Whether some of the work for a goal has no Effort."""
        index = self.jobs.index[goal]
        assert index is not None
        return any(map(self._is_guessed, self.deadlines.needed_for(index)))

    def count_shortfalls(self) -> int:
        """How many deadlines cannot be met."""
        return len(self.deadlines.missed)

    def shortfalls(self, most: int | None = None) -> list[Shortfall]:
        """The deadlines that cannot be met, the nearest first."""
        missed = []
        for index in self.deadlines.missed:
            due = self.jobs.jobs[index].due
            assert due
            missed.append((due, index))
        return [self._shortfall(index, due) for due, index in sorted(missed)[:most]]

    def _shortfall(self, goal: int, due: datetime) -> Shortfall:
        deadlines = self.deadlines
        needed = deadlines.needed_for(goal)
        start = deadlines.starts[goal].date()
        last_released = max(sorted(needed), key=lambda index: deadlines.jobs[index].release)
        finish = deadlines.earliest_finish(goal)
        return Shortfall(
            task=self.jobs.tasks[goal],
            due=due,
            needs=sum(deadlines.jobs[index].minutes for index in needed),
            is_guess=self.rests_on_a_guess(self.jobs.tasks[goal]),
            has=deadlines.room_for(goal),
            starts=start if start > self.today else None,
            held_back=self.jobs.tasks[last_released],
            competitor=self._competitor(needed, due),
            possible=finish.date() if finish else None,
        )

    def _is_guessed(self, job: int) -> bool:
        has_effort = estimate(self.jobs.tasks[job], self.team.calendar.hours_per_day)
        return self.jobs.jobs[job].minutes > 0 and not has_effort

    def _competitor(self, needed: set[int], due: datetime) -> Task | None:
        """What would free the most time: work due as soon, or else an appointment or routine."""
        deadlines = self.deadlines
        deadline = deadlines.time.before(due)
        taken: dict[Task, int] = defaultdict(int)
        for index, job in enumerate(deadlines.jobs):
            if job.minutes and deadlines.deadlines[index] <= deadline and index not in needed:
                taken[self.jobs.tasks[index]] += job.minutes
        if not taken:
            for day in days_from(self.today, due.date()):
                for task, minutes in self.free_time.minutes_by_task(day, TimeSpan(self.now, due)):
                    taken[task] += minutes
                for task, minutes in self._rounds[day].items():
                    taken[task] += minutes
        return max(taken, key=taken.__getitem__, default=None)


def _rounded_up(moment: datetime) -> datetime:
    """The next multiple of the plan's step, within the same day."""
    step = timedelta(minutes=STEP_MINUTES)
    rounded = moment + (datetime.min - moment) % step
    return rounded if rounded.date() == moment.date() else moment.replace(second=0)
