"""The `drift` skill: compare each plan with its earlier forecast, and propose a correction.

Small drift reorders what can be started. Medium drift reschedules the current milestone. Large
drift is put to the user as a choice.
"""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

from orgagent.api import (
    Context,
    Output,
    Proposal,
    Reorder,
    RunOptions,
    SetDate,
    SetState,
    Task,
    evidence,
    finding,
    propose,
    ref,
)
from orgagent.api.plan import NoteKind
from orgagent.api.text import listed
from orgagent.forecast.baselines import Level, reference, work_of
from orgagent.forecast.drift import Drift, level_of, measure
from orgagent.forecast.history import plans_in
from orgagent.forecast.options import DriftRemedy, at_risk, options
from orgagent.forecast.outlook import Dates, Outlook
from orgagent.forecast.step_facts import deadline_of
from orgagent.org.outline import lazy
from orgagent.skills.audit.baselines import BaselineStore
from orgagent.skills.level import levelled
from orgagent.skills.shared.simulations import outlook_for, percent

_NEXT_ACTIONS = 5
_CUTS_NAMED = 3


class DriftOptions(RunOptions, frozen=True, kw_only=True):
    """What `orgagent drift` passes on, so that nothing is simulated twice."""

    choose: str = ""  # the remedy that the user has chosen
    # These two hold live objects, which msgspec must pass through as they are.
    checks: Any = None  # a DriftCheck for each plan
    options: Any = {}  # the DriftRemedy list of each plan


class DriftCheck:
    """How far one plan has drifted. Today's forecast is simulated only if someone asks for it."""

    def __init__(self, plan: Task, outlook: Outlook, drift: Drift, level: Level) -> None:
        self.plan = plan
        self.outlook = outlook
        self.drift = drift
        self.level = level

    @lazy
    def missed(self) -> list[Task]:
        """The open tasks whose deadlines have passed since the baseline."""
        deadlines = self.outlook.deadlines()
        return [task for task, day in deadlines if self.drift.since <= day < self.outlook.today]

    @lazy
    def present(self) -> "PresentForecast":
        """What today's forecast says. Its samples are large, so they are not kept."""
        outlook = self.outlook
        if not outlook.has_basis:
            return PresentForecast(Dates(), {})
        may_reorder = self.level in ("small", "medium") and bool(outlook.work)
        samples = outlook.forecaster.run(traced=may_reorder)
        deciding = outlook.deciding(samples) if may_reorder else []
        shares = {outlook.project.tasks[index]: share for index, share in deciding}
        return PresentForecast(outlook.finish(samples), shares)


class PresentForecast(NamedTuple):
    """When a plan will finish, as of today."""

    finish: Dates
    shares: dict[Task, float]  # of the samples in which each task decides that, largest first


def check(
    context: Context, store: BaselineStore, plan: Task, since: date | None = None
) -> DriftCheck | None:
    """Measure a plan's drift, or return None if it has no baseline.

    Unless `since` picks the baseline, the level is noted in the store, for the next check to hold.
    """
    baseline = reference(store.baselines(plan), context.today, since)
    if not (baseline and baseline.open):
        return None
    outlook = outlook_for(context, [plan])
    watch = store.watch(plan)
    present = work_of(context.forest, plan, context.config.team, context.today)
    drift = measure(outlook, baseline, present)
    previous: Level = "none"
    if not since and watch.level_day and watch.level_day <= context.today:
        previous = watch.level
    level = level_of(drift, context.config.forecast.drift_levels, previous)
    if not since:
        watch.level = level
        watch.level_day = context.today
    return DriftCheck(plan, outlook, drift, level)


def ways_out(found: DriftCheck) -> list[DriftRemedy]:
    """Work out the remedies for the date that is most at risk, if one is."""
    if not (found.outlook.has_basis and found.outlook.work):
        return []
    risk = at_risk(found.outlook, found.drift.forecast)
    if not risk:
        return []
    return list(options(found.outlook, risk.goal, risk.day))


def run(context: Context) -> Output:
    """Answer the drift of each plan."""
    checks = context.options_as(DriftOptions).checks
    if checks is None:
        checks = [check(context, BaselineStore(context, p.file), p) for p in _plans(context)]
    checks = list(filter(None, checks))
    medium = [found for found in checks if found.level == "medium"]
    rescheduled = list(_reschedule(context, medium))
    yield from rescheduled
    has_new_dates = any(isinstance(item, Proposal) for item in rescheduled)
    for found in checks:
        if found.level == "large":
            yield from _escalate(context, found)
        elif found.level == "small" or (found.level == "medium" and not has_new_dates):
            yield from _reorder(context, found)


def _plans(context: Context) -> list[Task]:
    if context.events:
        return [event.task for event in context.events]
    return [plan for root in context.scope for plan in plans_in(root)]


