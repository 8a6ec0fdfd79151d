"""The audit's rule `looks-done`: open tasks whose stamps, boxes or notes say they are done."""

import re
from collections.abc import Iterable, Iterator

from orgagent.org.timestamps import day_of
from orgagent.plan.checkboxes import Checkbox, checkboxes
from orgagent.plan.doubts.doubt import Doubt, Remedy, quoted
from orgagent.plan.doubts.sieve import cues
from orgagent.plan.doubts.statements import entries, list_items, statements
from orgagent.plan.status import named_status
from orgagent.plan.task import Task

_FINISHED_WORDS = (
    "done complete completed finished implemented fixed resolved solved shipped merged landed "
    "released delivered deployed"
)
# Deeds that end a task whose title asks for them. "Called" and "asked" may be only an attempt.
_DEEDS = {
    "paid": "pay",
    "ordered": "order",
    "bought": "buy",
    "booked": "book",
    "sent": "send",
    "posted": "post",
    "submitted": "submit",
    "filed": "file",
    "signed": "sign",
    "renewed": "renew",
    "returned": "return",
    "collected": "collect",
    "installed": "install",
    "published": "publish",
    "sold": "sell",
    "approved": "(?:.* )?approval",
}
# The "x" is that of a ticked box.
CUES = cues(f"{_FINISHED_WORDS} {' '.join(_DEEDS)} x works close closed nothing longer further")
TICKS = "\u2705\u2713\u2714\u2611"
_TICK = f"[{TICKS}]"

