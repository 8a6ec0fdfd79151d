"""Org's tag and property match syntax, such as `+work-boss+Effort<2/!-WAITING`."""

import operator
import re
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import cache, partial
from typing import Any, NamedTuple

from orgagent.errors import OrgagentError
from orgagent.org.outline import is_inherited
from orgagent.org.regexp import Regexp, SlowRegexp, compile_regexp
from orgagent.org.syntax import TAG_CHARACTERS
from orgagent.org.tag_groups import Members, TagGroups
from orgagent.org.timestamps import datetime_of
from orgagent.plan.task import PlanFile, Task

Test = Callable[[Task], bool]

# A comparison of a property, or else a tag. With `*`, the property must exist.
_TERM = re.compile(
    r"&?(?P<sign>[-+:]?)(?:(?P<name>(?:\w|\\\S)+)(?P<operator>[<=>]=?|[!/]=|<>)(?P<strict>\*?)"
    r'(?P<value>\{[^}]*\}|"[^"]*"|-?[.\d]+(?:[eE][-+]?\d+)?)'
    rf"|(?P<tag>\{{[^}}]+\}}|[{TAG_CHARACTERS}]+))"
)
_KEYWORD_TERM = re.compile(r"&?(?P<sign>[-+:]?)(?P<word>\{[^}]+\}|[^-+|&{]+)")
_QUOTED_OR_SLASH = re.compile(r'"[^"]*"|\{[^}]*\}|(/+)(?!=)')
_NUMBER = re.compile(r"\s*[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_STAMP_INSIDE = re.compile(r"\d{4}-\d\d-\d\d[^]>]*")
_QUOTED_STAMP = re.compile(r'"[<\[].*[\]>]"')
# It counts anywhere in the line, as after a keyword that Org does not know.
_PRIORITY = re.compile(r"\[#([A-Z0-9]+)\]")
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
    groups = None
    if groups_of:
        groups = TagGroups.joined(file.settings.tag_groups for file in groups_of)
    tags, keywords = _split_at_slash(match)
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


def _split_at_slash(match: str) -> tuple[str, str]:
    """The part for tags and properties, and the part for keywords."""
    for found in _QUOTED_OR_SLASH.finditer(match):
        is_slash = found[1] is not None
        if is_slash:
            return match[: found.start()], match[found.end() :]
    return match, ""


class _Term(NamedTuple):
    test: Test
    must_hold: bool  # false after a minus sign


def _alternatives(
    text: str, pattern: re.Pattern[str], build: Callable[[re.Match[str]], Test]
) -> Test:
    """Compile alternatives separated by `|`, each a run of terms that must all hold."""
    choices: list[list[_Term]] = [[]]
    position = 0
    while position < len(text):
        if text[position] == "|":
            choices.append([])
            position += 1
        elif term := pattern.match(text, position):
            choices[-1].append(_Term(build(term), must_hold=term["sign"] != "-"))
            position = term.end()
        else:
            raise ValueError(f"unexpected {text[position:]!r}")

    def holds(task: Task) -> bool:
        # This runs for every headline, where `any` and `all` would be slower.
        for terms in choices:
            for test, must_hold in terms:
                if test(task) != must_hold:
                    break
            else:
                return True
        return False

    return holds


def _pattern(braced: str) -> Regexp:
    return compile_regexp(braced[1:-1])


def _keyword_term(term: re.Match[str]) -> Test:
    """The test for a term after the slash: a keyword, or a regexp in braces."""
    word = term["word"]
    if word.startswith("{"):
        pattern = _pattern(word)
        return lambda task: bool(task.keyword and pattern.search(task.keyword))
    return lambda task: task.keyword == word


def _term(term: re.Match[str], now: datetime, groups: TagGroups | None, own_tags: bool) -> Test:
    """The test for a term before the slash."""
    if tag := term["tag"]:
        return _tag_term(tag, groups, own_tags)
    name = term["name"].replace("\\", "").upper()
    holds = _comparison(_OPERATORS[term["operator"]], term["value"], now)
    must_exist = bool(term["strict"])

    def compares(task: Task) -> bool:
        value = property_value(task, name)
        if value is None and must_exist:
            return False
        return holds(value or "")

    return compares


def _tag_term(term: str, groups: TagGroups | None, own_tags: bool) -> Test:
    if term.startswith("{"):
        compile_regexp(term[1:-1], in_tags=True)  # a malformed one is refused at once
    group = groups.group(term) if groups else None
    own_groups = groups is None
    return lambda task: task in task.file.derived(_tagged, term, group, own_groups, own_tags)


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
    """The test of a property's value. The operand's form says what it is compared as."""
    if operand.startswith("{"):
        pattern = _pattern(operand)
        is_negated = compare is operator.ne
        return lambda value: bool(pattern.search(value)) != is_negated
    if _QUOTED_STAMP.fullmatch(operand):
        return partial(_compare_stamp, compare, _moment(operand[1:-1], now))
    if operand.startswith('"'):
        return lambda value: compare(value, operand[1:-1])
    number = float(operand)
    return lambda value: compare(_leading_number(value), number)


def _compare_stamp(compare: Callable[[Any, Any], bool], moment: datetime, value: str) -> bool:
    stamp = _stamp(value)
    return stamp is not None and compare(stamp, moment)


def _leading_number(text: str) -> float:
    """As `string-to-number`, which gives zero for a text that starts with no number."""
    if found := _NUMBER.match(text):
        return float(found[0])
    return 0


def _stamp(text: str) -> datetime | None:
    if found := _STAMP_INSIDE.search(text):
        return datetime_of(f"[{found[0]}]")
    return None


def _moment(text: str, now: datetime) -> datetime:
    """The moment that a timestamp such as `<2027-01-04>`, `<today>` or `<+2d>` stands for."""
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    named = {
        "<now>": now,
        "<today>": today,
        "<tomorrow>": today + timedelta(1),
        "<yesterday>": today - timedelta(1),
    }
    if relative := _RELATIVE.fullmatch(text):
        count, unit = relative.groups()
        start = now if unit == "h" else today
        return start + timedelta(hours=int(count) * _HOURS[unit])
    if moment := named.get(text) or _stamp(text):
        return moment
    raise ValueError(f"{text} is no date")


def category(task: Task) -> str:
    """The category that the agenda shows for a task."""
    return task.inherited("CATEGORY") or task.file.settings.first("CATEGORY") or task.file.path.stem


def property_value(task: Task, name: str) -> str | None:
    """A property as `org-entry-get` gives it, the special ones included."""
    match name:
        case "LEVEL":
            return str(task.level)
        case "TODO":
            return task.keyword
        case "ITEM":
            if task.commented:
                return f"COMMENT {task.title}".rstrip()
            return task.title
        case "PRIORITY":
            if cookie := _PRIORITY.search(task.heading):
                return cookie[1]
            return task.file.default_priority
        case "CATEGORY":
            return category(task)
        case "FILE":
            return str(task.file.path)
        case "TAGS":
            return _tag_string(task.tags)
        case "ALLTAGS":
            return _tag_string(task.all_tags)
        case "CLOSED" | "DEADLINE" | "SCHEDULED":
            return task.planning.get(name)
    value = task.properties.get(name)
    return None if value == "nil" else value


def _tag_string(tags: Sequence[str]) -> str | None:
    if not tags:
        return None
    return f":{':'.join(tags)}:"
