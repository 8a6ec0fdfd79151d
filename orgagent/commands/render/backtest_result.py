"""The result of `forecast --backtest`, and how a person reads it."""

from typing import Any

from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import Result
from orgagent.forecast.backtest import BacktestScore
from orgagent.forecast.closings import PERIOD_DAYS
from orgagent.forecast.count_backtest import CountScore
from orgagent.text.words import counted

_ENOUGH_TRIALS = 20
_TOO_FEW = "So few forecasts, which overlap, say little: one miss moves these shares a long way."


class Backtest(Result):
    """The scores of the three kinds of forecast. Each is None if there was nothing to replay."""

    effort: BacktestScore | None
    dates: BacktestScore | None
    counts: CountScore | None = None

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
        if self.counts:
            _show_counts(out, self.counts)
        scores = (self.effort, self.dates, self.counts)
        if any(each and each.trials < _ENOUGH_TRIALS for each in scores):
            out.gap()
            out.line(("yellow", _TOO_FEW))


def _show_counts(out: Display, found: CountScore) -> None:
    out.gap()
    _show_heading(out, f"Tasks closed in {PERIOD_DAYS} days", found.trials)
    held = f"  The range held {found.within:.0%} of the time"
    out.line(held, ("dim", "  (it should hold at least 80%)"))
    if found.below or found.above:
        out.line(f"  Fewer closed in {found.below:.0%}, and more in {found.above:.0%}")


def _show_heading(out: Display, subject: str, trials: int) -> None:
    forecasts = counted(trials, "forecast")
    out.line(("bold", subject), f": {forecasts} made from what was known at the time")


def _show_score(
    out: Display, found: BacktestScore | None, subject: str, naive_method: str, why_none: str
) -> None:
    out.gap()
    if not found:
        out.line(("bold", subject), f": nothing to replay, since {why_none}.")
        return
    _show_heading(out, subject, found.trials)
    for percentile, share in found.held.items():
        expected = percentile.removeprefix("p")
        held = f"  {percentile.upper()} held {share:4.0%} of the time"
        out.line(held, ("dim", f"  (it should hold {expected}%)"))
    naive_error = f"{naive_method}, by {found.simple_error:.2f}"
    out.line(f"  P50 was off by a factor of {found.error:.2f}; {naive_error}")