_FINISHED = f"(?:{'|'.join(_FINISHED_WORDS.split())})"
_SUBJECT = (
    r"(?:(?:this|it|that)(?: (?:task|one|bug|issue|feature|work))?"
    r"(?:'s| is| was| has(?: already| now)? been) "
    r"|(?:(?:this|it) )?(?:seems|appears|looks)(?: to (?:be|have been))? )"
)
# What follows the word where it reports a result, unlike "Done when..." or "Fixed width".
_REPORT_GOES_ON = (
    r"(?:\W*$|[.!;,] | *[(\[]| [-\u2013\u2014]+ |:?\W{1,3}\d{4}-|: see\b"
    r"| and (?:tested|merged|verified|working|deployed|released|pushed|committed)"
    r"| (?:in|as of|on|by|with|at|via|to) "
    r"(?:commit|pr\b|version|release|today|main\b|master\b|v?\d|#|\[|[=~]?[0-9a-f]{4,})"
    r"| as part of\b| (?:today|yesterday|last \w+|upstream)\b)"
)
_SAYS_DONE = re.compile(
    rf"\W{{0,5}}(?:{_SUBJECT}|(?:i|we)(?:'ve| have)? (?=\w+ (?:it|this)\b))?"
    rf"(?:(?:all|now|already|fully) )*{_FINISHED}(?: it| this)?(?: now| already)?[*_=~]*"
    rf"{_REPORT_GOES_ON}"
    rf"|\W{{0,5}}{_SUBJECT}?already {_FINISHED}\b|(?:this|it) (?:works now|now works)\W*$"
    rf"|\W{{0,5}}{_SUBJECT}?(?:now )?(?:fixed|resolved|solved|implemented|landed|shipped)"
    r" (?:by|in|via)\b"
    rf"|\W{{0,5}}(?:fixed|resolved|solved|shipped|landed)[*_]*:[*_]* \w|{_TICK}|closed\W*$",
    re.IGNORECASE,
)
# A deed with nothing after it but when it was done, unlike "Paid the deposit" or "Sent 2 of 5".
_TELLS_OF_DEED = re.compile(
    rf"\W{{0,5}}(?:(?:i|we) )?(?P<deed>{'|'.join(_DEEDS)})(?: it| them)?(?: on)?"
    r"(?:\W*$|[.!] | (?:today|yesterday|last \w+|(?:mon|tues?|wed|thu(?:rs)?|fri|sat|sun)\w*)\b"
    r"| \W?\d{4}-\d| \d\d/\d\d\b"
    r"| \d\d?(?:st|nd|rd|th)? (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))",
    re.IGNORECASE,
)
_WENT_WRONG = re.compile(r"\b(?:no|not|wrong|failed|bounced|rejected|cancell?ed)\b|n't", re.I)
_ALL_DONE = re.compile(r"[.;,] all done[.;,!] ", re.IGNORECASE)
# Coding agents report their work so. It is as likely to report a part, if any more is mentioned.
_TELLS_OF_WORK = re.compile(
    r"\W{0,5}(?:(?:implemented|completed|done)[*_]*:[*_]* \S"
    r"|implemented (?!(?:as|with|using|like|for|on|so)\b)|(?:fixed|resolved) (?:the|all|both) )",
    re.IGNORECASE,
)
_MENTIONS_MORE = re.compile(
    r"\b(?:still|remain\w*|left|not yet|to ?do|pending|next|missing|partial\w*|so far)\b", re.I
)
# These may end a longer report.
_NOTHING_IS_LEFT = re.compile(
    r"(?:^|[.;,] |\bso | [-\u2013\u2014]+ )(?:all done|nothing (?:left|more|else) to do(?: here)?"
    r"|no (?:further|more) (?:work|action)(?: is)? (?:needed|required)"
    r"|(?:this |it )?(?:task |issue |ticket )?can (?:now |probably )?be (?:closed|marked done)"
    r"|(?:ready|safe) to close|close this(?: task| issue| ticket)?"
    r"|(?:this |it )?no longer (?:happens|occurs|reproduces))\W*$",
    re.IGNORECASE,
)
_FINISHED_ITEM = re.compile(
    rf"^(?:{_TICK}|[\[*]?DONE\b|\+.*\+$)|(?:{_TICK}|\(done\)|[-\u2013\u2014:] (?:done|DONE))\W*$"
)
_CLOSING_PROPERTIES = ("COMPLETED", "COMPLETED_AT", "COMPLETED_ON", "CLOSED", "CLOSED_AT")
# A second thought in the latest note, which outweighs ticked boxes.
_MORE_TO_DO = re.compile(r"\b(?:still|remain\w*|left to|not yet|todo|pending|reopened)\b", re.I)
_TITLE_SAYS_DONE = re.compile(
    rf"(?:[(\[]| [-\u2013\u2014]+ )(?:now |already )?{_FINISHED}(?: (?:in|on) [^])]*)?[])!.]*$"
    rf"|^\[{_FINISHED}\]|^(?-i:DONE|FIXED)\b|^{_TICK}|{_TICK}$",
    re.IGNORECASE,
)
_FINISHED_LIST = re.compile(
    r"\W*(?:recently )?(?:done|completed|finished|shipped|fixed|resolved)"
    r"(?: (?:tasks|items|work|bugs|issues|features))?",
    re.IGNORECASE,
)
_DONE_TAGS = ("done", "fixed", "shipped", "implemented", "completed", "resolved")
_WORK_IS_LEFT = re.compile(
    r"\b(?:but|except|still|remain\w*|left to|not yet|partial\w*|todo|pending|needs?|next|however"
    r"|reopened|reverted|again|untested|unverified|awaiting)\b|\?",
    re.IGNORECASE,
)
# After a report of completion, these speak of work that is yet to come.
_LOOKS_AHEAD = re.compile(
    r"\b(?:should|must|will|would|ought|ha(?:ve|s) to|going to|yet to|later|eventually|for now"
    r"|revisit|follow-?ups?|tbd|open question|outstanding|deferred|missing|left|so far"
    r"|either|whether)\b"
    # An instruction with its time, as in "Repaint when it is dry".
    r"|[.;:] (?!\w+ed\b)\w+ (?:it |this |them )?(?:when|once|after|before|until)\b",
    re.IGNORECASE,
)


def looks_done(tasks: Iterable[Task]) -> Iterator[Doubt]:
    """Find the open tasks with a CLOSED stamp, every box ticked, or a note that they are done."""
    for task in tasks:
        if task.open_below or task.repeats or task.done or task.status == "failed":
            continue
        if sign := _sign_of_completion(task):
            yield Doubt("looks-done", task, sign, Remedy.CLOSE)
        elif report := _report_of_completion(task):
            message = f"its notes say {quoted(report)}"
            is_minor = _goes_on_to_more_work(task, report)
            yield Doubt("looks-done", task, message, Remedy.CLOSE, is_minor=is_minor)


