"""`drift`: how far each plan has moved from what was forecast."""

from datetime import date
from typing import Annotated, Any, Literal

import msgspec

from orgagent.agent.catalogue import built_in
from orgagent.agent.runner import new_context, run_skill
from orgagent.agent.session import Session
from orgagent.change.journal import Cause
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import Named, flag, naming, select
from orgagent.commands.shared.changes import ChangeRequest, Changes, carry_out
from orgagent.errors import OrgagentError
from orgagent.forecast.baselines import LEVELS, Level
from orgagent.forecast.goals import goals_in
from orgagent.forecast.history import plans_in
from orgagent.plan.task import Task
from orgagent.skills.audit.baselines import BaselineStore, save
from orgagent.text.words import counted

_STYLES = {"none": "green", "small": "cyan", "medium": "yellow", "large": "red"}


class DriftRequest(ChangeRequest, frozen=True, kw_only=True):
    choose: Annotated[
        Literal["cut", "deadline"] | None, flag("Propose this way out of a large drift.")
    ] = None
    accept: Annotated[
        bool, flag("Take the plan and its goals as they are now for the new baseline.")
    ] = False
    since: Annotated[date | None, flag("Compare with the baseline of this day.", "YYYY-MM-DD")] = (
        None
    )


class PlanDrift(Named):
    level: Level
    distance: float
    since: date
    parts: list[Any]
    forecast: Any  # as of the baseline
    finish: Any  # as of today
    options: list[dict[str, Any]]

    def show(self, out: Display) -> None:
        words = (_STYLES[self.level], f"{'no' if self.level == 'none' else self.level} drift")
        out.line(
            *self.heading(out),
            ": ",
            words,
            f" since {self.since} ({self.distance:.1f} standard deviations)",
        )
        for part in self.parts if self.level != "none" else ():
            out.line(
                f"  {part.name:9}{part.actual:g} {part.unit}, against {part.expected:g} forecast",
                ("dim", f"  ({part.deviations:+.1f})"),
            )
        if self.level != "none" and self.finish.p50 and self.forecast.p50:
            out.line(f"  {'finish':9}P50 {self.finish.p50}, against {self.forecast.p50} forecast")


class Drifts(Changes):
    level: Level = "none"  # the highest
    plans: list[PlanDrift] = []
    without_baseline: int = 0
    accepted: int = 0

    def show(self, out: Display, request: Any) -> None:
        if self.diff is not None:
            return super().show(out, request)
        for plan in self.plans:
            plan.show(out)
        if self.without_baseline:
            out.line(
                f"No baseline yet for {counted(self.without_baseline, 'plan')}: `orgagent audit` records one."
            )
        elif not (self.plans or self.accepted):
            out.line("No plan has open work.")
        out.gap()
        if self.proposals:
            super().show(out, request)
        else:
            self.show_findings(out, request.all)
        if self.accepted:
            out.line(f"Today is the new baseline of {counted(self.accepted, 'plan')}.")
        return None


def drift(session: Session, request: DriftRequest) -> Drifts:
    """Show how far each plan has moved from its forecast."""
    from orgagent.skills.drift import check, ways_out

    selection = select(session, request)
    context = new_context(session, selection.forest, selection.scope)
    plans = [
        plan
        for root in selection.scope
        for plan in plans_in(root)
        if selection.forest.is_active(plan)
    ]
    plans = list(filter(selection.matches, plans))
    if request.accept:
        _accept(session, request, plans, pin=True)
        return Drifts(accepted=len(plans), warnings=selection.warnings)
    ledgers = {
        file: BaselineStore(context, file) for file in dict.fromkeys(plan.file for plan in plans)
    }
    for plan in plans:
        if ledgers[plan.file].watch(plan).wanted and not ledgers[plan.file].baselines(plan):
            ledgers[plan.file].record(plan)
    checks = list(
        filter(None, (check(context, ledgers[plan.file], plan, request.since) for plan in plans))
    )
    save(context, ledgers.values())
    ways = {each.plan: ways_out(each) for each in checks if each.level == "large"}
    if request.choose and not any(
        option.choice == request.choose for found in ways.values() for option in found
    ):
        raise OrgagentError(
            f"no plan has a large drift with the option to {request.choose}",
            "run `orgagent drift` to see",
        )
    options = msgspec.structs.asdict(request) | {"checks": checks, "options": ways}
    outcome = run_skill(session, built_in("drift"), selection.forest, plans, options=options)
    result = Drifts(
        **msgspec.structs.asdict(carry_out(session, request, selection, outcome, Cause("drift")))
    )
    result.without_baseline = len(plans) - len(checks)
    for plan, outlook, found, level in sorted(checks, key=lambda each: -each.drift.distance):
        finish = (
            outlook.finish(outlook.forecaster.run())
            if outlook.has_basis
            else type(found.forecast)()
        )
        offered = [
            option._asdict() | {"goal": option.goal.name, "cut": [task.name for task in option.cut]}
            for option in ways.get(plan, ())
        ]
        result.plans.append(
            PlanDrift(
                *naming(plan),
                level,
                round(found.distance, 2),
                found.since,
                found.parts,
                found.forecast,
                finish,
                offered,
            )
        )
        result.level = max(result.level, level, key=LEVELS.index)
    if request.choose and result.applied:
        decided = [
            plan
            for plan, found in ways.items()
            if any(option.choice == request.choose for option in found)
        ]
        _accept(session, request, decided, pin=False)
        result.accepted = len(decided)
    return result


def _accept(session: Session, request: DriftRequest, plans: list[Task], pin: bool) -> None:
    """The files are read again, since a choice may just have changed them."""
    selection = select(session, msgspec.structs.replace(request, task=None) if not pin else request)
    files = selection.forest.files
    context = new_context(session, selection.forest, selection.scope)
    ledgers = {
        path: BaselineStore(context, files[path])
        for path in {task.file.path for task in (*plans, *selection.scope)}
    }
    for plan in plans:
        ledgers[plan.file.path].record(files[plan.file.path].by_key[plan.key], afresh=True)
    for root in selection.scope if pin else ():
        for goal in goals_in(root.file):
            if root.contains(goal) or goal is root.plan:
                ledgers[root.file.path].pin(goal, afresh=True)
    save(context, ledgers.values())
