"""Tell the tasks that were given up from those that were delivered, whatever their keyword.

Many plans have only DONE, and say in a note that the work was not done. Such words also occur in
the statement of a problem ("Duplicate rows appear"), so they count only where a verdict stands:
at the start of a close reason or a paragraph, or in a sentence about the task itself.
"""

import re

from orgagent.org.prose import sentences
from orgagent.plan.checkboxes import own_paragraphs
from orgagent.plan.outcomes import close_reason, labelled_outcome, latest_note
from orgagent.plan.task import PlanFile, Task
from orgagent.text.similarity import words_of

_GIVEN_UP = (
    r"(?:abandoned|cancell?ed|dropped|rejected|declined|skipped|scrapped|withdrawn|descoped"
    r"|obsoleted?|superseded|moot|unnecessary|out of scope|not (?:done|implemented|planned|pursued)"
    r"|(?:not|no longer) (?:needed|necessary|required|relevant|applicable|wanted))"
)
_VERDICT_ENDS = r"(?=\W*$|[*_]* ?[:;,.!(\[\u2013\u2014]| -+ | (?:because|since|as|in favou?r)\b)"
# "Won't do: ...", "Superseded by ...", "No longer needed." But not "Dropped the old table".
_VERDICT = re.compile(
    r"\W{0,5}(?:(?:closed|closing|marked) as |status:\W+|(?:nope|no)\W+)?"
    r"(?:won['\u2019]?t[ -]?(?:do|fix|implement)\b(?! (?:the|a|an)\b)"
    r"|(?:superseded|obsoleted|made obsolete) by\b|duplicate of\b|not worth\b|gave up\b"
    r"|aborted,? (?:because|since|in favou?r)\b"
    r"|decided (?:against (?:it|this)|not to(?: do (?:it|this))?)"
    + _VERDICT_ENDS
    + r"|(?:"
    + _GIVEN_UP
    + r"|duplicate|invalid|not a bug|(?:cannot|could not|can't) reproduce)"
    r"(?: any ?more| for now| after all| (?:on )?\d{4}-\d\d-\d\d)?" + _VERDICT_ENDS + ")",
    re.IGNORECASE,
)
_VERDICT_ON_ITSELF = re.compile(
    r"(?:this|it)(?: (?:task|story|item|idea|approach|feature|one|work))?"
    r" (?:was|is|has been|turned out(?: to be)?) (?:now )?"
    + _GIVEN_UP
    + r"(?:"
    + _VERDICT_ENDS
    + r"| by\b| any ?more\b)",
    re.IGNORECASE,
)
# It gives the task up only if what follows is the task's own work.
_REFUSAL = re.compile(
    r"\b(?:(?:we|i) (?:will not|won't|are not going to)|decided (?:not to|against)|chose not to) "
    r"(?P<work>[^.;,:]+)",
    re.IGNORECASE,
)
_TITLE_VERDICT = re.compile(
    r"[(\[](?:won'?t ?(?:do|fix)|" + _GIVEN_UP + r")(?:[])]|[:;,]| by\b| -)", re.IGNORECASE
)
# Not DROP or INVALID, which may start the name of a command or an error.
_SECOND_KEYWORD = re.compile(r"(?:CANCELL?ED|WONT(?:DO|FIX)|ABANDONED|OBSOLETE)[: ]")
_LABEL_OF_PARTS = re.compile(
    r"\W{0,5}(?:(?P<scope>out of scope)|not (?:done|implemented|planned|needed)|skipped|rejected"
    r"|descoped)(?: \([^()]*\))?[*_]* ?:",
    re.IGNORECASE,
)
_REMOVES = re.compile(
    r"(?:\S*\d\S* )?(?:remove|delete|drop|cancel|return|sell|retire|deprecate|decommission"
    r"|uninstall|unsubscribe|revoke|archive|purge|recycle|donate|dispose|get rid|throw|shut down"
    r"|rip out)\b",
    re.IGNORECASE,
)
_ON_THE_WORK = re.compile(
    r"\bwon['\u2019]?t|\b(?:will not|not (?:worth|done|planned|going)|gave up|decided|chose not"
    r"|out of scope|descoped|abandoned|skipped|rejected|declined|duplicate of"
    r"|this (?:task|ticket|item|issue|story))\b",
    re.IGNORECASE,
)
_AFTER_A_BLOCK = re.compile(r"#\+end_\w+\s++((?:this|it) (?:is|was) \w+)", re.IGNORECASE)
_TAGS = ("wontfix", "wontdo", "abandoned", "dropped", "obsolete", "superseded", "rejected")
_STEM_LENGTH = 4
_SHORTEST_WORD = 3