def _reschedule(context: Context, checks: Sequence[DriftCheck]) -> Output:
    """Level the current milestones together, since they draw on the same hours."""
    if not checks:
        return
    movable = set()
    for found in checks:
        movable.update(_current_milestone(context, found.plan).subtree)
    outlook = checks[0].outlook
    if len(checks) > 1:
        outlook = outlook_for(context, [found.plan for found in checks])
    results = list(levelled(context, outlook, movable.__contains__))
    if any(isinstance(item, Proposal) for item in results):
        yield from results


def _current_milestone(context: Context, plan: Task) -> Task:
    """Above the next task, take the nearest one tagged `milestone`, or else the outermost."""
    first = next(context.timeline.ready([plan], context.now), plan)
    outermost = plan
    for node in list(first.lineage())[1:]:
        if node is plan or not plan.contains(node):
            break
        if node.has_tag("milestone"):
            return node
        outermost = node
    return outermost


def _reorder(context: Context, found: DriftCheck) -> Output:
    """Of what can be started, put first what decides the finish. Order breaks ties in `next`."""
    outlook = found.outlook
    if not (outlook.work and outlook.has_basis):
        return
    shares = found.present.shares
    ready = _ready_by_urgency(context, found, shares)
    for task in ready[:_NEXT_ACTIONS]:
        message = f"decides the finish in {percent(shares.get(task, 0))} of samples"
        yield finding("next-action", task, message)

    parent = ready[0].parent if ready else None
    if not parent or not _may_reorder(parent):
        return
    siblings = [task for task in ready if task.parent is parent]
    places = sorted(siblings, key=lambda task: task.index)
    replacement = dict(zip(places, siblings, strict=True))
    order = [replacement.get(child, child) for child in parent.children]
    if order != parent.children:
        operation = Reorder(ref(parent, "subtree"), tuple(map(ref, order)))
        reason = f"{found.level} drift: {ready[0].label(parent)} first"
        yield propose("reorder", parent, reason, [operation])


def _ready_by_urgency(
    context: Context, found: DriftCheck, shares: Mapping[Task, float]
) -> Sequence[Task]:
    project = found.outlook.project
    ranks = {task: rank for rank, task in enumerate(shares)}

    def urgency(task: Task) -> tuple[date, float, bool, int]:
        step = project.steps[project.ends[task]]
        return step.due or date.max, -step.priority, not step.started, ranks.get(task, len(ranks))

    ready = context.timeline.ready([found.plan], context.now)
    return sorted((task for task in ready if task in project.ends), key=urgency)


def _may_reorder(parent: Task) -> bool:
    """A task that names its neighbour by position would wait for another after the move."""
    if parent.flag("ORDERED"):
        return False
    return not any(child.is_protected or "BLOCKER" in child.properties for child in parent.children)


def _escalate(context: Context, found: DriftCheck) -> Output:
    """List the remedies. None is proposed until the user chooses, so no autonomy can apply one."""
    given = context.options_as(DriftOptions)
    remedies = given.options.get(found.plan) or ways_out(found)
    if context.events:
        context.warnings.append("large drift needs your decision: orgagent drift")
        context.warnings.extend(f"option: {_describe(remedy)}" for remedy in remedies)
    if not remedies:
        message = "no date is known to be at risk; --accept takes the plan as it is now"
        yield finding("option", found.plan, message)
    for remedy in remedies:
        if given.choose == remedy.choice:
            yield from _propose_remedy(remedy)
        yield finding("option", remedy.goal, f"{_describe(remedy)}; {_how_to_choose(remedy)}")


def _describe(remedy: DriftRemedy) -> str:
    if remedy.choice == "cut":
        names = [task.label(remedy.goal) for task in remedy.cut]
        action = f"cut {listed(names, _CUTS_NAMED, ', ')}"
    elif remedy.choice == "deadline":
        verb = "move the" if deadline_of(remedy.goal) else "set a"
        action = f"{verb} deadline to {remedy.day}"
    else:
        action = f"give it {remedy.capacity:.0%} of its present time"
    median = remedy.finish.words("p50")
    return f"{action}: {percent(remedy.chance)} chance by {remedy.day}, P50 {median}"


def _how_to_choose(remedy: DriftRemedy) -> str:
    if remedy.choice == "capacity":
        return f"try it with `forecast --capacity {remedy.capacity:.0%}`"
    if remedy.goal.level or remedy.cut:
        return f"--choose {remedy.choice}"
    return "--accept"  # a whole file has no headline to carry a deadline


def _propose_remedy(remedy: DriftRemedy) -> Iterator[Proposal]:
    goal = remedy.goal
    if remedy.cut:
        note = NoteKind.CANCELLED.note(f"cut to finish by {remedy.day}.")
        cuts = [SetState(ref(task), "cancelled", note) for task in remedy.cut]
        shown = tuple(evidence(task, task.label(goal)) for task in remedy.cut)
        yield propose("cut", goal, _describe(remedy), cuts, evidence=shown)
    elif remedy.choice == "deadline" and goal.level:
        operation = SetDate(ref(goal), "DEADLINE", remedy.day)
        yield propose("move deadline", goal, _describe(remedy), [operation])
