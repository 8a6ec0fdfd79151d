"""Fit a goal to a method's wording, where the user's values or a near match call for that."""

import shlex
from collections.abc import Mapping

from orgagent.htn.conditions import filled, placeholders
from orgagent.htn.library import Library
from orgagent.htn.method_selection import MethodSelector
from orgagent.htn.world import State


def with_values(selector: MethodSelector, goal: str, state: State, given: Mapping[str, str]) -> str:
    """The goal with the values of --set in place of those that its own words would give."""
    values = {name.lower(): value for name, value in given.items()}
    for match in selector.serving(goal, state):
        reading = match.readings[0]
        if all(values.get(name, value) == value for name, value in reading.items()):
            return goal
        for wording in match.method.wordings:
            if set(placeholders(wording)) == reading.keys():
                return filled(wording, {**reading, **values})
    return goal


def near_match_advice(library: Library, goal: str) -> str | None:
    """How to use a method that is worded like the goal, if there is one."""
    method = library.nearest(goal)
    if method is None:
        return None
    wording = method.wordings[0]
    values = "".join(f" --set {name}=VALUE" for name in dict.fromkeys(placeholders(wording)))
    flags = f"--method {shlex.quote(method.name)}{values}"
    return f'the method "{method.name}" is near: word the goal as "{wording}", or use {flags}'
