"""Org's tag and property match syntax, such as `+work-boss+Effort<2/!-WAITING`."""

import operator
import re
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import cache, partial
from typing import Any

from orgagent.errors import OrgagentError
from orgagent.org.outline import is_inherited
from orgagent.org.regexp import Regexp, SlowRegexp, compile_regexp
from orgagent.org.syntax import TAG_CHARACTERS
from orgagent.org.tag_groups import Members, TagGroups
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
_PRIORITY = re.compile(
    r"\[#([A-Z0-9]+)\]"
)  # anywhere in the line, as after a keyword that Org does not know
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


def compile_match(
    match: str,
    now: datetime,
    groups_of: Sequence[PlanFile] = (),
    own_tags: bool = False,
) -> Test:
    """The test of a match. It may raise `SlowRegexp`.

    Tag groups are those of all the files in `groups_of`, as in an agenda, or else those of each
    task's file. With `own_tags`, inherited tags do not count.
    """
    groups = TagGroups.joined(file.settings.tag_groups for file in groups_of) if groups_of else None
    slash = next((found for found in _QUOTED_OR_SLASH.finditer(match) if found[1]), None)
    tags, keywords = (match[: slash.start()], match[slash.end() :]) if slash else (match, "")
    only_open = keywords.startswith("!")
    build = partial(_term, now=now, groups=groups, own_tags=own_tags)
    try:
        by_tags = _alternatives(tags.strip(), _TERM, build)
        by_keyword = _alternatives(keywords.removeprefix("!").strip(), _KEYWORD_TERM, _keyword_term)
    except (ValueError, OverflowError, RecursionError) as error:
        raise OrgagentError(
            f"cannot read the match {match!r}: {error}", 'write it like +work-boss+TODO="NEXT"'
        ) from None

    def matches(task: Task) -> bool:
        if only_open and (task.done or not task.keyword):
            return False
        try:
            return by_tags(task) and by_keyword(task)
        except SlowRegexp as error:
            error.file = task.file.path
            raise

    return matches


def _alternatives(
    text: str, pattern: re.Pattern[str], build: Callable[[re.Match[str]], Test]
) -> Test:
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


def _pattern(braced: str) -> Regexp:
    return compile_regexp(braced[1:-1])


def _keyword_term(term: re.Match[str]) -> Test:
    word = term["word"]
    if word.startswith("{"):
        pattern = _pattern(word)
        return lambda task: bool(task.keyword and pattern.search(task.keyword))
    return lambda task: task.keyword == word


def _term(term: re.Match[str], now: datetime, groups: TagGroups | None, own_tags: bool) -> Test:
    if tag := term["tag"]:
        return _tag_term(tag, groups, own_tags)
    name = term["name"].replace("\\", "").upper()
    holds = _comparison(_OPERATORS[term["operator"]], term["value"], now)
    strict = bool(term["strict"])
    return lambda task: (
        holds(value or "")
        if (value := property_value(task, name)) is not None or not strict
        else False
    )


def _tag_term(term: str, groups: TagGroups | None, own_tags: bool) -> Test:
    if term.startswith("{"):
        compile_regexp(term[1:-1], in_tags=True)  # a malformed one is refused at once
    group = groups.group(term) if groups else None
    return lambda task: task in task.file.derived(_tagged, term, group, groups is None, own_tags)


def _tagged(
    file: PlanFile,
    term: str,
    group: Members | None,
    own_groups: bool,
    own_tags: bool,
) -> set[Task]:
    """The headlines that a tag, a group or a regexp of tags selects."""
    is_wanted: Callable[[str], object]
    candidates = file.nodes
    if own_groups:
        group = file.settings.tag_groups.group(term)
    if term.startswith("{"):
        is_wanted = cache(compile_regexp(term[1:-1], in_tags=True).search)
    elif group:
        is_wanted = cache(group.include)
    else:
        is_wanted = term.__eq__
        candidates = [file.root, *file.matching(re.compile(re.escape(f":{term}:")))]
    carriers: set[Task] = set()
    heirs: set[Task] = set()
    for node in candidates:
        for tag in filter(is_wanted, node.tags):
            carriers.add(node)
            if not own_tags and node not in heirs and is_inherited(tag, file.settings.defaults):
                heirs.update(node.subtree)
    return carriers | heirs


def _comparison(
    compare: Callable[[Any, Any], bool], operand: str, now: datetime
) -> Callable[[str], bool]:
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
    named = {
        "<now>": now,
        "<today>": today,
        "<tomorrow>": today + timedelta(1),
        "<yesterday>": today - timedelta(1),
    }
    if relative := _RELATIVE.fullmatch(text):
        return (now if relative[2] == "h" else today) + timedelta(
            hours=int(relative[1]) * _HOURS[relative[2]]
        )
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
            return (
                found[1]
                if (found := _PRIORITY.search(task.heading))
                else task.file.default_priority
            )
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
