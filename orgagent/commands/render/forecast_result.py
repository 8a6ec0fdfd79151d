"""The answer that `forecast` gives."""

from base64 import b64encode
from datetime import date
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from orgagent.agent.runner import new_context
from orgagent.agent.session import Session
from orgagent.commands.forecast import ForecastRequest, read_capacity
from orgagent.commands.render import text_charts
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import Named, Result, Selection, naming
from orgagent.errors import OrgagentError
from orgagent.forecast import charts
from orgagent.forecast.basis import basis_of, is_learnt
from orgagent.forecast.forecaster import Scenario
from orgagent.forecast.outlook import Dates, Outlook
from orgagent.forecast.simulation import Futures
from orgagent.org.timestamps import format_minutes
from orgagent.plan.calendar import read_days
from orgagent.plan.lookup import find_task
from orgagent.plan.status import NO_TASKS
from orgagent.skills.shared.simulations import outlook_for, percent
from orgagent.text.words import counted
from orgagent.workspace.user_dirs import expanded

_SHOWN = 5
_BARS_IN_TEXT, _BARS_IN_A_PICTURE = 15, 40
_ODDS = {"p50": "an even chance", "p80": "four chances in five", "p95": "nineteen in twenty"}


class Milestone(Named):
    finish: Dates


class Deadline(Named):
    deadline: date
    chance: float
    usual_chance: float | None  # without the what-if


class Deciding(Named):
    share: float  # of the futures in which it is on the chain that decides the finish


class Forecast(Result, kw_only=True):
    finish: Dates
    basis: str
    method: str  # effort, throughput, none, or finished
    enough_history: bool = False
    open_tasks: int = 0
    futures: int = 0
    as_listed: Dates | None = None  # if no task is added, where `finish` allows for some
    what_if: str | None = None
    usual_finish: Dates | None = None  # without the what-if
    milestones: list[Milestone] = []
    deadlines: list[Deadline] = []
    critical: list[Deciding] = []
    plot: str | None = None
    picture: str | None = None  # in base 64, for an editor
    chart: list[str] = []

    def show(self, out: Display, request: Any) -> None:
        if self.futures:
            self._show_finish(out)
            self._show_lists(out, request.all)
        out.gap()
        for line in self.chart:
            out.line(line)
        out.gap()
        for line in self.basis.split("\n"):
            out.line(("dim" if self.futures else "", line))
        if self.plot:
            out.line(f"Drew {out.name(self.plot)}")

    def _show_finish(self, out: Display) -> None:
        out.line(
            ("bold", f"Finish of {counted(self.open_tasks, 'open task')}"),
            f", {self.what_if}" if self.what_if else "",
        )
        for name, odds in _ODDS.items():
            day, usual = (
                getattr(self.finish, name),
                self.usual_finish and getattr(self.usual_finish, name),
            )
            shift = (
                f"  {(day - usual).days:+} days, from {usual}"
                if day and usual and day != usual
                else ""
            )
            words = f"{day:%a} {day}" if day else "not in sight  "
            out.line(
                f"  {name.upper()}  ",
                ("green" if day else "red", words),
                ("dim", f"  {odds}"),
                ("yellow", shift),
            )
        if self.as_listed:
            out.line(f"  If no task is added: {self.as_listed}")

    def _show_lists(self, out: Display, everything: bool) -> None:
        def heading(words: str, count: int) -> slice:
            if count:
                out.gap()
                out.line(
                    ("bold", words),
                    (
                        "dim",
                        ""
                        if everything or count <= _SHOWN
                        else f" ({_SHOWN} of {count:,}; --all shows the rest)",
                    ),
                )
            return slice(None if everything else _SHOWN)

        for deadline in self.deadlines[
            heading("Chance of meeting each deadline", len(self.deadlines))
        ]:
            style = (
                "green" if deadline.chance >= 0.8 else "yellow" if deadline.chance >= 0.5 else "red"
            )
            usual = (
                "" if deadline.usual_chance is None else f", from {percent(deadline.usual_chance)}"
            )
            out.line(
                *deadline.heading(out),
                f": {deadline.deadline}, ",
                (style, percent(deadline.chance)),
                usual,
            )
        for milestone in self.milestones[heading("Milestones", len(self.milestones))]:
            out.line(*milestone.heading(out), f": {milestone.finish}")
        # Tasks of no known size, done one after another, all decide alike.
        critical = (
            []
            if self.method == "throughput" and all(task.share > 0.9 for task in self.critical)
            else self.critical
        )
        for task in critical[heading("Most often decide the date", len(critical))]:
            out.line(*task.heading(out), f": in {task.share:.0%} of futures")


