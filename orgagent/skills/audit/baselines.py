"""The audit's part in noticing drift: it pins goals and records baselines. It simulates nothing, and so stays quick."""

from collections.abc import Iterable, Iterator
from datetime import date

import msgspec

from orgagent.api import Context, Finding, Task, finding
from orgagent.forecast import goals
from orgagent.forecast.baselines import Baseline, Level, baseline_of, with_baseline
from orgagent.forecast.history import plans_in
from orgagent.org.outline import lazy
from orgagent.plan.identity import Mark, marks_of, match_marks
from orgagent.plan.limits import budgets
from orgagent.plan.task import PlanFile
from orgagent.text.digest import digest

CHECKS_WANTED = "drift checks wanted"  # changes when a milestone is reached, which the daemon's clock looks out for
_MOST_RECORDED = 5000  # open tasks in one audit; plans past that are left to the daemon, `drift` or the next audit


class Watch(msgspec.Struct, omit_defaults=True):
    """What the journal keeps of a plan or a goal."""

    number: int
    mark: Mark | None = None  # None for a whole file
    pin: goals.Pin | None = None
    source: str = ""  # a digest of the file at the last baseline
    wanted: bool = False  # an audit has left its baseline for later
    checked: date | None = None  # by the daemon
    level: Level = "none"
    level_day: date | None = None
    told: Level = "none"  # the highest level that the daemon has reported since the drift began


class BaselineStore:
    """The watches and baselines of one file. They are kept apart, since only the first are read as people type."""

    def __init__(self, context: Context, file: PlanFile) -> None:
        self._context, self.file = context, file
        self._stored = context.kept(f"watches {file.path}") or "[]"
        self._next_number = 0
        self._baselines_changed = False
        self.watches = self._follow(msgspec.json.decode(self._stored, type=list[Watch]))

    def _follow(self, watches: list[Watch]) -> dict[Task, Watch]:
        self._next_number = max((watch.number + 1 for watch in watches), default=0)
        found, lost = {}, {}
        for watch in watches:
            if not watch.mark:
                found[self.file.root] = watch
            elif task := self.file.by_key.get(watch.mark.key):
                found[task] = watch
            else:
                lost[watch.mark] = watch
        if lost:
            marks = {
                task: mark for task, mark in marks_of(self.file.active).items() if task not in found
            }
            still_goals = set(goals.goals_in(self.file))
            for task, mark in match_marks(list(lost), marks).items():
                # To stand where a deleted goal stood does not make a task that goal.
                if (
                    task in still_goals
                    or mark.title == marks[task].title
                    or (task.children and mark.children == marks[task].children)
                ):
                    found[task] = lost[mark]
        return found

    def watch(self, task: Task) -> Watch:
        if task not in self.watches:
            self.watches[task] = Watch(self._next_number)
            self._next_number += 1
        return self.watches[task]

    @lazy
    def _baselines(self) -> dict[int, list[Baseline]]:
        stored = self._context.kept(f"baselines {self.file.path}") or "{}"
        return msgspec.json.decode(stored, type=dict[int, list[Baseline]])

    def baselines(self, plan: Task) -> list[Baseline]:
        watch = self.watches.get(plan)
        return self._baselines.get(watch.number, []) if watch and watch.source else []

    def record(self, plan: Task, afresh: bool = False) -> bool:
        """Whether there was anything new. With `afresh`, the earlier baselines and any drift from them are let go."""
        context, watch, source = self._context, self.watch(plan), self.file.derived(_source)
        if is_new := afresh or watch.source != source or not self.baselines(plan):
            new = baseline_of(context.forest, plan, context.config.team, context.today)
            self._baselines[watch.number] = with_baseline(
                [] if afresh else self.baselines(plan), new
            )
            watch.source, self._baselines_changed = source, True
        if afresh:
            watch.level = watch.told = "none"
        watch.wanted = False
        return is_new

    def defer(self, plan: Task, always: bool) -> None:
        watch = self.watch(plan)
        watch.wanted = always or watch.wanted or watch.source != self.file.derived(_source)

    def pin(self, goal: Task, afresh: bool = False) -> None:
        watch, today = self.watch(goal), self._context.today
        watch.pin = (
            goals.completed(watch.pin, goal, today)
            if watch.pin and not afresh
            else goals.pin_of(goal, today)
        )

    def changes(self) -> dict[str, str]:
        """What the journal should now keep. A plan that is finished is no longer watched."""
        living = {
            task: watch for task, watch in self.watches.items() if task.is_open or task.open_below
        }
        marks = marks_of(
            list(
                dict.fromkeys(
                    node for task in living if task.parent for node in (task.parent, task)
                )
            )
        )
        watches = [
            msgspec.structs.replace(watch, mark=marks.get(task))
            for task, watch in living.items()
            if task in marks or not task.level
        ]
        changes = {}
        if (encoded := msgspec.json.encode(watches).decode()) != self._stored:
            changes[f"watches {self.file.path}"] = encoded
        if self._baselines_changed:
            kept = {
                watch.number: self._baselines[watch.number]
                for watch in watches
                if watch.number in self._baselines
            }
            changes[f"baselines {self.file.path}"] = msgspec.json.encode(kept).decode()
        return changes


def _source(file: PlanFile) -> str:
    return digest(file.text)


def save(context: Context, ledgers: Iterable[BaselineStore]) -> None:
    if changes := {name: value for ledger in ledgers for name, value in ledger.changes().items()}:
        context.keep(changes)


def audit(context: Context) -> Iterator[Finding]:
    """Report goals, budgets and drift that want attention; then, unless findings are all that is wanted, record."""
    ledgers = {
        file: BaselineStore(context, file)
        for file in dict.fromkeys(root.file for root in context.scope)
    }
    for root in context.scope:
        for task, watch in ledgers[root.file].watches.items():
            if (
                root.contains(task)
                and (task.is_open or task.open_below)
                and context.forest.is_active(task)
            ):
                yield from _findings(context, task, watch)
        for budget in budgets(root.file):
            if budget.excess and root.contains(budget.task) and not budget.task.is_finished:
                yield finding("over-budget", budget.task, str(budget))
    if context.options.get("only_findings") or context.options.get("show_prompt"):
        return
    for root in context.scope:
        for goal in filter(root.contains, goals.goals_in(root.file)):
            ledgers[root.file].pin(goal)
    plans = [
        plan for root in context.scope for plan in plans_in(root) if context.forest.is_active(plan)
    ]
    # On a milestone the summary must not wait: the daemon's clock checks and records a moment later.
    room = 0 if context.events else _MOST_RECORDED
    for plan in sorted(plans, key=lambda plan: not ledgers[plan.file].watch(plan).wanted):
        if room <= 0:
            ledgers[plan.file].defer(plan, always=bool(context.events))
        elif ledgers[plan.file].record(plan):
            room -= plan.open_below
    save(context, ledgers.values())
    if context.events:
        context.keep(
            {CHECKS_WANTED: digest(str(context.now), *(file.derived(_source) for file in ledgers))}
        )


def _findings(context: Context, task: Task, watch: Watch) -> Iterator[Finding]:
    for departure in goals.departures(context.forest, task, watch.pin) if watch.pin else ():
        yield finding("goal-moved", task, f"{departure}; `orgagent drift --accept` pins it anew")
    if watch.level in ("medium", "large") and watch.level_day and watch.level_day <= context.today:
        yield finding(
            "drift", task, f"{watch.level} when checked on {watch.level_day}: see `orgagent drift`"
        )
