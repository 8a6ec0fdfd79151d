"""Define and print the result of `methods`: a list of reusable recipes for decomposing a task."""

from typing import Any

import msgspec

from orgagent.commands.render.display import Display, Place
from orgagent.commands.shared.base import Result


class Input(msgspec.Struct):
    """A method's parameter, with what an editor needs in order to ask for it."""

    name: str
    types: tuple[str, ...]
    default: str | None
    value: str | None  # that the task or the goal gives it
    choices: list[str]  # the known objects of its types
    required: bool  # nothing else will give it a value


class MethodInfo(msgspec.Struct):
    """One method of the library."""

    name: str
    goals: tuple[str, ...]
    parameters: list[Input]
    guard: str | None  # the condition under which it applies
    steps: int
    version: str
    shipped: bool  # it comes with orgagent
    serves: bool  # it fits the task or the goal that was named
    file: str
    line: int


class Methods(Result):
    """Every method, those that serve the goal first. Given a goal, the text shows only those."""

    methods: list[MethodInfo]
    goal: str | None
    folder: str  # where the user's own methods belong

    def show(self, out: Display, request: Any) -> None:
        shown = [method for method in self.methods if method.serves or not self.goal]
        for method in shown:
            _show_method(out, method)
        if self.goal and not shown:
            out.line("No method serves this goal. `orgagent methods` lists them all.")
        out.gap()
        out.line(f"Your own go in {self.folder}")


def _show_method(out: Display, method: MethodInfo) -> None:
    place = out.place(method.file, method.line)
    if method.shipped:
        place = Place("dim", "shipped: ", method.file, method.line)
    goals = ""
    if method.goals != (method.name,):
        goals = f": {' | '.join(method.goals)}"
    details = []
    if method.steps > 1:
        details.append(f"{method.steps} steps")
    if method.guard:
        details.append(f"if {method.guard}")
    details.append(f"version {method.version}")
    out.line(place, ("bold", method.name), goals, ("dim", f"  ({'; '.join(details)})"))
