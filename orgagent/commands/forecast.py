"""`forecast`: when a plan will finish.

The work is in `forecast_simulation` and `forecast_backtest`. They need NumPy, so they are imported
only once the command runs.
"""

from orgagent.agent.session import Session
from orgagent.commands.shared.base import Result, Selection, select
from orgagent.commands.shared.forecast_flags import ForecastRequest
from orgagent.errors import OrgagentError
from orgagent.plan.task import Task, topmost


def forecast(session: Session, request: ForecastRequest) -> Result:
    """Forecast when a plan will finish, from your own history."""
    if request.backtest and (request.has_what_if or request.wants_chart):
        raise OrgagentError(
            "--backtest replays what happened, so it takes no chart and no what-if",
            "leave those out",
        )
    selection = select(session, request)
    selection = selection._replace(scope=_matching_subtrees(selection))
    if request.backtest:
        from orgagent.commands.forecast_backtest import backtest

        return backtest(session, selection)

    from orgagent.commands.forecast_simulation import simulate

    return simulate(session, request, selection)


def _matching_subtrees(selection: Selection) -> list[Task]:
    """The scope to forecast. --match picks whole subtrees, and not single headlines."""
    if not selection.matches:
        return selection.scope
    tasks: list[Task] = []
    for root in selection.scope:
        tasks += selection.forest.active(root)
    found = list(topmost(tasks, selection.matches))
    if not found:
        raise OrgagentError("no headline fits --match", "try it with `orgagent tree --match`")
    return found
