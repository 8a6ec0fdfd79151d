"""`forecast --backtest`: how often the ranges would have held."""

from typing import Any

from orgagent.agent.session import Session
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import Result, Selection
from orgagent.forecast.backtest import BacktestScore, date_trials, effort_trials, score
from orgagent.forecast.history import history_of
from orgagent.forecast.outlook import pool_of
from orgagent.text.words import counted

_TELLING = 20  # trials


class Backtest(Result):
    effort: BacktestScore | None
    dates: BacktestScore | None

    def show(self, out: Display, request: Any) -> None:
        _show(
            out,
            self.effort,
            "Hours of work",
            "the sum of the estimates",
            "too few finished tasks have both an Effort and a clock",
        )
        _show(
            out, self.dates, "Finish dates", "a constant rate", "too few tasks have a closing date"
        )


def _show(
    out: Display, found: BacktestScore | None, subject: str, simple: str, lacking: str
) -> None:
    out.gap()
    if not found:
        out.line(("bold", subject), f": nothing to replay, since {lacking}.")
        return
    out.line(
        ("bold", subject),
        f": {counted(found.trials, 'forecast')} made from what was known at the time",
    )
    for name, share in found.held.items():
        out.line(
            f"  {name.upper()} held {share:4.0%} of the time",
            ("dim", f"  (it should hold {name[1:]}%)"),
        )
    out.line(
        f"  P50 was off by a factor of {found.error:.2f}; {simple}, by {found.simple_error:.2f}"
    )
    if found.trials < _TELLING:
        out.line(
            (
                "yellow",
                "  So few forecasts, which overlap, say little: one miss moves these shares a long way.",
            )
        )


def backtest(session: Session, selection: Selection) -> Backtest:
    team, today = session.config.team, session.now().date()
    pool, history = pool_of(selection.forest, selection.scope, team, today)
    # Each plan has a finish of its own, but estimates are the same person's in all of them.
    each = (
        [history]
        if len(pool) == 1
        else (history_of(selection.forest, [plan], team, today) for plan in pool)
    )
    dates = [trial for past in each for trial in date_trials(past._replace(others={}), team)]
    return Backtest(
        effort=score(list(effort_trials(history, team))),
        dates=score(dates),
        warnings=selection.warnings,
    )
