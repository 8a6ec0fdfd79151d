"""Make click's flags from the fields of a command's request, and a request from parsed flags."""

from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin, get_type_hints

import click
import msgspec

from orgagent.commands.shared.base import NAMES_A_TASK, Request, flag_name
from orgagent.errors import OrgagentError


def parameters(request: type[Request]) -> list[click.Parameter]:
    """The arguments, then the request's own flags, and last the flags that every command has."""
    found: list[click.Parameter] = []
    for name in request.arguments:
        found.append(click.Argument([name], metavar=name.upper()))
    usage = "[PATHS]..." if request.reads_plans else ""
    found.append(click.Argument(["paths"], nargs=-1, type=click.Path(), metavar=usage))

    hints = get_type_hints(request, include_extras=True)
    for name in dict.fromkeys(_fields_from_subclass_up(request)):
        # For `Annotated[T, ...]` the arguments are T and then the annotations.
        arguments = get_args(hints[name])
        for annotation in arguments[1:]:
            if isinstance(annotation, msgspec.Meta) and annotation.description:
                found.append(_option(name, arguments[0], annotation))
    return found


def _fields_from_subclass_up(request: type[Request]) -> Iterator[str]:
    for cls in request.__mro__:
        yield from vars(cls).get("__annotations__", ())


def _option(field: str, field_type: Any, meta: msgspec.Meta) -> click.Option:
    names = [flag_name(field), field]
    if field_type is bool:
        return click.Option(names, is_flag=True, help=meta.description)
    return click.Option(
        names,
        type=_value_type(field_type, meta),
        multiple=get_origin(field_type) is tuple,
        metavar=meta.title,
        help=meta.description,
    )


def _value_type(field_type: Any, meta: msgspec.Meta) -> Any:
    """How click reads a value. None leaves it a string, for `build` to convert."""
    if meta.extra and NAMES_A_TASK in meta.extra:
        return _task_ref
    # The type may be a Literal, or a union that has one.
    for part in (field_type, *get_args(field_type)):
        if get_origin(part) is Literal:
            return click.Choice(get_args(part))
    return None


def _task_ref(text: str) -> str:
    """Resolve FILE:LINE here, since a daemon that answers for us has another current folder."""
    from orgagent.commands.shared.task_refs import by_real_path

    return by_real_path(text)


def build(request: type[Request], values: dict[str, Any]) -> Request:
    """Make a request of the values that click has parsed, converting numbers and dates."""
    given = {name: value for name, value in values.items() if value is not None}
    try:
        return msgspec.convert(given, request, strict=False)
    except msgspec.ValidationError as error:
        raise _bad_value(error, values) from None


def _bad_value(error: msgspec.ValidationError, values: dict[str, Any]) -> OrgagentError:
    """Restate an error in terms of the flag.

    msgspec gives only a message, such as "Expected `int`, got `str` - at `$.accept[0]`".
    """
    problem, _, path = str(error).partition(" - at `$.")
    field = path.strip("`").partition("[")[0]
    if "RFC3339" in problem:
        problem = "it is no date"
    else:
        problem = problem.replace(", got `str`", "").replace("`", "").lower()

    value = values.get(field)
    hint = "see --help"
    if isinstance(value, tuple):
        value = " ".join(value)
        hint = "repeat the flag for each"
    return OrgagentError(f"bad value {value!r} for {flag_name(field)}: {problem}", hint)
