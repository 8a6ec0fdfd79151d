"""The audit's checks of the bookkeeping: IDs, drawers, values and cookies."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from orgagent.api import (
    Context,
    Finding,
    Output,
    RefreshCookies,
    Task,
    evidence,
    finding,
    propose,
    ref,
)
from orgagent.org.blocks import without_verbatim
from orgagent.org.cookies import wrong_cookies
from orgagent.org.notes import MARK, read_notes
from orgagent.org.outline import property_line
from orgagent.org.settings import CONVENTIONAL_KEYWORDS, read_keywords
from orgagent.org.syntax import COOKIE, PLANNING_LINE, PROPERTY_DRAWER
from orgagent.org.timestamps import STAMP, clocks, day_of, duration_minutes
from orgagent.plan.durations import SIZES
from orgagent.plan.forest import Forest
from orgagent.plan.task import RUNNING_CLOCK, PlanFile
from orgagent.skills.compress.skill import finished_children, source_of

_USUAL_KEYWORDS = read_keywords((CONVENTIONAL_KEYWORDS,))
_STRAY_DRAWER = re.compile(r"^[ \t]*:PROPERTIES:[ \t\r]*$", re.MULTILINE | re.IGNORECASE)
_STRAY_PLANNING = re.compile(r"^[ \t]*(DEADLINE|SCHEDULED): *<", re.MULTILINE)
_NEGATIVE_CLOCK = re.compile("=> -")
_DRAWER = property_line("PROPERTIES")
_DATE = re.compile(
    rf":(?<=[DdEe]:)(?:(?<=(?i:CLOSED):)|(?<=(?i:DEADLINE):)|(?<=(?i:SCHEDULED):))[ \t]*+({STAMP}|)",
)
_IN_PLACE = re.compile(
    rf"\n\*+ .*+(?=\n({PLANNING_LINE.pattern})?({PROPERTY_DRAWER.pattern})?)", re.IGNORECASE
)


def bookkeeping(context: Context, tasks: Sequence[Task]) -> Iterator[Finding]:
    holders = context.forest.derived(_first_holders)
    suspects = tasks[0].file.derived(_suspects) if tasks else set()
    for task in tasks:
        if first := holders.get(task):
            place = f"{first.file.path.name}:{first.line}"
            yield finding(
                "duplicate-id",
                task,
                f"has the same ID as {place}",
                evidence=(evidence(first, f"ID {task.id}"),),
            )
        if task not in suspects:
            continue
        if task.level:
            yield from _ignored(task)
            yield from (finding("bad-value", task, problem) for problem in _bad_values(task))
        for note in read_notes(task.text, "summary") if not context.events else ():
            if (children := finished_children(context, task)) and note.source != source_of(
                children
            ):
                advice = (
                    "you edited it, so it is yours to update"
                    if note.edited
                    else "`orgagent compress` renews it"
                )
                yield finding(
                    "stale-summary", task, f"its tasks have changed since the summary; {advice}"
                )


def _first_holders(forest: Forest) -> dict[Task, Task]:
    """Each task with an ID that an earlier one has, and that one."""
    written = Counter(
        value.strip() for file in forest.files.values() for value in file.derived(_written_ids)
    )
    twice = {value for value, count in written.items() if count > 1}
    files = [
        file
        for file in forest.files.values()
        if not twice.isdisjoint(map(str.strip, file.derived(_written_ids)))
    ]
    first: dict[str, Task] = {}
    holders = (
        (task, first.setdefault(name, task))
        for file in files
        for name, own in file.by_id.items()
        for task in own
    )
    return {task: holder for task, holder in holders if task is not holder}


def _written_ids(file: PlanFile) -> list[str]:
    return property_line("ID").findall(file.text)


def _suspects(file: PlanFile) -> set[Task]:
    """A few searches of the whole text leave the entries that are worth a closer look."""
    text, effort = file.text, property_line("EFFORT")
    signs = [_NEGATIVE_CLOCK, MARK, RUNNING_CLOCK, *_lost_keywords(file)]
    found = {file.root, *(task for sign in signs for task in file.matching(sign))}
    if any(_is_bad_effort(value.strip()) for value in set(effort.findall(text))):
        found.update(file.matching(effort))
    dates, heads = _DATE.findall(text), _IN_PLACE.findall("\n" + text)
    in_place = len(_DATE.findall("".join(planning for planning, _, _ in heads)))
    if len(dates) != in_place or not all(map(day_of, set(dates))):
        found.update(file.matching(_DATE))
    if len(_DRAWER.findall(text)) != sum(bool(drawer) for _, drawer, _ in heads):
        found.update(file.matching(_DRAWER))
    return found


def _lost_keywords(file: PlanFile) -> list[re.Pattern[str]]:
    """Where the file or Emacs has keywords of its own, a usual one may be missing among them."""
    unknown = [name for name in _USUAL_KEYWORDS if name not in file.settings.keywords]
    return [re.compile(rf"\* (?:{'|'.join(unknown)}) ")] if unknown else []


def _is_bad_effort(effort: str) -> bool:
    return bool(effort) and duration_minutes(effort) is None and effort.upper() not in SIZES


def _ignored(task: Task) -> Iterator[Finding]:
    word = task.heading.partition(" ")[0]
    if not task.status and word in _USUAL_KEYWORDS:
        yield finding(
            "unknown-keyword",
            task,
            f"{word} is no keyword here, so this is no task; add it to #+TODO",
        )
    if task.is_closed and task.is_clocked_in:
        yield finding("running-clock", task, "it is closed, but a clock in it has no end")
    body = task.body
    if _STRAY_DRAWER.search(body) and _STRAY_DRAWER.search(without_verbatim(body)):
        yield finding(
            "ignored-drawer",
            task,
            "Emacs ignores its :PROPERTIES: drawer: it must follow the headline and dates, and hold only properties",
        )
    elif (
        task.is_open and ": <" in body and (stray := _STRAY_PLANNING.search(without_verbatim(body)))
    ):
        yield finding(
            "ignored-drawer",
            task,
            f"Emacs ignores its {stray[1]}: all dates belong on the one line after the headline",
        )


def _bad_values(task: Task) -> Iterator[str]:
    if _is_bad_effort(effort := task.properties.get("EFFORT", "")):
        yield f"the Effort {effort!r} is no duration; write it like 1:30 or 2d"
    for name, stamp in task.planning.items():
        if not day_of(stamp) and not stamp.startswith("<%%"):
            yield f"its {name} is no valid date"
    if "=> -" in task.text and any((clock.minutes or 0) < 0 for clock in clocks(task.body)):
        yield "a clock ends before it starts"


def cookies(context: Context, plan: Task, tasks: Sequence[Task]) -> Output:
    members = set(tasks)
    for task in plan.file.matching(COOKIE):
        if task not in members or task.is_protected:
            continue
        wrong = wrong_cookies(task)
        if plain := [cookie for cookie in wrong if not cookie.doubtful]:
            change = ", ".join(f"{cookie.old} should be {cookie.new}" for cookie in plain)
            yield finding("wrong-cookie", task, change)
            reason = "cookie " + " ".join(cookie.new for cookie in plain)
            yield propose(
                "recount", task, reason, [RefreshCookies(ref(task, "nothing"))], basis=change
            )
        if doubtful := next((cookie for cookie in wrong if cookie.doubtful), None):
            yield finding(
                "hand-counted", task, f"Org would turn {doubtful.old} into {doubtful.new}"
            )
