"""No number and no date, in a flag, an operation or a file, ends in a traceback."""

import json

import click
import pytest

from orgagent import commands
from orgagent.cli import options

HUGE = "9" * 20
PLAN = """\
* TODO Goal :plan:
DEADLINE: <{day}>
** TODO Alpha
SCHEDULED: <{day} 23:00 -999999d> DEADLINE: <{day} -3d>
:PROPERTIES:
:ID: a
:Effort: {effort}
:END:
** TODO Beta
:PROPERTIES:
:DEPENDS: a {{gapduration 30d}}
:Effort: {effort}
:END:
** TODO Round
SCHEDULED: <{day} ++1w -2d>
** WAIT Reply
SCHEDULED: <{day}>
- State "WAIT" from "TODO" [{day} 23:59]
** DONE Old
CLOSED: [{day} 23:59]
:PROPERTIES:
:Effort: {effort}
:CREATED: [{day}]
:END:
CLOCK: [{day} 22:00]--[{day} 23:59] =>  1:59
** Meeting <{day} 22:00-23:59>
"""
USUAL = PLAN.format(day="2027-02-01 Mon", effort="2:00")
EXTREME_PLANS = [
    PLAN.format(day="9999-12-31 Fri", effort="2:00"),
    PLAN.format(day="0001-01-01 Mon", effort="2:00"),
    PLAN.format(day="2027-02-01 Mon", effort=HUGE),
    PLAN.format(day="2027-02-01 Mon", effort="999999999y"),
    PLAN.format(day="2027-02-01 Mon", effort="2:00").replace("2027", "9999", 1),
    PLAN.format(day="2027-02-01 Mon", effort="2:00").replace(
        "SCHEDULED: <2027-02-01",
        "SCHEDULED: <9999-12-31",
    ),
]
NUMBERS = [HUGE, f"-{HUGE}", "999999999", "0", "inf", "nan"]
DAYS = ["9999-12-31", "2999-12-31", "1900-01-01", "0001-01-01"]
SPANS = [f"{HUGE}d", "999y", "-999y", "999999y"]
NEEDED = {
    "report": ["--task", "Round", "--done"],
    "why": ["--task", "Alpha"],
    "context": ["--task", "Beta"],
    "decompose": ["--task", "Beta"],
    "diagnose": ["--task", "Beta"],
    "claim": ["--agent", "one"],
    "tidy": ["--archive", "0", "--sort", "deadline"],
    "edit": ["--operations", "[]"],
}
COMMANDS = [name for name in commands.NAMES if name not in ("doctor", "eval")]


def extreme_flags(command):
    for parameter in options.parameters(commands.load(command).request):
        if not isinstance(parameter, click.Option) or parameter.is_flag:
            continue
        if parameter.metavar in ("N", "TOKENS"):
            values = NUMBERS
        elif parameter.metavar == "YYYY-MM-DD":
            values = DAYS
        elif parameter.name in ("model", "base_url", "keywords", "task", "match", "agent"):
            values = []
        else:
            values = [HUGE, *SPANS, DAYS[0]]
        yield from (f"{parameter.opts[0]}={value}" for value in values)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_takes_extreme_files_and_flags(cli, write, command):
    needed = NEEDED.get(command, [])
    for text in EXTREME_PLANS:
        assert cli(command, write(text), *needed, code=None).code in (0, 1, 2, 3)
    plan = write(USUAL)
    for flag in extreme_flags(command):
        assert cli(command, plan, *needed, flag, code=None).code in (0, 1, 2, 3)


@pytest.mark.parametrize(
    "operation",
    [
        {"op": "move", "task": "Beta", "to": "Goal", "position": int(HUGE)},
        {"op": "move", "task": "Beta", "to": "Goal", "position": -int(HUGE)},
        {"op": "add-tasks", "task": "Goal", "steps": [{"title": "New"}], "position": int(HUGE)},
        {"op": "add-tasks", "task": "Goal", "steps": []},
        {"op": "shift-dates", "task": "Alpha", "count": int(HUGE)},
        {"op": "archive", "task": "Goal", "children": []},
        {"op": "archive", "task": "Goal", "children": [], "summary": ["Nothing"]},
        {"op": "reorder", "task": "Goal", "children": []},
        {"op": "set-date", "task": "Alpha", "which": "SCHEDULED", "day": "9999-12-31"},
        {"op": "set-date", "task": "Alpha", "which": "DEADLINE", "day": "0001-01-01"},
    ],
    ids=lambda operation: operation["op"],
)
def test_an_extreme_operation_is_applied_or_refused(cli, write, operation):
    plan = write(USUAL)
    run = cli("edit", plan, "--operations", json.dumps([operation]), "--apply", code=None)
    assert run.code == 0 or (run.code == 2 and plan.read_text() == USUAL)