def is_abandoned(task: Task) -> bool:
    """Whether it was closed without being delivered: cancelled, or done in name only."""
    return task.is_cancelled or bool(abandonment(task))


def abandonment(task: Task) -> str:
    """The words by which a task with a done keyword says that it was not done, if it does."""
    if task.status not in ("done", "closed"):
        return ""
    return task.file.derived(_verdict_on, task)


def _verdict_on(_: PlanFile, task: Task) -> str:
    for text in _places_for_a_verdict(task):
        if gives_up(text, task.name):
            return text
    if _TITLE_VERDICT.search(task.name) or _has_second_keyword(task):
        return task.name
    for tag in _TAGS:
        if task.has_tag(tag):
            return f"tagged {tag}"
    return ""


def _has_second_keyword(task: Task) -> bool:
    """As in "DONE CANCELLED Buy a van", where Org took the owner's own word for the title's."""
    return bool(_SECOND_KEYWORD.match(task.name)) and not task.name.isupper()


def gives_up(text: str, title: str) -> bool:
    """Whether a text opens by saying that the work with that title will not be done."""
    if not text or describes_what_is_removed(text, title):
        return False
    if _VERDICT.match(text) or _VERDICT_ON_ITSELF.match(text):
        return True
    refusal = _REFUSAL.search(sentences(text)[0])
    if not refusal:
        return False
    wanted = _stems(title)
    return len(wanted & _stems(refusal["work"])) > len(wanted) / 2


def describes_what_is_removed(text: str, title: str) -> bool:
    """Under "Return the skip", "No longer needed" is the reason for the task, and no verdict."""
    return bool(_REMOVES.match(title)) and not _ON_THE_WORK.search(text)


def names_parts_left_out(text: str, task: Task) -> bool:
    """Whether a paragraph such as "Out of scope: bulk edits" only limits the task."""
    label = _LABEL_OF_PARTS.match(text)
    paragraphs = own_paragraphs(task)
    if not label or text not in paragraphs:
        return False
    return bool(label["scope"]) or len(paragraphs) > 1


def _places_for_a_verdict(task: Task) -> list[str]:
    if reason := close_reason(task):
        return [reason]
    paragraphs = own_paragraphs(task)
    labelled = list(filter(None, map(labelled_outcome, paragraphs)))
    # Between the first paragraph and the last stand details, and a verdict there is on one of them.
    ends = paragraphs[-1:] + paragraphs[:1]
    unlabelled = []
    for text in ends:
        is_on_a_part = _is_one_of_several_items(text, task) or names_parts_left_out(text, task)
        if not (is_on_a_part or _remarks_on_a_block(text, task)):
            unlabelled.append(text)
    return [*labelled, latest_note(task), *unlabelled]


def _is_one_of_several_items(text: str, task: Task) -> bool:
    items = re.findall(r"^[ \t]*(?:[-+]|\d+[.)]) +(?!State |Note taken)(.+)", task.body, re.M)
    return len(items) > 1 and any(text.startswith(item.strip()) for item in items)


def _remarks_on_a_block(text: str, task: Task) -> bool:
    """After quoted code, "This is not needed" speaks of the code."""
    return any(text.startswith(opening) for opening in _AFTER_A_BLOCK.findall(task.body))


def _stems(text: str) -> set[str]:
    words = words_of(text, ignoring=("the", "for", "and"))
    return {word[:_STEM_LENGTH] for word in words if len(word) >= _SHORTEST_WORD}
