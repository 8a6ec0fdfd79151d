"""Define how each Org property of a method (a recipe for decomposing a task) is read and written.

This includes the properties of the method's tasks.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, get_args

import msgspec

from orgagent.errors import OrgagentError
from orgagent.htn import notation, notation_parser
from orgagent.htn.model import Guarantee, MethodStep
from orgagent.plan.dialects import PROPERTIES
from orgagent.plan.task import Task

MOST_TRIES = 100
_DAYS_PER_WEEK = 7
_OFFSET = re.compile(r"(?P<count>[-+]\d{1,4}|0) *(?P<unit>[dw]?)")
_GOAL_SEPARATOR = " | "


class Field(NamedTuple):
    """How a property maps to an attribute of a method, a step or a problem."""

    attribute: str
    read: Callable[[str], Any]
    write: Callable[[Any], str]


Fields = Mapping[str, Field]  # by the name of the property


def _read_whole_number(text: str) -> int:
    if not re.fullmatch(r"[-+]?\d{1,9}", text):
        raise OrgagentError(f"{text!r} is no whole number")
    return int(text)


def _read_tries(text: str) -> int:
    count = _read_whole_number(text)
    if not 1 <= count <= MOST_TRIES:
        raise OrgagentError(f"{count} attempts are out of range", f"allow 1 to {MOST_TRIES}")
    return count


def _read_days(text: str) -> int:
    found = _OFFSET.fullmatch(text.lower())
    if not found:
        raise OrgagentError(
            f"{text!r} is no distance from the deadline",
            "write -3d or -2w for before, +1d for after",
        )
    count = int(found["count"])
    if found["unit"] == "w":
        return count * _DAYS_PER_WEEK
    return count


def _write_days(days: int) -> str:
    return f"{days:+}d"


def _read_guarantee(text: str) -> str:
    choices = get_args(Guarantee)
    if text.lower() not in choices:
        raise OrgagentError(f"{text!r} is no guarantee", f"choose among {', '.join(choices)}")
    return text.lower()


def read_goals(text: str) -> tuple[str, ...]:
    """The goal patterns in a GOAL property."""
    patterns = map(str.strip, text.split(_GOAL_SEPARATOR))
    return tuple(filter(None, patterns))


def _read_flag(text: str) -> bool:
    return text.lower() not in ("nil", "no", "false")


def _flag(attribute: str) -> Field:
    # Every flag is off by default, and a default is never written.
    return Field(attribute, _read_flag, lambda _: "t")


def _condition(attribute: str) -> Field:
    return Field(attribute, notation_parser.read_condition, notation.write_condition)


def _effects(attribute: str) -> Field:
    return Field(attribute, notation_parser.read_effects, notation.write_effects)


# What a step says of the world. Its task keeps these.
WORLD_FIELDS = {
    "WHEN": _condition("when"),
    "OBSERVE": Field("observe", notation_parser.read_atom, notation.write_value),
    "ANSWERS": Field("answers", notation_parser.read_words, notation.write_words),
    "ATTEMPTS": Field("tries", _read_tries, str),
    "NEEDS": _condition("needs"),
    "START_EFFECT": _effects("start_effects"),
    "WHILE": _condition("holds"),
    "END_NEEDS": _condition("needs_at_end"),
    "EFFECT": _effects("effects"),
}
GUARD_FIELD = {"GUARD": _condition("guard")}
STEP_FIELDS = WORLD_FIELDS | {
    "ORDERED": _flag("ordered"),
    "GUARANTEE": Field("guarantee", _read_guarantee, str),
    "EFFORT": Field("effort", str, str),
    "DURATION": Field("duration", notation_parser.read_value, notation.write_value),
    "START": Field("start", _read_days, _write_days),
    "DUE": Field("due", _read_days, _write_days),
}
METHOD_FIELDS = {
    "GOAL": Field("goals", read_goals, _GOAL_SEPARATOR.join),
    "PARAMETERS": Field("parameters", notation_parser.read_parameters, notation.write_parameters),
    **GUARD_FIELD,
    "PREFERENCE": Field("priority", _read_whole_number, str),
    "INTERCHANGEABLE": _flag("interchangeable"),
}
PROBLEM_FIELDS = {
    "ACHIEVE": _condition("achieve"),
    "TYPES": Field("types", notation_parser.read_typed, notation.write_typed),
    "OBJECTS": Field("objects", notation_parser.read_typed, notation.write_typed),
    "FACTS": _effects("facts"),
    "CLOSED_WORLD": _flag("closed"),
}
# Names are held in capitals. These are written as Org writes them.
_SPELLING = {"EFFORT": "Effort"}
_RESERVED = {
    *STEP_FIELDS,
    *METHOD_FIELDS,
    *PROBLEM_FIELDS,
    *PROPERTIES,
    "ID",
    "CUSTOM_ID",
    "CATEGORY",
    "AGENT",
    "ACTION",
    "VERIFY",
    "TRIGGER",
    "DONE_WHEN",
    "ARCHIVE",
    "LOSS",
    "METHOD",
}


def read_fields(node: Task, fields: Fields, rename: Callable[[str], str] = str) -> dict[str, Any]:
    """By attribute, the values of those fields that the headline has.

    `rename` rewrites each text before it is read.
    """
    values = {}
    for name, text in node.properties.items():
        if not text or name not in fields:
            continue
        field = fields[name]
        try:
            values[field.attribute] = field.read(rename(text))
        except OrgagentError as error:
            cause = f":{name}: {error.cause}"
            raise OrgagentError(cause, error.hint, node.file.path, node.line) from None
    return values


def declared(task: Task) -> MethodStep:
    """The conditions and effects that a task states."""
    return MethodStep(task.name, **read_fields(task, WORLD_FIELDS))


def write_fields(source: msgspec.Struct, fields: Fields) -> dict[str, str]:
    """By property, the attributes of a method, a step or a problem that are not the default."""
    defaults = type(source)("")
    properties = {}
    for name, field in fields.items():
        value = getattr(source, field.attribute)
        if value != getattr(defaults, field.attribute):
            properties[_SPELLING.get(name, name)] = field.write(value)
    return properties


def is_reserved(name: str) -> bool:
    """Whether a property of this name has a meaning already, and so cannot hold a parameter."""
    return name.upper() in _RESERVED