def answer(session: Session, request: ForecastRequest, selection: Selection) -> Forecast:
    if request.plot and Path(request.plot).suffix.lower() not in (".svg", ".png"):
        raise OrgagentError(
            f"cannot draw into {request.plot}", "name a file that ends in .svg or .png"
        )
    outlook = outlook_for(new_context(session, selection.forest, selection.scope), selection.scope)
    scenario, what_if = _scenario(request, outlook, selection.warnings)
    has_tasks = any(root.tasks_below or root.status for root in selection.scope)
    result = Forecast(
        finish=Dates(), basis="\n".join(basis_of(outlook)) if has_tasks else NO_TASKS, method="none"
    )
    result.warnings, result.open_tasks = (
        selection.warnings,
        len(set(outlook.work) - scenario.without),
    )
    result.warnings += [
        f'{task.file.path}:{task.line}: "{task.name}" waits in a circle, which is broken there'
        for task in outlook.project.cut[:_SHOWN]
    ]
    if not (outlook.work and outlook.has_basis):
        result.method = "finished" if has_tasks and not outlook.work else "none"
        result.warnings += ["there is no forecast to draw"] if request.plot else []
        return result
    forecaster = outlook.forecaster
    futures, usual = forecaster.run(scenario), forecaster.run() if what_if else None
    listed = forecaster.run(scenario._replace(as_listed=True)) if forecaster.growth else None
    result.finish, result.method, result.futures = (
        outlook.finish(futures),
        forecaster.method,
        forecaster.count,
    )
    result.enough_history, result.what_if = is_learnt(outlook), what_if or None
    result.usual_finish = outlook.finish(usual) if usual else None
    result.as_listed = outlook.finish(listed) if listed else None
    _fill_lists(result, outlook, scenario, futures, usual)
    if request.plot or request.chart:
        _draw(result, request, outlook, scenario, listed or futures)
    return result


def _scenario(
    request: ForecastRequest, outlook: Outlook, warnings: list[str]
) -> tuple[Scenario, str]:
    dropped: set[int] = set()
    words = []
    for task in (find_task(outlook.forest, name) for name in request.without):
        if not (
            steps := {
                index for index, each in enumerate(outlook.project.tasks) if task.contains(each)
            }
        ):
            warnings.append(
                f'"{task.name}" is no part of the open work, so --without changes nothing'
            )
        dropped |= steps
        words.append(f'without "{task.name}"')
    away = tuple(map(read_days, request.away))
    words += [f"away {first}..{last}" for first, last in away]
    factor, minutes = read_capacity(request.capacity) if request.capacity else (1, None)
    if request.capacity:
        words.append(
            f"with {format_minutes(minutes)} hours a day"
            if minutes
            else f"with {factor:.0%} of the time"
        )
    return Scenario(dropped, away, factor, minutes), ", ".join(words)


def _fill_lists(
    result: Forecast, outlook: Outlook, scenario: Scenario, futures: Futures, usual: Futures | None
) -> None:
    project = outlook.project
    for task, day in outlook.deadlines():
        if project.ends[task] not in scenario.without:
            before = round(outlook.chance(usual, task, day), 3) if usual else None
            result.deadlines.append(
                Deadline(*naming(task), day, round(outlook.chance(futures, task, day), 3), before)
            )
    milestones = [
        task for task in outlook.milestones() if project.ends[task] not in scenario.without
    ]
    result.milestones = [
        Milestone(*naming(task), outlook.finish(futures, task)) for task in milestones
    ]
    deciding = [
        (project.tasks[index], share)
        for index, share in outlook.deciding(futures)
        if index not in scenario.without
    ]
    result.critical = [Deciding(*naming(task), round(share, 3)) for task, share in deciding]


def _draw(
    result: Forecast,
    request: ForecastRequest,
    outlook: Outlook,
    scenario: Scenario,
    futures: Futures,
) -> None:
    def chart(bars: int) -> charts.BurnUp | charts.Gantt:
        if request.chart == "gantt":
            return charts.gantt(outlook, futures, scenario.without, bars)
        return charts.burn_up(outlook, futures, scenario.without)

    def drawn(kind: str) -> bytes:
        from orgagent.commands.render.image_charts import picture

        notes = [
            result.what_if,
            result.as_listed and "if no task is added",
            not result.enough_history and "little history",
        ]
        return picture(chart(_BARS_IN_A_PICTURE), "; ".join(note for note in notes if note), kind)

    can_draw = find_spec("matplotlib")
    if request.inline and can_draw:
        result.picture = b64encode(drawn(request.inline)).decode()
    else:
        result.chart = text_charts.sketch(chart(_BARS_IN_TEXT))
    if request.plot:
        if not can_draw:
            raise OrgagentError(
                "--plot needs matplotlib", "install orgagent[plot], or use --chart for text"
            )
        path = expanded(request.plot).absolute()
        try:
            path.write_bytes(drawn(path.suffix.lower()[1:]))
        except OSError as error:
            raise OrgagentError(f"cannot write the picture: {error.strerror}", file=path) from None
        result.plot = str(path)
