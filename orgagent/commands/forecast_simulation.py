"""`forecast`: simulate the open work, with and without a what-if, and fill in the result."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from orgagent.agent.runner import new_context
from orgagent.agent.session import Session
from orgagent.commands.forecast_answer import answer, may_be_abandoned, what_would_change_it
from orgagent.commands.forecast_deadlines import (
    DECIMALS,
    DeadlineForecast,
    forecast_deadlines,
    listed_deadlines,
    shown_deadlines,
)
from orgagent.commands.render.forecast_result import Deciding, Forecast, Milestone
from orgagent.commands.render.text_charts import chart_lines
from orgagent.commands.shared.base import Selection, naming
from orgagent.commands.shared.forecast_flags import CapacityChange, ForecastRequest, read_capacity
from orgagent.errors import OrgagentError
from orgagent.forecast import charts
from orgagent.forecast.basis import basis_of, is_learnt
from orgagent.forecast.closings import backlog_closings
from orgagent.forecast.forecaster import Scenario
from orgagent.forecast.outlook import Dates, Outlook
from orgagent.forecast.simulation import Samples
from orgagent.org.timestamps import format_minutes
from orgagent.plan.calendar import read_days
from orgagent.plan.lookup import find_task
from orgagent.plan.milestones import is_real_milestone
from orgagent.plan.status import NO_TASKS
from orgagent.plan.task import Task
from orgagent.skills.shared.simulations import outlook_for
from orgagent.workspace.user_dirs import expanded

_REPEATS = "This task repeats, so it has no finish date. `orgagent today` plans its next round."
_CYCLES_REPORTED = 5
_AT_ONE_PACE = "if the slowest part keeps up with the rest"
_BARS_IN_TEXT = 15
_BARS_IN_A_PICTURE = 40
_LEAST_SHARE = 0.05  # of the samples; a task that decides fewer is not listed


def simulate(session: Session, request: ForecastRequest, selection: Selection) -> Forecast:
    """The forecast for the selection's scope, or a result that says why there is none."""
    if request.plot and Path(request.plot).suffix.lower() not in (".svg", ".png"):
        hint = "name a file that ends in .svg or .png"
        raise OrgagentError(f"cannot draw into {request.plot}", hint)
    if len(selection.scope) == 1 and _is_routine(selection.scope[0]):
        return Forecast(finish=Dates(), basis=_REPEATS, method="none", warnings=selection.warnings)
    outlook = outlook_for(new_context(session, selection.forest, selection.scope), selection.scope)
    scenario, what_if = _read_what_if(request, outlook, selection.warnings)

    has_tasks = any(root.tasks_below or root.status for root in selection.scope)
    result = Forecast(
        finish=Dates(),
        basis="\n".join(basis_of(outlook)) if has_tasks else _why_no_tasks(selection.scope),
        method="none",
        open_tasks=len(set(outlook.work) - scenario.without),
        warnings=selection.warnings + _cycle_warnings(outlook),
    )
    if not (outlook.work and outlook.has_basis):
        if has_tasks and not outlook.work:
            result.method = "finished"
        if request.plot:
            result.warnings.append("there is no forecast to draw")
        return result

    forecaster = outlook.forecaster
    samples = forecaster.run(scenario)
    result.method = forecaster.method
    result.futures = forecaster.count
    result.enough_history = is_learnt(outlook)
    result.if_seen_through = may_be_abandoned(outlook)

    listed = listed_deadlines(outlook, scenario)
    shown = shown_deadlines(outlook, listed)
    result.deadline_count = len(listed)
    # Each plan takes a simulation of its own, so those that nobody will read are left out.
    wanted = listed if request.all or session.for_program else shown
    deadlines = forecast_deadlines(outlook, scenario, wanted, has_what_if=bool(what_if))
    result.deadlines = [each.row for each in deadlines.values()]
    result.milestones = _milestones(outlook, scenario, samples, deadlines)

    # A part is forecast at its own pace, which may be slower than that of the whole.
    parts = [deadlines[task] for task in shown]
    part_finishes = [part.finish for part in parts if part.finish]
    at_one_pace = outlook.finish(samples)
    result.finish = at_one_pace.not_before(part_finishes)
    if result.finish.p80 != at_one_pace.p80:
        slowest = next(
            part for part in parts if part.finish and part.finish.p80 == result.finish.p80
        )
        result.slowest_part = slowest.row.title
    if what_if:
        result.what_if = what_if
        usual_finishes = [part.usual_finish for part in parts if part.usual_finish]
        usual_finish = outlook.finish(forecaster.run(traced=False))
        result.usual_finish = usual_finish.not_before(usual_finishes)

    # A chart shows the tasks that are listed, so it leaves out the expected growth of the plan.
    chart_samples = samples
    if forecaster.growth:
        as_listed = scenario._replace(as_listed=True)
        chart_samples = forecaster.run(as_listed, traced=request.chart == "gantt")
        result.as_listed = outlook.finish(chart_samples).not_before(part_finishes)

    deciding = [each for each in outlook.deciding(samples) if each[0] not in scenario.without]
    result.critical = _critical_tasks(outlook, deciding)
    if not what_if:
        result.closings = backlog_closings(outlook)
    result.answer = answer(outlook, result)
    result.would_change = what_would_change_it(outlook, scenario, deciding, result)
    if request.wants_chart:
        _add_chart(result, request, outlook, scenario, chart_samples)
    return result


