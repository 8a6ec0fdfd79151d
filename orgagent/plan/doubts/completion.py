"""Open tasks that look done, and done tasks that were not delivered."""

import re
from collections.abc import Iterable, Iterator

from orgagent.org.prose import sentences
from orgagent.org.timestamps import day_of
from orgagent.plan.abandonment import abandonment
from orgagent.plan.checkboxes import checkboxes
from orgagent.plan.doubts.doubt import Doubt, Remedy, quoted
from orgagent.plan.doubts.sieve import cues
from orgagent.plan.doubts.statements import statements
from orgagent.plan.task import Task
from orgagent.text.words import counted

_FINISHED_WORDS = (
    "done complete completed finished implemented fixed resolved solved shipped merged landed "
    "released delivered deployed"
)
# The "x" is that of a ticked box.
DONE_CUES = cues(f"{_FINISHED_WORDS} x works")
# Each phrase that `abandonment` knows has one of these words.
UNDONE_CUES = cues(
    "abandoned cancelled canceled dropped rejected declined skipped scrapped withdrawn descoped "
    "obsolete obsoleted superseded moot unnecessary scope not no won wont wontfix wontdo duplicate "
    "gave decided invalid reproduce deferred postponed started began begun partly partially mostly "
    "half"
)

_FINISHED = f"(?:{'|'.join(_FINISHED_WORDS.split())})"
_SUBJECT = (
    r"(?:(?:this|it|that)(?: (?:task|one|bug|issue|feature|work))?"
    r"(?:'s| is| was| has(?: already| now)? been) "
    r"|(?:(?:this|it) )?(?:seems|appears|looks)(?: to (?:be|have been))? )"
)
# "Done.", "Fixed in 77ab", "This is now implemented". But not "Done when...", or "Fixed width".
_SAYS_DONE = re.compile(
    rf"\W{{0,5}}(?:{_SUBJECT}|(?:i|we)(?:'ve| have)? (?=\w+ (?:it|this)\b))?"
    rf"(?:(?:all|now|already|fully) )*{_FINISHED}(?: it| this)?(?: now| already)?[*_=~]*"
    r"(?:\W*$|[.!;,] | *[(\[]| [-\u2013\u2014]+ |:?\W{1,3}\d{4}-|: see\b"
    r"| and (?:tested|merged|verified|working)"
    r"| (?:in|as of|on|by|with) (?:commit|pr\b|version|release|today|v?\d|#|\[|[=~]?[0-9a-f]{4,})"
    r"| (?:today|yesterday|last \w+|upstream)\b)"
    rf"|\W{{0,5}}{_SUBJECT}?already {_FINISHED}\b|(?:this|it) (?:works now|now works)\W*$"
    r"|\W{0,5}(?:fixed|resolved|solved|implemented) (?:by|in|via)\b|.{0,80}\ball done\W*$",
    re.IGNORECASE,
)
_CLOSING_PROPERTIES = ("COMPLETED", "COMPLETED_AT", "COMPLETED_ON", "CLOSED", "CLOSED_AT")
# A second thought in the latest note, which outweighs ticked boxes.
_MORE_TO_DO = re.compile(r"\b(?:still|remain\w*|left to|not yet|todo|pending|reopened)\b", re.I)
_TITLE_SAYS_DONE = re.compile(
    rf"(?:[(\[]| [-\u2013\u2014]+ )(?:now |already )?{_FINISHED}(?: (?:in|on) [^])]*)?[])!.]*$",
    re.IGNORECASE,
)
_WORK_IS_LEFT = re.compile(
    r"\b(?:but|except|still|remain\w*|left to|not yet|partial\w*|todo|pending|needs?|next|however"
    r"|reopened|reverted|again)\b|\?",
    re.IGNORECASE,
)
# A box that says so itself was left open on purpose.
_EXCUSED_BOX = re.compile(
    r"\b(?:defer\w*|postponed|moved to|later|future|optional\w*|skipped|dropped|n/a|stretch"
    r"|not (?:needed|required|applicable)|out of scope|won'?t|follow-?up|tracked)\b|^\+.*\+",
    re.IGNORECASE,
)
_PUT_OFF = re.compile(r"(?:deferred|postponed|no (?:reason|need) to do (?:that|this|it))\W*$", re.I)
# What such a paragraph puts off is not the task itself.
_SIDE_MATTER = re.compile(
    r"\b(?:limitations?|caveats?|known (?:issue|problem|bug)s?|(?:edge|corner) cases?"
    r"|follow-?ups?|nice to have|optional)\b",
    re.IGNORECASE,
)
# Without the report of progress, "we still need to" is as likely to state the original problem.
_PARTLY_DONE = re.compile(
    rf"(?:(?:i|we)(?:'ve| have)? )?(?:started|began|begun|(?:partly|partially|mostly|half)[ -]"
    rf"{_FINISHED})\b.{{0,200}}\b(?:still (?:needs?|ha(?:ve|s) to|missing|to do)|not yet|yet to)\b",
    re.IGNORECASE,
)


