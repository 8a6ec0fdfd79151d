"""The audit's rule `vague`: coming tasks that name no clear action, or bundle several jobs."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import chain, islice

from orgagent.plan.agenda_stamps import days_later
from orgagent.plan.doubts.doubt import Doubt, Remedy
from orgagent.plan.task import PlanFile, Task

_MOST = 3
_SOON = 7  # days
_FEWEST_JOBS = 3
# An activity with no end, on a subject of at most two words.
_ENDLESS = re.compile(
    r"(?:think about|look (?:into|at)|deal with|work on|sort out|figure out|improve|handle"
    r"|do something (?:about|with)|keep working on|continue)(?: the| my| our)?(?: [^\W\d]+){0,2}"
    r"|(?:[^\W\d]+ ){0,2}(?:stuff|things|misc|miscellaneous|etc\.?)",
    re.IGNORECASE,
)
_TOPIC = re.compile(r"[A-Za-z]{5,}")
_VERBS = """add ask book build buy call cancel check clean create delete deploy design document
    draft email fix implement install merge migrate move order pack paint pay plan prepare publish
    read refactor release remove renew replace review rewrite run schedule sell send set ship submit
    test tidy update upgrade write"""
_ACTIONS = frozenset(_VERBS.split())
_BETWEEN_JOBS = re.compile(r"[,;] (?:and |then )*| and (?:then )?| & ")


def find(tasks: Sequence[Task], ready: Sequence[Task], today: date) -> Iterator[Doubt]:
    """Find the first few vague ones among the open tasks that matter now."""
    first = set(ready[:_MOST])
    near: set[Task] = set()
    for file in {task.file for task in tasks}:
        near.update(_dated_soon(file, today))
    dated = [task for task in tasks if task in near]
    others = (task for task in tasks if task not in near)
    return islice(_find_all(chain(dated, others), first, near), _MOST)


def _find_all(tasks: Iterable[Task], first: set[Task], near: set[Task]) -> Iterator[Doubt]:
    for task in tasks:
        if task.status not in ("open", "active") or task.stop > task.index + 1:
            continue
        is_chosen = task.status == "active" or task in near
        if (is_chosen or task in first) and (doubt := _judge(task, is_chosen)):
            # Only a date shows that it is coming up. A keyword or a place in the file may be old.
            yield doubt._replace(is_minor=task not in near)


def _dated_soon(file: PlanFile, today: date) -> list[Task]:
    days = [days_later(today, count) for count in range(_SOON + 1)]
    with_one = file.matching(re.compile("|".join(f"<{day}" for day in days)))
    return [task for task in with_one if (task.day("SCHEDULED") or task.day("DEADLINE")) in days]


def _judge(task: Task, is_chosen: bool) -> Doubt | None:
    title = task.name
    jobs = _jobs(title)
    is_topic = is_chosen and _TOPIC.fullmatch(title) and title.lower() not in _ACTIONS
    if not (jobs or is_topic or _ENDLESS.fullmatch(title)) or task.repeats:
        return None
    if jobs and " [ ]" not in task.body:
        return Doubt("vague", task, f"it bundles {len(jobs)} jobs", Remedy.SPLIT, parts=jobs)
    if task.prose.paragraphs or "DONE_WHEN" in task.properties or "VERIFY" in task.properties:
        return None
    return Doubt("vague", task, "it names no action with an end", Remedy.CLARIFY)


def _jobs(title: str) -> tuple[str, ...]:
    """The parts of a title that lists several actions, each with an object of its own."""
    if "," not in title and ";" not in title and title.count(" and ") < 2:
        return ()
    parts = _BETWEEN_JOBS.split(title)
    for part in parts:
        verb, _, rest = part.partition(" ")
        if verb.lower() not in _ACTIONS or not rest:
            return ()
    if len(parts) < _FEWEST_JOBS:
        return ()
    return tuple(part[0].upper() + part[1:] for part in parts)
