"""The result of `forecast --backtest`, and how a person reads it."""

from typing import Any

from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import Result
from orgagent.forecast.backtest import BacktestScore
from orgagent.text.words import counted

_ENOUGH_TRIALS = 20
_TOO_FEW = "So few forecasts, which overlap, say little: one miss moves these shares a long way."


class Backtest(Result):
    """The scores of the two kinds of forecast. Each is None if there was nothing to replay."""

    effort: BacktestScore | None
    dates: BacktestScore | None

    def show(self, out: Display, request: Any) -> None:
        _show_score(
            out,
            self.effort,
            subject="Hours of work",
            naive_method="the sum of the estimates",
            why_none="too few finished tasks have both an Effort and a clock",
        )
        _show_score(
            out,
            self.dates,
            subject="Finish dates",
            naive_method="a constant rate",
            why_none="too few tasks have a closing date",
        )


def _show_score(
    out: Display, found: BacktestScore | None, subject: str, naive_method: str, why_none: str
) -> None:
    out.gap()
    if not found:
        out.line(("bold", subject), f": nothing to replay, since {why_none}.")
        return
    forecasts = counted(found.trials, "forecast")
    out.line(("bold", subject), f": {forecasts} made from what was known at the time")
    for percentile, share in found.held.items():
        expected = percentile.removeprefix("p")
        held = f"  {percentile.upper()} held {share:4.0%} of the time"
        out.line(held, ("dim", f"  (it should hold {expected}%)"))
    naive_error = f"{naive_method}, by {found.simple_error:.2f}"
    out.line(f"  P50 was off by a factor of {found.error:.2f}; {naive_error}")
    if found.trials < _ENOUGH_TRIALS:
        out.line(("yellow", f"  {_TOO_FEW}"))
