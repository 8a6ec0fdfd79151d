"""Tasks as jobs for the day plan: how long each takes, when it can start and what it waits for."""

import math
from collections.abc import Iterable, Mapping, Set
from datetime import date, datetime

from orgagent.org.timestamps import clocks
from orgagent.plan.agenda import is_habit
from orgagent.plan.calendar import TimeSpan, midnight
from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.durations import UNKNOWN_MINUTES, duration, estimate
from orgagent.plan.forest import Forest
from orgagent.plan.network import Waits
from orgagent.plan.ranking import Urgency
from orgagent.plan.task import PlanFile, Task
from orgagent.plan.team import ME, Team
from orgagent.plan.timeline import SET_ASIDE, Timeline, is_settled
from orgagent.schedule.deadlines import DayJob

STEP_MINUTES = 5  # a plan's times are multiples of this
_TO_WRAP_UP = 15  # minutes, for a task that has used up its estimate
_MOST_HEADLINES_STUDIED = 10_000
_LONGEST_JOB = 10**7  # minutes


class DailyJobs:
    """The jobs of some tasks and of all that they wait for, each after its predecessors.

    A task gets no job if the user cannot finish it by working: it is set aside, is another
    person's, or waits for such a task.
    """

    def __init__(
        self,
        forest: Forest,
        times: Timeline,
        team: Team,
        span: TimeSpan,
        fixed: Mapping[Task, TimeSpan],
        excluded: Set[Task],
    ) -> None:
        """Only the deadlines in `span` count, which begins now.

        `fixed` has the tasks that have their hours already. `excluded` ones get no job.
        """
        self.jobs: list[DayJob] = []
        self.tasks: list[Task] = []  # of each job
        self.index: dict[Task, int | None] = {}
        self._forest = forest
        self._graph = forest.derived(DependencyGraph)
        self._times = times
        self._team = team
        self._hours = team.calendar.hours_per_day
        self._now, self._limit = span
        self._fixed = fixed
        self._excluded = excluded
        self._waits: dict[PlanFile, Waits] = {}
        self._studied: set[PlanFile] = set()
        self._studied_headlines = 0

    def add(self, task: Task) -> None:
        """Search depth first, with an explicit stack since a chain of tasks can be very long."""
        stack: list[tuple[Task, list[Task] | None]] = [(task, None)]
        while stack:
            current, before = stack.pop()
            if before is not None:
                self._add_job(current, before)
            elif current not in self.index:
                self.index[current] = None  # it stays so if it turns out to wait for itself
                if self._is_workable(current):
                    before = self._predecessors(current)
                    stack.append((current, before))
                    stack += [(other, None) for other in reversed(before)]

    def add_repeat(self, task: Task, day: date) -> None:
        """Add a later round of a repeating task that has a job."""
        index = self.index.get(task)
        if index is None:
            return
        first = self.jobs[index]
        rank = (Urgency.TODAY, *first.rank[1:])
        self.jobs.append(DayJob(first.minutes, [index], midnight(day), rank=rank))
        self.tasks.append(task)

    def is_work(self, task: Task) -> bool:
        """Whether it would take the user's time, were there any."""
        return self._is_workable(task) and self.minutes_left(task) > 0

    def _is_workable(self, task: Task) -> bool:
        if task in self._excluded or task.status == "failed":
            return False
        if not self._forest.is_active(task):
            return False
        if not task.open_below and ME not in self._team.people(task):
            return False
        if self._times.is_ready(task):
            return True
        for node in task.lineage():
            if node.status in SET_ASIDE or (node.open_below and is_settled(node)):
                return False
        # A condition that is not simply another task's end cannot be planned for.
        held_by = self._graph.held_by(task)
        for _, dependency in self._graph.obstacles(task):
            if not (dependency.target and (dependency.firm or dependency.target is held_by)):
                return False
        return True

    def _predecessors(self, task: Task) -> list[Task]:
        if task.open_below:
            return list(filter(_is_wanted, self._forest.active_children(task)))
        if self._times.is_ready(task):
            return []
        if task.file not in self._waits:
            self._waits[task.file] = self._graph.waits([task.file])
        before = [each.target for _, each in self._graph.obstacles(task) if each.target]
        for node in task.lineage():
            before += self._waits[task.file].get(node, ())
        return list(dict.fromkeys(before))

    def _add_job(self, task: Task, before: list[Task]) -> None:
        indexes = [self.index[other] for other in before]
        after = [index for index in indexes if index is not None]
        # A project is planned as far as it can be.
        if len(after) < len(before) and not (task.open_below and self._is_only_a_goal(task)):
            return
        self.index[task] = len(self.jobs)
        self.jobs.append(self._job(task, after))
        self.tasks.append(task)

    def _is_only_a_goal(self, group: Task) -> bool:
        """Whether nothing waits for it or for a group above it."""
        waiters = self._times.part_of(group).waiters
        return not any(node in waiters for node in group.lineage())

    def _job(self, task: Task, after: list[int]) -> DayJob:
        part = self._times.part_of(task)
        urgency, priority, effective_due, unblocks, _ = part.ranked(task)
        has_own_deadline = task in part.due and task not in part.cause
        due = part.stated_due.get(task)
        if due and not self._now < due <= self._limit:
            due = None
        minutes = self.minutes_left(task)

        release = datetime.min
        if days := [part.not_before[node] for node in task.lineage() if node in part.not_before]:
            release = midnight(max(days))
            urgency = min(urgency, Urgency.TODAY)  # as it will be on that day
        if period := self._fixed.get(task):
            release = period.end
            minutes = max(minutes - period.minutes, 0) if estimate(task, self._hours) else 0
        elif self._is_left_for_a_day_off(task):
            minutes = 0
        wanted_from = datetime.min
        if has_own_deadline and urgency >= Urgency.COMING:
            wanted_from = midnight(part.warned_from(task))
            urgency = Urgency.COMING
        is_worked_on = task.is_worked_on(self._now.date())
        if is_worked_on:
            wanted_from = datetime.min
            if task not in self._fixed:
                release = datetime.min
        rank = (-1 if is_worked_on else urgency, priority, effective_due, unblocks)
        return DayJob(minutes, after, release, due, wanted_from, rank, priority)

    def _is_left_for_a_day_off(self, task: Task) -> bool:
        day = task.day("SCHEDULED")
        if not day or day < self._now.date() or task.repeats or task.is_clocked_in:
            return False
        return self._team.calendar.fits_on_day_off(day, estimate(task, self._hours) or 0)

    def minutes_left(self, task: Task) -> int:
        """Its estimate or the stand-in for one, less the time that is clocked on it."""
        if task.tasks_below:  # its work is that of its subtasks
            return 0
        if not estimate(task, self._hours) and (is_habit(task) or task.has_tag("milestone")):
            return 0
        minutes = estimate(task, self._hours) or self._guess(task)
        if spent := self._minutes_spent(task):
            minutes = max(minutes - spent, min(minutes, _TO_WRAP_UP))
        if estimate(task, self._hours):  # it is the work of all its people together
            minutes /= len(self._team.people(task))
        return in_whole_steps(minutes)

    def _guess(self, task: Task) -> float:
        """The stand-in for an estimate.

        It takes reading all of a file's finished tasks. In a huge plan that is done only for the
        first files that are asked about, which hold the best ranked tasks.
        """
        if task.file not in self._studied:
            if self._studied_headlines > _MOST_HEADLINES_STUDIED:
                return UNKNOWN_MINUTES
            self._studied.add(task.file)
            self._studied_headlines += len(task.file.nodes)
        return duration(task, self._hours).minutes

    def _minutes_spent(self, task: Task) -> int:
        """Its clocked time. A repeating task's earlier clocks belong to its earlier rounds."""
        if task.clocked_minutes is None:
            return 0
        spent = 0
        repeats = task.repeats
        for start, minutes in clocks(task.body):
            is_today = start is not None and start.date() == self._now.date()
            if minutes is None and start and is_today:
                spent += max(TimeSpan(start, self._now).minutes, 0)
            elif minutes and (is_today or not repeats):
                spent += minutes
        return spent

    def pass_ranks_back(self, pressing: Iterable[Task]) -> None:
        """Let what these tasks wait for go as early as they would."""
        marked = {self.index.get(task) for task in pressing}
        for index in reversed(range(len(self.jobs))):
            if index not in marked:
                continue
            job = self.jobs[index]
            for other in job.after:
                marked.add(other)
                rank = min(self.jobs[other].rank, job.rank)
                self.jobs[other] = self.jobs[other]._replace(rank=rank)


def in_whole_steps(minutes: float) -> int:
    """A length, rounded up to the plan's step."""
    return STEP_MINUTES * math.ceil(min(minutes, _LONGEST_JOB) / STEP_MINUTES)


def _is_wanted(child: Task) -> bool:
    return (child.is_open or child.open_below > 0) and child.status != "someday"
