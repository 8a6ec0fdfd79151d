"""Parse dependencies that a task states in words, such as "blocked by X" and "blocks X".

The audit's rule in `waits` uses them to find dependencies that the plan does not record.
"""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from orgagent.org.blocks import without_verbatim
from orgagent.plan.doubts.labels import COUNTED, LABEL
from orgagent.plan.doubts.sieve import cues
from orgagent.plan.doubts.statements import all_sentences, entries
from orgagent.plan.task import Task

CUES = cues(
    "blocked blocker blockers wait waits waiting awaiting depends depend dependent dependency "
    "dependencies deps prerequisite prerequisites prereq prereqs requires needs after once until "
    "follow follows followup builds gated relies contingent pending held blocks unblocks before "
    "first soon phase when"
)

_LABEL_ENDS = r"[*_]*(?: ?::?)?[*_]* *"
_WAIT = re.compile(
    r"\b(?:(?P<held>blocked[ -](?:by|on|until)|wait(?:s|ing)? (?:for|on|until)|awaiting"
    r"|gated (?:on|by|behind)|held up by"
    r"|(?:on hold|holding|deferred|postponed|parked) (?:until|pending)"
    r"|blocked(?=[*_]* ?:))"
    r"|(?P<firm>depend(?:s|ent)?[ -](?:up)?on|(?:relies|contingent|builds) (?:up)?on"
    r"|follow-?(?:up|on) (?:to|of|from)|(?:comes?|goes|land|do (?:this|it)|only) after"
    r"|(?:(?:do|must) not|never|\w+n't|cannot) (?:start|begin|do|merge|ship)(?: this| it)? before"
    r"|(?:depends|dependenc(?:y|ies)|deps|prereq(?:uisite)?s?|blockers?|requires|needs|after)"
    r"(?=[*_]* ?:))"
    r"|(?P<need>requires|needs|pending|follows)|(?P<time>after|once|until|when|as soon as))\b"
    + _LABEL_ENDS,
    re.IGNORECASE,
)
# After "once" or "until", these show that the phrase is about a piece of work.
_GETS_DONE = re.compile(
    r"[^,;]{2,160}? (?:lands?|ships?|exists?|merges|(?:is|are|has been|have been|has|have) "
    r"(?:done|finished|complete|completed|merged|landed|shipped|implemented|fixed|resolved"
    r"|in place|ready|stable|working|built|deployed|signed off|approved))\b",
    re.IGNORECASE,
)
# "After the units are fitted" names the task "Fit the units".
_PASSIVE = re.compile(r"(?P<thing>[\w ]{2,60}?) (?:is|are|has been|have been) (?P<verb>\w+ed)\b")
# As in "after we have a parser", which speaks of the writer's own work.
_OWN_WORK = re.compile(
    r"(?:(?:we|i)(?:'ve| have| get| finish| do| land| merge| add| implement| complete| fix)"
    r"(?: got| done| finished)?|there(?:'s| is| are)|finishing|completing|landing|merging) ",
    re.IGNORECASE,
)
_COMES_FIRST = re.compile(
    r"(?:^|[(,;:] ?)(?:(?P<thing>[^(,;:]{2,200}?) (?:must|has to|needs to|should) "
    r"(?:be \w+|land|come|happen|go in)"
    r"|(?:(?:we|i) )?(?:(?:have|need|must|should)(?: to)? )?(?P<action>[^(,;:]{2,200})) first\b",
    re.IGNORECASE,
)
_COMES_BEFORE_THIS = re.compile(
    r"(?P<thing>.{2,200}?) (?:(?:must|has to|needs to|should) (?:be \w+|land|come|happen|go in) "
    r"before (?:or (?:\w+ ){1,2})?(?:this|we start|starting)|is a prerequisite(?! (?:for|of) [^t])"
    r"|blocks this)\b",
    re.IGNORECASE,
)
_REFERS_BACK = re.compile(r"it|that(?: \w+)?", re.IGNORECASE)
_USES = re.compile(rf"\b(?:from|(?:built|added|introduced|created) in) (?={COUNTED})")
_HOLDS_UP = re.compile(
    r"(?:^\W*|\b(?:this|it) (?:is |also )?(?:an? )?)(?:blocks|unblocks|prerequisite (?:for|of|to)"
    r"|(?:needed|required) (?:for|by|before)|do (?:this |it )?before"
    rf"|(?:must|should) (?:be done|happen|land|come) before)\b{_LABEL_ENDS}",
    re.IGNORECASE,
)
_DENIED = re.compile(
    r"(?:\b(?:not|no|never|nothing|was|were|had|without|if|unless)|n't)\b(?: \w+){0,2} *$", re.I
)
_OPENS_A_REMARK = re.compile(r"(?:^|\()\W*(?:(?:this|it) )?$", re.IGNORECASE)
# Before "depends on", this shows that the task is meant, unlike "The cache depends on".
_IS_ITS_SUBJECT = re.compile(
    r"(?:^|[^\w =~]|\b(?:this|it|we|i|task|work|feature|one|step|phase|and|but))\W*"
    r"(?:(?:is|are|am|s|re|m|a|also|still|now|currently|partly|\w+ly|should|must|will|can) )*$",
    re.IGNORECASE,
)
# And the same before "until" or "after", unlike "One test is skipped until".
_TIMES_THE_TASK = re.compile(
    r"(?:^|\(|\b(?:this|it|only|start|started|begin|proceed|wait|defer|hold|revisit|open|do)\b"
    r"(?: \w+){0,2})\W*$",
    re.IGNORECASE,
)

