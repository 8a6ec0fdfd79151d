"""Reword a user's goal so that it matches a method (a recipe for decomposing a task).

The values given with `--set` replace those in the goal's own words. If no method matches, advice
names one that nearly does, and says how to use it.
"""

import shlex
from collections.abc import Collection

from orgagent.htn.conditions import Binding, filled, placeholders
from orgagent.htn.library import Library
from orgagent.htn.method_selection import MethodSelector, missing, types_of
from orgagent.htn.model import Method
from orgagent.htn.world import State


def with_values(selector: MethodSelector, goal: str, state: State, given: Collection[str]) -> str:
    """The goal with the values of --set in place of those that its own words would give.

    `given` are the names that were set. A near match serves once they fill all of its wording.
    """
    names = {name.lower() for name in given}
    if not names:
        return goal
    matches = selector.serving(goal, state)
    for match in matches:
        reading = match.readings[0]
        if names.isdisjoint(reading):
            return goal
        values = _set_values(selector, match.method, reading.keys() & names, state)
        if all(value == reading[name] for name, value in values.items()):
            return goal
        for wording in match.method.wordings:
            if set(placeholders(wording)) == reading.keys():
                return filled(wording, {**reading, **values})
    if not matches and (method := selector.library.nearest(goal)):
        wanted = set(placeholders(method.wordings[0]))
        if wanted and wanted <= names:
            return filled(method.wordings[0], _set_values(selector, method, wanted, state))
    return goal


def _set_values(selector: MethodSelector, method: Method, names: set[str], state: State) -> Binding:
    """The values of some parameters, checked against their types."""
    values = selector.given(method, {}, state)
    if lacking := names - values.keys():
        raise missing(method, min(lacking))
    return {name: values[name] for name in names}


def near_match_advice(library: Library, goal: str, given: Collection[str]) -> str | None:
    """How to use a method that is worded like the goal, or else takes the values that were set."""
    names = {name.lower() for name in given}
    method = library.nearest(goal) or _method_taking(library, names)
    if method is None:
        return None
    wording = method.wordings[0]
    unset = [name for name in dict.fromkeys(placeholders(wording)) if name not in names]
    values = "".join(f" --set {name}=VALUE" for name in unset)
    flags = f"--method {shlex.quote(method.name)}{values}"
    advice = f'the method "{method.name}" is near: word the goal as "{wording}"'
    for name, types in types_of(method).items():
        if "name" in types and name in unset:
            advice += f", with a capital for the {name}"
    return f"{advice}, or use {flags}"


def _method_taking(library: Library, names: set[str]) -> Method | None:
    if not names:
        return None
    for method in library.all():
        if names == set(placeholders(method.wordings[0])):
            return method
    return None
