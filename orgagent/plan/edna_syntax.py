"""Parse org-edna's language, in which BLOCKER and TRIGGER properties are written.

The bare names of org-depend and ox-taskjuggler parse too, as calls with no arguments.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from orgagent.errors import OrgagentError

_STRING = r'"(?:\\.|[^"\\])*+"'
_CALL = re.compile(
    rf"(?P<name>[^\s(),{{]++)(?:\((?P<arguments>(?:{_STRING}|[^()\"])*+)\))?"
    r"(?:\s*+\{(?P<attributes>[^{}]*+)\})?|[^\s,]"
)
_ARGUMENT = re.compile(rf'{_STRING}|[^\s"]+')
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "t": "\t"}
_DEEPEST_IF = 20

CONSIDER = ("consider", "consideration")


class Unreadable(OrgagentError):
    """Something that is malformed, or that only Emacs could evaluate."""


class Quoted(str):
    """An argument in double quotes. Any other is a Lisp symbol or a number."""


class EdnaCall(Struct, frozen=True):
    """A finder, a condition such as `done?`, an action such as `todo!`, or a `consider`."""

    name: str
    arguments: tuple[str, ...] = ()
    is_bare: bool = True  # it has no parentheses
    attributes: str = ""  # what ox-taskjuggler allows in braces

    @property
    def is_condition_or_action(self) -> bool:
        return self.name[-1] in "?!"


class If(Struct, frozen=True):
    """A choice between two forms. `then` is taken when `test` would not block."""

    test: "Form"
    then: "Form"
    otherwise: "Form"


Scope = list[EdnaCall | If]  # finders, and the conditions or actions that apply to their targets
Form = list[Scope]

UNTIL_DONE = EdnaCall("!done?")  # this very object stands for a condition that was left out


@lru_cache(maxsize=256)
def parse(text: str, is_trigger: bool = False) -> Form:
    """Split a property's value into scopes, as org-edna does."""
    return _form(_calls(text), is_trigger, ends=("",), depth=0).form


def _calls(text: str) -> Iterator[EdnaCall]:
    """Split the text into calls. The keywords of an `if` come as calls too."""
    for found in _CALL.finditer(text):
        name, arguments, attributes = found.groups()
        if not name:
            raise Unreadable(f"cannot read {found[0]} in {text}")
        yield EdnaCall(
            name,
            arguments=_arguments(arguments or ""),
            is_bare=arguments is None,
            attributes=attributes or "",
        )


def _arguments(text: str) -> tuple[str, ...]:
    if '"' not in text:
        return tuple(text.split())
    return tuple(map(_argument, _ARGUMENT.findall(text)))


def _argument(word: str) -> str:
    if word[0] != '"':
        return word
    text = word[1:-1]
    if "\\" in text:
        text = _ESCAPE.sub(lambda found: _ESCAPED.get(found[1], found[1]), text)
    return Quoted(text)


class _Parsed(Struct):
    form: Form
    end: str  # the keyword after it, or "" at the end of the text


def _form(
    calls: Iterator[EdnaCall], is_trigger: bool, ends: tuple[str, ...], depth: int
) -> _Parsed:
    """Parse up to one of the keywords in `ends`, where "" is the end of the text."""
    form: Form = [[]]
    last = "finder"
    end = ""
    for call in calls:
        if call.name in ("then", "else", "endif"):
            end = call.name
            break
        if call.name == "if":
            form[-1].append(_if(calls, is_trigger, depth + 1))
            continue
        kind = _kind(call, is_trigger)
        if kind == "finder" and last == "use":
            form.append([])  # a finder after a condition or an action starts a new scope
        form[-1].append(call)
        last = kind
    if end and end not in ends:
        raise Unreadable(f"{end} is out of place")
    if end not in ends:
        raise Unreadable(f"an if lacks its {ends[-1]}")
    if last == "consider" and not is_trigger:
        raise Unreadable("org-edna always blocks when consider comes last", "put it first")
    if last == "finder" and not is_trigger:
        form[-1].append(UNTIL_DONE)
    return _Parsed(form, end)


def _kind(call: EdnaCall, is_trigger: bool) -> Literal["finder", "consider", "use"]:
    """A call's part in its scope. A "use" is a trigger's action, or a blocker's condition."""
    if call.name in CONSIDER:
        return "consider"
    if not call.is_condition_or_action:
        return "finder"
    is_action = call.name.endswith("!")
    if is_action != is_trigger:
        raise Unreadable(f"{call.name} is out of place")
    return "use"


def _if(calls: Iterator[EdnaCall], is_trigger: bool, depth: int) -> If:
    """Parse what follows an `if`, up to its `endif`."""
    if depth > _DEEPEST_IF:
        raise Unreadable(f"more than {_DEEPEST_IF} ifs are nested")
    test = _form(calls, is_trigger=False, ends=("then",), depth=depth)
    then = _form(calls, is_trigger, ("else", "endif"), depth)
    if then.end == "endif":
        return If(test.form, then.form, [])
    otherwise = _form(calls, is_trigger, ("endif",), depth)
    return If(test.form, then.form, otherwise.form)
