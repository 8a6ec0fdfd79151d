"""The audit's rule `obsolete`: find open tasks that are described as superseded or dropped.

The words may be in the task itself or in one of its ancestors.
"""

import re
from collections.abc import Iterable, Iterator

from orgagent.org.prose import sentences
from orgagent.plan.abandonment import describes_what_is_removed, gives_up, names_parts_left_out
from orgagent.plan.doubts.doubt import Doubt, Remedy, quoted
from orgagent.plan.doubts.sieve import cues
from orgagent.plan.doubts.statements import statements
from orgagent.plan.log_notes import NoteKind
from orgagent.plan.task import Task

_DROPPED_WORDS = "superseded superceded obsolete obsoleted abandoned dropped scrapped deprecated"
CUES = cues(
    f"{_DROPPED_WORDS} cancelled canceled rejected withdrawn descoped moot unnecessary scope "
    "not don longer won wont wontfix wontdo duplicate decided replaced outdated gave overtaken "
    "irrelevant redundant retired"
)
_DROPPED = (
    rf"(?:{'|'.join(_DROPPED_WORDS.split())}|cancell?ed|rejected|won'?t ?(?:do|fix)"
    r"|no longer (?:needed|relevant|planned))"
)
# "Old plan (superseded)", "OBSOLETE: old plan", "Old plan - dropped" and "Abandoned ideas".
# But not "Remove obsolete code", or "Dropped frames".
_MARKED_TITLE = re.compile(
    rf"[(\[](?:\w+, )?{_DROPPED}(?:[])]|[:;,]| by\b| in\b| -| \d)"
    rf"|^{_DROPPED}(?::| -|$| (?:by|ideas|tasks|plans?|work|items|approach(?:es)?)\b)"
    rf"|(?: [-\u2013\u2014]+|:) {_DROPPED}(?:$| by\b)",
    re.IGNORECASE,
)
_TAGS = frozenset({"superseded", "obsolete", "abandoned", "dropped", "wontfix", "wontdo"})
_SECTION_IS_DROPPED = re.compile(
    r"\W{0,5}(?:(?:this|the following|everything (?:below|here|in this)|these)"
    r"(?: (?:whole |entire )?(?:section|plan|roadmap|file|document|list|phase|design|tasks|task))?"
    r" (?:is|are|was|were|has been|have been) (?:now |all )?"
    rf"(?:{_DROPPED}|replaced by)|replaced by)(?:\W*$|[.,;:]| (?:by|in|since|as|because)\b| \[\[)"
    r"|\W{0,5}replaced by (?:[A-Z]+-?|#)\d"
    r"|(?:we|i)(?: have)? (?:(?:dropped|abandoned|scrapped)|(?:no longer|don't) need) (?:this|it)"
    r"(?:\W*$|[.,;:]| (?:in favou?r|because|since|any ?more)\b)",
    re.IGNORECASE,
)
# A verdict on the task at the end of other words, as in "We moved to X, so this is now moot".
_ENDS_IN_A_VERDICT = re.compile(
    r"(?:(?:^|[.;,] |\bso | [-\u2013\u2014]+ )"
    r"(?:this(?: (?:task|ticket|item|issue|story|one))?"
    r" (?:is|seems|looks|has become|became|may be|might be) )"
    r"|^\W{0,5})(?:(?:now|probably|likely|largely|mostly|possibly|therefore) )*"
    r"(?:obsolete|moot|superseded|irrelevant|overtaken by events|(?<=is )redundant"
    r"|no longer (?:needed|necessary|relevant|applicable|applies|an issue|a problem)"
    r"|not (?:needed|necessary|relevant) any ?more)"
    r"(?: now)?(?:\W*$|[.;:,] | [-\u2013\u2014(]| (?:by|since|because|now that|given|after)\b)"
    r"|\b(?:makes?|made|renders?) this(?: task)? (?:obsolete|moot|unnecessary|redundant)\b",
    re.IGNORECASE,
)
_CONDITION = re.compile(r"\b(?:if|unless|once|when|would|will|could)\b", re.IGNORECASE)
_REVIVED = re.compile(
    r"\b(?:back on|revived|reopened|(?:needed|wanted) (?:again|after all))\b", re.IGNORECASE
)
_STRUCK_OUT = re.compile(r"\+\S.*\S\+")
# On an open task these describe the fault, or a thing that the work is to remove.
_DESCRIBES = re.compile(r"\W{0,5}(?:invalid|skipped|not (?:done|implemented)|can|could)", re.I)


def find(tasks: Iterable[Task]) -> Iterator[Doubt]:
    """Find the topmost obsolete ones among some open tasks, which are in file order."""
    last: Task | None = None
    for task in tasks:
        if last and last.contains(task):
            continue
        if doubt := about(task):
            last = task
            yield doubt


def about(task: Task) -> Doubt | None:
    """The doubt about an open task that is, or lies under, a headline that says it is dropped."""
    # Someone has reopened it since we cancelled it, and so has read those words.
    if task.repeats or NoteKind.CANCELLED.occurs_in(task.text):
        return None
    for node in task.lineage():
        words = _says_dropped(node)
        if not words:
            continue
        if node is task:
            return Doubt("obsolete", task, f"it says {quoted(words)}", Remedy.CANCEL)
        message = f"it is under {node.label(task)}"
        if words != node.name and node.quotable_in(task):
            message += f", which says {quoted(words)}"
        return Doubt("obsolete", task, message, Remedy.CANCEL, node)
    return None


def under_dropped(headlines: Iterable[Task]) -> set[Task]:
    """The open tasks at or under those of some headlines that say they are dropped."""
    found: set[Task] = set()
    for node in headlines:
        if (node.is_open or node.open_below) and node not in found and _says_dropped(node):
            found.update(task for task in node.subtree if task.is_open)
    return found


def _says_dropped(node: Task) -> str:
    """The words by which a headline says that it is no longer wanted."""
    if _MARKED_TITLE.search(node.name) or _STRUCK_OUT.fullmatch(node.name):
        return node.name
    for tag in node.tags:
        if tag.lower() in _TAGS:
            return f":{tag}:"
    said = statements(node)
    if not node.level:
        said.append(node.file.settings.first("STATUS") or "")
    for text in said:
        if _REVIVED.search(text):
            break  # the newest come first, so this outdates the rest
        if "?" in text or _DESCRIBES.match(text):
            continue
        if describes_what_is_removed(text, node.name) or names_parts_left_out(text, node):
            continue
        if gives_up(text, node.name) or _SECTION_IS_DROPPED.match(text):
            return text
        # Under a heading, "this" may be any of the things that the text speaks of.
        for sentence in sentences(text) if node.status else ():
            if _ENDS_IN_A_VERDICT.search(sentence) and not _CONDITION.search(sentence):
                return sentence
    return ""
