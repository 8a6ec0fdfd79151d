"""Apply `--bind` and `--verify`, which assign a worker or a check to imported steps by name."""

from collections.abc import Sequence

from msgspec.structs import replace

from orgagent.errors import OrgagentError
from orgagent.htn.model import MethodStep
from orgagent.importers.result import Import
from orgagent.importers.steps import IMPORTED_ACTION, IMPORTED_ROLE

_EVERY = "*"


def bind(imports: Sequence[Import], pairs: Sequence[str], property: str) -> None:
    """Set the property on the steps that `NAME=VALUE` pairs name: by action, role or `*`."""
    values = _read_pairs(pairs)
    if not values:
        return
    known = {_EVERY}
    for each in imports:
        for method in each.methods:
            for step in method.body.walk():
                known.update(_names(step))
    if unknown := values.keys() - known:
        raise OrgagentError(
            f"no imported action or role is named {min(unknown)!r}",
            "see the IMPORTED_ACTION properties",
        )

    def bound(step: MethodStep) -> MethodStep:
        properties = dict(step.properties)
        for name in _names(step):
            if name in values:
                properties[property] = values[name]
                break
        return replace(step, properties=properties, steps=tuple(map(bound, step.steps)))

    for each in imports:
        each.methods = [replace(method, body=bound(method.body)) for method in each.methods]


def _read_pairs(pairs: Sequence[str]) -> dict[str, str]:
    values = {}
    for pair in pairs:
        name, _, value = map(str.strip, pair.rpartition("="))
        if not name or not value:
            raise OrgagentError(f"{pair!r} binds nothing", "write IMPORTED-NAME=YOUR-NAME")
        values[name.casefold()] = value
    return values


def _names(step: MethodStep) -> list[str]:
    """Return the names by which a step can be bound, the most specific first."""
    names = []
    for key in (IMPORTED_ACTION, IMPORTED_ROLE):
        if key in step.properties:
            names.append(step.properties[key].casefold())
    if names:
        names.append(_EVERY)
    return names
