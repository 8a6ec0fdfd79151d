"""Write the weekly review as a status report, in Org or Markdown.

Task titles are escaped, so that neither format reads them as markup.
"""

import re
from collections.abc import Callable
from itertools import chain
from typing import Literal, NamedTuple

from orgagent.commands.render.week_result import Week, day_text
from orgagent.org.inert import fill
from orgagent.org.timestamps import format_minutes

Format = Literal["org", "markdown"]

_NEVER_WRAP = 10**9
_MARKDOWN_MARKUP = re.compile(r"[\\`*_\[\]<>&~|$]|^[#+=-]|(?<=\d)[.)](?= )|#$")


class _Syntax(NamedTuple):
    title: str
    heading: str
    escape: Callable[[str], str]


def _org_text(text: str) -> str:
    return "".join(fill(text, limit=_NEVER_WRAP)).replace(" :: ", ": ")


def _markdown_text(text: str) -> str:
    return _MARKDOWN_MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


_SYNTAX = {
    "org": _Syntax("#+TITLE:", "*", _org_text),
    "markdown": _Syntax("#", "##", _markdown_text),
}


def status_report(week: Week, format: Format) -> str:
    """The report's text. Parts with nothing in them are left out."""
    syntax = _SYNTAX[format]

    def item(text: str) -> str:
        return f"- {syntax.escape(text)}"

    by_project: dict[str, list[str]] = {}
    for task in week.finished:
        lines = by_project.setdefault(task.project, [item(task.project)])
        done = item(f"{task.title} ({task.when})")
        if task.title == task.project:
            lines[0] = done
        else:
            lines.append(f"  {done}")
    finished = list(chain.from_iterable(by_project.values()))
    coming = []
    for day in week.coming:
        coming += [item(f"{task.title} ({day_text(day.date)})") for task in day.tasks]
    parts = {
        "Finished": finished or ["Nothing was finished."],
        f"Hours: {format_minutes(week.clocked_minutes)}": [
            item(f"{each.project}: {format_minutes(each.minutes)}") for each in week.hours
        ],
        "Slipped": [item(f"{task.title}: {task.text}") for task in week.slipped],
        "Waiting": [item(f"{task.title}: {task.text}") for task in week.waiting],
        "Coming up": coming,
    }

    lines = [f"{syntax.title} Status from {week.since} to {week.until}"]
    for heading, body in parts.items():
        if body:
            lines += ["", f"{syntax.heading} {heading}", "", *body]
    return "\n".join(lines) + "\n"
