"""For `compress`: collect and rank the facts that a summary of finished tasks could mention.

These are what the tasks say beyond their titles, such as outcomes, decisions and setbacks.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from orgagent.api import Task
from orgagent.api.plan import checkboxes, close_reason, gives_up, is_abandoned, read_notes
from orgagent.api.text import WEB_LINK, clocks, format_minutes, listed
from orgagent.skills.compress.importance import (
    Rank,
    is_about_code,
    rank_of_result,
    restates_title,
    stands_alone,
)
from orgagent.skills.compress.results import (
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
_BOX_LENGTH = 100
_BOXES_NAMED = 3
_COUNTS = re.compile(r"^Summary: (?:\d+ [^.]*\. (?:- )?(?=\S))?")
_BRIEF_NAME_LENGTH = 40
_SEVERAL = 3
_FEWEST_CLOCKED = 5  # tasks; among fewer, the longest is no news
_LARGE_SHARE = 0.15
_LONG_ENOUGH = 4 * 60  # minutes, for the longest task to be worth naming
_LONGEST_SITTING = 12 * 60  # minutes; a longer clock was probably left running
_REMARK = re.compile(r" \([^()]{1,30}\)")
_SAYS_IT_WAS_DECIDED = re.compile(
    r"(?:\w+,? ){0,3}(?:we|i)\b|(?:chose|agreed|settled|opted|went with|decided)\b", re.IGNORECASE
)


class SummaryItem(NamedTuple):
    """One item of a summary."""

    rank: Rank
    line: str
    links: tuple[str, ...] = ()  # the web links that its quote lost
    task: Task | None = None  # for an outcome or a decision
    brief_line: str = ""  # for when room is short
    is_about_code: bool = False
    is_shared: bool = False  # several tasks met this end for one reason

    @property
    def is_news(self) -> bool:
        """Whether it tells the owner something that the outline does not."""
        return self.rank < Rank.UNEXPLAINED

    @property
    def is_plain_outcome(self) -> bool:
        """Whether it only tells how a task went as planned."""
        return self.rank in (Rank.STATED, Rank.REPORTED)

    @property
    def quote(self) -> str:
        """What it says, without the task that it is about."""
        return self.line.rpartition(": ")[2]

    def in_brief(self) -> "SummaryItem":
        """The same fact in its fewest words."""
        return self._replace(line=self.brief_line or self.line)


def setback_fact(setback: Setback) -> SummaryItem:
    """Rank a setback."""
    if setback.label == SetbackLabel.NOT_DONE:
        return SummaryItem(Rank.NOT_DONE, setback.line)
    rank = Rank.DROPPED if setback.has_reason else Rank.UNEXPLAINED
    return SummaryItem(rank, setback.line, is_shared=setback.task_count >= _SEVERAL)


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
    if retelling := retelling_of(task):
        name = _name_under(task, host)
        yield SummaryItem(Rank.RETOLD, _item(name, quote(retelling, _QUOTE_LENGTH)))
        return
    result = _result_fact(task, host, chosen)
    decisions = list(_decision_facts(task, host, said=result.line if result else ""))
    if result and not (decisions and result.rank >= Rank.REPORTED):
        yield result
    yield from decisions
    if not task.status:
        return
    if declined := _declined_boxes(task):
        yield SummaryItem(Rank.LEFT_OUT, _item(_name_under(task, host), declined))
    # A note on how it ended is later word than a box that nobody ticked.
    elif not close_reason(task) and (unticked := _unticked_boxes(task)):
        yield SummaryItem(Rank.UNTICKED, _item(_name_under(task, host), unticked))


def _result_fact(task: Task, host: Task, chosen: str) -> SummaryItem | None:
    result = chosen
    if task.status and not chosen:
        result = result_of(task)
    said = quote(result, _QUOTE_LENGTH)
    if not said or echoes_title(said, task):
        return None
    name = _name_under(_nearest_task(task, host), host)
    return SummaryItem(
        rank=rank_of_result(said, task),
        line=_item(name, said),
        links=tuple(link[0] for link in WEB_LINK.finditer(result) if link[0] not in said),
        task=task,
        brief_line=_item(_brief_name(name), main_clause(said)),
        is_about_code=is_about_code(said),
    )


def _decision_facts(task: Task, host: Task, said: str) -> Iterator[SummaryItem]:
    owner = _nearest_task(task, host)
    name = _name_under(owner, host)
    for decision in decisions_in(task):
        decided = quote(decision, _QUOTE_LENGTH)
        if decided.endswith("..."):
            decided = main_clause(decided)
        if decided in said or not is_informative(decided, owner):
            continue
        is_in_outline = decision in task.name or any(
            restates_title(decided, each) for each in (owner, host)
        )
        yield SummaryItem(
            rank=Rank.UNFIT if is_in_outline or not stands_alone(decided) else Rank.DECISION,
            line=_decision_item(name, decided),
            task=owner,
            brief_line=_decision_item(_brief_name(name), main_clause(decided)),
        )


def verdict_fact(host: Task) -> SummaryItem | None:
    """Quote the note with which the host itself was closed, which a folded drawer would hide."""
    result = result_of(host) if host.status == "done" else ""
    if not (result and any(result in entry.text for entry in host.prose.log)):
        return None
    said = quote(result, _QUOTE_LENGTH)
    if not (is_informative(said, host) and stands_alone(said)):
        return None
    return SummaryItem(Rank.VERDICT, _item("Overall", said))


def hours_fact(tasks: Sequence[Task]) -> SummaryItem | None:
    """Name the tasks that took a large part of the clocked time, if a few of many did."""
    minutes = {task: task.clocked_minutes for task in tasks if task.clocked_minutes}
    if len(minutes) < _FEWEST_CLOCKED:
        return None
    total = sum(minutes.values())
    longest = sorted(minutes, key=minutes.__getitem__, reverse=True)[:2]
    large = [task for task in longest if minutes[task] >= _LARGE_SHARE * total]
    if not large or minutes[large[0]] < max(2 * total / len(minutes), _LONG_ENOUGH):
        return None
    if any(map(has_forgotten_clock, large)):
        return None
    named = [f"{short_name(task)} ({format_minutes(minutes[task])})" for task in large]
    return SummaryItem(Rank.HOURS, _item("Most time", "; ".join(named)))


def has_forgotten_clock(task: Task) -> bool:
    """Whether one of its clocks ran for too long to have been work."""
    return any((clock.minutes or 0) > _LONGEST_SITTING for clock in clocks(task.body))


def _declined_boxes(task: Task) -> str:
    declined = []
    for box in checkboxes(task):
        if gives_up(box.rest, box.label):
            declined.append(f"{_quoted(box.label)} ({quote(box.rest, _QUOTE_LENGTH)})")
    return f"done, except {listed(declined, _BOXES_NAMED)}" if declined else ""


def _unticked_boxes(task: Task) -> str:
    boxes = checkboxes(task)
    unticked = [_quoted(box.label) for box in boxes if not box.is_ticked]
    # Where no box is ticked, the owner does not tick them.
    if 0 < len(unticked) < len(boxes):
        return f"closed without ticking {listed(unticked, _BOXES_NAMED)}"
    return ""


def _quoted(label: str) -> str:
    """A box's label in few words. A remark such as "(later)" may be why it is open, and stays."""
    short = shortened(label, _BOX_LENGTH)
    remark = _REMARK.match(label, len(short))
    return f'"{short}{remark[0]}"' if remark else f'"{short}"'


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
