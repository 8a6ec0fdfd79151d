"""The burn-up and Gantt charts as SVG or PNG, drawn by matplotlib."""

import io
import re
import threading
import warnings
from datetime import date, timedelta
from typing import Any

import matplotlib
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from orgagent.commands.render.display import printable
from orgagent.commands.render.text_charts import shortened
from orgagent.forecast.charts import Bar, BurnUp, Gantt

_INK = "#1f2933"
_GREY = "#7b8794"
_BLUE = "#2f6fb5"
_ORANGE = "#e07b24"
_RED = "#c0392b"
_STYLE: Any = {
    "text.parse_math": False,  # a title is text, whatever dollar signs it holds
    "text.usetex": False,
    "svg.fonttype": "none",  # the viewer's fonts cover scripts that ours does not
    "svg.hashsalt": "orgagent",  # the same chart gives the same bytes
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _GREY,
    "grid.color": "#e4e7eb",
    "axes.axisbelow": True,
    "legend.frameon": False,
}
# What matplotlib would otherwise stamp into each format.
_NO_METADATA = {"svg": {"Date": None}, "png": {"Software": None}}

# Sizes in inches.
_WIDTH = 9
_BURN_UP_HEIGHT = 4.8
_GANTT_MARGINS = 2
_GANTT_ROW_HEIGHT = 0.26

_FEWEST_DAYS = 7  # a shorter axis would be marked in hours
_LAST_DAY = date(9998, 12, 31)  # an axis needs room after it
_NOT_IN_XML = re.compile(r"[\t\ud800-\udfff\ufffe\uffff]")
_ONE_AT_A_TIME = threading.Lock()  # the style is global, and the daemon runs commands side by side


def chart_image(chart: BurnUp | Gantt, note: str, image_format: str) -> bytes:
    """The bytes of an "svg" or "png" file. The note goes after the finish dates."""
    image = io.BytesIO()
    with _ONE_AT_A_TIME, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a title may be in a script that the font lacks
        figure = _figure(chart, note)
        figure.savefig(image, format=image_format, metadata=_NO_METADATA[image_format])
    return image.getvalue()


def _figure(chart: BurnUp | Gantt, note: str) -> Figure:
    height = _BURN_UP_HEIGHT
    if isinstance(chart, Gantt):
        height = _GANTT_MARGINS + _GANTT_ROW_HEIGHT * len(chart.bars)
    figure = Figure((_WIDTH, height), dpi=110, layout="constrained")
    axes: Any = figure.subplots()

    # Each of these draws on the axes, and returns its entries for the legend.
    legend = _draw_gantt(axes, chart) if isinstance(chart, Gantt) else _draw_burn_up(axes, chart)
    legend += _draw_today_and_deadline(axes, chart)
    _format_time_axis(axes)

    title = _label(chart.title, 70)
    figure.suptitle(title, x=0.01, ha="left", fontsize=13, fontweight="bold", color=_INK)
    subtitle = f"{chart.finish} ({note})" if note else str(chart.finish)
    axes.set_title(_label(subtitle, 100), loc="right", fontsize=10, color=_INK)
    figure.legend(
        handles=legend,
        loc="outside lower center",
        ncols=len(legend),
        fontsize=9,
        columnspacing=1.2,
    )
    return figure


def _label(text: str, most_columns: int) -> str:
    return shortened(_NOT_IN_XML.sub(" ", printable(text)), most_columns)


def _end_of(day: date) -> date:
    """The midnight after a day. matplotlib draws a date at its start."""
    return min(day, _LAST_DAY) + timedelta(days=1)


def _format_time_axis(axes: Any) -> None:
    locator = AutoDateLocator(minticks=3, maxticks=10)  # type: ignore[no-untyped-call]
    formatter = ConciseDateFormatter(locator, show_offset=False)  # type: ignore[no-untyped-call]
    axes.xaxis.set(major_locator=locator, major_formatter=formatter)
    first, last = axes.get_xlim()
    left_margin = (last - first) / 100
    axes.set_xlim(first - left_margin, max(last, first + _FEWEST_DAYS))


def _draw_today_and_deadline(axes: Any, chart: BurnUp | Gantt) -> list[Any]:
    lines = [axes.axvline(chart.today, color=_GREY, linewidth=1, linestyle=":", label="today")]
    if chart.deadline:
        label = f"deadline {chart.deadline}"
        lines.append(axes.axvline(_end_of(chart.deadline), color=_RED, linewidth=1.2, label=label))
    return lines


def _draw_burn_up(axes: Any, chart: BurnUp) -> list[Any]:
    # The fan has a curve for each percentile, and all of them start today.
    counts = [count for count, _ in chart.fan]
    points = [[chart.today] * 5]
    for _, days in chart.fan[1:]:
        points.append(list(map(_end_of, days)))
    p5, p20, p50, p80, p95 = zip(*points, strict=True)

    _, total = chart.total[-1]
    total_to_the_end = [*chart.total, (p95[-1], total)]
    legend = [
        _draw_steps(axes, total_to_the_end, color=_GREY, linewidth=1.4, label="all tasks"),
        _draw_steps(axes, chart.done, color=_INK, linewidth=2, label="done"),
        *axes.plot(p50, counts, color=_BLUE, linewidth=2, linestyle="--", label="P50"),
    ]
    band = {"color": _BLUE, "linewidth": 0}
    legend.append(axes.fill_betweenx(counts, p20, p80, alpha=0.28, label="P20 to P80", **band))
    legend.append(axes.fill_betweenx(counts, p5, p95, alpha=0.14, label="P5 to P95", **band))

    axes.set(ylabel="tasks", ylim=(0, total * 1.06 + 0.1))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(axis="y")
    return legend


def _draw_steps(axes: Any, points: list[tuple[date, int]], **style: Any) -> Any:
    days, counts = zip(*points, strict=True)
    (line,) = axes.step(days, counts, where="post", **style)
    return line


def _draw_gantt(axes: Any, chart: Gantt) -> list[Any]:
    names = []
    for row, bar in enumerate(chart.bars):
        _draw_bar(axes, row, bar)
        name = _label(bar.title, 36)
        if bar.people:
            name += f" ({_label(bar.people, 14)})"
        names.append(name)
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)  # reversed, so that the first task is at the top
    if chart.left_out:
        axes.set_xlabel(f"and {chart.left_out:,} more tasks")
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    return [
        Patch(color=_ORANGE, label="critical path"),
        Patch(color=_BLUE, label="other tasks"),
        Line2D([], [], color=_GREY, linewidth=1, label="to P95"),
    ]


def _draw_bar(axes: Any, row: int, bar: Bar) -> None:
    """The task's bar, a whisker to its P95, and a diamond at its deadline."""
    colour = _ORANGE if bar.critical else _BLUE
    end = _end_of(bar.end)
    axes.barh(row, end - bar.start, left=bar.start, height=0.6, color=colour)
    whisker = [end, _end_of(bar.late)]
    axes.plot(whisker, [row, row], color=colour, linewidth=1, marker="|", markevery=[1])
    if bar.deadline:
        axes.plot([_end_of(bar.deadline)], [row], color=_RED, marker="D", markersize=5)
