"""Record each plan's goals and forecast during an audit, to detect later drift from them.

A recorded forecast is called a baseline. Nothing is simulated here, so the audit stays quick. The
journal (orgagent's database) keeps two values for each file. The small one has a `Watch` (a
tracking record) for each plan or goal, and is read as people type. The large one has the baselines,
and is read only when needed.
"""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date

import msgspec

from orgagent.api import Context, Finding, PlanFile, RunOptions, Task, finding
from orgagent.api.plan import Mark, marks_of, match_marks
from orgagent.api.text import digest
from orgagent.forecast import goals
from orgagent.forecast.baselines import Baseline, Level, baseline_of, with_baseline
from orgagent.forecast.history import plans_in
from orgagent.org.outline import lazy
from orgagent.plan.limits import budgets

# The value kept under this name changes when a milestone is reached. The daemon polls it.
CHECKS_WANTED = "drift checks wanted"
# Open tasks in one audit. Plans past that are left to the daemon, `drift` or the next audit.
_MOST_RECORDED = 5000


class Watch(msgspec.Struct, omit_defaults=True):
    """What the journal keeps of a plan or a goal."""

    number: int  # under which its baselines are stored
    mark: Mark | None = None  # finds the task again; None for a whole file
    pin: goals.Pin | None = None
    source: str = ""  # a digest of the file at the last baseline
    wanted: bool = False  # an audit has left its baseline for later
    checked: date | None = None  # by the daemon
    level: Level = "none"
    level_day: date | None = None
    told: Level = "none"  # the highest level that the daemon has reported since the drift began


class BaselineStore:
    """The watches and baselines of one file. Changes stay in memory until `save`."""

    def __init__(self, context: Context, file: PlanFile) -> None:
        self._context = context
        self.file = file
        self._stored = context.kept(f"watches {file.path}") or "[]"
        stored = msgspec.json.decode(self._stored, type=list[Watch])
        self.watches = _by_task(file, stored)
        self._next_number = max((watch.number + 1 for watch in stored), default=0)
        self._baselines_changed = False

    @lazy
    def _baselines(self) -> dict[int, list[Baseline]]:
        stored = self._context.kept(f"baselines {self.file.path}") or "{}"
        return msgspec.json.decode(stored, type=dict[int, list[Baseline]])

    def watch(self, task: Task) -> Watch:
        """Return the task's watch, which is made if there is none."""
        if task not in self.watches:
            self.watches[task] = Watch(self._next_number)
            self._next_number += 1
        return self.watches[task]

    def baselines(self, plan: Task) -> list[Baseline]:
        """Return the baselines that have been recorded for a plan."""
        watch = self.watches.get(plan)
        if not (watch and watch.source):
            return []
        return self._baselines.get(watch.number, [])

    def record(self, plan: Task, afresh: bool = False) -> bool:
        """Record a baseline if the file has changed, and say whether it had.

        With `afresh`, the earlier baselines are dropped, and any drift from them is forgotten.
        """
        context = self._context
        watch = self.watch(plan)
        source = self.file.derived(_text_digest)
        is_new = afresh or watch.source != source or not self.baselines(plan)
        if is_new:
            earlier = [] if afresh else self.baselines(plan)
            new = baseline_of(context.forest, plan, context.config.team, context.today)
            self._baselines[watch.number] = with_baseline(earlier, new)
            self._baselines_changed = True
            watch.source = source
        if afresh:
            watch.level = "none"
            watch.told = "none"
        watch.wanted = False
        return is_new

    def defer(self, plan: Task, always: bool) -> None:
        """Ask for a baseline later: if the file has changed, or `always`."""
        watch = self.watch(plan)
        if always or watch.source != self.file.derived(_text_digest):
            watch.wanted = True

    def pin(self, goal: Task, afresh: bool = False) -> None:
        """Record what a goal says. An earlier pin is only completed, unless `afresh`."""
        watch = self.watch(goal)
        if watch.pin and not afresh:
            watch.pin = goals.completed(watch.pin, goal, self._context.today)
        else:
            watch.pin = goals.pin_of(goal, self._context.today)

    def changes(self) -> dict[str, str]:
        """Return the values that the journal should now keep in place of its own."""
        watches = self._watches_to_keep()
        changes = {}
        encoded = msgspec.json.encode(watches).decode()
        if encoded != self._stored:
            changes[f"watches {self.file.path}"] = encoded
        if self._baselines_changed:
            numbers = [watch.number for watch in watches if watch.number in self._baselines]
            kept = {number: self._baselines[number] for number in numbers}
            changes[f"baselines {self.file.path}"] = msgspec.json.encode(kept).decode()
        return changes

    def _watches_to_keep(self) -> list[Watch]:
        """Renew the marks. A plan that is finished is no longer watched."""
        unfinished = [task for task in self.watches if task.is_open or task.open_below]
        # `marks_of` marks only the tasks whose parents it is given too.
        with_parents: dict[Task, None] = {}
        for task in unfinished:
            if task.parent:
                with_parents |= dict.fromkeys((task.parent, task))
        marks = marks_of(list(with_parents))
        return [
            msgspec.structs.replace(self.watches[task], mark=marks.get(task))
            for task in unfinished
            if task in marks or not task.level
        ]