_HEADING = (
    r"(?:depends(?:[ _-]on)?|blocked[ _-](?:by|on)|dependencies|deps|prereq(?:uisite)?s?|blockers"
    r"|requires|waiting[ _-](?:for|on))"
)
# People fill properties of these names with words, which no dependency can be read from.
_NAME_OF_A_LIST = re.compile(rf"{_HEADING}:?", re.IGNORECASE)
# Such a name on a line of its own, over a list.
_LISTED = re.compile(
    rf"^[ \t*_-]*+{_HEADING} ?[*_:]+[ \t\r]*+(?P<items>(?:\n[ \t]*(?:[-+]|\d+[.)]) .*)+)",
    re.IGNORECASE | re.MULTILINE,
)
_ITEM = re.compile(r"^[ \t]*(?:[-+]|\d+[.)]) +(?!\[[Xx]\])(?:\[ \] )?(.*)", re.MULTILINE)
_ONLY_LABELS = re.compile(rf"(?:{LABEL}(?: |$))++")
_CITATION = re.compile(rf"\[\[|{LABEL}(?:,|\.?$|\. | \(| and )")
_LONGEST_PHRASE = 400
_LONGEST_DENIAL = 40
_MOST_WAITS = 200  # of one task; each has to be looked up


class Wait(NamedTuple):
    """Words that say what a task waits for."""

    phrase: str  # it opens by naming that
    is_firm: bool = True  # its cue, unlike "after" or "needs", is seldom about anything but a task
    is_held: bool = False  # it says that the task is held up now
    is_implied: bool = False  # the words may be about a detail, and not about the whole task
    is_listed: bool = False  # it stands under a label such as "Depends on:", and not in prose
    is_declared: bool = False  # a property of the owner's own lists it, by links or labels


def waits_of(task: Task) -> Iterator[Wait]:
    """What a task's title, notes, lists and properties say that it waits for."""
    return islice(chain(_in_lists(task), _in_sentences(task)), _MOST_WAITS)


