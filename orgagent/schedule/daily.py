"""The plan for the coming days: the agenda's entries, and blocks of work in the free time."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Set
from datetime import date, datetime, timedelta
from itertools import islice
from typing import NamedTuple

from orgagent.plan.agenda import agenda_entries, has_timed_entries, is_habit, timed_entries
from orgagent.plan.agenda_stamps import days_later
from orgagent.plan.appointments import AgendaEntry
from orgagent.plan.calendar import END_OF_DAY, TimeSpan, days_from, midnight
from orgagent.plan.durations import estimate, is_coarse
from orgagent.plan.forest import Forest
from orgagent.plan.ranking import Urgency
from orgagent.plan.task import Task
from orgagent.plan.team import ME, Team
from orgagent.plan.timeline import timeline
from orgagent.schedule.daily_jobs import STEP_MINUTES, DailyJobs
from orgagent.schedule.day_plan import DayPlanner
from orgagent.schedule.free_time import FreeTime, busy_period, subtract, total_minutes

LOOKAHEAD_DAYS = 45  # after the plan's last day; later deadlines are left to `forecast`
_CANDIDATES_A_DAY = 40  # of the ready tasks; more than any day holds


class TaskBlock(NamedTuple):
    """A time at which to work on a task."""

    task: Task
    period: TimeSpan


class Shortfall(NamedTuple):
    """A deadline that the free time cannot meet, with the ways out."""

    task: Task
    due: datetime
    needs: int  # minutes, with all that it waits for
    is_guess: bool  # some of that work has no Effort
    has: int
    starts: date | None  # the later day before which some of the work is held back
    competitor: Task | None  # the largest other work or appointment before the deadline
    possible: date | None  # the first day by which it can be done


class DailyPlan:
    """The plan of some days from `now` on.

    `wanted` chooses the tasks to plan. All appointments take their time, wanted or not.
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
        self._entries: dict[date, list[AgendaEntry]] = {}
        self._limit = days_later(self.days[-1], LOOKAHEAD_DAYS)
        self.free_time = FreeTime(forest, team.calendar, days_later(self.today, -1), self._limit)

        self._timed_files = list(filter(has_timed_entries, forest.files.values()))
        self._fixed: dict[Task, TimeSpan] = {}  # the first set time of each task
        self._periods: dict[date, list[TimeSpan]] = {}
        for day in days_from(self.today, self._limit):
            free = self.free_time.periods(day, self.now)
            self._periods[day] = subtract(free, self._set_times(day))

        self._span = TimeSpan(self.now, datetime.combine(self._limit, END_OF_DAY))
        self.jobs = DailyJobs(forest, self.times, team, self._span, self._fixed, excluded)
        self._add_jobs()
        periods = [period for periods in self._periods.values() for period in periods]
        self._planner = DayPlanner(self.jobs.jobs, periods)
        self.blocks: dict[date, list[TaskBlock]] = defaultdict(list)
        self.first_block_day: dict[Task, date] = {}
        for job, period in self._planner.blocks(midnight(days_later(self.days[-1], 1))):
            task = self.jobs.tasks[job]
            self.blocks[period.start.date()].append(TaskBlock(task, period))
            self.first_block_day.setdefault(task, period.start.date())

    def entries(self, day: date) -> list[AgendaEntry]:
        """What Org's agenda shows on one of the days, of the wanted tasks."""
        if day not in self._entries:
            entries = self._entries[day] = []
            for file in self.forest.files.values():
                in_file = file.derived(agenda_entries, day, self.today)
                entries += [entry for entry in in_file if self._wanted(entry.task)]
        return self._entries[day]

    def free_minutes(self, day: date) -> int:
        """The working time of a day that is still ahead, less appointments and set times."""
        return total_minutes(self._periods[day])

    def has_set_time(self, task: Task) -> bool:
        """Whether a timestamp gives it an hour that is still ahead, or that is a habit's."""
        return task in self._fixed

    def _set_times(self, day: date) -> list[TimeSpan]:
        """The hours that are still ahead of the tasks that are scheduled for a time of this day."""
        periods = []
        for file in self._timed_files:
            for entry in timed_entries(file, day, self.today):
                task = entry.task
                if not task.is_open or task.status == "waiting" or entry.inner:
                    continue
                period = busy_period(entry, day, self.team.calendar)
                if not period or ME not in self.team.people(task):
                    continue
                # A habit's hour is when it is done, so it is not planned for another.
                if period.end <= self.now and not is_habit(task):
                    continue
                if self._is_its_time(entry):
                    self._fixed.setdefault(task, period)
                if entry.source == "scheduled":  # the free time allows for the others
                    periods.append(period)
        return periods

    def _is_its_time(self, entry: AgendaEntry) -> bool:
        """Whether an entry says when its task is done, and not a later round or a related event."""
        if entry.source == "appointment":
            return not entry.task.planning
        is_late = entry.task in self.times.part_of(entry.task).planned_by
        return not (entry.repeats and is_late and entry.day > self.today)

    def _add_jobs(self) -> None:
        """Add the best of the ready tasks, what they unblock, and all that is scheduled or due."""
        count = _CANDIDATES_A_DAY * len(self.days)
        ready = filter(self._is_worth_suggesting, self.times.ready(self.forest.roots, self.now))
        tasks = list(islice(ready, count))
        for task in tasks:  # the list grows
            if len(tasks) < 2 * count:
                waiters = self.times.part_of(task).waiters.get(task, ())
                tasks += filter(self._is_worth_suggesting, waiters)
        for task in (*tasks, *self._due_in_lookahead(), *self._starting_later()):
            self.jobs.add(task)

        blocked: list[Task] = []
        for day in self.days:
            for entry in self.entries(day):
                task = entry.task
                if entry.source != "scheduled" or not task.is_open or entry.inner:
                    continue
                if day == self.today:
                    if not (task.open_below or self.times.is_ready(task)) and len(blocked) < count:
                        blocked.append(task)
                        self.jobs.add(task)
                    continue
                self.jobs.add(task)
                if entry.repeats and not entry.time and self._is_later_round(task, day):
                    self.jobs.add_repeat(task, day)
        self.jobs.pass_ranks_back(blocked)

    def _is_later_round(self, task: Task, day: date) -> bool:
        return self.times.part_of(task).not_before.get(task) != day

    def _is_worth_suggesting(self, task: Task) -> bool:
        if not (task.is_open and self._wanted(task)):
            return False
        urgency = self.times.urgency(task)
        if urgency <= Urgency.ACTIVE or task.is_clocked_in:
            return True
        # Org holds back a task whose warning has not begun.
        if urgency != Urgency.ANY_TIME or "DEADLINE" in task.planning:
            return False
        is_too_large = is_coarse(task, self.team.calendar.hours_per_day)
        return not is_too_large and ME in self.team.people(task)

    def _starting_later(self) -> Iterator[Task]:
        """What is held back until one of the days, by its date or by a delay."""
        for part in self.times.parts:
            for task, day in part.not_before.items():
                if day <= self.days[-1] and self._wanted(task):
                    yield task

    def _due_in_lookahead(self) -> Iterator[Task]:
        for part in self.times.parts:
            for task, due in part.stated_due.items():
                if self.now < due <= self._span.end and self._wanted(task):
                    yield task

    def count_shortfalls(self) -> int:
        """How many deadlines cannot be met."""
        return len(self._planner.missed)

    def shortfalls(self, most: int | None = None) -> list[Shortfall]:
        """The deadlines that cannot be met, the nearest first."""
        missed = []
        for index in self._planner.missed:
            due = self.jobs.jobs[index].due
            assert due
            missed.append((due, index))
        return [self._shortfall(index, due) for due, index in sorted(missed)[:most]]

    def _shortfall(self, goal: int, due: datetime) -> Shortfall:
        planner = self._planner
        needed = planner.needed_for(goal)
        start = planner.starts[goal].date()
        finish = planner.earliest_finish(goal)
        return Shortfall(
            task=self.jobs.tasks[goal],
            due=due,
            needs=sum(planner.jobs[index].minutes for index in needed),
            is_guess=any(self._is_guessed(index) for index in needed),
            has=planner.room_for(goal),
            starts=start if start > self.today else None,
            competitor=self._competitor(needed, due),
            possible=finish.date() if finish else None,
        )

    def _is_guessed(self, job: int) -> bool:
        has_effort = estimate(self.jobs.tasks[job], self.team.calendar.hours_per_day)
        return self.jobs.jobs[job].minutes > 0 and not has_effort

    def _competitor(self, needed: set[int], due: datetime) -> Task | None:
        """What would free the most time: other work that is due as soon, or else an appointment."""
        planner = self._planner
        deadline = planner.time.before(due)
        taken: dict[Task, int] = defaultdict(int)
        for index, job in enumerate(planner.jobs):
            if job.minutes and planner.deadlines[index] <= deadline and index not in needed:
                taken[self.jobs.tasks[index]] += job.minutes
        if not taken:
            for day in days_from(self.today, due.date()):
                for task, minutes in self.free_time.minutes_by_task(day, TimeSpan(self.now, due)):
                    taken[task] += minutes
        return max(taken, key=taken.__getitem__, default=None)


def _rounded_up(moment: datetime) -> datetime:
    """The next multiple of the plan's step, within the same day."""
    step = timedelta(minutes=STEP_MINUTES)
    rounded = moment + (datetime.min - moment) % step
    return rounded if rounded.date() == moment.date() else moment.replace(second=0)
