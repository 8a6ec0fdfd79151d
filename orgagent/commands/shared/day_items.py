"""Build the items that `today` lists for a day: agenda entries and the time slots for tasks."""

from collections import defaultdict
from datetime import date, datetime, timedelta
from heapq import nsmallest

from orgagent.commands.render.today_result import DayItem, ItemKind, PlannedDay
from orgagent.commands.shared import day_reasons
from orgagent.org.timestamps import format_minutes
from orgagent.plan.agenda import is_habit
from orgagent.plan.agenda_stamps import read_stamp
from orgagent.plan.appointments import AgendaEntry
from orgagent.plan.calendar import TimeSpan, midnight
from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.durations import estimate
from orgagent.plan.explanation import name_of
from orgagent.plan.task import Task
from orgagent.plan.timeline import RANK
from orgagent.schedule.daily import DailyPlan, TaskBlock
from orgagent.schedule.free_time import busy_period, total_minutes

_ONE_DAY = timedelta(days=1)


def settable_blocks(plan: DailyPlan) -> list[TaskBlock]:
    """The blocks whose times accepting the plan writes: the first of each task that can take it."""
    first: dict[Task, TaskBlock] = {}
    for day in plan.days:
        for block in plan.blocks[day]:
            first.setdefault(block.task, block)
    return [block for task, block in first.items() if _can_take_a_time(plan, task)]


def _can_take_a_time(plan: DailyPlan, task: Task) -> bool:
    """A new time would move every round of a repeating task, and a delay would hide it again."""
    if task.is_protected or plan.has_set_time(task):
        return False
    text = task.planning.get("SCHEDULED")
    if text is None:
        return not task.repeats
    stamp = read_stamp(text)
    return stamp is not None and not (stamp.every or stamp.lead_days or ">-" in text)


