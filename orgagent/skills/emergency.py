"""`replan --emergency`: propose to set aside all work that no essential task needs.

It also shows the work that is left.
"""

from collections.abc import Mapping, Sequence
from datetime import date

from orgagent.api import (
    AnyOperation,
    Context,
    Forest,
    OrgagentError,
    Output,
    Proposal,
    Refused,
    SetState,
    SetTags,
    Task,
    evidence,
    finding,
    propose,
    ref,
)
from orgagent.api.plan import is_failing
from orgagent.api.text import counted
from orgagent.change.gate import check
from orgagent.forecast.chances import Chances
from orgagent.forecast.forecaster import Scenario, quantiles
from orgagent.forecast.options import ESSENTIAL
from orgagent.forecast.outlook import Outlook
from orgagent.forecast.project import PARKED
from orgagent.forecast.triage import triage
from orgagent.plan.keywords import spelling
from orgagent.skills.shared.simulations import change_of, deadline_effects


def run(context: Context) -> Output:
    """Propose the parking, with the path that it leaves and its effect on the forecast."""
    found = triage(context.forest, context.scope, context.config.hours_per_day)
    essential = [task for task in found.essential if _overlaps_scope(context, task)]
    if not essential:
        hint = "tag those that must be done, whatever else is not"
        raise OrgagentError(f"no open task here is tagged `{ESSENTIAL}`", hint)
    for task in found.failed_blockers:
        message = "it has failed, is needed, and has no alternative: repair it with `replan --task`"
        yield finding("no-viable-path", task, message)
    if not found.parked:
        yield from _path(context, context.forest, essential)
        return

    reasons = {task: _why_parked(task) for task in found.parked}
    proposal = _propose_parking(context, essential, reasons)
    revisions = check(context.forest, [proposal], context.now, reviewed=True)
    after = context.forest.with_files(revision.after for revision in revisions)
    yield from _path(context, after, essential)
    for task, reason in reasons.items():
        yield finding("parked", task, reason)
    yield proposal


def _overlaps_scope(context: Context, task: Task) -> bool:
    return any(root.contains(task) or task.contains(root) for root in context.scope)


def _why_parked(task: Task) -> str:
    if any(map(is_failing, task.subtree)):
        return "isolated, since it has failed and can be done without"
    return "nothing essential needs it"


def _propose_parking(
    context: Context, essential: Sequence[Task], reasons: Mapping[Task, str]
) -> Proposal:
    holders = [root for root in context.scope if root.contains(essential[0])]
    anchor = holders[0] if holders else essential[0]
    operations = []
    shown = []
    for task, reason in reasons.items():
        operations += _park(task, reason)
        shown.append(evidence(task, f"{task.label(anchor)}: {reason}"))
    summary = f"park {counted(len(reasons), 'branch', 'es')} that the essential tasks do not need"
    facts = map(ref, essential)
    return propose("emergency", anchor, summary, operations, facts, evidence=tuple(shown))


def _park(task: Task, reason: str) -> list[AnyOperation]:
    """Set a task aside. In a file with no keyword for someday, it is marked as waiting."""
    note = f"Parked in an emergency: {reason}."
    tag = SetTags(ref(task), (PARKED,))
    try:
        spelling(task, "someday")
    except Refused:
        return [SetState(ref(task), "waiting", note), tag]
    return [SetState(ref(task), "someday", note), tag]


def _counterpart(task: Task, forest: Forest) -> Task:
    """Find a task in the forest from before or after the parking, which moves no headline."""
    return forest.files[task.file.path].nodes[task.index]


def _path(context: Context, after: Forest, essential: Sequence[Task]) -> Output:
    """List the work that is left, in its order, and what parking the rest does for the forecast."""
    team = context.config.team
    old = Outlook(context.forest, essential, team, context.today, put_first=False)
    new = Outlook(after, [_counterpart(task, after) for task in essential], team, context.today)
    old_samples = old.forecaster.run(Scenario(as_listed=True))
    new_samples = new.forecaster.run(Scenario(as_listed=True))

    by_finish = sorted(new.work, key=lambda index: quantiles(new_samples.finish([index])))
    for number, index in enumerate(by_finish, 1):
        task = new.project.tasks[index]
        message = f"step {number}"
        if new.has_basis:
            message += f", likely done by {new.finish(new_samples, task).words('p50')}"
        yield finding("path", _counterpart(task, context.forest), message)
    if after is context.forest or not (old.has_basis and new.has_basis):
        return

    chances = Chances(new)

    def new_chance(task: Task, day: date) -> float:
        later = _counterpart(task, after)
        if later not in new.project.ends:
            return 0  # it is parked
        return chances.of(later, day)

    def rough_change(task: Task, day: date) -> float:
        old_chance = old_samples.chance(old.project.ends[task], day)
        step = new.project.ends.get(_counterpart(task, after))
        if step is None:
            return -old_chance
        return new_samples.chance(step, day) - old_chance

    effect = change_of(old.finish(old_samples), new.finish(new_samples))
    yield finding("effect", essential[0], f"for all that is essential, {effect}")
    yield from deadline_effects(old, rough_change, new_chance, Chances(old))
