"""Compare each plan with its baseline, and answer in proportion."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from orgagent.api import (
    Context,
    Output,
    Proposal,
    Reorder,
    SetDate,
    SetState,
    Task,
    evidence,
    finding,
    propose,
    ref,
)
from orgagent.forecast.baselines import Level, baseline_of, reference
from orgagent.forecast.drift import Drift, level_of, measure
from orgagent.forecast.history import plans_in
from orgagent.forecast.options import DriftRemedy, at_risk, options
from orgagent.forecast.outlook import Outlook, deadline_of
from orgagent.skills.audit.baselines import BaselineStore
from orgagent.skills.level import levelled
from orgagent.skills.shared.simulations import outlook_for, percent
from orgagent.text.words import listed

_NEXT_ACTIONS = 5


class DriftCheck(NamedTuple):
    plan: Task
    outlook: Outlook
    drift: Drift
    level: Level


def check(
    context: Context, ledger: BaselineStore, plan: Task, since: date | None = None
) -> DriftCheck | None:
    """None without a baseline. The level is noted in the ledger, so that the next check can hold on to it."""
    baseline = reference(ledger.baselines(plan), context.today, since)
    if not (baseline and baseline.open):
        return None
    outlook, watch = outlook_for(context, [plan]), ledger.watch(plan)
    drift = measure(
        outlook, baseline, baseline_of(context.forest, plan, context.config.team, context.today)
    )
    held = not since and watch.level_day and watch.level_day <= context.today
    level = level_of(drift, context.config.forecast.drift_levels, watch.level if held else "none")
    if not since:
        watch.level, watch.level_day = level, context.today
    return DriftCheck(plan, outlook, drift, level)


def run(context: Context) -> Output:
    checks: Sequence[DriftCheck | None] | None = context.options.get("checks")
    if checks is None:
        plans = [event.task for event in context.events] or [
            plan for root in context.scope for plan in plans_in(root)
        ]
        checks = [check(context, BaselineStore(context, plan.file), plan) for plan in plans]
    for each in filter(None, checks):
        if each.level == "large":
            yield from _escalate(context, each)
        elif each.level == "medium":
            milestone = _milestone(context, each.plan)
            answer = list(levelled(each.outlook, milestone.contains))
            yield from (
                answer
                if any(isinstance(item, Proposal) for item in answer)
                else _reorder(context, each)
            )
        elif each.level == "small":
            yield from _reorder(context, each)


def _milestone(context: Context, plan: Task) -> Task:
    """The one that is being worked on: above the next task, the nearest that is tagged so or else the outermost."""
    first = next(context.timeline.ready([plan], context.now), plan)
    above = [node for node in list(first.lineage())[1:] if node is not plan and plan.contains(node)]
    return next((node for node in above if node.has_tag("milestone")), above[-1] if above else plan)


def _reorder(context: Context, found: DriftCheck) -> Output:
    """What decides the finish goes first among the tasks that can be started. Their order breaks ties for `next`."""
    outlook = found.outlook
    if not (outlook.work and outlook.has_basis):
        return
    deciding = outlook.deciding(outlook.forecaster.run())
    ranks = {outlook.project.tasks[index]: rank for rank, (index, _) in enumerate(deciding)}
    shares = {outlook.project.tasks[index]: share for index, share in deciding}
    ready = [
        task
        for task in context.timeline.ready([found.plan], context.now)
        if task in outlook.project.ends
    ]
    jobs = {task: outlook.project.steps[outlook.project.ends[task]] for task in ready}
    ready.sort(
        key=lambda t: (
            jobs[t].due or date.max,
            -jobs[t].priority,
            not jobs[t].started,
            ranks.get(t, len(ranks)),
        )
    )
    for task in ready[:_NEXT_ACTIONS]:
        yield finding(
            "next-action", task, f"decides the finish in {percent(shares.get(task, 0))} of futures"
        )
    parent = ready[0].parent if ready else None
    # A task that names its neighbour by position would wait for another after the move.
    if parent and not (
        parent.flag("ORDERED")
        or any(node.is_protected or "BLOCKER" in node.properties for node in parent.children)
    ):
        siblings = [task for task in ready if task.parent is parent]
        moving, queue = set(siblings), iter(siblings)
        order = [next(queue) if child in moving else child for child in parent.children]
        if order != parent.children:
            operation = Reorder(ref(parent, "subtree"), tuple(map(ref, order)))
            yield propose(
                "reorder",
                parent,
                f"{found.level} drift: {ready[0].label(parent)} first",
                [operation],
            )


def ways_out(found: DriftCheck) -> list[DriftRemedy]:
    risk = (
        at_risk(found.outlook, found.drift.forecast)
        if found.outlook.has_basis and found.outlook.work
        else None
    )
    return list(options(found.outlook, *risk[:2])) if risk else []


def _escalate(context: Context, found: DriftCheck) -> Output:
    """It proposes nothing until the user has chosen, so no autonomy can apply it."""
    ways = context.options.get("options", {}).get(found.plan) or ways_out(found)
    if context.events:
        context.warnings.append("large drift needs your decision: orgagent drift")
        context.warnings.extend(f"option: {_words(option)}" for option in ways)
    if not ways:
        yield finding(
            "option",
            found.plan,
            "no date is known to be at risk; --accept takes the plan as it is now",
        )
    for option in ways:
        if context.options.get("choose") == option.choice:
            yield from _chosen(option)
        yield finding("option", option.goal, f"{_words(option)}; {_next_step(option)}")


def _words(option: DriftRemedy) -> str:
    if option.choice == "cut":
        action = f"cut {listed([task.label(option.goal) for task in option.cut], 3, ', ')}"
    elif option.choice == "deadline":
        action = f"{'move the' if deadline_of(option.goal) else 'set a'} deadline to {option.day}"
    else:
        action = f"give it {option.capacity:.0%} of its present time"
    return f"{action}: {percent(option.chance)} chance by {option.day}, P50 {option.finish.p50 or 'not in sight'}"


def _next_step(option: DriftRemedy) -> str:
    if option.choice == "capacity":
        return f"try it with `forecast --capacity {option.capacity:.0%}`"
    return f"--choose {option.choice}" if option.goal.level or option.cut else "--accept"


def _chosen(option: DriftRemedy) -> Iterator[Proposal]:
    if option.cut:
        cuts = [
            SetState(ref(task), "cancelled", f"Cancelled: cut to finish by {option.day}.")
            for task in option.cut
        ]
        shown = tuple(evidence(task, task.label(option.goal)) for task in option.cut)
        yield propose("cut", option.goal, _words(option), cuts, evidence=shown)
    elif option.choice == "deadline" and option.goal.level:
        yield propose(
            "move deadline",
            option.goal,
            _words(option),
            [SetDate(ref(option.goal), "DEADLINE", option.day)],
        )
