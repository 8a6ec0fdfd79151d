"""`drift`: compare each plan with its baseline, the forecast that was recorded for it earlier.

The drift skill needs NumPy, so it is imported only once the command runs.
"""

from collections.abc import Sequence
from datetime import date
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec

from orgagent.agent.catalogue import built_in
from orgagent.agent.runner import new_context, run_skill
from orgagent.agent.session import Session
from orgagent.change.journal import Cause
from orgagent.commands.render.drift_result import Drifts, PlanDrift
from orgagent.commands.shared.base import Named, Selection, flag, naming, select
from orgagent.commands.shared.changes import ChangeRequest, carry_out
from orgagent.errors import OrgagentError
from orgagent.forecast.baselines import LEVELS
from orgagent.forecast.goals import goals_in
from orgagent.forecast.history import plans_in
from orgagent.plan.task import Task
from orgagent.skills.audit.baselines import BaselineStore, save

if TYPE_CHECKING:
    from orgagent.forecast.options import DriftRemedy
    from orgagent.skills.drift import DriftCheck


class DriftRequest(ChangeRequest, frozen=True, kw_only=True):
    """The flags of `drift`."""

    choose: Annotated[
        Literal["cut", "deadline"] | None, flag("Propose this way out of a large drift.")
    ] = None
    accept: Annotated[
        bool, flag("Measure drift from now on against the plan and goals as they are today.")
    ] = False
    since: Annotated[date | None, flag("Compare with the baseline of this day.", "YYYY-MM-DD")] = (
        None
    )


def drift(session: Session, request: DriftRequest) -> Drifts:
    """Show how far each plan has moved from its forecast."""
    from orgagent.skills.drift import ways_out

    selection = select(session, request)
    plans = _active_plans(selection)
    if request.accept:
        _reset_baselines(session, selection, plans, goals_under=selection.scope)
        return Drifts(accepted=len(plans), warnings=selection.warnings)

    checks = _measure(session, selection, plans, request.since)
    remedies = {check.plan: ways_out(check) for check in checks if check.level == "large"}
    chosen_for = []
    for plan, offered in remedies.items():
        if any(remedy.choice == request.choose for remedy in offered):
            chosen_for.append(plan)
    if request.choose and not chosen_for:
        raise OrgagentError(
            f"no plan has a large drift with the option to {request.choose}",
            "run `orgagent drift` to see",
        )

    options = msgspec.structs.asdict(request) | {"checks": checks, "options": remedies}
    outcome = run_skill(session, built_in("drift"), selection.forest, plans, options=options)
    changes = carry_out(session, request, selection, outcome, Cause("drift"))
    result = Drifts(**msgspec.structs.asdict(changes), without_baseline=len(plans) - len(checks))
    for check in sorted(checks, key=lambda check: check.drift.distance, reverse=True):
        # A person is shown no dates for a plan that is on course.
        with_finish = check.level != "none" or bool(check.missed) or session.for_program
        result.plans.append(_describe(check, remedies.get(check.plan, ()), with_finish))
        result.level = max(result.level, check.level, key=LEVELS.index)

    if request.choose and result.applied:
        # The remedy has changed the files, and may have moved the line that --task names.
        changed = select(session, msgspec.structs.replace(request, task=None))
        _reset_baselines(session, changed, chosen_for)
        result.accepted = len(chosen_for)
    return result


def _active_plans(selection: Selection) -> list[Task]:
    plans: list[Task] = []
    for root in selection.scope:
        plans += filter(selection.forest.is_active, plans_in(root))
    if selection.matches:
        return list(filter(selection.matches, plans))
    return plans


def _measure(
    session: Session, selection: Selection, plans: list[Task], since: date | None
) -> list["DriftCheck"]:
    """The drift of each plan that has a baseline."""
    from orgagent.skills.drift import check

    context = new_context(session, selection.forest, selection.scope)
    files = dict.fromkeys(plan.file for plan in plans)
    stores = {file: BaselineStore(context, file) for file in files}
    for plan in plans:
        # An audit may have asked for a baseline, and left the simulation for later.
        store = stores[plan.file]
        if store.watch(plan).wanted and not store.baselines(plan):
            store.record(plan)

    checks = []
    for plan in plans:
        if measured := check(context, stores[plan.file], plan, since):
            checks.append(measured)
    save(context, stores.values())
    return checks


def _describe(
    check: "DriftCheck", remedies: Sequence["DriftRemedy"], with_finish: bool
) -> PlanDrift:
    from orgagent.forecast.outlook import Dates

    finish = check.present.finish if with_finish else Dates()
    options = []
    for remedy in remedies:
        titles = {"goal": remedy.goal.name, "cut": [task.name for task in remedy.cut]}
        options.append(remedy._asdict() | titles)
    return PlanDrift(
        *naming(check.plan),
        level=check.level,
        distance=round(check.drift.distance, 2),
        since=check.drift.since,
        parts=check.drift.parts,
        forecast=check.drift.forecast,
        finish=finish,
        missed=[Named(*naming(task)) for task in check.missed],
        options=options,
    )


def _reset_baselines(
    session: Session, selection: Selection, plans: list[Task], goals_under: Sequence[Task] = ()
) -> None:
    """Make today the baseline of these plans, and pin the present wording of some goals.

    The plans may come from an earlier reading of the selection's files.
    """
    files = selection.forest.files
    context = new_context(session, selection.forest, selection.scope)
    paths = {task.file.path for task in (*plans, *selection.scope)}
    stores = {path: BaselineStore(context, files[path]) for path in paths}
    for plan in plans:
        path = plan.file.path
        stores[path].record(files[path].by_key[plan.key], afresh=True)
    for root in goals_under:
        for goal in goals_in(root.file):
            if root.contains(goal) or goal is root.plan:
                stores[root.file.path].pin(goal, afresh=True)
    save(context, stores.values())
