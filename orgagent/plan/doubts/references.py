"""Find tasks that a note calls a copy, superseded or done: "same as X", "also fixes X"."""

import re
from collections.abc import Iterable, Iterator

from orgagent.plan.doubts.doubt import Doubt, Remedy
from orgagent.plan.doubts.duplicates import repetition
from orgagent.plan.doubts.naming import cited, named
from orgagent.plan.doubts.sieve import cues
from orgagent.plan.doubts.statements import all_sentences
from orgagent.plan.forest import Forest
from orgagent.plan.task import Task

CUES = cues(
    "duplicate duplicates dup dupe same covered tracked subsumed folded merged rolled supersedes "
    "supercedes obsoletes subsumes replaces fixes closes resolves also"
)

_OPENING = r"\W{0,5}(?:(?:this|it)(?: (?:task|one|work|change))? )?"
_REPEATS = re.compile(
    _OPENING + r"(?:is |seems (?:to be )?|looks like |may be )?"
    r"(?:(?:probably|likely|possibly|possible|essentially|basically|largely|already|now|just) )*"
    r"(?:(?:an? )?dup(?:e|licate)? of|duplicates|(?:the )?same (?:bug |issue |task |thing )?as"
    r"|(?:covered|subsumed) by|(?:covered|tracked) (?:in|under)|(?:folded|merged|rolled) into):? ",
    re.IGNORECASE,
)
# "Same as X, but for the server" borrows a description.
_DIFFERS = re.compile(r"\b(?:but|except|for|only|with|apart|pattern|approach)\b|[:\u2014]| - ")
_SUPERSEDES = re.compile(
    _OPENING + r"(?:also )?(?:(?P<firm>super[sc]edes|obsoletes|subsumes)|replaces):? ", re.I
)
_SETTLES = re.compile(
    _OPENING + r"(?:(?:also )?(?:fixes|closes|resolves)|also (?:fixed|closed|resolved)):? ", re.I
)
_IN_PART = re.compile(r"\b(?:part\w*|half|most|some|except|but|remain\w*)\b|'s ", re.IGNORECASE)


def find(forest: Forest, tasks: Iterable[Task]) -> Iterator[Doubt]:
    """Find the open tasks that the notes of some tasks call a copy, superseded or done."""
    for task in tasks:
        if task.is_cancelled:
            continue
        for sentence in all_sentences(task):
            if "?" not in sentence:
                yield from _copies(forest, task, sentence)
                yield from _overtaken(forest, task, sentence)


def _copies(forest: Forest, task: Task, sentence: str) -> Iterator[Doubt]:
    cue = _REPEATS.match(sentence)
    if not cue or not task.is_open or task.repeats:
        return
    phrase = sentence[cue.end() :]
    for other, is_sure in named(forest, task, phrase, is_firm=True):
        remark = phrase.replace(other.name, "").rpartition("]]")[2]
        if "same" in cue[0].lower() and _DIFFERS.search(remark):
            return
        if is_sure and (other.is_open or other.status == "done"):
            yield repetition(task, other)
            return


def _overtaken(forest: Forest, task: Task, sentence: str) -> Iterator[Doubt]:
    cue = _SUPERSEDES.match(sentence) or _SETTLES.match(sentence)
    if not cue or _IN_PART.search(sentence):
        return
    phrase = sentence[cue.end() :]
    others = list(cited(forest, task, phrase, is_firm=False))
    if not others and cue.re is _SUPERSEDES and cue["firm"]:
        others = [name.task for name in named(forest, task, phrase, is_firm=False)]
    for other in others:
        if not other.is_open or other.repeats:
            continue
        if cue.re is _SUPERSEDES:
            message = f"{task.label(other)} is said to supersede it"
            yield Doubt("obsolete", other, message, Remedy.CANCEL, task)
        elif task.status == "done" and not other.open_below:
            message = f"{task.label(other)}, which is done, is said to settle it too"
            yield Doubt("looks-done", other, message, Remedy.CLOSE, task)