def _is_routine(task: Task) -> bool:
    return task.is_open and task.repeats and not task.open_below


def _why_no_tasks(scope: Sequence[Task]) -> str:
    if any(root.file.root.tasks_below for root in scope):
        return "No headline in this subtree has a keyword, so there is no task to forecast."
    return NO_TASKS


class _WhatIf(NamedTuple):
    scenario: Scenario
    description: str  # empty if the request has no what-if


def _read_what_if(request: ForecastRequest, outlook: Outlook, warnings: list[str]) -> _WhatIf:
    phrases = []
    dropped: set[int] = set()  # indexes into the project's tasks
    for name in request.without:
        task = find_task(outlook.forest, name)
        indexes = {index for index, each in enumerate(outlook.project.tasks) if task.contains(each)}
        if not indexes:
            warnings.append(
                f'"{task.name}" is no part of the open work, so --without changes nothing'
            )
        dropped |= indexes
        phrases.append(f'without "{task.name}"')

    away = tuple(map(read_days, request.away))
    for first, last in away:
        phrases.append(f"away {first}..{last}")

    capacity = CapacityChange()
    if request.capacity:
        capacity = read_capacity(request.capacity)
        if capacity.minutes_per_day:
            phrases.append(f"with {format_minutes(capacity.minutes_per_day)} hours a day")
        else:
            phrases.append(f"with {capacity.factor:.0%} of the time")

    scenario = Scenario(dropped, away, capacity.factor, capacity.minutes_per_day)
    return _WhatIf(scenario, ", ".join(phrases))


def _cycle_warnings(outlook: Outlook) -> list[str]:
    return [
        f'{task.file.path}:{task.line}: "{task.name}" waits in a circle, which is broken there'
        for task in outlook.project.cut[:_CYCLES_REPORTED]
    ]


def _milestones(
    outlook: Outlook,
    scenario: Scenario,
    samples: Samples,
    deadlines: Mapping[Task, DeadlineForecast],
) -> list[Milestone]:
    milestones = []
    for task in outlook.milestones():
        if outlook.project.ends[task] not in scenario.without:
            finish = outlook.milestone_finish(samples, task)
            if task in deadlines:  # its dates must agree with its chance
                finish = deadlines[task].finish or finish
            is_real = is_real_milestone(task)
            milestones.append(Milestone(*naming(task), finish=finish, is_milestone=is_real))
    return milestones


def _critical_tasks(outlook: Outlook, deciding: list[tuple[int, float]]) -> list[Deciding]:
    critical = []
    for index, share in deciding:
        if share >= _LEAST_SHARE:
            task = outlook.project.tasks[index]
            critical.append(Deciding(*naming(task), share=round(share, DECIMALS)))
    return sorted(critical, key=lambda each: -each.share)


def _add_chart(
    result: Forecast,
    request: ForecastRequest,
    outlook: Outlook,
    scenario: Scenario,
    samples: Samples,
) -> None:
    """Put the chart into the result, as a picture or as text, and write the file of --plot."""
    can_draw = find_spec("matplotlib")
    if request.plot and not can_draw:
        hint = 'in a clone, run pipx install --force ".[mcp,plot]"; or use --chart for text'
        raise OrgagentError("--plot needs matplotlib", hint)

    def chart(most_bars: int) -> charts.BurnUp | charts.Gantt:
        if request.chart == "gantt":
            return charts.gantt(outlook, samples, scenario.without, most_bars)
        return charts.burn_up(outlook, samples, scenario.without)

    def picture(image_format: str) -> bytes:
        from orgagent.commands.render.image_charts import chart_image

        return chart_image(chart(_BARS_IN_A_PICTURE), _caveats(result), image_format)

    if request.inline and can_draw:
        result.picture = b64encode(picture(request.inline)).decode()
    else:
        result.chart = chart_lines(chart(_BARS_IN_TEXT))
        if result.slowest_part:
            result.chart.append(f"The chart holds {_AT_ONE_PACE}.")
    if request.plot:
        path = expanded(request.plot).absolute()
        try:
            path.write_bytes(picture(path.suffix.lower().removeprefix(".")))
        except OSError as error:
            raise OrgagentError(f"cannot write the picture: {error.strerror}", file=path) from None
        result.plot = str(path)


def _caveats(result: Forecast) -> str:
    """What a picture must say for itself, since it may be passed on without the text."""
    notes = []
    if result.what_if:
        notes.append(result.what_if)
    if result.if_seen_through:
        notes.append("if it is seen through")
    if result.as_listed:
        notes.append("if no task is added")
    if result.slowest_part:
        notes.append(_AT_ONE_PACE)
    if not result.enough_history:
        notes.append("little history")
    return "; ".join(notes)
