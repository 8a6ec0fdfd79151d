"""Collect the sentences of a task's title and notes that the audit reads for its real status."""

import re
from collections.abc import Iterator

from orgagent.org.prose import sentences
from orgagent.org.timestamps import STAMP
from orgagent.plan.checkboxes import own_paragraphs
from orgagent.plan.outcomes import close_reason, latest_note
from orgagent.plan.task import Task

_DATE = rf"(?:{STAMP}|\(?\d{{4}}-\d\d-\d\d\)?)"
_STATUS_LABEL = re.compile(
    rf"\W{{0,5}}(?:status|state|update|resolution|outcome|edit|verdict|decision)"
    rf"(?: {_DATE})?[*_]* ?::?[*_]* *",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(rf"[*_]*(?:(?:note )?{_DATE}|note[*_]*:)[*_ :\u2013\u2014-]*", re.IGNORECASE)
_ITEM = re.compile(r"^[ \t]*(?:[-+]|\d+[.)]) +(?!State |Note taken|\[.\])(.+)", re.MULTILINE)
_OPENING_DAY = re.compile(r"[\[<(]?(\d{4}-\d\d-\d\d)")
_SHORT_BODY = 3
# The title of a subheading that says how its parent stands.
_STATUS_HEADING = re.compile(
    rf"(?:{_DATE} *)?(?:status|state|update|resolution|outcome|result|decision|verdict"
    r"|clos(?:e|ing) (?:reason|note))?"
    rf"(?: *{_DATE})?:?",
    re.IGNORECASE,
)


def is_description(entry: Task) -> bool:
    """Whether a headline, such as "Notes", only holds text about the one above it."""
    return not (entry.status or entry.tasks_below)


def entries(task: Task) -> list[Task]:
    """The task, and the subheadings with no keyword into which its description is divided."""
    found = [task]
    if task.status and task.stop > task.index + 1:
        for child in filter(is_description, task.children):
            if not (child.is_protected or child.is_inactive) and child.quotable_in(task):
                found.append(child)
    return found


def all_sentences(task: Task) -> Iterator[str]:
    """Its title, and each sentence of its latest note and of its description."""
    yield task.title
    paragraphs = [latest_note(task)]
    for entry in entries(task):
        paragraphs += entry.prose.paragraphs
    for paragraph in map(_unlabelled, paragraphs):
        yield from _sentences(paragraph)


def _sentences(paragraph: str) -> list[str]:
    """Split a paragraph, but not inside a link, whose text may well have a full stop."""
    found: list[str] = []
    for sentence in sentences(paragraph):
        if found and found[-1].rfind("[[") > found[-1].rfind("]]"):
            found[-1] += f" {sentence}"
        else:
            found.append(sentence)
    return found


def statements(task: Task) -> list[str]:
    """Its status property, latest note, status heading or label, and its outer paragraphs.

    Labels and dates are removed. The middle of a long body, and an item among several, are about
    details and not about the task.
    """
    # On an open task, the note on entering its state may be long out of date.
    reason = "" if task.is_open and latest_note(task) else close_reason(task)
    found = [task.properties.get("STATUS", ""), reason, latest_note(task)]
    for entry in reversed(entries(task)[1:]):
        if _STATUS_HEADING.fullmatch(entry.name):
            found += own_paragraphs(entry)[:1]
            break
    items = tuple(list_items(task))
    paragraphs = _without_outdated(own_paragraphs(task))
    if len(items) > 1:
        labelled = [text for text in paragraphs if _STATUS_LABEL.match(text)]
        paragraphs = [text for text in paragraphs if not text.startswith(items)]
        if len(labelled) == 1:
            found += labelled
    else:
        found += [text for text in paragraphs if _STATUS_LABEL.match(text)][-1:]
    if len(paragraphs) > _SHORT_BODY:
        paragraphs = [paragraphs[0], paragraphs[-1]]
    found += reversed(paragraphs)
    return [_unlabelled(text) for text in found if text]


def _without_outdated(paragraphs: list[str]) -> list[str]:
    """Of the paragraphs that open with a date, keep those of the latest day."""
    days = [found[1] if (found := _OPENING_DAY.match(text)) else None for text in paragraphs]
    latest = max(filter(None, days), default=None)
    return [text for text, day in zip(paragraphs, days, strict=True) if day in (None, latest)]


def list_items(task: Task) -> list[str]:
    """The first line of each item in its body that has no checkbox."""
    return [item.strip() for item in _ITEM.findall(task.body)]


def _unlabelled(text: str) -> str:
    for opening in (_LEAD_IN, _STATUS_LABEL):
        if found := opening.match(text):
            text = text[found.end() :]
    return text