class DayItems:
    """Puts one day of a plan into items."""

    def __init__(self, plan: DailyPlan, day: date) -> None:
        self._plan = plan
        self._day = day
        self._settable = set(settable_blocks(plan))
        self._appointments: list[AgendaEntry] = []
        self._entries: dict[Task, list[AgendaEntry]] = defaultdict(list)  # scheduled, and due
        for entry in plan.entries(day):
            if entry.source == "appointment" or entry.inner:
                self._appointments.append(entry)
            else:
                self._entries[entry.task].append(entry)

    def planned_day(self, limit: int | None) -> PlannedDay:
        """The day, with at most `limit` of the tasks that have no time."""
        plan = self._plan
        items = [*self._events(), *map(self._appointment, self._appointments)]
        items += map(self._block, plan.blocks[self._day])
        in_blocks = {block.task for block in plan.blocks[self._day]}
        untimed = []
        for task, entries in self._entries.items():
            timed = [entry for entry in entries if entry.time]
            if task not in in_blocks and not timed:
                untimed.append(task)
            for entry in timed:
                if not self._has_another_time(entry, in_blocks):
                    items.append(self._timed(entry))
        items.sort(key=lambda item: item.start or "")
        shown = nsmallest(len(untimed) if limit is None else limit, untimed, key=self._rank)
        items += map(self._untimed, shown)
        hours = plan.team.calendar.work_periods(self._day)
        return PlannedDay(
            date=self._day,
            free_minutes=plan.free_minutes(self._day),
            working_minutes=total_minutes(hours),
            items=items,
            more=len(untimed) - len(shown),
            is_over=bool(hours) and hours[-1].end <= plan.now,
        )

    def _rank(self, task: Task) -> tuple[object, ...]:
        return task.done, RANK(self._plan.times.part_of(task).ranked(task))

    def _has_another_time(self, entry: AgendaEntry, in_blocks: set[Task]) -> bool:
        """Whether a block takes the place of a scheduled time that was missed, or begun early."""
        task = entry.task
        if entry.source != "scheduled" or self._plan.has_set_time(task):
            return False
        is_planned_earlier = self._plan.first_block_day.get(task, self._day) < self._day
        return task in in_blocks or (is_planned_earlier and not entry.repeats)

    def _events(self) -> list[DayItem]:
        """The events of the .ics files. One that runs over several days is cut to this one."""
        items = []
        whole_day = TimeSpan(midnight(self._day), midnight(self._day) + _ONE_DAY)
        for event in self._plan.free_time.events_on(self._day):
            item = DayItem(event.file, 0, event.title, "appointment")
            start = max(event.period.start, whole_day.start)
            end = min(event.period.end, whole_day.end)
            if TimeSpan(start, end) != whole_day:
                item.start = _iso(start)
                item.end = _iso(end) if end > start else None
            items.append(item)
        return items

    def _appointment(self, entry: AgendaEntry) -> DayItem:
        reason = day_reasons.entry_reason(entry, self._day, self._plan.today)
        item = _item(entry.task, entry.source, [reason])
        if entry.inner:
            item.line, item.title, item.done = entry.inner
        self._set_hours(item, entry)
        return item

    def _timed(self, entry: AgendaEntry) -> DayItem:
        item = _item(entry.task, self._kind(entry.task), self._reasons(entry.task))
        self._set_hours(item, entry)
        if entry.source == "scheduled" and (obstacle := self._obstacle_at_its_time(entry)):
            item.reason += f"; {obstacle}"
        return item

    def _obstacle_at_its_time(self, entry: AgendaEntry) -> str | None:
        """What a task will still wait for when its set time comes, if anything."""
        plan = self._plan
        if not (entry.time and entry.task.is_open) or entry.task.status == "waiting":
            return None
        start = midnight(self._day) + entry.time.start
        for _, dependency in plan.forest.derived(DependencyGraph).obstacles(entry.task):
            if dependency.target is None:
                return "blocked"
            if not plan.is_finished_by(dependency.target, start):
                return f"waits for {name_of(dependency.target)}"
        return None

    def _set_hours(self, item: DayItem, entry: AgendaEntry) -> None:
        """Give the item its stamp's hours. It has an end if the stamp or an Effort gives one."""
        if entry.time is None:
            return
        calendar = self._plan.team.calendar
        item.start = _iso(midnight(self._day) + entry.time.start)
        if entry.time.end is not None:
            item.end = _iso(midnight(self._day) + entry.time.end)
        elif entry.source != "deadline" and estimate(entry.task, calendar.hours_per_day):
            period = busy_period(entry, self._day, calendar)
            item.end = _iso(period.end) if period else None

    def _block(self, block: TaskBlock) -> DayItem:
        plan = self._plan
        task, period = block
        reasons = self._reasons(task)
        if task.is_worked_on(plan.today):
            reasons.insert(0, "its clock is running")
        if not reasons:
            reasons.append(day_reasons.undated_reason(plan, task))
        left = plan.jobs.minutes_left(task)
        if period.minutes < left:
            reasons.append(f"{format_minutes(period.minutes)} of {format_minutes(left)}")
        if not estimate(task, plan.team.calendar.hours_per_day):
            reasons.append("length guessed")
        item = _item(task, self._kind(task), reasons)
        item.start = _iso(period.start)
        item.end = _iso(period.end)
        item.planned = True
        item.settable = block in self._settable
        return item

    def _untimed(self, task: Task) -> DayItem:
        plan = self._plan
        reasons = self._reasons(task)
        item = _item(task, self._kind(task), reasons)
        if not task.is_open or task.status == "waiting":
            return item
        if first_day := plan.first_block_day.get(task):
            item.reason += f"; planned for {day_reasons.day_name(first_day, plan.today)}"
        elif obstacle := day_reasons.obstacle_reason(plan, task):
            item.reason += f"; {obstacle}"
        elif self._is_wanted_on_the_day(task) and plan.jobs.is_work(task):
            item.fits = False
            is_guess = not estimate(task, plan.team.calendar.hours_per_day)
            item.reason += f"; {day_reasons.needs_text(plan.jobs.minutes_left(task), is_guess)}"
        return item

    def _is_wanted_on_the_day(self, task: Task) -> bool:
        """Whether it is scheduled or due by this day, and lacks only the time."""
        plan = self._plan
        if plan.has_set_time(task) or not plan.team.calendar.is_working_day(self._day):
            return False
        return any(entry.day <= self._day for entry in self._entries[task])

    def _reasons(self, task: Task) -> list[str]:
        plan = self._plan
        entries = self._entries.get(task, [])
        reasons = [day_reasons.entry_reason(each, self._day, plan.today) for each in entries]
        if task.is_open:
            has_deadline = any(entry.source == "deadline" for entry in entries)
            reasons += day_reasons.task_reasons(plan, task, has_deadline)
        return reasons

    def _kind(self, task: Task) -> ItemKind:
        entries = self._entries.get(task, [])
        if not entries:
            return "suggested"
        if any(each.source == "deadline" and each.day <= self._day for each in entries):
            return "deadline"
        if all(entry.source == "deadline" for entry in entries):
            return "deadline"
        if task.status == "waiting":
            return "follow-up"
        return "habit" if is_habit(task) else "scheduled"


def _item(task: Task, kind: ItemKind, reasons: list[str]) -> DayItem:
    reason = "; ".join(reasons)
    return DayItem(
        str(task.file.path), task.line, task.name, kind, reason=reason, done=task.is_closed
    )


def _iso(moment: datetime) -> str:
    return moment.isoformat(timespec="minutes")
