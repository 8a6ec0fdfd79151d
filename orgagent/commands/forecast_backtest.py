"""`forecast --backtest`: forecast from past days, and count how often the ranges held."""

from orgagent.agent.session import Session
from orgagent.commands.render.backtest_result import Backtest
from orgagent.commands.shared.base import Selection
from orgagent.forecast.backtest import date_trials, effort_trials, score
from orgagent.forecast.count_backtest import count_score, count_trials
from orgagent.forecast.history import history_of
from orgagent.forecast.pool import pool_of


def backtest(session: Session, selection: Selection) -> Backtest:
    """Score the forecasts that could have been made during the selection's history."""
    team = session.config.team
    today = session.now().date()
    plans, pooled_history = pool_of(selection.forest, selection.scope, team, today)

    # Each plan has a finish of its own, but estimates are the same person's in all of them.
    histories = [pooled_history]
    if len(plans) != 1:
        histories = [history_of(selection.forest, [plan], team, today) for plan in plans]
    finish_trials = []
    closing_trials = []
    for history in histories:
        finish_trials += list(date_trials(history._replace(others={}), team))
        closing_trials += list(count_trials(history, team, today))
    return Backtest(
        effort=score(list(effort_trials(pooled_history, team))),
        dates=score(finish_trials),
        counts=count_score(closing_trials),
        warnings=selection.warnings,
    )
