"""Extract a task's result, decisions or reason for being dropped, and shorten them for a summary.

A body usually opens with what is wanted, and the result is added at its end. So unlabelled text
counts only if it is worded as a report: "Fixed by ...", "We switched to ...", "It turned out ...".
"""

import re
from collections.abc import Iterator

from orgagent.api import Task
from orgagent.api.plan import (
    checkboxes,
    close_reason,
    closed_on,
    decisions,
    gives_up,
    latest_note,
    outcome,
    own_paragraphs,
)
from orgagent.api.text import STAMP, WEB_LINK, brief, prose_words, sentences, without_links

_DID = (
    r"(?:fixed|resolved|solved|implemented|added|removed|replaced|switched|migrated|moved|renamed"
    r"|shipped|landed|merged|released|deployed|published|delivered|built|wrote|rewrote|created"
    r"|refactored|extracted|deleted|reverted|upgraded|updated|changed|converted|reduced|verified"
    r"|confirmed|measured|addressed|completed|finished|documented|introduced|ported|dropped"
    r"|bought|sold|paid|booked|ordered|sent|signed|hired|submitted|filed|received|installed)"
)
# "Fixed the crash" and "Added =x=" report. "Fixed width is wrong" and "Deleted files stay" do not.
_OBJECT = (
    r"(?= (?:the|a|an|all|both|it|this|in|by|via|with|as|to|from|on|at|that|using|after|for)\b"
    r"| [=~`\[\d])"
)
_REPORT = re.compile(
    rf"\W{{0,5}}(?:{STAMP}:? *|\d{{4}}-\d\d-\d\d:? *|update: )?(?:{_DID}{_OBJECT}"
    rf"|(?:{_DID}|done|works)(?: \(?\d{{4}}-\d\d-\d\d\)?| {STAMP})?\**(?:[.,;:!]| [-\u2013\u2014(])"
    r"|done (?:in|by|via|with|as|using)\b"
    rf"|(?:this|it|that) (?:was|has been|is now|got) (?:\w+ly )?(?:{_DID}|done|caused)\b"
    r"|(?:in the end|eventually|finally),? (?:we|i) \w+ed\b|(?:(?:we|i) )?ended up\b"
    r"|(?:it )?turn(?:ed|s) out\b|(?:the )?(?:root )?cause was\b|root cause:"
    r"|the (?:fix|solution) was\b|was (?:an?|caused by|due to) "
    r"|(?:it )?(?:only )?(?:cost|took|came to|reached|saved) (?:us |me |only )?[$\u00a3\u20ac]?\d"
    r"|(?:it )?came back (?:negative|positive|clean|clear|fine)\b"
    r"|(?:it|this) now works\b|works now\b)",
    re.IGNORECASE,
)
# Too loose to find a report, but enough to see where one began.
_ANY_DEED = re.compile(rf"[\w-]+ed{_OBJECT}")
# These also tell how a problem came about, so they count only at the end of a longer body.
_LATE_REPORT = re.compile(
    rf"(?:we|i)(?:'ve| have)? (?:now )?{_DID}\b(?!.*\b(?:but|however|need|should)\b)"
    r"|(?!.*\b(?:should|must|need|but|if|when)\b).{3,60} (?:is|are) now \w+ed\b",
    re.IGNORECASE,
)
# Words by which a remark explains why work was dropped.
_REASON = re.compile(
    r"\b(?:no longer|not (?:needed|necessary|worth|possible)|in favou?r of|superseded|obsolete"
    r"|^(?:moved to|replaced by|covered by|merged into|folded into)|not enough"
    r"|fell through|turn(?:ed|s) out|too (?:expensive|costly|late|much work)|decided"
    r"|(?:cancell?ed|dropped|postponed|deferred|abandoned) (?:because|since|as|until|to))\b",
    re.IGNORECASE,
)
# After a result, and after a decision, these show that it may no longer hold.
_CORRECTS = re.compile(r"\b(?:update|edit|correction)(?: [^:\n]{0,20})?:", re.IGNORECASE)
_REVISES = re.compile(
    rf"{_CORRECTS.pattern}|\b(?:switched|changed (?:to|(?:our|my) minds?)|instead(?! of)|after all"
    r"|in the end|ended up|(?:returned|reverted|scrapped|dropped|replaced) (?:it|that|this|them)"
    r"|went back to)\b",
    re.IGNORECASE,
)
# Headings with no keyword, under which some people record what came of the task above.
_RESULT_HEADING = re.compile(
    r"outcome|results?|resolution|conclusion|what shipped|clos(?:e|ing) (?:reason|note)",
    re.IGNORECASE,
)
# Under these stand remarks of any kind, so their text must be worded as a report.
_NOTES_HEADING = re.compile(r"(?:implementation )?notes?|comments?", re.IGNORECASE)
_DECISION_HEADING = re.compile(r"decision(?: \(.*?\):?|:) +(?P<text>.+)", re.IGNORECASE)
# "Done: [date]" with another label, such as "Example:", on the next line.
_DATE_THEN_LABEL = re.compile(rf"(?:\w+: )?{STAMP} \w+:")
_NEXT_DATED_NOTE = re.compile(rf"(?<=[.!?]) (?={STAMP})")
_EMPHASIS_END = re.compile(r"(?<=[.!])\*(?!\S)")  # where a label in bold took the opening star
_IN_BRACKETS = re.compile(r"\(([^()]+)\)\.?")
_DATE_IN_FRONT = re.compile(rf"^(?:\w+: )?(?:{STAMP}|\d{{4}}-\d\d-\d\d)[ .:,\u2013\u2014-]*")
# Not at a colon, which leads up to the point.
_CLAUSE_END = re.compile(r"; | [\u2013\u2014] | --? | \(")
_MAIN_CLAUSE_END = re.compile(r"; | [\u2013\u2014] | --? |, (?:so|which|with|\w+ing) ")
# A phrase in brackets. A word or a list there may be what the sentence is about.
_ASIDE = re.compile(r" \((?=[^()]*\w \S*[^\s,] \w)[^()]*\)(?![=~`])")
_QUALIFIES = re.compile(
    r"\b(?:but|however|except|unless|until|although|though|yet|still|reverted|partly|partial\w*"
    r"|for now|later|instead)\b",
    re.IGNORECASE,
)
_SHORTEST_MAIN_CLAUSE = 25
_LONGEST_SENTENCE = 200  # up to this, a first sentence is quoted whole
_SHORTEST_CLAUSE = 40
_SHORTEST_TITLE = 15  # `plan/mentions` knows a shortened private title by so many characters
_POINTER = re.compile(rf"{STAMP}|(?<!\S)[^\s\d]*+\d\S*")  # a date, or a word with a digit
_DONE_ELSEWHERE = re.compile(r"(?:\w+ ){1,4}as part of [^.;]*", re.IGNORECASE)
_SAYS_NOTHING = prose_words(
    "done complete finished fixed resolved implemented added works worked working this that with "
    "been have were commit commits branch closed merged shipped landed above below also already "
    "tests test pass passed passing successfully verified checked "
    "easy enough pretty very really quite well good fine nice right alright okay great "
    "updated both items monday tuesday wednesday thursday friday saturday sunday"
)
_SAYS_ONLY_DROPPED = prose_words(
    "obsolete superseded duplicate cancelled canceled dropped abandoned longer needed needs "
    "necessary anymore more some work myself need want bother point going happen existing task "
    "didn doesn look like this that with"
)
_POINTS_TO_NOTES = re.compile(
    r"(?:see|as per|cf\.?) (?:the |my )?(?:comments?|notes?|log|above|below)(?: above| below)?\W*",
    re.IGNORECASE,
)
_FEWEST_NEW_WORDS = 2
_UNIT = (
    r"(?:[%\u00d7\u20ac]|(?:x|[mnu\u00b5]?s|min|h|[kmgt]i?b|[kmc]?m|kg|fps"
    r"|seconds|minutes|hours|days|weeks|times|euros|dollars|pounds)\b)"
)
# An amount, or a change from one figure to another. A count or a version is neither.
AMOUNT = re.compile(
    rf'(?<![\w#."-])\d+(?:[.,]\d+)? ?{_UNIT}|[$\u00a3\u20ac]\d|\bfrom \d\S* (?:\w+ )?to \d',
    re.IGNORECASE,
)


