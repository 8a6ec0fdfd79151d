"""Collect what finished tasks say beyond their titles, and rank it for a summary."""

import re
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from orgagent.api import Task
from orgagent.api.plan import checkboxes, gives_up, is_abandoned, outcome, read_notes
from orgagent.api.text import WEB_LINK, listed
from orgagent.skills.compress.results import (
    AMOUNT,
    decisions_in,
    echoes_title,
    is_informative,
    main_clause,
    quote,
    result_of,
    shortened,
)
from orgagent.skills.compress.setbacks import Setback, SetbackLabel, short_name
from orgagent.skills.shared.finished_work import author_of

_QUOTE_LENGTH = 130
_BOX_LENGTH = 60
_BOXES_NAMED = 3
_COUNTS = re.compile(r"^Summary: (?:\d+ [^.]*\. (?:- )?(?=\S))?")
_BRIEF_NAME_LENGTH = 40
_SAYS_IT_WAS_DECIDED = re.compile(
    r"(?:\w+,? ){0,3}(?:we|i)\b|(?:chose|agreed|settled|opted|went with|decided)\b", re.IGNORECASE
)


class Rank(IntEnum):
    """How much a fact matters to the plan's owner. The lowest comes first."""

    NOT_DONE = 0  # the outline says the opposite
    RETOLD = 1  # what a person, a model or an agent made of a whole subgroup
    DECISION = 2
    MEASURED = 3  # an outcome with a figure in it
    DROPPED = 4  # with the reason
    LEFT_OUT = 5  # a part of a task that was done
    STATED = 6  # an outcome that is marked as one
    REPORTED = 7  # an outcome that is known only by its wording
    # The rest are no reason for a summary, and only fill one up.
    UNEXPLAINED = 8  # dropped, as the outline shows
    POINTER = 9  # such as "Done in commit 77ab"


class SummaryItem(NamedTuple):
    """One item of a summary."""

    rank: Rank
    line: str
    links: tuple[str, ...] = ()  # the web links that its quote lost
    task: Task | None = None  # for an outcome or a decision
    brief_line: str = ""  # for when room is short

    @property
    def is_news(self) -> bool:
        """Whether it tells the owner something that the outline does not."""
        return self.rank < Rank.UNEXPLAINED

    @property
    def is_plain_outcome(self) -> bool:
        """Whether it only tells how a task went as planned."""
        return self.rank in (Rank.STATED, Rank.REPORTED)

    def in_brief(self) -> "SummaryItem":
        """The same fact in its fewest words."""
        return self._replace(line=self.brief_line or self.line)


def setback_fact(setback: Setback) -> SummaryItem:
    """Rank a setback."""
    if setback.label == SetbackLabel.NOT_DONE:
        return SummaryItem(Rank.NOT_DONE, setback.line)
    return SummaryItem(Rank.DROPPED if setback.has_reason else Rank.UNEXPLAINED, setback.line)


def work_facts(tasks: Sequence[Task], host: Task, chosen: Mapping[Task, str]) -> list[SummaryItem]:
    """Return the outcomes and decisions of the tasks, with those of higher tasks first."""
    facts: dict[str, SummaryItem] = {}
    for task in sorted(tasks, key=lambda task: task.level):
        if _was_given_up(task, host):
            continue
        for fact in _facts_of(task, host, chosen.get(task, "")):
            facts.setdefault(fact.line, fact)
    return list(facts.values())


def retelling_of(task: Task) -> str:
    """Return the task's stored summary without its counts, unless the rules wrote it."""
    for note in read_notes(task.text, "summary"):
        if author_of(note) != "rule":
            return _COUNTS.sub("", " ".join(note.text.split()))
    return ""


def _was_given_up(task: Task, host: Task) -> bool:
    """What is decided or noted inside dropped work is no result of the plan."""
    owner = _nearest_task(task, host)
    return owner.is_closed and (owner.status != "done" or is_abandoned(owner))


def _nearest_task(node: Task, host: Task) -> Task:
    while not node.status and node.parent and node.parent is not host:
        node = node.parent
    return node


def _facts_of(task: Task, host: Task, chosen: str) -> Iterator[SummaryItem]:
    owner = _nearest_task(task, host)
    name = _name_under(owner, host)
    brief_name = _brief_name(name)
    if retelling := retelling_of(task):
        yield SummaryItem(
            Rank.RETOLD, _item(_name_under(task, host), quote(retelling, _QUOTE_LENGTH))
        )
        return
    result = chosen
    if task.status and not chosen:
        result = result_of(task)
    said = quote(result, _QUOTE_LENGTH)
    if said and not echoes_title(said, task):
        links = tuple(link[0] for link in WEB_LINK.finditer(result) if link[0] not in said)
        brief_line = _item(brief_name, main_clause(said))
        yield SummaryItem(_rank_of_result(said, task), _item(name, said), links, task, brief_line)
    for decision in decisions_in(task):
        decided = quote(decision, _QUOTE_LENGTH)
        if decided.endswith("..."):
            decided = main_clause(decided)
        if decided not in said and is_informative(decided, owner):
            line = _decision_item(name, decided)
            brief_line = _decision_item(brief_name, main_clause(decided))
            yield SummaryItem(Rank.DECISION, line, task=owner, brief_line=brief_line)
    if task.status and (left_out := _left_out(task)):
        yield SummaryItem(Rank.LEFT_OUT, _item(name, left_out))


def _rank_of_result(said: str, task: Task) -> Rank:
    if not is_informative(said, task) or said.endswith("..."):
        return Rank.POINTER
    if AMOUNT.search(said):
        return Rank.MEASURED
    return Rank.STATED if outcome(task) else Rank.REPORTED


def _left_out(task: Task) -> str:
    """Name the boxes of a done task that were declined, or else those that were left open."""
    boxes = checkboxes(task)
    declined = []
    for box in boxes:
        if gives_up(box.rest, box.label):
            declined.append(f"{_quoted(box.label)} ({quote(box.rest, _QUOTE_LENGTH)})")
    if declined:
        return f"done, except {listed(declined, _BOXES_NAMED)}"
    unticked = [_quoted(box.label) for box in boxes if not box.is_ticked]
    # Where no box is ticked, the owner does not tick them.
    if 0 < len(unticked) < len(boxes):
        return f"closed without ticking {listed(unticked, _BOXES_NAMED)}"
    return ""


def _quoted(label: str) -> str:
    return f'"{shortened(label, _BOX_LENGTH)}"'


def _name_under(task: Task, host: Task) -> str:
    """Name a task. One word, such as "Tests", needs its parent's name too."""
    name = short_name(task)
    if " " in name or not name.isascii() or task.parent in (host, None):
        return name
    assert task.parent
    return f"{short_name(task.parent)} / {name}"


def _brief_name(name: str) -> str:
    """The first clause of a long name. A name that is cut anywhere else is hard to read."""
    clause = shortened(name, _BRIEF_NAME_LENGTH)
    return name if clause.endswith("...") else clause


def _decision_item(name: str, decided: str) -> str:
    if _SAYS_IT_WAS_DECIDED.match(decided):
        return _item(name, decided)
    return _item(f"Decided ({name})", decided)


def _item(subject: str, text: str) -> str:
    stop = "" if text.endswith((".", "!", "?", "\u3002")) else "."
    return f"- {subject}: {text}{stop}"
