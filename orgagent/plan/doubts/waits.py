"""Waits that are stated only in words, and stated waits whose cause has gone."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from orgagent.org.blocks import without_verbatim
from orgagent.org.prose import sentences
from orgagent.org.syntax import LINK, without_links
from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.doubts.doubt import Doubt, Remedy
from orgagent.plan.doubts.sieve import cues
from orgagent.plan.doubts.titles import Terms, terms, title_terms
from orgagent.plan.forest import Forest
from orgagent.plan.links import Links
from orgagent.plan.log_notes import signed
from orgagent.plan.outcomes import latest_note
from orgagent.plan.task import PlanFile, Task

RULE = "unstated-dependency"
CUES = cues(
    "blocked blocker blockers wait waits waiting awaiting depends depend dependent dependency "
    "dependencies prerequisite prerequisites prereq prereqs requires needs after once until "
    "follow followup builds gated blocks unblocks before first soon"
)
# The opening of the note by which we record that a wait is over.
RELEASED = "No longer waits for"

_WAIT = re.compile(
    r"\b(?:(?P<held>blocked (?:by|on|until)|wait(?:s|ing)? (?:for|on|until)|awaiting|gated on)"
    r"|(?P<firm>depend(?:s|ent)? (?:up)?on|follow-?up (?:to|of)|builds on"
    r"|(?:depends|dependenc(?:y|ies)|prereq(?:uisite)?s?|blockers?|requires)(?=[*_]*:))"
    r"|requires|needs|(?P<time>after|once|until|as soon as))\b[*_]*:?[*_]* *",
    re.IGNORECASE,
)
_COMES_FIRST = re.compile(
    r"(?:(?:we|i) )?(?:have|need|must)(?: to)? (?P<action>.{4,200}) first\b"
    r"|(?P<thing>.{4,200}?) (?:must|has to|needs to|should) (?:be \w+|land|come|happen) first\b",
    re.IGNORECASE,
)
# As in "after we have a parser", which speaks of the writer's own work.
_OWN_WORK = re.compile(
    r"(?:(?:we|i)(?:'ve| have| get| finish| do| land| merge)(?: got| done| finished)?"
    r"|there(?:'s| is| are)|finishing|completing|landing|merging) ",
    re.IGNORECASE,
)
_COMES_BEFORE_THIS = re.compile(
    r"(?P<thing>.{2,200}?) (?:must|has to|needs to|should) (?:be \w+|land|come|happen|go in) "
    r"before (?:or (?:\w+ ){1,2})?(?:this|we start|starting)\b",
    re.IGNORECASE,
)
_REFERS_BACK = re.compile(r"it|that(?: \w+)?", re.IGNORECASE)
# People fill these with words, which no dependency can be read from.
_PROPERTIES = ("DEPENDS", "DEPENDS_ON", "DEPENDS-ON", "BLOCKED_BY", "BLOCKED-BY", "REQUIRES")
# A label on a line of its own, over a list.
_LISTED = re.compile(
    r"^[ \t*_]*+(?:depends on|blocked by|dependencies|prerequisites|blockers)[*_:]+[ \t\r]*+"
    r"(?P<items>(?:\n[ \t]*[-+] .*)+)",
    re.IGNORECASE | re.MULTILINE,
)
_ITEM = re.compile(r"\n[ \t]*[-+] +(?:\[ \] )?(.*)")
_HOLDS_UP = re.compile(
    r"(?:^\W*|\b(?:this|it) (?:is |also )?(?:an? )?)(?:blocks|unblocks|prerequisite (?:for|of)"
    r"|must (?:be done|happen|land|come) before)\b[*_]*:?[*_]* *",
    re.IGNORECASE,
)
_DENIED = re.compile(
    r"(?:\b(?:not|no|never|nothing|was|were|had|without|if|unless)|n't)\b(?: \w+){0,2} *$", re.I
)
_NAME_ENDS = re.compile(
    r"[;(]|[.,:](?: |$)| [-\u2013\u2014]+ | (?:is|are|has|have|was|lands?|ships?|exists?|works"
    r"|to (?:be|land|finish|ship)|being|first|above|below|which|because|so|before|since)\b"
)
_QUOTED_NAME = re.compile(r"(?:the )?([\"/*=~\u201c])(.{4,160}?)(?:\1|\u201d)(?!\w)")
# As in "API-12", "T3", "#41", "Phase 2" and "2.3".
_LABEL = r"(?:(?i:phase|step|task|milestone|stage|story) #?)?(?:[A-Z]+-?|#)?\d+(?:[.-]\d+)*[a-z]?"
_TITLE_LABEL = re.compile(rf"\[?({_LABEL})\b")
_NAMED_LABEL = re.compile(rf"[\[=~]?({_LABEL})\b[]=~]?")
_LABEL_AS_ID = re.compile(r"ID:[ \t]+[A-Za-z]+-?\d[\d.-]*[a-z]?\s")
_BEFORE_A_NAME = re.compile(r"^(?:the )?(?:(?:tasks?|issues?|tickets?) (?=[\[A-Z#]))?")
_AND = re.compile(r"(?: *\([^)]*\))?(?:,? (?:and|&|\+)|,) +(?:on |by |for )?")
_LONGEST_PHRASE = 400
_LONGEST_DENIAL = 40
_RARE = 30  # titles, at most, that have the term
_MOST_STEPS = 500  # through the dependencies, in search of one task
_FIRM_SHARE = 0.5  # of a title's terms that the words after "depends on" must name
_LOOSE_SHARE = 0.75  # and those after "once" or "needs", which mostly speak of other things


class _Wait(NamedTuple):
    phrase: str  # it opens by naming what is waited for
    is_firm: bool  # its cue, unlike "after" or "needs", is seldom about anything but a task
    is_held: bool  # it says that the task is held up now


def find(forest: Forest, tasks: Iterable[Task]) -> Iterator[Doubt]:
    """Find the waits that some open tasks' notes state: their own, and those that they cause."""
    seen: set[frozenset[Task | None]] = set()
    for task in tasks:
        for doubt in (*own_waits(forest, task), *_waits_for_it(forest, task)):
            pair = frozenset((doubt.task, doubt.other))
            if pair not in seen:
                seen.add(pair)
                yield doubt


