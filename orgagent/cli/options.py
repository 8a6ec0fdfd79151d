"""A request's fields as click parameters."""

from typing import Any, Literal, get_args, get_origin, get_type_hints

import click
import msgspec

from orgagent.commands.shared.base import Request
from orgagent.errors import OrgagentError


def parameters(request: type[Request]) -> list[click.Parameter]:
    """Its own flags first, and the ones that every command has last."""
    hints = get_type_hints(request, include_extras=True)
    found: list[click.Parameter] = [
        click.Argument([name], metavar=name.upper()) for name in request.arguments
    ]
    found.append(click.Argument(["paths"], nargs=-1, type=click.Path()))
    for name in dict.fromkeys(
        name for kind in request.__mro__ for name in vars(kind).get("__annotations__", ())
    ):
        kind, *notes = get_args(hints[name]) or (None,)
        if meta := next(
            (note for note in notes if isinstance(note, msgspec.Meta) and note.description), None
        ):
            found.append(_option(name, kind, meta))
    return found


def _option(name: str, kind: Any, meta: msgspec.Meta) -> click.Option:
    names = [f"--{name.rstrip('_').replace('_', '-')}", name]
    if kind is bool:
        return click.Option(names, is_flag=True, help=meta.description)
    choices = next(
        (get_args(part) for part in (kind, *get_args(kind)) if get_origin(part) is Literal), None
    )
    values = click.Choice(choices) if choices else None
    return click.Option(
        names,
        type=values,
        multiple=get_origin(kind) is tuple,
        metavar=meta.title,
        help=meta.description,
    )


def build(request: type[Request], values: dict[str, Any]) -> Request:
    try:
        return msgspec.convert(
            {name: value for name, value in values.items() if value is not None},
            request,
            strict=False,
        )
    except msgspec.ValidationError as error:
        problem, _, field = str(error).partition(" - at `$.")
        name = field.strip("`").partition("[")[0]
        problem = (
            "it is no date"
            if "RFC3339" in problem
            else problem.replace(", got `str`", "").replace("`", "").lower()
        )
        value = values.get(name)
        shown, hint = (
            (" ".join(value), "repeat the flag for each")
            if isinstance(value, tuple)
            else (value, "see --help")
        )
        raise OrgagentError(
            f"bad value {shown!r} for --{name.replace('_', '-')}: {problem}", hint
        ) from None