def _by_task(file: PlanFile, watches: Iterable[Watch]) -> dict[Task, Watch]:
    """Find each watch's task again: by its key, or else by likeness."""
    found = {}
    lost = {}
    for watch in watches:
        if not watch.mark:
            found[file.root] = watch
        elif task := file.by_key.get(watch.mark.key):
            found[task] = watch
        else:
            lost[watch.mark] = watch
    if not lost:
        return found

    marks = {task: mark for task, mark in marks_of(file.active).items() if task not in found}
    present_goals = set(goals.goals_in(file))
    for task, old in match_marks(list(lost), marks).items():
        # To stand where a deleted goal stood does not make a task that goal.
        new = marks[task]
        has_same_children = task.children and old.children == new.children
        if task in present_goals or old.title == new.title or has_same_children:
            found[task] = lost[old]
    return found


def _text_digest(file: PlanFile) -> str:
    return digest(file.text)


def save(context: Context, stores: Iterable[BaselineStore]) -> None:
    """Write the changes of several stores to the journal at once."""
    changes: dict[str, str] = {}
    for store in stores:
        changes |= store.changes()
    if changes:
        context.keep(changes)


def audit(context: Context) -> Iterator[Finding]:
    """Report the goals, budgets and drift that want attention. Then pin and record."""
    files = dict.fromkeys(root.file for root in context.scope)
    stores = {file: BaselineStore(context, file) for file in files}
    for root in context.scope:
        for task, watch in stores[root.file].watches.items():
            is_unfinished = task.is_open or task.open_below
            if is_unfinished and root.contains(task) and context.forest.is_active(task):
                yield from _findings(context, task, watch)
        for budget in budgets(root.file):
            if budget.excess and root.contains(budget.task) and not budget.task.is_finished:
                yield finding("over-budget", budget.task, str(budget))
    options = context.options_as(RunOptions)
    if not (options.only_findings or options.show_prompt):
        _record(context, stores)


def _record(context: Context, stores: Mapping[PlanFile, BaselineStore]) -> None:
    plans: list[Task] = []
    for root in context.scope:
        for goal in filter(root.contains, goals.goals_in(root.file)):
            stores[root.file].pin(goal)
        plans += filter(context.forest.is_active, plans_in(root))
    # Those that an earlier audit left for later come first.
    plans.sort(key=lambda plan: not stores[plan.file].watch(plan).wanted)

    # On a milestone the summary must not wait: the daemon checks and records a moment later.
    on_milestone = bool(context.events)
    room = 0 if on_milestone else _MOST_RECORDED
    for plan in plans:
        if room <= 0:
            stores[plan.file].defer(plan, always=on_milestone)
        elif stores[plan.file].record(plan):
            room -= plan.open_below
    save(context, stores.values())
    if on_milestone:
        texts = [file.derived(_text_digest) for file in stores]
        context.keep({CHECKS_WANTED: digest(str(context.now), *texts)})


def _findings(context: Context, task: Task, watch: Watch) -> Iterator[Finding]:
    if watch.pin:
        for departure in goals.departures(context.forest, task, watch.pin):
            yield finding(
                "goal-moved", task, f"{departure}; `orgagent drift --accept` pins it anew"
            )
    if watch.level in ("medium", "large") and watch.level_day and watch.level_day <= context.today:
        message = (
            f"its forecast had drifted by a {watch.level} amount on {watch.level_day}: "
            "see `orgagent drift`"
        )
        yield finding("drift", task, message)
