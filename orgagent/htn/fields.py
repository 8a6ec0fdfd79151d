"""The properties that methods and their tasks use, each with how it is read and written."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, get_args

import msgspec

from orgagent.errors import OrgagentError
from orgagent.htn import notation
from orgagent.htn.model import Guarantee
from orgagent.plan.dialects import PROPERTIES
from orgagent.plan.task import Task

MOST_TRIES = 100
_OTHERS = {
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


class Field(NamedTuple):
    attribute: str
    read: Callable[[str], Any]
    write: Callable[[Any], str]


Fields = Mapping[str, Field]


def _whole_number(text: str) -> int:
    if not re.fullmatch(r"[-+]?\d{1,9}", text):
        raise OrgagentError(f"{text!r} is no whole number")
    return int(text)


def _tries(text: str) -> int:
    if not 1 <= (count := _whole_number(text)) <= MOST_TRIES:
        raise OrgagentError(f"{count} attempts are out of range", f"allow 1 to {MOST_TRIES}")
    return count


def _days(text: str) -> int:
    if not (found := re.fullmatch(r"([-+]\d{1,4}|0) *([dw]?)", text.lower())):
        raise OrgagentError(
            f"{text!r} is no distance from the deadline",
            "write -3d or -2w for before, +1d for after",
        )
    return int(found[1]) * (7 if found[2] == "w" else 1)


def _guarantee(text: str) -> str:
    if text.lower() not in get_args(Guarantee):
        raise OrgagentError(
            f"{text!r} is no guarantee", f"choose among {', '.join(get_args(Guarantee))}"
        )
    return text.lower()


def _flag(attribute: str) -> Field:
    return Field(attribute, lambda text: text.lower() not in ("nil", "no", "false"), lambda _: "t")


def _condition(attribute: str) -> Field:
    return Field(attribute, notation.read_condition, notation.write_condition)


def _effects(attribute: str) -> Field:
    return Field(attribute, notation.read_effects, notation.write_effects)


# What a step says of the world. Its task keeps these.
WORLD_FIELDS = {
    "WHEN": _condition("when"),
    "OBSERVE": Field("observe", notation.read_atom, notation.write_value),
    "ANSWERS": Field("answers", notation.read_words, notation.write_words),
    "ATTEMPTS": Field("tries", _tries, str),
    "NEEDS": _condition("needs"),
    "START_EFFECT": _effects("start_effects"),
    "WHILE": _condition("holds"),
    "END_NEEDS": _condition("needs_at_end"),
    "EFFECT": _effects("effects"),
}
GUARD_FIELD = {"GUARD": _condition("guard")}
STEP_FIELDS = WORLD_FIELDS | {
    "ORDERED": _flag("ordered"),
    "GUARANTEE": Field("guarantee", _guarantee, str),
    "EFFORT": Field("effort", str, str),
    "DURATION": Field("duration", notation.read_value, notation.write_value),
    "START": Field("start", _days, "{:+}d".format),
    "DUE": Field("due", _days, "{:+}d".format),
}
METHOD_FIELDS = {
    "GOAL": Field(
        "goals", lambda text: tuple(filter(None, map(str.strip, text.split(" | ")))), " | ".join
    ),
    "PARAMETERS": Field("parameters", notation.read_parameters, notation.write_parameters),
    **GUARD_FIELD,
    "PREFERENCE": Field("priority", _whole_number, str),
    "INTERCHANGEABLE": _flag("interchangeable"),
}
PROBLEM_FIELDS = {
    "ACHIEVE": _condition("achieve"),
    "TYPES": Field("types", notation.read_typed, notation.write_typed),
    "OBJECTS": Field("objects", notation.read_typed, notation.write_typed),
    "FACTS": _effects("facts"),
    "CLOSED_WORLD": _flag("closed"),
}


def read_fields(node: Task, fields: Fields, rename: Callable[[str], str] = str) -> dict[str, Any]:
    """By attribute, the values of those properties that the headline has."""
    found = {}
    for name, text in node.properties.items():
        if text and name in fields:
            try:
                found[fields[name].attribute] = fields[name].read(rename(text))
            except OrgagentError as error:
                raise OrgagentError(
                    f":{name}: {error.cause}", error.hint, node.file.path, node.line
                ) from None
    return found


def write_fields(value: msgspec.Struct, fields: Fields) -> dict[str, str]:
    """By property, the values that are not the default."""
    plain = type(value)("")
    return {
        "Effort" if name == "EFFORT" else name: field.write(getattr(value, field.attribute))
        for name, field in fields.items()
        if getattr(value, field.attribute) != getattr(plain, field.attribute)
    }


def is_reserved(name: str) -> bool:
    """Whether a property of this name means something else already, and so cannot hold a parameter."""
    name = name.upper()
    return any(
        name in fields
        for fields in (STEP_FIELDS, METHOD_FIELDS, PROBLEM_FIELDS, _OTHERS, PROPERTIES)
    )
