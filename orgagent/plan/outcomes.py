"""What a task's notes say came of it."""

import re
from datetime import date

from orgagent.org.prose import WEB_LINK, sentences
from orgagent.org.syntax import without_links
from orgagent.org.timestamps import clocks
from orgagent.plan.failures import failures
from orgagent.plan.task import Task

_OUTCOME = re.compile(
    r"\*?(?:outcome|result|resolution|conclusion|solution|reason|rationale|done|cancell?ed)\*?\s*::?\s*(.+)",
    re.IGNORECASE,
)
_DECISION = re.compile(
    r"^(?:decision|decided)\s*::?\s*|(?=^(?:(?:\w+,? ){0,3}(?:we|i)(?:'ve| have| finally| eventually)? )?"
    r"(?:decided|chose|agreed|settled on|went with|opted)\b)",
    re.IGNORECASE,
)
DECIDING = re.compile(
    "deci[ds]|chose|agreed|settled on|went with|opted", re.IGNORECASE
)  # a quick first sieve
_OWN_PREFIX = re.compile(r"(?:orgagent: )?(?:(?:Cancelled|Failed|Done|Blocked): )?")
_SHORTEST_GIST = 4


def outcome(task: Task) -> str:
    """What was said on closing it, or is marked as its result."""
    if stated := task.properties.get("OUTCOME") or task.properties.get("RESULT"):
        return stated
    for entry in reversed(task.prose.log):
        closing = entry.closing or (entry.state and entry.state == task.keyword)
        if entry.text and (closing or _OUTCOME.match(entry.text.removeprefix("orgagent: "))):
            return note_text(entry.text)
    return next(
        (found[1] for paragraph in task.prose.paragraphs if (found := _OUTCOME.match(paragraph))),
        "",
    )


def note_text(text: str) -> str:
    text = _OWN_PREFIX.sub("", text, count=1)
    return found[1] if (found := _OUTCOME.match(text)) else text


def latest_note(task: Task) -> str:
    failed = failures(task)
    return next(
        (
            note_text(entry.text)
            for entry in reversed(task.prose.log)
            if entry.text and entry not in failed
        ),
        "",
    )


def opening(task: Task) -> str:
    """The first sentence of its body, if that reads as one."""
    if not task.prose.paragraphs or task.prose.opens_with_list:
        return ""
    first = sentences(task.prose.paragraphs[0])[0]
    words = WEB_LINK.sub("", first).split()
    readable = sum(character.isalpha() or character.isspace() for character in first) > 0.75 * len(
        first
    )
    long_enough = len(words) >= _SHORTEST_GIST or not first.isascii() or first.endswith(".")
    return first if readable and long_enough and not first.endswith(":") else ""


def decisions(task: Task) -> list[str]:
    found = [task.properties["DECISION"]] if task.properties.get("DECISION") else []
    for paragraph in (*task.prose.paragraphs, *(note_text(entry.text) for entry in task.prose.log)):
        found += [
            sentence[mark.end() :]
            for sentence in sentences(paragraph)
            if (mark := _DECISION.search(sentence))
        ]
    return [decision for decision in found if decision]


def web_links(task: Task) -> list[str]:
    texts = (task.title, *task.prose.paragraphs, *(entry.text for entry in task.prose.log))
    return list(dict.fromkeys(link[0] for text in texts for link in WEB_LINK.finditer(text)))


def closed_on(task: Task) -> date | None:
    if stamped := task.day("CLOSED"):
        return stamped
    logged = (
        entry.when.date()
        for entry in reversed(task.prose.log)
        if entry.when and entry.state and entry.state == task.keyword
    )
    return next(logged, None)


def worked_on(task: Task) -> list[date]:
    days = [clock.start.date() for clock in clocks(task.body) if clock.start]
    return [*days, closed] if (closed := closed_on(task)) else days


def brief(text: str, length: int) -> str:
    """Whole sentences up to about the length, or else whole words, with links as their descriptions."""
    text = without_links(text)
    kept = ""
    for sentence in sentences(text):
        if len(kept) + len(sentence) > length:
            break
        kept = f"{kept} {sentence}".strip()
    if not kept and text:
        head = text[:length]
        return (head.rpartition(" ")[0] or head).rstrip(",;:") + "..."
    return kept
