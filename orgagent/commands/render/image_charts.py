"""The charts as SVG or PNG."""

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
from orgagent.forecast.charts import BurnUp, Gantt

_INK, _GREY, _BLUE, _ORANGE, _RED = "#1f2933", "#7b8794", "#2f6fb5", "#e07b24", "#c0392b"
_STYLE: Any = {
    "text.parse_math": False,  # a title is text, whatever dollar signs it holds
    "text.usetex": False,
    "svg.fonttype": "none",  # the viewer's fonts cover scripts that ours does not
    "svg.hashsalt": "orgagent",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _GREY,
    "grid.color": "#e4e7eb",
    "axes.axisbelow": True,
    "legend.frameon": False,
}
_NOT_IN_XML = re.compile(r"[\t\ud800-\udfff\ufffe\uffff]")
_DAY = timedelta(1)
_ONE_AT_A_TIME = threading.Lock()  # the style is global, and the daemon runs commands side by side


def picture(chart: BurnUp | Gantt, note: str, kind: str) -> bytes:
    with _ONE_AT_A_TIME, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        height = 4.8 if isinstance(chart, BurnUp) else 2 + 0.26 * len(chart.bars)
        figure = Figure((9, height), dpi=110, layout="constrained")
        axes: Any = figure.subplots()
        handles = _burn_up(axes, chart) if isinstance(chart, BurnUp) else _gantt(axes, chart)
        handles.append(
            axes.axvline(chart.today, color=_GREY, linewidth=1, linestyle=":", label="today")
        )
        if chart.deadline:
            handles.append(
                axes.axvline(
                    _end(chart.deadline),
                    color=_RED,
                    linewidth=1.2,
                    label=f"deadline {chart.deadline}",
                )
            )
        locator = AutoDateLocator(minticks=3, maxticks=10)  # type: ignore[no-untyped-call]
        axes.xaxis.set(
            major_locator=locator, major_formatter=ConciseDateFormatter(locator, show_offset=False)
        )  # type: ignore[no-untyped-call]
        first, last = axes.get_xlim()
        axes.set_xlim(
            first - (last - first) / 100, max(last, first + 7)
        )  # a shorter axis would be marked in hours
        figure.suptitle(
            _text(chart.title, 70), x=0.01, ha="left", fontsize=13, fontweight="bold", color=_INK
        )
        axes.set_title(
            _text(f"{chart.finish}{f' ({note})' * bool(note)}", 100),
            loc="right",
            fontsize=10,
            color=_INK,
        )
        figure.legend(
            handles=handles,
            loc="outside lower center",
            ncols=len(handles),
            fontsize=9,
            columnspacing=1.2,
        )
        drawn = io.BytesIO()
        figure.savefig(
            drawn, format=kind, metadata={"Date": None} if kind == "svg" else {"Software": None}
        )
    return drawn.getvalue()


def _text(text: str, most: int) -> str:
    return shortened(_NOT_IN_XML.sub(" ", printable(text)), most)


def _end(day: date) -> date:
    return min(day, date(9998, 12, 31)) + _DAY


def _burn_up(axes: Any, chart: BurnUp) -> list[Any]:
    counts = [count for count, _ in chart.fan]
    p5, p20, p50, p80, p95 = (
        [chart.today, *(_end(days[level]) for _, days in chart.fan[1:])] for level in range(5)
    )
    total = [*chart.total, (p95[-1], chart.total[-1][1])]
    handles = [
        *axes.step(
            *zip(*total, strict=True), where="post", color=_GREY, linewidth=1.4, label="all tasks"
        ),
        *axes.step(
            *zip(*chart.done, strict=True), where="post", color=_INK, linewidth=2, label="done"
        ),
        *axes.plot(p50, counts, color=_BLUE, linewidth=2, linestyle="--", label="P50"),
        axes.fill_betweenx(
            counts, p20, p80, color=_BLUE, alpha=0.28, linewidth=0, label="P20 to P80"
        ),
        axes.fill_betweenx(
            counts, p5, p95, color=_BLUE, alpha=0.14, linewidth=0, label="P5 to P95"
        ),
    ]
    axes.set(ylabel="tasks", ylim=(0, total[-1][1] * 1.06 + 0.1))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(axis="y")
    return handles


def _gantt(axes: Any, chart: Gantt) -> list[Any]:
    for row, bar in enumerate(chart.bars):
        colour = _ORANGE if bar.critical else _BLUE
        axes.barh(row, _end(bar.end) - bar.start, left=bar.start, height=0.6, color=colour)
        axes.plot(
            [_end(bar.end), _end(bar.late)],
            [row, row],
            color=colour,
            linewidth=1,
            marker="|",
            markevery=[1],
        )
        if bar.deadline:
            axes.plot([_end(bar.deadline)], [row], color=_RED, marker="D", markersize=5)
    names = [
        _text(bar.title, 36) + (f" ({_text(bar.people, 14)})" if bar.people else "")
        for bar in chart.bars
    ]
    axes.set_yticks(range(len(names)), names)
    axes.set(
        ylim=(len(names) - 0.4, -0.6),
        xlabel=f"and {chart.left_out:,} more tasks" if chart.left_out else "",
    )
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    return [
        Patch(color=_ORANGE, label="critical path"),
        Patch(color=_BLUE, label="other tasks"),
        Line2D([], [], color=_GREY, linewidth=1, label="to P95"),
    ]
