"""Org's tag and property match syntax, such as `+work-boss+Effort<2/!-WAITING`."""

import operator
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from orgagent.errors import OrgagentError
from orgagent.org.regexp import compile_regexp
from orgagent.org.syntax import TAG_CHARACTERS
from orgagent.org.timestamps import datetime_of
from orgagent.plan.task import PlanFile, Task

Test = Callable[[Task], bool]

_TERM = re.compile(
    r"&?(?P<sign>[-+:]?)(?:(?P<name>(?:\w|\\\S)+)(?P<operator>[<=>]=?|[!/]=|<>)(?P<strict>\*?)"
    r'(?P<value>\{[^}]*\}|"[^"]*"|-?[.\d]+(?:[eE][-+]?\d+)?)'
    rf"|(?P<tag>\{{[^}}]+\}}|[{TAG_CHARACTERS}]+))"
)
_KEYWORD_TERM = re.compile(r"&?(?P<sign>[-+:]?)(?P<word>\{[^}]+\}|[^-+|&{]+)")
_QUOTED_OR_SLASH = re.compile(r'"[^"]*"|\{[^}]*\}|(/+)(?!=)')
_NUMBER = re.compile(r"\s*[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_STAMP_INSIDE = re.compile(r"\d{4}-\d\d-\d\d[^]>]*")
_PRIORITY = re.compile(r"\[#([A-Z0-9]+)\]")  # anywhere in the line, as after a keyword that Org does not know
_RELATIVE = re.compile(r"<([-+]\d{1,5})([hdwmy])>")
_HOURS = {"h": 1, "d": 24, "w": 7 * 24, "m": 31 * 24, "y": 365.25 * 24}
_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    **dict.fromkeys(("=", "=="), operator.eq),
    **dict.fromkeys(("<>", "!=", "/="), operator.ne),
}


def compile_match(match: str, now: datetime) -> Test:
    slash = next((found for found in _QUOTED_OR_SLASH.finditer(match) if found[1]), None)
    tags, keywords = (match[: slash.start()], match[slash.end() :]) if slash else (match, "")
    only_open = keywords.startswith("!")
    try:
        by_tags = _alternatives(tags.strip(), _TERM, lambda term: _term(term, now))
        by_keyword = _alternatives(keywords.removeprefix("!").strip(), _KEYWORD_TERM, _keyword_term)
    except (ValueError, OverflowError, RecursionError, re.error) as error:
        raise OrgagentError(
            f"cannot read the match {match!r}: {error}", 'write it like +work-boss+TODO="NEXT"'
        ) from None
    return lambda task: (not only_open or bool(task.keyword and not task.done)) and by_tags(task) and by_keyword(task)


def _alternatives(text: str, pattern: re.Pattern[str], build: Callable[[re.Match[str]], Test]) -> Test:
    choices: list[list[tuple[Test, bool]]] = [[]]
    position = 0
    while position < len(text):
        if text[position] == "|":
            choices.append([])
            position += 1
        elif term := pattern.match(text, position):
            choices[-1].append((build(term), term["sign"] != "-"))
            position = term.end()
        else:
            raise ValueError(f"unexpected {text[position:]!r}")

    def holds(task: Task) -> bool:
        for terms in choices:
            for test, wanted in terms:
                if test(task) != wanted:
                    break
            else:
                return True
        return False

    return holds


def _pattern(braced: str) -> re.Pattern[str]:
    return compile_regexp(braced[1:-1])


def _keyword_term(term: re.Match[str]) -> Test:
    word = term["word"]
    if word.startswith("{"):
        pattern = _pattern(word)
        return lambda task: bool(task.keyword and pattern.search(task.keyword))
    return lambda task: task.keyword == word


def _term(term: re.Match[str], now: datetime) -> Test:
    if tag := term["tag"]:
        if tag.startswith("{"):
            pattern = _pattern(tag)
            return lambda task: any(map(pattern.search, task.all_tags))
        return lambda task: task in task.file.derived(_under_tag, tag)
    name = term["name"].replace("\\", "").upper()
    holds = _comparison(_OPERATORS[term["operator"]], term["value"], now)
    strict = bool(term["strict"])
    return lambda task: holds(value or "") if (value := property_value(task, name)) is not None or not strict else False


def _under_tag(file: PlanFile, tag: str) -> set[Task]:
    found: set[Task] = set()
    for node in (file.root, *file.matching(re.compile(re.escape(f":{tag}:")))):
        if node not in found and tag in node.tags:
            found.update(node.subtree)
    return found


def _comparison(compare: Callable[[Any, Any], bool], operand: str, now: datetime) -> Callable[[str], bool]:
    if operand.startswith("{"):
        pattern = _pattern(operand)
        return lambda value: bool(pattern.search(value)) != (compare is operator.ne)
    if re.fullmatch(r'"[<\[].*[\]>]"', operand):
        moment = _moment(operand[1:-1], now)
        return lambda value: (own := _stamp(value)) is not None and compare(own, moment)
    if operand.startswith('"'):
        return lambda value: compare(value, operand[1:-1])
    number = float(operand)
    return lambda value: compare(float(found[0]) if (found := _NUMBER.match(value)) else 0, number)


def _stamp(text: str) -> datetime | None:
    return datetime_of(f"[{found[0]}]") if (found := _STAMP_INSIDE.search(text)) else None


def _moment(text: str, now: datetime) -> datetime:
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    named = {"<now>": now, "<today>": today, "<tomorrow>": today + timedelta(1), "<yesterday>": today - timedelta(1)}
    if relative := _RELATIVE.fullmatch(text):
        return (now if relative[2] == "h" else today) + timedelta(hours=int(relative[1]) * _HOURS[relative[2]])
    if moment := named.get(text) or _stamp(text):
        return moment
    raise ValueError(f"{text} is no date")


def category(task: Task) -> str:
    return task.inherited("CATEGORY") or task.file.settings.first("CATEGORY") or task.file.path.stem


def property_value(task: Task, name: str) -> str | None:
    """A property as `org-entry-get` gives it, the special ones included."""
    match name:
        case "LEVEL":
            return str(task.level)
        case "TODO":
            return task.keyword
        case "ITEM":
            return f"COMMENT {task.title}".rstrip() if task.commented else task.title
        case "PRIORITY":
            return found[1] if (found := _PRIORITY.search(task.heading)) else task.file.default_priority
        case "CATEGORY":
            return category(task)
        case "FILE":
            return str(task.file.path)
        case "TAGS" | "ALLTAGS":
            tags = task.tags if name == "TAGS" else task.all_tags
            return f":{':'.join(tags)}:" if tags else None
        case "CLOSED" | "DEADLINE" | "SCHEDULED":
            return task.planning.get(name)
    value = task.properties.get(name)
    return None if value == "nil" else value
