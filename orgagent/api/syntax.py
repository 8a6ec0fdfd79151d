"""Find what Emacs would ignore or misread: stray drawers, bad values, repeated IDs, cookies.

Reading each entry closely is too slow for a large file. So a few searches of the whole text pick
out the suspect entries first, and only those are read. A search may pick a sound entry, but it
must never miss a faulty one.
"""

import re
from collections import Counter
from collections.abc import Iterator

from orgagent.api.results import Finding, finding
from orgagent.org.blocks import without_verbatim
from orgagent.org.cookies import wrong_cookies
from orgagent.org.notes import MARK
from orgagent.org.outline import property_line
from orgagent.org.syntax import COOKIE, PLANNING_LINE, PROPERTY_DRAWER
from orgagent.org.timestamps import STAMP, clocks, day_of, duration_minutes
from orgagent.plan.durations import SIZES
from orgagent.plan.forest import Forest
from orgagent.plan.id_index import id_lines
from orgagent.plan.misread_keywords import done_but_open, has_declared_task_keywords, undeclared
from orgagent.plan.task import RUNNING_CLOCK, PlanFile, Task
from orgagent.text.words import counted

__all__ = [
    "duplicate_ids",
    "suspect_entries",
    "syntax_findings",
    "with_cookies",
    "with_generated_notes",
    "wrong_cookies",
]

_STRAY_DRAWER = re.compile(r"^[ \t]*:PROPERTIES:[ \t\r]*$", re.MULTILINE | re.IGNORECASE)
_STRAY_PLANNING = re.compile(r"^[ \t]*(DEADLINE|SCHEDULED): *<", re.MULTILINE)
_NEGATIVE_CLOCK = re.compile("=> -")
_DRAWER = property_line("PROPERTIES")
_EFFORT = property_line("EFFORT")
# The stamp after a planning keyword. It starts at the colon, which is the quickest to search for.
_PLANNING_DATE = re.compile(
    r":(?<=[DdEe]:)(?:(?<=(?i:CLOSED):)|(?<=(?i:DEADLINE):)|(?<=(?i:SCHEDULED):))"
    rf"[ \t]*+({STAMP}|)"
)
# A headline, with the planning line and the property drawer that stand where Org reads them.
_ENTRY_HEAD = re.compile(
    rf"\n\*+ .*+(?=\n({PLANNING_LINE.pattern})?({PROPERTY_DRAWER.pattern})?)", re.IGNORECASE
)


def with_cookies(file: PlanFile) -> list[Task]:
    """Return the entries that may hold a statistics cookie."""
    return list(file.matching(COOKIE))


def with_generated_notes(file: PlanFile) -> set[Task]:
    """Return the entries that may hold a summary or an audit note."""
    return {file.root, *file.matching(MARK)}


def duplicate_ids(forest: Forest) -> dict[Task, Task]:
    """Map each task whose ID is already taken to the first task that has it."""
    counts: Counter[str] = Counter()
    for file in forest.files.values():
        counts.update({value: len(lines) for value, lines in id_lines(file).items()})
    repeated = {value for value, count in counts.items() if count > 1}

    first_holders: dict[str, Task] = {}
    duplicates = {}
    for file in forest.files.values():
        if repeated.isdisjoint(id_lines(file)):
            continue
        for value, holders in file.by_id.items():
            for task in holders:
                first = first_holders.setdefault(value, task)
                if first is not task:
                    duplicates[task] = first
    return duplicates


def suspect_entries(file: PlanFile) -> set[Task]:
    """Return the entries for which `syntax_findings` may find something."""
    text = file.text
    signs = [_NEGATIVE_CLOCK, RUNNING_CLOCK]

    if any(_is_bad_effort(value.strip()) for value in set(_EFFORT.findall(text))):
        signs.append(_EFFORT)

    # If the file has more dates or drawers than its entries' heads have, some are out of place.
    heads = _ENTRY_HEAD.findall("\n" + text)
    planning_lines = "".join(planning for planning, _, _ in heads)
    dates = _PLANNING_DATE.findall(text)
    has_stray_date = len(dates) != len(_PLANNING_DATE.findall(planning_lines))
    if has_stray_date or not all(map(day_of, set(dates))):
        signs.append(_PLANNING_DATE)
    drawers_in_place = sum(bool(drawer) for _, drawer, _ in heads)
    if len(_DRAWER.findall(text)) != drawers_in_place:
        signs.append(_DRAWER)

    suspects = set(file.derived(done_but_open)[:1])
    suspects.update(*file.derived(undeclared).values())
    for sign in signs:
        suspects.update(file.matching(sign))
    return suspects