def result_of(task: Task) -> str:
    """Return the words that say what came of a task, or nothing if none clearly do."""
    found = [outcome(task), _under_a_heading(task), _reported(task)]
    found = [text for text in found if text and not _CORRECTS.search(_noted_after(text, task))]
    results = list(filter(None, map(_without_date, found)))
    for result in results:
        if is_informative(result, task):
            return result
    return results[0] if results else ""


def _without_date(text: str) -> str:
    """Return nothing if the date was all, or if the rest only leads into a list."""
    if _DATE_THEN_LABEL.match(text):
        return ""
    text = _DATE_IN_FRONT.sub("", text)
    return "" if len(sentences(text)) == 1 and text.endswith(":") else text


def why_dropped(task: Task) -> str:
    """Return the reason for which a task was cancelled or set aside, if it gives one."""
    stated = outcome(task)
    if stated and not _POINTS_TO_NOTES.fullmatch(stated):
        return stated
    paragraphs = own_paragraphs(task)
    for text in (latest_note(task), *paragraphs[-1:], *paragraphs[:1]):
        if gives_up(text, task.name):
            return text
        for sentence in sentences(text):
            if _REASON.search(sentence):
                return sentence
    return ""


def decisions_in(task: Task) -> list[str]:
    """Return the decisions that a task records, or the one that a heading states or stands over."""
    if not task.status and (heading := _DECISION_HEADING.match(task.name)):
        return [heading["text"]]
    if not task.status and task.name.lower().rstrip(":") == "decision":
        return list(filter(None, map(_without_date, own_paragraphs(task)[:1])))
    remarks = " ".join(box.rest for box in checkboxes(task))
    found = [text for text in decisions(task) if not text.endswith(":") and text not in remarks]
    return [text for text in found if not _REVISES.search(_noted_after(text, task))]


