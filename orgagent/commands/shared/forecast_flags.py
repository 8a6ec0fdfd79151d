"""The flags of `forecast`, and the reading of `--capacity`."""

import re
from typing import Annotated, Literal, NamedTuple

from orgagent.commands.shared.base import Selecting, flag, task_flag
from orgagent.errors import OrgagentError

_CAPACITY = re.compile(
    r"(?P<number>\d{1,4}(?:\.\d{1,4})?|\.\d{1,4})(?::(?P<minutes>[0-5]\d))? *(?P<unit>%|x|h|)"
)
_HOURS_IN_A_DAY = 24


class ForecastRequest(Selecting, frozen=True, kw_only=True):
    """What to forecast, under which what-if, and which chart to add."""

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

    @property
    def has_what_if(self) -> bool:
        """Whether it asks about a plan or a calendar other than the real one."""
        return bool(self.without or self.away or self.capacity)

    @property
    def wants_chart(self) -> bool:
        """Whether it asks for a chart, as text or in a file."""
        return bool(self.plot or self.chart)


class CapacityChange(NamedTuple):
    """The working time in a what-if: a multiple of the present time, or a fixed time each day."""

    factor: float = 1
    minutes_per_day: float | None = None


def read_capacity(text: str) -> CapacityChange:
    """Read `50%`, `1.5x`, `4h` or `4:30`."""
    if found := _CAPACITY.fullmatch(text.strip().lower()):
        number = float(found["number"])
        unit = found["unit"]
        if unit in ("h", ""):
            hours = number + int(found["minutes"] or 0) / 60
            if 0 < hours <= _HOURS_IN_A_DAY:
                return CapacityChange(minutes_per_day=hours * 60)
        elif number and not found["minutes"]:
            return CapacityChange(factor=number / 100 if unit == "%" else number)
    hint = "write a share such as 50% or 1.5x, or hours a day such as 4h"
    raise OrgagentError(f"{text!r} is no capacity", hint)
