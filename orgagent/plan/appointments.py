"""The agenda's appointments: plain timestamps, ranges and diary lines.

The rules are those of `org-agenda.el` in Org 9.7, its oddities included. One search of a file's
text finds its timestamps, and only the entries that they point to are looked at.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from functools import lru_cache
from typing import Literal, NamedTuple

from orgagent.org import syntax
from orgagent.org.repeaters import quoted_flags
from orgagent.plan.agenda_stamps import Stamp, TimeOfDay, read_stamp, time_in
from orgagent.plan.task import PlanFile, Task

_ACTIVE = r"<\d{4}-\d\d-\d\d(?: [^>\n]{0,80})?>"
_AFTER_THE_BRACKET = (
    rf"(?:\d{{4}}-\d\d-\d\d(?: [^>\n]{{0,80}})?>(?:--?-?({_ACTIVE}))?|%%\([^>\n]{{1,500}}>)"
)
_STAMP_OR_RANGE = re.compile(f"<{_AFTER_THE_BRACKET}")
# Each pattern starts with a literal, which lets the search skip through large files. This one
# passes over the many planning stamps, except for ranges, which count there too.
_OUTSIDE_PLANNING = re.compile(
    r"<(?:(?<!SCHEDULED: <)(?<!DEADLINE: <)|(?=[^>\n]{10,90}>-))" + _AFTER_THE_BRACKET
)
_DIARY_LINE = re.compile(r"%%(?:(?<![^\n]%%)|(?<=&%%)(?<![^\n]&%%))(\(.*)")
_ANY_STAMP = re.compile(r"[<\[]\d{4}-\d\d-\d\d[^>\]\n]*[>\]]|<%%\([^>\n]*>")
_REPEATER_LAST = re.compile(r"\+\d+[hdwmy]>")
STARRED_LINE = re.compile(r"\*+ +(\S*)[ \t]*(.*)")
_STARS = re.compile(r"\*+ ")
_DIGIT = re.compile(r"\d")
_COMMENT = re.compile(r"[ \t]*#(?: |$)", re.MULTILINE)
_SOURCE_MARK = re.compile(r"#\+(?i:(begin)|end)_(?i:src)")
_WHOLE_DAY = timedelta(days=1)

Source = Literal["appointment", "scheduled", "deadline"]


class AgendaEntry(NamedTuple):
    """One line of the agenda."""

    task: Task
    source: Source
    day: date  # when it was or will be scheduled or due; for a range, its first day
    time: TimeOfDay | None = None
    last_day: date | None = None  # of a range
    repeats: bool = False
    inner: "InnerLine | None" = None


class InnerLine(NamedTuple):
    """A diary line or an inline task, which the agenda shows in place of its headline."""

    line: int
    title: str
    done: bool = False


class _Expression(NamedTuple):
    task: Task
    expression: str
    text: str  # what follows it
    line: int | None  # of a diary line; None for a timestamp


def line_at(task: Task, position: int) -> int:
    return task.line + task.file.text.count("\n", task.start, position)


def is_in_agenda(task: Task) -> bool:
    """Whether it lies outside COMMENT and ARCHIVE subtrees."""
    file = task.file
    if file.derived(_is_archived):
        return False
    return len(file.active) == len(file.nodes) or task in file.derived(_active_tasks)


def _is_archived(file: PlanFile) -> bool:
    return "ARCHIVE" in file.root.tags


def _active_tasks(file: PlanFile) -> set[Task]:
    return set(file.active)


def headline_time(task: Task) -> TimeOfDay | None:
    """A time in the title, which Org uses when the timestamp has none."""
    return _time_in_heading(task.heading)


@lru_cache(maxsize=1)  # each of an entry's timestamps asks in turn
def _time_in_heading(heading: str) -> TimeOfDay | None:
    if not _DIGIT.search(heading):
        return None
    return time_in(_ANY_STAMP.sub("", syntax.without_links(heading)))


class Appointments:
    """A file's plain timestamps, ranges and diary lines. Get it with `file.derived`."""

    def __init__(self, file: PlanFile, only_at: Sequence[int] = ()) -> None:
        """With `only_at`, read just the timestamps at those positions."""
        self._once: dict[date, list[AgendaEntry]] = defaultdict(list)
        self._repeating: list[tuple[Task, Stamp]] = []
        self._ranges: list[tuple[Task, Stamp, Stamp]] = []
        self._expressions: list[_Expression] = []
        self._quoted: dict[Task, bytearray] = {}
        # The first days of the stamps that say when a task itself takes place.
        self.days_of_task: dict[Task, list[date]] = defaultdict(list)
        self.unknown: dict[str, Task] = {}  # the expressions that only Emacs can evaluate
        if only_at:
            stamps = [_STAMP_OR_RANGE.match(file.text, position) for position in only_at]
            self._add_stamps(file, filter(None, stamps))
            return
        self._add_stamps(file, _OUTSIDE_PLANNING.finditer(file.text))
        if "%" not in file.text:  # one character is much the quickest to search for
            return
        line = 1
        counted_to = 0
        for found in _DIARY_LINE.finditer(file.text):
            line += file.text.count("\n", counted_to, found.start())
            counted_to = found.start()
            self._add_diary_line(file.at(found.start()), found, line)

    def __bool__(self) -> bool:
        return bool(self._once or self._repeating or self._ranges or self._expressions)

    def _add_stamps(self, file: PlanFile, stamps: Iterable[re.Match[str]]) -> None:
        skips_done = file.settings.defaults.agenda_skip_timestamp_if_done
        for found in stamps:
            task = file.at(found.start())
            if task.level and is_in_agenda(task) and not (skips_done and task.done):
                self._add_stamp(task, found)

    def _add_stamp(self, task: Task, found: re.Match[str]) -> None:
        text = task.file.text
        line_start = text.rfind("\n", 0, found.start()) + 1
        first = read_stamp(found[0])
        if found[1]:
            self._add_range(task, line_start, first, read_stamp(found[1]))
        elif is_planning_line(text, line_start) or self._is_quoted(task, found.start()):
            return
        elif first is None:
            self._add_expression(task, found[0])
        elif first.every and _REPEATER_LAST.search(found[0]):
            self._repeating.append((task, first))
        else:  # Org overlooks a repeater that a warning follows
            time = first.time or headline_time(task)
            self._once[first.day].append(AgendaEntry(task, "appointment", first.day, time))
        if first and _is_own_date(task, found, line_start):
            self.days_of_task[task].append(first.day)

    def _add_range(self, task: Task, line: int, first: Stamp | None, last: Stamp | None) -> None:
        """Org shows a range wherever it stands, except in a comment or a source block."""
        if first and last and not _is_comment_or_source(task, line):
            self._ranges.append((task, first, last))

    def _add_expression(self, task: Task, stamp: str) -> None:
        if stamp.startswith("<%%"):
            from orgagent.plan.diary import split_expression

            expression, rest = split_expression(stamp[3:-1])
            self._expressions.append(_Expression(task, expression, rest, None))

    def _add_diary_line(self, task: Task, found: re.Match[str], line: int) -> None:
        from orgagent.plan.diary import split_expression  # few files need its Lisp reader

        if is_in_agenda(task) and not _is_comment_or_source(task, found.start()):
            expression, text = split_expression(found[1])
            self._expressions.append(_Expression(task, expression, text, line))

    def _is_quoted(self, task: Task, position: int) -> bool:
        if task not in self._quoted:
            self._quoted[task] = quoted_flags(task.text)
        return bool(self._quoted[task][position - task.start])

    def on(self, day: date) -> Iterator[AgendaEntry]:
        """The entries of one day."""
        yield from self._once.get(day, ())
        for task, stamp in self._repeating:
            if stamp.falls_on(day):
                time = stamp.time or headline_time(task)
                yield AgendaEntry(task, "appointment", day, time, repeats=True)
        for task, first, last in self._ranges:
            if first.day <= day <= last.day:
                time = _time_of_range(first, last, day)
                yield AgendaEntry(task, "appointment", first.day, time, last.day)
        for task, expression, text, line in self._expressions:
            shown = self.evaluate(task, expression, text, day)
            if shown is None:
                continue
            if line is None:
                time = time_in(text) or headline_time(task)
                yield AgendaEntry(task, "appointment", day, time, repeats=True)
            else:
                inner = InnerLine(line, shown or task.name)
                yield AgendaEntry(task, "appointment", day, time_in(shown), None, True, inner)

    def evaluate(self, task: Task, expression: str, text: str, day: date) -> str | None:
        """As `diary_text`, but an expression that cannot be read is noted in `unknown`."""
        from orgagent.plan.diary import UnknownExpression, diary_text

        try:
            return diary_text(expression, text, day)
        except UnknownExpression:
            self.unknown.setdefault(expression, task)
            return None