def own_waits(forest: Forest, task: Task) -> Iterator[Doubt]:
    """Find the tasks that an open task says it waits for, where no dependency says the same."""
    seen = set()
    for wait in _stated_waits(task):
        for other in _named(forest, task, wait.phrase, wait.is_firm):
            if other not in seen and (doubt := _judge(forest, task, other, wait.is_held)):
                seen.add(other)
                yield doubt


def _stated_waits(task: Task) -> Iterator[_Wait]:
    previous = ""
    for sentence in _sentences(task):
        # The search for the word is much the quicker of the two.
        if " before " in sentence and (earlier := _COMES_BEFORE_THIS.match(sentence)):
            thing = previous if _REFERS_BACK.fullmatch(earlier["thing"]) else earlier["thing"]
            yield _Wait(thing, is_firm=True, is_held=False)
        previous = sentence
        if first := _COMES_FIRST.match(sentence):
            yield _Wait(first["action"] or first["thing"], is_firm=False, is_held=False)
        for cue in _WAIT.finditer(sentence):
            # "Cannot start until" states a wait, where "is not blocked by" denies one.
            before = sentence[max(cue.start() - _LONGEST_DENIAL, 0) : cue.start()]
            if cue["time"] or not _DENIED.search(before):
                phrase = sentence[cue.end() : cue.end() + _LONGEST_PHRASE]
                yield _wait_after(cue, phrase)
    for item in _listed_waits(task):
        yield _Wait(item, is_firm=True, is_held=False)


def _wait_after(cue: re.Match[str], phrase: str) -> _Wait:
    is_held = bool(cue["held"])
    if own_work := _OWN_WORK.match(phrase):
        return _Wait(phrase[own_work.end() :], is_firm=True, is_held=is_held)
    return _Wait(phrase, is_firm=is_held or bool(cue["firm"]), is_held=is_held)


def _listed_waits(task: Task) -> Iterator[str]:
    for name in _PROPERTIES:
        if value := task.properties.get(name):
            yield from value.split(", ")
    for entry in _entries(task):
        for listing in _LISTED.finditer(without_verbatim(entry.body)):
            yield from _ITEM.findall(listing["items"])


def _entries(task: Task) -> Iterator[Task]:
    """The task, and the subheadings with no keyword into which its description is divided."""
    yield task
    for child in task.children:
        if is_description(child) and not child.is_protected and child.quotable_in(task):
            yield child


def is_description(entry: Task) -> bool:
    """Whether a headline, such as "Notes", only holds text about the one above it."""
    return not (entry.status or entry.tasks_below)


def _waits_for_it(forest: Forest, task: Task) -> Iterator[Doubt]:
    for sentence in _sentences(task):
        cue = _HOLDS_UP.search(sentence)
        if not cue:
            continue
        phrase = sentence[cue.end() : cue.end() + _LONGEST_PHRASE]
        for other in _named(forest, task, phrase, is_firm=False):
            if other.is_open and not other.is_protected and _is_unstated(forest, other, task):
                message = (
                    f"{task.label(other)} is said to hold it up, and is not among its dependencies"
                )
                yield Doubt(RULE, other, message, Remedy.DEPEND, task)


def _sentences(task: Task) -> Iterator[str]:
    yield task.title
    paragraphs = [latest_note(task)]
    for entry in _entries(task):
        paragraphs += entry.prose.paragraphs
    for paragraph in paragraphs:
        # A link's text may well have a full stop in it.
        yield from [paragraph] if "[[" in paragraph else sentences(paragraph)