def _noted_after(text: str, task: Task) -> str:
    """What its body says after a text in it, or its log after a text in that."""
    for notes in (task.prose.paragraphs, [entry.text for entry in task.prose.log]):
        _, found, later = "\n".join(notes).rpartition(text)
        if found:
            return later
    return ""


def shortened(title: str, length: int) -> str:
    """Return enough of a title to know it by: all of it, its first clause, or its first words."""
    title = without_links(title).rstrip(":.")
    if len(title) <= length:
        return title
    if end := _CLAUSE_END.search(title, _SHORTEST_TITLE, length):
        return title[: end.start()]
    last_space = title.rfind(" ", _SHORTEST_TITLE, length)
    return title[: last_space if last_space > 0 else length].rstrip(",;") + "..."


def quote(text: str, length: int) -> str:
    """Shorten a text to about that length, without a full stop. Half a sentence may mislead."""
    text = without_links(text).replace("**", "")
    if enclosed := _IN_BRACKETS.fullmatch(text):
        text = enclosed[1]
    if text.count("*") == 1:
        text = _EMPHASIS_END.sub("", text)
    whole = sentences(_NEXT_DATED_NOTE.split(text, maxsplit=1)[0])
    if len(whole) > 1 and whole[-1].endswith(":"):
        whole.pop()  # it leads into a list
    if not whole:
        return ""
    first = whole[0]
    if len(first) <= _LONGEST_SENTENCE:
        return _without_stop(brief(" ".join(whole), max(length, len(first))))
    ends = _CLAUSE_END.finditer(first, _SHORTEST_CLAUSE, _LONGEST_SENTENCE)
    for end in reversed(list(ends)):
        clause = first[: end.start()]
        if clause.count("(") == clause.count(")"):
            return clause
    return brief(first, _LONGEST_SENTENCE)


