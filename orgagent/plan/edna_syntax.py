"""Parse org-edna's language, in which BLOCKER and TRIGGER properties are written.

The bare names of org-depend and ox-taskjuggler parse too, as calls with no arguments.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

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


class Call(NamedTuple):
    """A finder, a condition such as `done?`, an action such as `todo!`, or a `consider`."""

    name: str
    arguments: tuple[str, ...] = ()
    is_bare: bool = True  # it has no parentheses
    attributes: str = ""  # what ox-taskjuggler allows in braces


class If(NamedTuple):
    """`then` is taken when `test` would not block."""

    test: "Form"
    then: "Form"
    otherwise: "Form"


Scope = list[Call | If]  # finders, and the conditions or actions that apply to their targets
Form = list[Scope]

UNTIL_DONE = Call("!done?")  # this very object stands for a condition that was left out


@lru_cache(maxsize=256)
def parse(text: str, is_trigger: bool = False) -> Form:
    """Split a property's value into scopes, as org-edna does."""
    return _form(_calls(text), is_trigger, ends=("",), depth=0).form


def _calls(text: str) -> Iterator[Call]:
    for found in _CALL.finditer(text):
        name, arguments, attributes = found.groups()
        if not name:
            raise Unreadable(f"cannot read {found[0]} in {text}")
        words = _ARGUMENT.findall(arguments) if arguments else ()
        yield Call(name, tuple(map(_argument, words)), arguments is None, attributes or "")


def _argument(word: str) -> str:
    if word[0] != '"':
        return word
    if "\\" not in word:
        return Quoted(word[1:-1])
    return Quoted(_ESCAPE.sub(lambda found: _ESCAPED.get(found[1], found[1]), word[1:-1]))


class _Parsed(NamedTuple):
    form: Form
    end: str  # the keyword after it, or "" at the end of the text


def _form(calls: Iterator[Call], is_trigger: bool, ends: tuple[str, ...], depth: int) -> _Parsed:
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
            form.append([])
        form[-1].append(call)
        last = kind
    if end not in ends:
        raise Unreadable(f"{end} is out of place" if end else f"an if lacks its {ends[-1]}")
    if last == "consider" and not is_trigger:
        raise Unreadable("org-edna always blocks when consider comes last", "put it first")
    if last == "finder" and not is_trigger:
        form[-1].append(UNTIL_DONE)
    return _Parsed(form, end)


def _kind(call: Call, is_trigger: bool) -> str:
    if call.name[-1] not in "?!":
        return "consider" if call.name in CONSIDER else "finder"
    if call.name.endswith("!") != is_trigger:
        raise Unreadable(f"{call.name} is out of place")
    return "use"


def _if(calls: Iterator[Call], is_trigger: bool, depth: int) -> If:
    if depth > _DEEPEST_IF:
        raise Unreadable(f"more than {_DEEPEST_IF} ifs are nested")
    test = _form(calls, False, ("then",), depth)
    then = _form(calls, is_trigger, ("else", "endif"), depth)
    if then.end == "endif":
        return If(test.form, then.form, [])
    return If(test.form, then.form, _form(calls, is_trigger, ("endif",), depth).form)
