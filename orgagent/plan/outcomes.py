"""Extract a task's outcome, such as its result or its reason for closing, from its notes."""

import re
from datetime import date

from orgagent.org.prose import WEB_LINK, LogEntry, sentences
from orgagent.org.syntax import without_links
from orgagent.org.timestamps import clocks
from orgagent.plan.checkboxes import own_paragraphs
from orgagent.plan.failures import failures
from orgagent.plan.log_notes import reason_in, unsigned
from orgagent.plan.task import Task

# A labelled result, such as "Outcome: it works" or "*Result (2027-01-04):* it works".
_OUTCOME = re.compile(
    r"\W{0,5}(?:outcome|results?|resolution|conclusion|solution|reason|rationale|summary|verdict"
    r"|findings?|answer|clos(?:e|ing)[ _-](?:reason|note)|done|completed|closed|resolved|fixed"
    r"|shipped|implemented|delivered|cancel(?:l?ed)?)"
    r"(?: (?:on )?[(\[]?\d{4}-\d\d-\d\d[^]):]{0,10}(?::\d\d)?(?:,[^]):]{0,60})?[])]?)?"
    r"\*{0,2}\s*::?\*{0,2}\s*(?P<text>.+)",
    re.IGNORECASE,
)
# These head a plan as often as a result, so on a done task their text must tell of the past.
_LOOSE_LABEL = re.compile(r"\W{0,5}(?:solution|reason|rationale|summary|finding)\b", re.IGNORECASE)
_PAST = re.compile(
    r"\b(?:done|took|built|wrote|chose|went|now)\b|^\w+ed\b|\b(?:was|were|been|already|we) \w+ed\b",
    re.IGNORECASE,
)
_WISH = re.compile(r"\b(?:should|needs?|must|want|would|could|right now)\b", re.IGNORECASE)
_EXPECTED = re.compile(r"expected(?: \w+)?\*{0,2}:", re.IGNORECASE)
# The properties in which people and issue trackers say how a task ended.
_OUTCOME_PROPERTY = re.compile(
    r"OUTCOME|RESULT|RESOLUTION|(?:CLOS(?:E|ED|ING)|CANCEL(?:L?ED)?|DONE|COMPLETION)[_-]?"
    r"(?:REASON|NOTES?)"
)
# The decision starts where this ends: after a label, or at the start of "Finally we chose...".
_DECISION = re.compile(
    r"^(?:decision|decided)\s*::?\s*"
    r"|(?=^(?:(?:\w+,? ){0,3}(?:we|i)(?:'ve| have| finally| eventually)? )?"
    r"(?:decided|chose|agreed|settled on|went with|opted)\b)",
    re.IGNORECASE,
)
# A quick search for the entries that may hold a decision.
DECIDING = re.compile("deci[ds]|chose|agreed|settled on|went with|opted", re.IGNORECASE)
_FEWEST_WORDS = 4  # in a sentence with no full stop
_SHARE_OF_LETTERS = 0.75  # with fewer letters and spaces than this, a text is code or data
_RECENT_DAYS = 30


def outcome(task: Task) -> str:
    """What was said on closing it, or is marked as its result."""
    reason = close_reason(task)
    if len(reason.split()) >= _FEWEST_WORDS:
        return reason
    # A reason as short as "Done" yields to a result that is clearly marked in the body.
    loosely_labelled = ""
    for paragraph in own_paragraphs(task):
        text = labelled_outcome(paragraph)
        if not text:
            continue
        if not _LOOSE_LABEL.match(paragraph):
            if not _is_bug_report(paragraph, task):
                return text
        elif task.status != "done" or (_PAST.search(text) and not _WISH.search(text)):
            loosely_labelled = loosely_labelled or text
    return reason or loosely_labelled


def _is_bug_report(paragraph: str, task: Task) -> bool:
    """Beside "Expected:", "Result:" heads what went wrong."""
    return paragraph.lstrip("*_").lower().startswith("result") and bool(_EXPECTED.search(task.body))


def close_reason(task: Task) -> str:
    """What was recorded on closing it: in a property such as CLOSE_REASON, or in its log."""
    for name, value in task.properties.items():
        if value and _OUTCOME_PROPERTY.fullmatch(name):
            return value
    for entry in reversed(task.prose.log):
        if not entry.text:
            continue
        if entry.closing or _set_its_keyword(entry, task):
            return note_text(entry.text)
        if _OUTCOME.match(unsigned(entry.text)) and not _is_interim(entry, task):
            return note_text(entry.text)
    # On any other task, a REASON says why it is wanted.
    if task.is_closed and task.status != "done":
        return task.properties.get("REASON", "")
    return ""


