"""The audit's rule `not-delivered`: done tasks that were given up, or have work left."""

import re
from collections.abc import Iterable, Iterator
from datetime import date, timedelta

from orgagent.org.prose import sentences
from orgagent.org.syntax import COOKIE
from orgagent.plan.abandonment import abandonment
from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.doubts.completion import boxes_of
from orgagent.plan.doubts.doubt import Doubt, Remedy, quoted
from orgagent.plan.doubts.sieve import cues
from orgagent.plan.doubts.statements import entries, statements
from orgagent.plan.forest import Forest
from orgagent.plan.outcomes import closed_on, was_closed_long_ago, was_closed_recently
from orgagent.plan.task import PlanFile, Task
from orgagent.text.words import counted

RULE = "not-delivered"
# Each phrase that `abandonment` knows has one of these words.
CUES = cues(
    "abandoned cancelled canceled dropped rejected declined skipped scrapped withdrawn descoped "
    "obsolete obsoleted superseded moot unnecessary scope not no won wont wontfix wontdo duplicate "
    "gave decided invalid reproduce deferred postponed started began begun partly partially mostly "
    "half partial reverted progress designed intended "
    "acknowledged accepted aborted"
)

# A box that says so itself was left open on purpose.
_EXCUSED_BOX = re.compile(
    r"\b(?:defer\w*|postponed|moved to|later|future|optional\w*|skipped|dropped|n/a|stretch"
    r"|not (?:needed|required|applicable)|out of scope|won'?t|follow-?up|tracked)\b|^\+.*\+",
    re.IGNORECASE,
)
_PUT_OFF = re.compile(
    r"(?:so,? )?(?:deferred|postponed|no (?:reason|need) to do (?:that|this|it)|not a bug"
    r"|won'?t (?:do|fix)|not worth it|(?:works|working) as (?:designed|intended))"
    r"(?:, clos(?:ing|ed))?\W*$",
    re.IGNORECASE,
)
# What such a paragraph puts off is not the task itself.
_SIDE_MATTER = re.compile(
    r"\b(?:limitations?|caveats?|known (?:issue|problem|bug)s?|(?:edge|corner) cases?"
    r"|follow-?ups?|nice to have|optional)\b",
    re.IGNORECASE,
)
# Without the report of progress, "we still need to" is as likely to state the original problem.
_PARTLY_DONE = re.compile(
    r"(?:(?:i|we)(?:'ve| have)? )?(?:started|began|begun|(?:partly|partially|mostly|half)[ -]"
    r"(?:done|complete|completed|finished|implemented|fixed))"
    r"\b.{0,200}\b(?:still (?:needs?|ha(?:ve|s) to|missing|to do)|not yet|yet to)\b",
    re.IGNORECASE,
)
_UNFINISHED = re.compile(
    r"\W{0,5}(?:(?:(?:this|it) was |later )?reverted(?: (?:in|because|since|due)\b|\W*$|[.:;,] )"
    r"|(?:partial|in progress|not started|(?:only )?partially (?:done|implemented|fixed))"
    r"(?:\W*$|[.:;,] | [-\u2013\u2014(]))",
    re.IGNORECASE,
)
# In the midst of a note, unless the work is then said to have been done anew.
_REVERTED = re.compile(
    r"[.;] (reverted in \S*\w)(?!.*\b(?:fixed|implemented|re-?\w+ed|then|instead|now)\b)",
    re.IGNORECASE,
)
_ACCEPTED = re.compile(
    r"\W{0,5}(?:(?:acknowledged|accepted)(?: as an?)? (?:limitation|risk)|won'?t ?(?:do|fix))"
    r"(?:\W*$|[.:;,] )",
    re.IGNORECASE,
)
_LONG_PAST = timedelta(days=365)
_HABIT = 4  # done tasks with no box ticked


def not_delivered(forest: Forest, tasks: Iterable[Task], today: date) -> Iterator[Doubt]:
    """Find the done tasks that say that they were given up, or that have work left."""
    for task in tasks:
        if task.status not in ("done", "closed") or task.repeats:
            continue
        if words := abandonment(task) or _put_off(task) or _left_as_it_is(task):
            message = f"it is {task.keyword}, but says {quoted(words)}"
            # Its owner decided this, so mostly only the keyword is left to put right.
            matters = _is_pressing(forest, task, today)
            yield Doubt(RULE, task, message, Remedy.CANCEL, is_minor=not matters)
        elif words := _partly_done(task):
            message = f"it is {task.keyword}, but says {quoted(words)}"
            # A report of progress is as likely to be older than the closing. A revert is not.
            is_long_past = today - (closed_on(task) or today) > _LONG_PAST
            is_revert = "revert" in words.lower()
            matters = _is_pressing(forest, task, today) or (is_revert and not is_long_past)
            yield Doubt(RULE, task, message, Remedy.REOPEN, is_minor=not matters)
        elif doubt := _with_boxes_left(task, today):
            yield doubt


def _is_pressing(forest: Forest, task: Task, today: date) -> bool:
    return was_closed_recently(task, today) or task in forest.derived(_relied_on)


def _relied_on(forest: Forest) -> set[Task | None]:
    """The work that open tasks depend on."""
    stated = forest.derived(DependencyGraph).stated
    return {need.target for task, needs in stated.items() if task.is_open for need in needs}


def _left_as_it_is(task: Task) -> str:
    """The newest thing that it says, if that accepts the fault instead of mending it."""
    said = statements(task)
    return said[0] if said and _ACCEPTED.match(said[0]) else ""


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
    """The newest thing that it says, if that reports less than the whole work."""
    said = [] if task.tasks_below else statements(task)
    if said and (_PARTLY_DONE.match(said[0]) or _UNFINISHED.match(said[0])):
        return said[0]
    if said and (reverted := _REVERTED.search(said[0])):
        return reverted[1]
    return ""


def _with_boxes_left(task: Task, today: date) -> Doubt | None:
    # A keyword of unknown meaning, such as TEMPLATE, does not claim that the work was done.
    if task.status != "done" or task.flag("RESET_CHECK_BOXES"):
        return None
    boxes = boxes_of(entries(task))
    left = []
    for box in boxes:
        if not box.is_ticked and not _EXCUSED_BOX.search(f"{box.label} {box.rest}"):
            left.append(box.label)
    if not left:
        return None
    is_untouched = not any(box.is_ticked for box in boxes)
    if is_untouched and task.file.derived(_leaves_boxes_unticked):
        return None
    # A list that nobody ever ticked, in work that was closed as a whole, is likely a specification.
    is_in_finished_work = task.parent is not None and task.parent.status == "done"
    is_specification = is_untouched and (is_in_finished_work or " [ ]" not in task.body)
    was_closed_knowingly = bool(COOKIE.search(task.title)) or "ARCHIVE_TIME" in task.properties
    is_minor = is_specification or was_closed_knowingly or was_closed_long_ago(task, today)
    count = counted(len(left), "box", "es")
    message = f"it is {task.keyword}, with {count} left open: {quoted(left[0])}"
    return Doubt(RULE, task, message, Remedy.REOPEN, is_minor=is_minor)


def _leaves_boxes_unticked(file: PlanFile) -> bool:
    """Whether its owner is in the habit of closing tasks without ticking any of their boxes."""
    untouched = 0
    for task in file.active:
        boxes = boxes_of(entries(task)) if task.status == "done" else []
        if boxes and not any(box.is_ticked for box in boxes):
            untouched += 1
    return untouched >= _HABIT
