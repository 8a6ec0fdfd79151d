"""The user's own word on which worker or check an imported name stands for."""

from collections.abc import Sequence

from msgspec.structs import replace

from orgagent.errors import OrgagentError
from orgagent.htn.model import MethodStep
from orgagent.importers.receipt import Import

EVERY = "*"


def bind(imports: Sequence[Import], pairs: Sequence[str], property: str) -> None:
    """Give the property to the steps that `NAME=VALUE` pairs name: by action, else by role, else all."""
    values: dict[str, str] = {}
    for pair in pairs:
        name, _, value = map(str.strip, pair.rpartition("="))
        if not name or not value:
            raise OrgagentError(f"{pair!r} binds nothing", "write IMPORTED-NAME=YOUR-NAME")
        values[name.casefold()] = value
    known = {
        name
        for each in imports
        for method in each.methods
        for step in method.body.walk()
        for name in _names(step)
    }
    for name in sorted(values.keys() - known - {EVERY}):
        raise OrgagentError(
            f"no imported action or role is named {name!r}", "see the IMPORTED_ACTION properties"
        )

    def bound(step: MethodStep) -> MethodStep:
        value = next((values[name] for name in _names(step) if name in values), None)
        properties = step.properties | ({property: value} if value else {})
        return replace(step, properties=properties, steps=tuple(map(bound, step.steps)))

    for each in imports if values else ():
        each.methods = [replace(method, body=bound(method.body)) for method in each.methods]


def _names(step: MethodStep) -> list[str]:
    names = [
        step.properties[key].casefold()
        for key in ("IMPORTED_ACTION", "IMPORTED_ROLE")
        if key in step.properties
    ]
    return names and [*names, EVERY]