def _in_sentences(task: Task) -> Iterator[Wait]:
    previous = ""
    for sentence in all_sentences(task):
        yield from _said_to_come_first(sentence, previous)
        previous = sentence
        for cue in _WAIT.finditer(sentence):
            # "Cannot start until" states a wait, where "is not blocked by" denies one.
            before = sentence[max(cue.start() - _LONGEST_DENIAL, 0) : cue.start()]
            if cue["time"] or not _DENIED.search(before):
                yield from _waits_after(cue, before)
        for cue in _USES.finditer(sentence):
            yield Wait(_phrase_after(cue), is_firm=False, is_implied=True)


def _in_lists(task: Task) -> Iterator[Wait]:
    for name, value in task.properties.items():
        if _NAME_OF_A_LIST.fullmatch(name):
            for item in _values(value):
                yield Wait(item, is_listed=True, is_declared=bool(_CITATION.match(item)))
    yield from (Wait(item, is_listed=True) for item in _listed(task))


def held_up_by(task: Task) -> Iterator[str]:
    """The phrases that open by naming work which is said to wait for the task."""
    for sentence in all_sentences(task):
        if cue := _HOLDS_UP.search(sentence):
            yield _phrase_after(cue)
    yield from _values(task.properties.get("BLOCKS", ""))


def _said_to_come_first(sentence: str, previous: str) -> Iterator[Wait]:
    # The search for a word is much quicker than the patterns.
    if " first" in sentence and (first := _COMES_FIRST.search(sentence)):
        yield Wait(first["thing"] or first["action"], is_firm=bool(first["thing"]))
    may_name_one = " before " in sentence or " prereq" in sentence or " blocks " in sentence
    if may_name_one and (earlier := _COMES_BEFORE_THIS.match(sentence)):
        thing = previous if _REFERS_BACK.fullmatch(earlier["thing"]) else earlier["thing"]
        yield Wait(thing, is_held=True)


def _waits_after(cue: re.Match[str], before: str) -> Iterator[Wait]:
    phrase = _phrase_after(cue)
    is_held = bool(cue["held"])
    is_implied = bool(cue["time"]) and not _TIMES_THE_TASK.search(before)
    if own_work := _OWN_WORK.match(phrase):
        yield Wait(phrase[own_work.end() :], is_held=is_held, is_implied=is_implied)
    elif cue["time"]:
        is_about_work = bool(_GETS_DONE.match(phrase))
        if cue["time"].lower() != "when":
            yield Wait(phrase, is_firm=is_about_work, is_implied=is_implied)
            if passive := _PASSIVE.match(phrase):
                yield Wait(f"{passive['verb']} {passive['thing']}", False, is_implied=is_implied)
        elif is_about_work:  # "when" mostly describes behaviour
            yield Wait(phrase, is_firm=False, is_implied=True)
    elif cue["need"]:
        is_firm = bool(_OPENS_A_REMARK.search(before))
        yield Wait(phrase, is_firm, is_implied=not is_firm)
    elif ":" in cue[0]:
        yield from (Wait(item, is_held=is_held, is_listed=True) for item in _values(phrase))
    else:
        is_its_own = bool(_IS_ITS_SUBJECT.search(before))
        is_firm = is_its_own or bool(_CITATION.match(phrase))
        yield Wait(phrase, is_firm, is_held, is_implied=not is_its_own)


def _phrase_after(cue: re.Match[str]) -> str:
    return cue.string[cue.end() : cue.end() + _LONGEST_PHRASE]


def _listed(task: Task) -> Iterator[str]:
    for entry in entries(task):
        body = without_verbatim(entry.body)
        if entry is not task and _NAME_OF_A_LIST.fullmatch(entry.name):
            yield from _ITEM.findall(body) or entry.prose.paragraphs
        for listing in _LISTED.finditer(body):
            yield from _ITEM.findall(listing["items"])


def _values(text: str) -> list[str]:
    """The items of a list on one line. The whole comes first, as a title may have a comma."""
    if "," in text:
        return [text, *text.split(", ")]
    if _ONLY_LABELS.fullmatch(text) and not re.match(COUNTED, text):
        return text.split()
    return [text] if text else []