def looks_done(tasks: Iterable[Task]) -> Iterator[Doubt]:
    """Find the open tasks with a CLOSED stamp, every box ticked, or a note that they are done."""
    for task in tasks:
        if task.open_below or task.repeats or task.done or task.status == "failed":
            continue
        if sign := _sign_of_completion(task):
            yield Doubt("looks-done", task, sign, Remedy.CLOSE)


def _sign_of_completion(task: Task) -> str:
    if closed := task.day("CLOSED"):
        return f"it has a CLOSED stamp of {closed}"
    for name in _CLOSING_PROPERTIES:
        if closed := day_of(task.properties.get(name)):
            return f"its {name} property is {closed}"
    boxes = checkboxes(task)
    if " [ ]" in task.body or not all(box.is_ticked for box in boxes):
        return ""
    # One that waits, or whose notes name more work, is open for a reason that its boxes omit.
    said = statements(task)
    if boxes and task.status != "waiting" and not (said and _MORE_TO_DO.search(said[0])):
        return "every box in it is ticked"
    if _TITLE_SAYS_DONE.search(task.name):
        return "its title says that it is done"
    for text in said:
        if _WORK_IS_LEFT.search(text):
            break  # the newest come first, so this outdates the rest
        if _SAYS_DONE.match(text):
            return f"its notes say {quoted(text)}"
    return ""


def not_delivered(tasks: Iterable[Task]) -> Iterator[Doubt]:
    """Find the done tasks that say that they were given up, or that have boxes left open."""
    for task in tasks:
        if task.status not in ("done", "closed") or task.repeats:
            continue
        if words := abandonment(task) or _put_off(task):
            message = f"it is {task.keyword}, but says {quoted(words)}"
            yield Doubt("not-delivered", task, message, Remedy.CANCEL)
        elif words := _partly_done(task):
            message = f"it is {task.keyword}, but says {quoted(words)}"
            yield Doubt("not-delivered", task, message, Remedy.REOPEN)
        elif left := _boxes_left(task):
            count = counted(len(left), "box", "es")
            message = f"it is {task.keyword}, with {count} left open: {quoted(left[0])}"
            yield Doubt("not-delivered", task, message, Remedy.REOPEN)


def _put_off(task: Task) -> str:
    """The last sentence of its notes, if that puts the work off."""
    # With subheadings, its notes go on there.
    if not task.prose.paragraphs or task.children:
        return ""
    paragraph = task.prose.paragraphs[-1]
    if _SIDE_MATTER.search(paragraph):
        return ""
    last = sentences(paragraph)[-1]
    return last if _PUT_OFF.match(last) else ""


def _partly_done(task: Task) -> str:
    """The newest thing that it says, if that reports a start and names work that is left."""
    # Few entries have such a word, and looking for one is much quicker than reading statements.
    body = task.body.lower()
    if task.tasks_below or not ("still" in body or "yet" in body):
        return ""
    said = statements(task)
    if said and _PARTLY_DONE.match(said[0]):
        return said[0]
    return ""


def _boxes_left(task: Task) -> list[str]:
    if task.flag("RESET_CHECK_BOXES"):
        return []
    boxes = checkboxes(task)
    # A list that nobody ever ticked, in work that was closed as a whole, is only a specification.
    is_in_finished_work = task.parent and task.parent.status == "done"
    if is_in_finished_work and not any(box.is_ticked for box in boxes):
        return []
    left = []
    for box in boxes:
        if not box.is_ticked and not _EXCUSED_BOX.search(f"{box.label} {box.rest}"):
            left.append(box.label)
    return left
