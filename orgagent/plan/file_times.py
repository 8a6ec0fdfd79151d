"""Pass deadlines, start dates and priorities down from parents to subtasks, within one file.

This is the first of two passes by which `timeline` finds the ready tasks and their urgency. The
result is cached with the file, so after a save the pass is repeated only for files whose tasks were
changed, blocked or unblocked. With nothing cached, `next` runs it for every open task, so its loop
must stay fast.
"""

from collections.abc import Iterator, Sequence, Set
from datetime import date, datetime

from orgagent.org.outline import lazy
from orgagent.org.syntax import PLANNING_LINE
from orgagent.plan.alternatives import ONE_OF, winner
from orgagent.plan.appointments import Appointments
from orgagent.plan.day_cache import DayCache
from orgagent.plan.dependencies import Constraints
from orgagent.plan.forest import Forest
from orgagent.plan.inbox import is_raw_capture
from orgagent.plan.planned_times import NEVER, DeadlineWarning, PlannedTimes, planned_times
from orgagent.plan.task import RUNNING_CLOCK, PlanFile, Task

SET_ASIDE = frozenset({"waiting", "someday", "cancelled"})


class TaskDates:
    """When some unfinished tasks are due and can be started, and whose priority they have."""

    def __init__(self) -> None:
        self.due: dict[Task, datetime] = {}
        # The parent or the waiting task that a deadline comes from.
        self.cause: dict[Task, Task] = {}
        self.stated_due: dict[Task, datetime] = {}  # by each task's own DEADLINE
        self.warnings: dict[Task, DeadlineWarning] = {}
        # The task whose priority each has: itself, an ancestor, or one that waits for it.
        self.priority_from: dict[Task, Task] = {}
        # The task whose date puts each on today's agenda: itself or an ancestor.
        self.planned_by: dict[Task, Task] = {}
        # The day before which a task, with its subtasks, cannot be started.
        self.not_before: dict[Task, date] = {}

    def include(self, other: "TaskDates") -> None:
        """Add the dates of some other tasks."""
        self.due |= other.due
        self.cause |= other.cause
        self.stated_due |= other.stated_due
        self.warnings |= other.warnings
        self.priority_from |= other.priority_from
        self.planned_by |= other.planned_by
        self.not_before |= other.not_before

    def pass_deadline(self, cause: Task, task: Task, moment: datetime) -> None:
        """Make a task due at a moment for the sake of another."""
        self.due[task] = moment
        self.cause[task] = cause
        self.warnings[task] = self.warnings[cause]


class FileTimes(TaskDates):
    """The dates that one file gives its tasks, and which are ready. Get it with `file_times`."""

    def __init__(
        self, file: PlanFile, tasks: Sequence[Task], blocked: Set[Task], today: date
    ) -> None:
        super().__init__()
        self._today = today
        self.ready = list(self._walk(file, tasks, blocked))  # in file order
        # One search of the text is much quicker than asking each task.
        self.worked_on = {task for task in file.matching(RUNNING_CLOCK) if task.is_worked_on(today)}
        self.clocked = list(filter(self.worked_on.__contains__, self.ready))

    @lazy
    def captures(self) -> list[Task]:
        """The ready tasks that lie in an inbox as they were captured, with no date from above."""
        # Most tasks lie under a task, which is no inbox.
        loose = [task for task in self.ready if task.parent and not task.parent.status]
        undated = [task for task in loose if task not in self.due and task not in self.planned_by]
        return list(filter(is_raw_capture, undated))

    def _walk(self, file: PlanFile, tasks: Sequence[Task], blocked: Set[Task]) -> Iterator[Task]:
        """Pass dates and priorities down the tree, and yield what is ready, in one pass."""
        due = self.due
        priority_from = self.priority_from
        planned_by = self.planned_by
        today = self._today
        not_before = self.not_before
        text = file.text
        warning = file.settings.defaults.deadline_warning_days
        delay = file.settings.defaults.scheduled_delay_days
        held = file.derived(Constraints).held
        appointments = file.derived(Appointments).days_of_task
        # The indices at which the current set-aside subtree and the current blocked one end.
        aside_until = 0
        blocked_until = 0
        for task in tasks:
            if not (task.is_open or task.open_below):
                continue
            parent = task.parent
            if parent in due:
                self.pass_deadline(parent, task, due[parent])
            if parent in planned_by:
                planned_by[task] = planned_by[parent]
            if "[#" in task.heading and task.heading.startswith("[#"):
                priority_from[task] = task
            elif parent in priority_from:
                priority_from[task] = priority_from[parent]
            # The dates of a closed task do not bind the open work under it.
            # This is `task.planning`, but each distinct line is parsed only once.
            second_line = text.find("\n", task.start) + 1
            is_binding = second_line and task.level and (task.is_open or not task.status)
            if planning := is_binding and PLANNING_LINE.match(text, second_line):
                self._take_dates(task, planned_times(planning[0], warning, delay, today))
            elif task in appointments and not task.open_below:
                self._read_appointment(task, appointments[task])

            if task.index < aside_until:
                continue
            if task in not_before or task.status in SET_ASIDE:
                aside_until = task.stop
            elif task.open_below:
                if ":" in task.heading and is_settled(task):
                    aside_until = task.stop
                elif task in blocked:
                    blocked_until = max(blocked_until, task.stop)
            elif task.status == "failed" or task in held or task in blocked:
                continue
            elif task.index >= blocked_until or task.flag("NOBLOCKING"):
                yield task

    def _take_dates(self, task: Task, dates: PlannedTimes) -> None:
        if dates.due is not NEVER:
            self.stated_due[task] = dates.due
            if dates.due <= self.due.get(task, NEVER):
                self.due[task] = dates.due
                self.warnings[task] = dates.warning
                self.cause.pop(task, None)
        if dates.start and dates.start > self._today:
            self.not_before[task] = dates.start
        elif dates.start:
            self.planned_by[task] = task

    def _read_appointment(self, task: Task, days: list[date]) -> None:
        """A task that takes place on a later day cannot be started, though its subtasks can."""
        if min(days) > self._today:
            self.not_before[task] = min(days)
        elif self._today in days:
            self.planned_by[task] = task


def is_settled(group: Task) -> bool:
    """Whether the open work under it is no longer wanted, as one of its tags shows."""
    if ":" not in group.heading:
        return False
    if group.is_cancelled:
        return True
    return group.has_tag(ONE_OF) and winner(group) is not None


def file_times(forest: Forest, file: PlanFile, blocked: Set[Task], today: date) -> FileTimes:
    """A file's times, where `blocked` are the tasks that a dependency holds back."""
    return file.derived(DayCache, "times").result(
        today,
        inputs=(blocked, forest.past.get(file)),
        work_out=lambda: FileTimes(file, forest.active(file.root), blocked, today),
    )