def _is_open_for_a_reason(task: Task) -> bool:
    """Whether it waits, or is at a later stage of its owner's own, such as REVIEW."""
    if task.status == "waiting":
        return True
    first_keyword = next(iter(task.file.settings.keywords))
    return task.keyword not in (None, first_keyword) and not named_status(task.keyword or "", {})


def _sign_of_completion(task: Task) -> str:
    if closed := task.day("CLOSED"):
        return f"it has a CLOSED stamp of {closed}"
    for name in _CLOSING_PROPERTIES:
        if closed := day_of(task.properties.get(name)):
            return f"its {name} property is {closed}"
    if _has_open_boxes(task):
        return ""
    # One that waits, or whose notes name more work, is open for a reason that its boxes omit.
    said = statements(task)
    if not _is_open_for_a_reason(task) and not (said and _MORE_TO_DO.search(said[0])):
        if boxes_of(entries(task)):
            return "every box in it is ticked"
        items = list_items(task)
        if len(items) > 1 and all(map(_FINISHED_ITEM.search, items)):
            return "every item in its list is marked as done"
    if _TITLE_SAYS_DONE.search(task.name):
        return "its title says that it is done"
    if tag := next(filter(task.has_tag, _DONE_TAGS), None):
        return f"it is tagged {tag}"
    if task.parent and is_list_of_finished_work(task.parent):
        return f"it is filed under {task.parent.label(task)}"
    return ""


def _has_open_boxes(task: Task) -> bool:
    described = entries(task)
    if any(" [ ]" in entry.body for entry in described):
        return True
    return not all(box.is_ticked for box in boxes_of(described))


def is_list_of_finished_work(headline: Task) -> bool:
    """Whether it is a plain heading such as "Done", to which tasks are moved as they end."""
    if headline.status or not headline.level or not headline.open_below:
        return False
    return bool(_FINISHED_LIST.fullmatch(headline.name))


def _reports_all_the_work(task: Task, newest: str) -> bool:
    if not _TELLS_OF_WORK.match(newest) or _WORK_IS_LEFT.search(newest):
        return False
    return task.status != "waiting" and not _MENTIONS_MORE.search(task.body)


def _reports_its_deed(task: Task, newest: str) -> bool:
    """Whether a note says that what the title asks for was done, as "Paid on Monday" does."""
    told = _TELLS_OF_DEED.match(newest)
    if not told or _WORK_IS_LEFT.search(newest) or _WENT_WRONG.search(newest):
        return False
    asked = _DEEDS[told["deed"].lower()]
    # Someone who has sent a thing and waits has the task open for the answer.
    if task.status == "waiting" and "approval" not in asked:
        return False
    return re.match(rf"{asked}\b(?!.* and )", task.name, re.IGNORECASE) is not None


def _report_of_completion(task: Task) -> str:
    """The words in which its notes say that it is done, if they do."""
    said = [] if _has_open_boxes(task) else statements(task)
    if said and (_reports_all_the_work(task, said[0]) or _reports_its_deed(task, said[0])):
        return said[0]
    for text in said:
        if ending := _NOTHING_IS_LEFT.search(text):
            return ending[0].lstrip(".;, ")
        if _WORK_IS_LEFT.search(text):
            break  # the newest come first, so this outdates the rest
        if _SAYS_DONE.match(text) or _ALL_DONE.search(text):
            return text
    return ""


def _goes_on_to_more_work(task: Task, report: str) -> bool:
    """Whether a report of completion, or the notes after it, name work that is still to come."""
    if _NOTHING_IS_LEFT.search(report):
        return False
    _, _, after = " ".join(task.prose.paragraphs).partition(report)
    return bool(_LOOKS_AHEAD.search(report) or _MORE_TO_DO.search(after))


def boxes_of(described: list[Task]) -> list[Checkbox]:
    """The checkboxes of a task's entries."""
    return [box for entry in described for box in checkboxes(entry)]
