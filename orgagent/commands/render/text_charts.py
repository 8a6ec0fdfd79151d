"""The charts as a few lines of text."""

from bisect import bisect_right
from collections.abc import Iterator
from datetime import date, timedelta

from orgagent.forecast.charts import BurnUp, Gantt
from orgagent.org.inert import width

_COLUMNS, _ROWS = 64, 8
_TITLE_WIDTH, _BAR_COLUMNS = 28, 46


def sketch(chart: BurnUp | Gantt) -> list[str]:
    return list(_burn_up(chart) if isinstance(chart, BurnUp) else _gantt(chart))


class _Axis:
    def __init__(self, first: date, last: date, columns: int) -> None:
        self.first, self.last, self.columns = first, last, columns
        self._days = (last - first).days + 1

    def column(self, day: date, through: bool = False) -> int:
        """Where the day begins, or with `through` where it ends."""
        return max(((day - self.first).days + through) * self.columns - through, 0) // self._days

    def day(self, column: int) -> date:
        return self.first + timedelta(column * self._days // self.columns)

    @property
    def labels(self) -> str:
        return f"{self.first}{self.last!s:>{self.columns - 10}}"


def _burn_up(chart: BurnUp) -> Iterator[str]:
    axis = _Axis(chart.done[0][0], chart.fan[-1][1][-1], _COLUMNS)
    total, margin = chart.total[-1][1], len(str(chart.total[-1][1]))
    past = [day for day, _ in chart.done]
    for row in range(min(_ROWS, total), 0, -1):
        count = round(total * row / min(_ROWS, total))
        cells = [
            "█"
            if (day := axis.day(column)) <= chart.today
            and chart.done[bisect_right(past, day) - 1][1] >= count
            else " "
            for column in range(_COLUMNS)
        ]
        if count > chart.done[-1][1] and (
            days := next((days for reached, days in chart.fan if reached >= count), None)
        ):
            for mark, first, last in (
                ("░", days[0], days[4]),
                ("▒", days[1], days[3]),
                ("▓", days[2], days[2]),
            ):
                for column in range(axis.column(first), axis.column(last, through=True) + 1):
                    cells[column] = mark
        yield f"{count:{margin}} │{''.join(cells)}"
    rule = ["─"] * _COLUMNS
    rule[axis.column(chart.today)] = "┴"
    in_view = chart.deadline and axis.first <= chart.deadline <= axis.last
    if chart.deadline and in_view:
        rule[axis.column(chart.deadline)] = "◆"
    yield f"{'':{margin}} └{''.join(rule)}"
    yield f"{'':{margin}}  {axis.labels}"
    yield f"{'':{margin}}  █ tasks done  ▓ P50  ▒ P20-P80  ░ P5-P95  ┴ today{'  ◆ deadline' * bool(in_view)}"


def _gantt(chart: Gantt) -> Iterator[str]:
    axis = _Axis(
        chart.today, max((bar.late for bar in chart.bars), default=chart.today), _BAR_COLUMNS
    )
    for bar in chart.bars:
        cells = [" "] * _BAR_COLUMNS
        for mark, last in (("·", bar.late), ("█" if bar.critical else "▒", bar.end)):
            for column in range(axis.column(bar.start), axis.column(last, through=True) + 1):
                cells[column] = mark
        if bar.deadline and axis.first <= bar.deadline <= axis.last:
            cells[axis.column(bar.deadline, through=True)] = "◆"
        title = shortened(bar.title, _TITLE_WIDTH)
        yield f"{title}{' ' * (_TITLE_WIDTH - width(title))} │{''.join(cells)}"
    yield f"{f'and {chart.left_out:,} more' if chart.left_out else '':{_TITLE_WIDTH}}  {axis.labels}"
    yield f"{'':{_TITLE_WIDTH}}  █ critical  ▒ other  · to P95  ◆ deadline"


def shortened(text: str, most: int) -> str:
    if width(text) <= most:
        return text
    text = text[:most]
    while width(text) >= most:
        text = text[:-1]
    return text + "…"