def _is_interim(entry: LogEntry, task: Task) -> bool:
    """Whether the work went on after the day of a note, and more was noted of it."""
    latest = next(each for each in reversed(task.prose.log) if each.text)
    if not (entry.when and latest.when):
        return False
    return entry.when.date() < min(latest.when.date(), closed_on(task) or date.max)


def labelled_outcome(paragraph: str) -> str:
    """What follows a label such as "Outcome:" at the start of a paragraph, if there is one."""
    labelled = _OUTCOME.match(paragraph)
    return labelled["text"] if labelled else ""


def _set_its_keyword(entry: LogEntry, task: Task) -> bool:
    return bool(entry.state) and entry.state == task.keyword


def note_text(text: str) -> str:
    """What a log note says, without any label such as "Done:" or "Result:"."""
    text = reason_in(text)
    return labelled_outcome(text) or text


def notes_newest_first(task: Task) -> list[str]:
    """What its log notes say, apart from those that report a failure."""
    failed = failures(task)
    log = reversed(task.prose.log)
    return [note_text(entry.text) for entry in log if entry.text and entry not in failed]


def latest_note(task: Task) -> str:
    """The first of `notes_newest_first`, or nothing."""
    notes = notes_newest_first(task)
    return notes[0] if notes else ""


def opening(task: Task) -> str:
    """The first sentence of its body, if that reads as one."""
    if not task.prose.paragraphs or task.prose.opens_with_list:
        return ""
    first = sentences(task.prose.paragraphs[0])[0]
    if _reads_as_sentence(first):
        return first
    return ""


def _reads_as_sentence(text: str) -> bool:
    letters = sum(character.isalpha() or character.isspace() for character in text)
    if letters <= _SHARE_OF_LETTERS * len(text) or text.endswith(":"):
        return False
    words = WEB_LINK.sub("", text).split()
    # Some scripts have no spaces to count words by.
    return len(words) >= _FEWEST_WORDS or not text.isascii() or text.endswith(".")


def decisions(task: Task) -> list[str]:
    """The decisions that it records, in its DECISION property, its body and its log."""
    found = [task.properties.get("DECISION", "")]
    notes = [note_text(entry.text) for entry in task.prose.log]
    for paragraph in (*task.prose.paragraphs, *notes):
        for sentence in sentences(paragraph):
            if label := _DECISION.search(sentence):
                found.append(sentence[label.end() :])
    return list(filter(None, found))


def web_links(task: Task) -> list[str]:
    """The web addresses in its title, body and log, each once."""
    notes = [entry.text for entry in task.prose.log]
    links = []
    for text in (task.title, *task.prose.paragraphs, *notes):
        for link in WEB_LINK.finditer(text):
            links.append(link[0])
    return list(dict.fromkeys(links))


def closed_on(task: Task) -> date | None:
    """The day of its CLOSED stamp, or else the day on which its log last set its keyword."""
    if stamped := task.day("CLOSED"):
        return stamped
    for entry in reversed(task.prose.log):
        if entry.when and _set_its_keyword(entry, task):
            return entry.when.date()
    return None


def was_closed_recently(task: Task, today: date) -> bool:
    """Whether it is known to have been closed so lately that its owner still has it in mind."""
    day = closed_on(task)
    return day is not None and (today - day).days <= _RECENT_DAYS


def was_closed_long_ago(task: Task, today: date) -> bool:
    """Whether it is known to have been closed before that. A task with no date is neither."""
    day = closed_on(task)
    return day is not None and (today - day).days > _RECENT_DAYS


def worked_on(task: Task) -> list[date]:
    """The day of each of its clocks, and the day on which it was closed."""
    days = [clock.start.date() for clock in clocks(task.body) if clock.start]
    if closed := closed_on(task):
        days.append(closed)
    return days


def brief(text: str, length: int) -> str:
    """Shorten a text to whole sentences, or else whole words. Links become their descriptions."""
    text = without_links(text)
    kept = ""
    for sentence in sentences(text):
        if len(kept) + len(sentence) > length:
            break
        kept = f"{kept} {sentence}".strip()
    if not kept and text:
        head = text[:length]
        whole_words = head.rpartition(" ")[0] or head
        return whole_words.rstrip(",;:") + "..."
    return kept
