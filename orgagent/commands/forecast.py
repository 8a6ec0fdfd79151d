"""`forecast`: when a plan will finish. NumPy is imported only once the command runs."""

import re
from typing import Annotated, Literal

from orgagent.agent.session import Session
from orgagent.commands.shared.base import Result, Selecting, Selection, flag, select, task_flag
from orgagent.errors import OrgagentError
from orgagent.plan.task import Task, topmost

_CAPACITY = re.compile(r"(\d{1,4}(?:\.\d{1,4})?|\.\d{1,4})(?::([0-5]\d))? *(%|x|h|)")


class ForecastRequest(Selecting, frozen=True, kw_only=True):
    without: Annotated[
        tuple[str, ...], task_flag("What if this task were dropped? It can be repeated.")
    ] = ()
    away: Annotated[
        tuple[str, ...], flag("What if nobody worked on these days?", "DATE..DATE")
    ] = ()
    capacity: Annotated[
        str | None, flag("What if the plan had 50% of its time, or 4h a day?", "AMOUNT")
    ] = None
    plot: Annotated[str | None, flag("Draw the chart into this SVG or PNG file.", "FILE")] = None
    chart: Annotated[
        Literal["burnup", "gantt"] | None,
        flag("Show this chart; --plot draws a burn-up by default."),
    ] = None
    backtest: Annotated[bool, flag("Replay your history, and show how often the ranges held.")] = (
        False
    )
    all: Annotated[bool, flag("Show every deadline and milestone, and not the first few.")] = False
    inline: Literal["png", "svg"] | None = None  # for an editor: the picture comes in the result


def forecast(session: Session, request: ForecastRequest) -> Result:
    """Forecast when a plan will finish, from your own history."""
    from orgagent.commands.render import forecast_result

    if request.backtest and (
        request.without or request.away or request.capacity or request.plot or request.chart
    ):
        raise OrgagentError(
            "--backtest replays what happened, so it takes no chart and no what-if",
            "leave those out",
        )
    selection = select(session, request)
    selection = selection._replace(scope=_matching(selection))
    if request.backtest:
        from orgagent.commands.forecast_backtest import backtest

        return backtest(session, selection)
    return forecast_result.answer(session, request, selection)


def _matching(selection: Selection) -> list[Task]:
    if not selection.matches:
        return selection.scope
    tasks = (task for root in selection.scope for task in selection.forest.active(root))
    if not (found := list(topmost(tasks, selection.matches))):
        raise OrgagentError("no headline fits --match", "try it with `orgagent tree --match`")
    return found


def read_capacity(text: str) -> tuple[float, float | None]:
    """A multiple of the present capacity, and else minutes a day."""
    if found := _CAPACITY.fullmatch(text.strip().lower()):
        number, unit = float(found[1]) + int(found[2] or 0) / 60, found[3]
        if number and unit in ("%", "x") and not found[2]:
            return number / (100 if unit == "%" else 1), None
        if 0 < number <= 24 and unit in ("h", ""):
            return 1, number * 60
    raise OrgagentError(
        f"{text!r} is no capacity", "write a share such as 50% or 1.5x, or hours a day such as 4h"
    )
