"""Park all that the essential tasks do not need, in one change."""

from collections.abc import Sequence
from datetime import date

from orgagent.api import (
    Context,
    Output,
    Proposal,
    SetState,
    SetTags,
    Task,
    evidence,
    finding,
    propose,
    ref,
)
from orgagent.change.gate import check
from orgagent.change.proposal import AnyOperation
from orgagent.errors import OrgagentError, Refused
from orgagent.forecast.forecaster import Scenario, quantiles
from orgagent.forecast.options import ESSENTIAL
from orgagent.forecast.outlook import Outlook
from orgagent.forecast.project import PARKED
from orgagent.forecast.triage import triage
from orgagent.plan.failures import is_failing
from orgagent.plan.forest import Forest
from orgagent.plan.keywords import spelling
from orgagent.skills.shared.simulations import change_of, deadline_effects
from orgagent.text.words import counted


def run(context: Context) -> Output:
    found = triage(context.forest, context.scope, context.config.hours_per_day)
    essential = [
        task
        for task in found.essential
        if any(root.contains(task) or task.contains(root) for root in context.scope)
    ]
    if not essential:
        raise OrgagentError(
            f"no open task here is tagged `{ESSENTIAL}`",
            "tag those that must be done, whatever else is not",
        )
    for task in found.in_the_way:
        yield finding(
            "no-viable-path",
            task,
            "it has failed, is needed, and has no alternative: repair it with `replan --task`",
        )
    if not found.parked:
        yield from _path(context, context.forest, essential)
        return
    reasons = {task: _reason(task) for task in found.parked}
    anchor = next((root for root in context.scope if root.contains(essential[0])), essential[0])
    operations = [
        operation for task, reason in reasons.items() for operation in _parking(task, reason)
    ]
    shown = tuple(
        evidence(task, f"{task.label(anchor)}: {reason}") for task, reason in reasons.items()
    )
    words = f"park {counted(len(reasons), 'branch', 'es')} that the essential tasks do not need"
    proposal = propose("emergency", anchor, words, operations, map(ref, essential), evidence=shown)
    yield from _path(context, _after(context, proposal), essential)
    yield from (finding("parked", task, reason) for task, reason in reasons.items())
    yield proposal


def _reason(task: Task) -> str:
    failed = any(map(is_failing, task.subtree))
    return (
        "isolated, since it has failed and can be done without"
        if failed
        else "nothing essential needs it"
    )


def _parking(task: Task, reason: str) -> list[AnyOperation]:
    """A file with no keyword for someday gets the tag that blocks a task."""
    note = f"Parked in an emergency: {reason}."
    try:
        spelling(task, "someday")
    except Refused:
        return [SetState(ref(task), "waiting", note), SetTags(ref(task), (PARKED,))]
    return [SetState(ref(task), "someday", note), SetTags(ref(task), (PARKED,))]


def _after(context: Context, proposal: Proposal) -> Forest:
    return context.forest.with_files(
        each.after for each in check(context.forest, [proposal], context.now, reviewed=True)
    )


def _path(context: Context, after: Forest, essential: Sequence[Task]) -> Output:
    """The work that is left, in its order, and what parking the rest does for the forecast."""

    def same(task: Task, forest: Forest) -> Task:
        return forest.files[task.file.path].nodes[task.index]  # parking moves no headline

    team, listed = context.config.team, Scenario(as_listed=True)
    old = Outlook(context.forest, essential, team, context.today, put_first=False)
    new = Outlook(after, [same(task, after) for task in essential], team, context.today)
    before, futures = old.forecaster.run(listed), new.forecaster.run(listed)
    for number, index in enumerate(
        sorted(new.work, key=lambda index: quantiles(futures.finish([index]))), 1
    ):
        task = new.project.tasks[index]
        by = f", likely done by {new.finish(futures, task).p50}" if new.has_basis else ""
        yield finding("path", same(task, context.forest), f"step {number}{by}")
    if old.has_basis and new.has_basis and after is not context.forest:
        effect = change_of(old.finish(before), new.finish(futures))
        yield finding("effect", essential[0], f"for all that is essential, {effect}")

        def chance(task: Task, day: date) -> float:
            return (
                new.chance(futures, same(task, after), day)
                if same(task, after) in new.project.ends
                else 0
            )

        yield from deadline_effects(old, before, chance)