def syntax_findings(task: Task) -> Iterator[Finding]:
    """Report what Emacs ignores or cannot read in one entry."""
    if not task.level:
        return
    yield from _keyword_findings(task)
    if task.is_closed and task.is_clocked_in:
        yield finding("running-clock", task, "it is closed, but a clock in it has no end")
    if swallowed := _swallowed_headline(task):
        yield finding("hidden-headline", task, swallowed)
    elif ignored := _ignored_part(task):
        yield finding("ignored-drawer", task, f"Emacs ignores its {ignored}")
    for problem in _bad_values(task):
        yield finding("bad-value", task, problem)


def _keyword_findings(task: Task) -> Iterator[Finding]:
    """One line of the file mends all its headlines with a keyword, so the first stands for all."""
    first_word = task.heading.partition(" ")[0]
    alike = task.file.derived(undeclared).get(first_word)
    if alike and not task.status:
        which = "this is no task"
        if task is alike[0] and len(alike) > 1:
            which = f"this and {counted(len(alike) - 1, 'other headline')} are no tasks"
        advice = "add it to #+TODO"
        if not task.file.settings.sequences:
            advice = "if your Emacs knows it, add it to `keywords` in the config"
        message = f"{first_word} is no keyword here, so {which}; {advice}"
        matters = task is alike[0] and has_declared_task_keywords(task.file)
        yield finding("unknown-keyword", task, message, minor=not matters)
    misread = task.file.derived(done_but_open)
    if task in misread[:1]:
        message = (
            f"Org counts {task.keyword} as open here, in {counted(len(misread), 'task')}; "
            f"in the #+TODO line, put a | before {task.keyword}"
        )
        yield finding("open-keyword", task, message)


def _swallowed_headline(task: Task) -> str | None:
    """Tell of a stray date or drawer that belongs to a headline which does not start its line."""
    keywords = "|".join(map(re.escape, task.file.statuses))
    pattern = (
        rf"^(?P<before>.*?[^*\n])(?<!^,)\*+ (?P<headline>(?:{keywords}) [^\n*]*)\n"
        r"[ \t]*(?P<part>SCHEDULED(?=: *<)|DEADLINE(?=: *<)|:PROPERTIES:)"
    )
    found = re.search(pattern, without_verbatim(task.body), re.MULTILINE)
    if not found or found["before"].lstrip().startswith("# "):  # commented out on purpose
        return None
    return (
        f'the headline "{found["headline"].strip()}" does not start its line, '
        f"so Emacs ignores it and its {found['part']}; its stars must come first"
    )


def _ignored_part(task: Task) -> str | None:
    """Name a drawer or a date that stands in the body, and say where it belongs."""
    body = task.body
    if _STRAY_DRAWER.search(body) and _STRAY_DRAWER.search(without_verbatim(body)):
        advice = "it must follow the headline and dates, and hold only properties"
        return f":PROPERTIES: drawer: {advice}"
    if task.is_open and ": <" in body:
        stray = _STRAY_PLANNING.search(without_verbatim(body))
        if stray:
            return f"{stray[1]}: all dates belong on the one line after the headline"
    return None


def _bad_values(task: Task) -> Iterator[str]:
    effort = task.properties.get("EFFORT", "")
    if _is_bad_effort(effort):
        yield f"the Effort {effort!r} is no duration; write it like 1:30 or 2d"
    for name, stamp in task.planning.items():
        is_diary_expression = stamp.startswith("<%%")
        if not day_of(stamp) and not is_diary_expression:
            yield f"its {name} is no valid date"
    if _NEGATIVE_CLOCK.search(task.text):
        minutes = [clock.minutes or 0 for clock in clocks(task.body)]
        if min(minutes, default=0) < 0:
            yield "a clock ends before it starts"


def _is_bad_effort(effort: str) -> bool:
    return bool(effort) and duration_minutes(effort) is None and effort.upper() not in SIZES