def main_clause(text: str) -> str:
    """Return the start of a quote without its asides, unless what follows would qualify it."""
    first, *later = sentences(text)
    if _QUALIFIES.search(" ".join(later)):
        return text
    first = _ASIDE.sub(lambda aside: aside[0] if _QUALIFIES.search(aside[0]) else "", first)
    for end in _MAIN_CLAUSE_END.finditer(first, _SHORTEST_MAIN_CLAUSE):
        clause, rest = first[: end.start()], first[end.start() :]
        if clause.count("(") == clause.count(")") and not _QUALIFIES.search(rest):
            return clause
    return _without_stop(first)


def _without_stop(text: str) -> str:
    return text if text.endswith("...") else text.rstrip(".,;")


def is_informative(text: str, task: Task) -> bool:
    """Whether a text tells more than that the task was done, and when or in which commit."""
    if _DONE_ELSEWHERE.fullmatch(text.rstrip(".")):
        return False
    if "VERIFY" in task.properties and text.endswith(" passed"):  # as `work` notes of any task
        return False
    words = prose_words(_POINTER.sub("", WEB_LINK.sub("", text)))
    has_figure = re.search(r"(?<![\w#.-])\d+(?:[.,]\d+)?%? [a-z]", text) is not None
    new_words = words - _SAYS_NOTHING - prose_words(task.name)
    # One word is enough where somebody took the trouble to write "Outcome:" before it.
    is_marked = text.rstrip(".") == outcome(task).rstrip(".") and not close_reason(task)
    return len(new_words) + has_figure >= (1 if is_marked else _FEWEST_NEW_WORDS)


def explains(reason: str) -> bool:
    """Whether a reason tells more than that the work was dropped, as "no longer needed" does."""
    return bool(prose_words(reason) - _SAYS_NOTHING - _SAYS_ONLY_DROPPED) or not reason.isascii()


def echoes_title(text: str, task: Task) -> bool:
    """Whether a text has nothing but the task's title, and words for being done."""
    return prose_words(text, shortest=3) <= _SAYS_NOTHING | prose_words(f"{task.name} was", 3)


def _under_a_heading(task: Task) -> str:
    results = list(_openings(task, _RESULT_HEADING))
    results += filter(_REPORT.match, _openings(task, _NOTES_HEADING))
    return results[0] if results else ""


def _openings(task: Task, title: re.Pattern[str]) -> Iterator[str]:
    """The first paragraph under each of its plain subheadings that has such a title."""
    for child in task.children:
        if child.status or not title.fullmatch(child.name):
            continue
        if child.quotable_in(task) and not child.is_inactive:
            yield from own_paragraphs(child)[:1]


def _reported(task: Task) -> str:
    note = latest_note(task)
    if _REPORT.match(note) or _LATE_REPORT.match(note) or _was_noted_on_closing(task, note):
        return note
    paragraphs = own_paragraphs(task)
    if not paragraphs:
        return ""
    # A report of several paragraphs opens with its main point.
    for paragraph in paragraphs:
        if _REPORT.match(paragraph):
            return paragraph
    closing = sentences(paragraphs[-1])
    for index, sentence in enumerate(closing):
        is_late = len(paragraphs) > 1 and _LATE_REPORT.match(sentence)
        if is_late or _REPORT.match(sentence):
            return " ".join(closing[_start_of_report(closing, index) :])
    return ""


def _was_noted_on_closing(task: Task, note: str) -> bool:
    """Whether its latest note is as late as its closing. With no date for that, an amount tells."""
    if not note:
        return False
    closed = closed_on(task)
    if closed is None:
        return AMOUNT.search(note) is not None
    written = [entry.when for entry in task.prose.log if entry.when and note in entry.text]
    return bool(written) and written[-1].date() >= closed


def _start_of_report(paragraph: list[str], index: int) -> int:
    """Go back over the sentences that tell of deeds too, lest a side remark stand for them."""
    while index and _ANY_DEED.match(paragraph[index - 1]):
        index -= 1
    return index