def _judge(forest: Forest, task: Task, other: Task, is_held: bool) -> Doubt | None:
    name = other.label(task)
    if other.is_open or other.open_below:
        if not _is_unstated(forest, task, other) or not forest.is_active(other):
            return None
        message = f"it says that it waits for {name}, which is not among its dependencies"
        return Doubt(RULE, task, message, Remedy.DEPEND, other)
    # The verdict on a task that is marked as waiting says these things.
    if task.status == "waiting" or _requires(forest, task, other):
        return None
    if other.is_cancelled:
        message = f"it says that it waits for {name}, which is cancelled"
        return Doubt(RULE, task, message, Remedy.HOLD, other)
    if is_held and other.is_finished and signed(RELEASED) not in task.text:
        message = f"it says that it waits for {name}, which is done"
        return Doubt(RULE, task, message, Remedy.RELEASE, other)
    return None


def _is_unstated(forest: Forest, task: Task, other: Task) -> bool:
    """Whether the plan orders the two in neither direction."""
    return not (_requires(forest, task, other) or _requires(forest, other, task))


def _requires(forest: Forest, task: Task, other: Task) -> bool:
    """Whether the stated dependencies lead from the task to the other."""
    graph = forest.derived(DependencyGraph)
    seen = {task}
    pending = [task]
    while pending and len(seen) < _MOST_STEPS:
        for need in graph.prerequisites(pending.pop()):
            if not need.target or need.target in seen:
                continue
            if need.target.contains(other):
                return True
            seen.add(need.target)
            pending.append(need.target)
    return False


def _named(forest: Forest, task: Task, phrase: str, is_firm: bool) -> Iterator[Task]:
    """Yield the work that a phrase opens by naming: by links, by labels, or by one title."""
    found: list[Task | None] = []
    rest = _BEFORE_A_NAME.sub("", phrase)
    while name := LINK.match(rest) or _NAMED_LABEL.match(rest):
        if name.re is LINK:
            found.append(_linked(forest, task.file, name[1]))
        elif is_firm or not name[1].replace(".", "").isdigit():
            found.append(_labelled(task.file, name[1]))
        joint = _AND.match(rest, name.end())
        if not joint:
            break
        rest = rest[joint.end() :]
    if not any(found):
        found.append(_by_words(task, without_links(phrase), is_firm))
    for other in found:
        is_work = other and (other.status or other.tasks_below)
        if other and is_work and not (other.contains(task) or task.contains(other)):
            yield other


def _linked(forest: Forest, file: PlanFile, link: str) -> Task | None:
    if link.startswith("id:"):
        return forest.with_id(link.removeprefix("id:"))
    return forest.derived(Links).resolve(file, link)


def _labelled(file: PlanFile, label: str) -> Task | None:
    """The one task of the file that has the label at the start of its title, or as an ID."""
    key = _label_key(label)
    return _only(file.derived(_by_label).get(key) or file.derived(_by_id).get(key, []))


def _by_words(task: Task, phrase: str, is_firm: bool) -> Task | None:
    """The one task of the file whose title the words name well enough."""
    if in_quotes := _QUOTED_NAME.match(phrase):
        wanted = terms(in_quotes[2])
    else:
        wanted = terms(_NAME_ENDS.split(phrase, maxsplit=1)[0])
    if len(wanted) < (1 if is_firm else 2):
        return None
    index = task.file.derived(_by_term)
    holders = min((index.get(term, []) for term in wanted), key=len)
    if len(holders) > _RARE:
        return None
    titles = task.file.derived(title_terms)
    fitting = [other for other in holders if other is not task and wanted <= titles[other]]
    exact = [other for other in fitting if wanted == titles[other]]
    other = _only(exact or fitting)
    least = _FIRM_SHARE if is_firm else _LOOSE_SHARE
    if other and _share(wanted, titles[other]) >= least:
        return other
    return None


def _share(part: Terms, whole: Terms) -> float:
    return len(part) / len(whole)


def _only(tasks: list[Task]) -> Task | None:
    return tasks[0] if len(tasks) == 1 else None


def _by_term(file: PlanFile) -> dict[str, list[Task]]:
    index = defaultdict(list)
    for task, own in file.derived(title_terms).items():
        for term in own:
            index[term].append(task)
    return index


def _by_label(file: PlanFile) -> dict[str, list[Task]]:
    index = defaultdict(list)
    for task in file.active[1:]:
        if label := _TITLE_LABEL.match(task.name):
            index[_label_key(label[1])].append(task)
    return index


def _by_id(file: PlanFile) -> dict[str, list[Task]]:
    index = defaultdict(list)
    for task in file.matching(_LABEL_AS_ID):
        for name in {task.properties.get("ID"), task.properties.get("CUSTOM_ID")}:
            if name:
                index[_label_key(name)].append(task)
    return index


def _label_key(label: str) -> str:
    return label.casefold().replace("#", "").removeprefix("task ")