def is_planning_line(text: str, line_start: int) -> bool:
    """Whether a line holds the SCHEDULED, DEADLINE or CLOSED of the headline just above it."""
    above = text.rfind("\n", 0, line_start - 1) + 1
    return bool(syntax.PLANNING_LINE.match(text, line_start) and _STARS.match(text, above))


def _is_own_date(task: Task, found: re.Match[str], line_start: int) -> bool:
    """Whether a stamp dates the task itself, and is not a date that its text mentions."""
    if line_start == task.start:
        return ":" in found[0]
    line_end = task.file.text.find("\n", found.end(), task.end)
    line = task.file.text[line_start : line_end if line_end >= 0 else task.end]
    return line.strip() == found[0]


def _is_comment_or_source(task: Task, line_start: int) -> bool:
    if _COMMENT.match(task.file.text, line_start):
        return True
    begins, ends = task.file.derived(_source_marks)
    last_begin = bisect_left(begins, line_start) - 1
    if last_begin < 0 or begins[last_begin] < task.start:
        return False
    next_end = bisect_left(ends, begins[last_begin])
    return next_end < len(ends) and line_start <= ends[next_end] < task.end


class _SourceMarks(NamedTuple):
    begins: list[int]
    ends: list[int]


def _source_marks(file: PlanFile) -> _SourceMarks:
    """Where each `#+begin_src` and each `#+end_src` stands."""
    marks = _SourceMarks([], [])
    for found in _SOURCE_MARK.finditer(file.text):
        positions = marks.begins if found[1] else marks.ends
        positions.append(found.start())
    return marks


def _time_of_range(first: Stamp, last: Stamp, day: date) -> TimeOfDay | None:
    """The part of a day that a range covers. None if it covers all of it."""
    start = first.time if day == first.day else None
    end = last.time if day == last.day else None
    if start and end:
        return TimeOfDay(start.start, max(end.end or end.start, start.start))
    if first.time and first.time.end and last.time and last.time.end:
        return first.time  # the same hours on each day
    if start:
        return TimeOfDay(start.start, _WHOLE_DAY) if day < last.day else start
    if end:
        return TimeOfDay(timedelta(), end.end or end.start)
    return None
