"""The burn-up and Gantt charts as a few lines of block characters."""

from bisect import bisect_right
from datetime import date, timedelta

from orgagent.forecast.charts import Bar, BurnUp, Gantt
from orgagent.org.inert import width

_BURN_UP_COLUMNS = 64
_BURN_UP_ROWS = 8
_GANTT_COLUMNS = 46
_TITLE_WIDTH = 28


def chart_lines(chart: BurnUp | Gantt) -> list[str]:
    """The chart with its axis and legend, no wider than 80 columns."""
    if isinstance(chart, BurnUp):
        return _burn_up(chart)
    return _gantt(chart)


class _TimeAxis:
    """Maps the days from `first` to `last` onto columns. A day may take several, or share one."""

    def __init__(self, first: date, last: date, columns: int) -> None:
        self.first = first
        self.last = last
        self.columns = columns
        self._days = (last - first).days + 1

    def __contains__(self, day: date) -> bool:
        return self.first <= day <= self.last

    def first_column(self, day: date) -> int:
        days_before = (day - self.first).days
        return max(days_before * self.columns, 0) // self._days

    def last_column(self, day: date) -> int:
        days_through = (day - self.first).days + 1
        return max(days_through * self.columns - 1, 0) // self._days

    def day(self, column: int) -> date:
        return self.first + timedelta(column * self._days // self.columns)

    def fill(self, cells: list[str], mark: str, first: date, last: date) -> None:
        """Put the mark in every cell from one day through another."""
        for column in range(self.first_column(first), self.last_column(last) + 1):
            cells[column] = mark

    @property
    def labels(self) -> str:
        """The first day at the left edge, and the last at the right."""
        left = str(self.first)
        return left + str(self.last).rjust(self.columns - len(left))


def _burn_up(chart: BurnUp) -> list[str]:
    first_day, _ = chart.done[0]
    _, finish_percentiles = chart.fan[-1]
    _, total = chart.total[-1]
    axis = _TimeAxis(first_day, finish_percentiles[-1], _BURN_UP_COLUMNS)
    margin = " " * len(str(total))

    lines = []
    rows = min(_BURN_UP_ROWS, total)
    for row in range(rows, 0, -1):
        count = round(total * row / rows)
        lines.append(f"{count:{len(margin)}} │{_burn_up_row(chart, axis, count)}")

    baseline = ["─"] * axis.columns
    baseline[axis.first_column(chart.today)] = "┴"
    legend = "█ tasks done  ▓ P50  ▒ P20-P80  ░ P5-P95  ┴ today"
    if chart.deadline and chart.deadline in axis:
        baseline[axis.first_column(chart.deadline)] = "◆"
        legend += "  ◆ deadline"
    lines.append(f"{margin} └{''.join(baseline)}")
    lines.append(f"{margin}  {axis.labels}")
    lines.append(f"{margin}  {legend}")
    return lines


def _burn_up_row(chart: BurnUp, axis: _TimeAxis, count: int) -> str:
    """The days on which `count` tasks were done, or else those on which they are expected to be."""
    cells = [" "] * axis.columns
    for column in range(axis.columns):
        day = axis.day(column)
        if day <= chart.today and _done_by(chart, day) >= count:
            cells[column] = "█"

    _, done_now = chart.done[-1]
    if count > done_now:
        for reached, (p5, p20, p50, p80, p95) in chart.fan:
            if reached >= count:
                axis.fill(cells, "░", p5, p95)
                axis.fill(cells, "▒", p20, p80)
                axis.fill(cells, "▓", p50, p50)
                break
    return "".join(cells)


def _done_by(chart: BurnUp, day: date) -> int:
    latest = bisect_right(chart.done, day, key=lambda point: point[0]) - 1
    _, count = chart.done[latest]
    return count


def _gantt(chart: Gantt) -> list[str]:
    last_day = max((bar.late for bar in chart.bars), default=chart.today)
    axis = _TimeAxis(chart.today, last_day, _GANTT_COLUMNS)
    lines = [_gantt_row(bar, axis) for bar in chart.bars]
    more = f"and {chart.left_out:,} more" if chart.left_out else ""
    lines.append(f"{more:{_TITLE_WIDTH}}  {axis.labels}")
    lines.append(f"{'':{_TITLE_WIDTH}}  █ critical  ▒ other  · to P95  ◆ deadline")
    return lines


def _gantt_row(bar: Bar, axis: _TimeAxis) -> str:
    cells = [" "] * axis.columns
    axis.fill(cells, "·", bar.start, bar.late)
    axis.fill(cells, "█" if bar.critical else "▒", bar.start, bar.end)
    if bar.deadline and bar.deadline in axis:
        cells[axis.last_column(bar.deadline)] = "◆"
    title = shortened(bar.title, _TITLE_WIDTH)
    padding = " " * (_TITLE_WIDTH - width(title))
    return f"{title}{padding} │{''.join(cells)}"


def shortened(text: str, most: int) -> str:
    """The text in at most this many columns, with an ellipsis if it was cut."""
    if width(text) <= most:
        return text
    text = text[:most]
    while width(text) >= most:  # some characters take two columns
        text = text[:-1]
    return text + "…"
