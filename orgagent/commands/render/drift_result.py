"""Define and print the result of `drift`: how far each plan is from its earlier forecast."""

from datetime import date
from typing import Any

from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import Named
from orgagent.commands.shared.changes import Changes
from orgagent.forecast.baselines import Level
from orgagent.text.words import counted, listed

_MISSED_NAMED = 3
_STYLES = {"none": "green", "small": "cyan", "medium": "yellow", "large": "red"}


class PlanDrift(Named):
    """How far one plan has moved from its baseline.

    Some fields are `Any` because the modules of their types import NumPy.
    """

    level: Level
    distance: float  # in standard deviations
    since: date  # the baseline's day
    parts: list[Any]  # a `DriftComponent` for each thing that was measured
    forecast: Any  # the finish `Dates` as of the baseline
    finish: Any  # the finish `Dates` as of today
    missed: list[Named]  # the open tasks whose deadlines have passed since the baseline
    options: list[dict[str, Any]]  # the remedies for a large drift

    def show(self, out: Display) -> None:
        """Write the level, and for a plan that has drifted, what moved."""
        verdict = _STYLES[self.level], f"{self.level} drift"
        if self.level == "none":
            verdict = ("yellow", "missed deadlines") if self.missed else ("green", "no drift")
        measure = f" since {self.since} ({self.distance:.1f} standard deviations)"
        out.line(*self.heading(out), ": ", verdict, measure)
        if self.level == "none" and not self.missed:
            return
        if self.missed:
            titles = listed([f'"{task.title}"' for task in self.missed], _MISSED_NAMED, ", ")
            out.line(f"  {'missed':9}{counted(len(self.missed), 'deadline')}: {titles}")
        for part in self.parts:
            out.line(
                f"  {part.name:9}{part.actual:g} {part.unit}, against {part.expected:g} forecast",
                ("dim", f"  ({part.deviations:+.1f})"),
            )
        if self.finish.p50 and self.forecast.p50:
            now = self.finish.words("p50")
            then = self.forecast.words("p50")
            out.line(f"  {'finish':9}P50 {now}, against {then} forecast")


class Drifts(Changes):
    """The drift of each plan, largest first, and the changes that answer it."""

    level: Level = "none"  # the highest
    plans: list[PlanDrift] = []
    without_baseline: int = 0  # plans that could not be measured
    accepted: int = 0  # plans that were given a new baseline

    def show(self, out: Display, request: Any) -> None:
        if self.diff is not None:
            out.patch(self.diff)
            return
        for plan in self.plans:
            plan.show(out)
        if self.without_baseline:
            plans = counted(self.without_baseline, "plan")
            out.line(f"No baseline yet for {plans}: `orgagent audit` records one.")
        elif not (self.plans or self.accepted):
            out.line("No plan has open work.")
        out.gap()
        if self.proposals:
            super().show(out, request)
        else:
            self.show_findings(out, request.all)
        if self.accepted:
            out.line(f"Today is the new baseline of {counted(self.accepted, 'plan')}.")
