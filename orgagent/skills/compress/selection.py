"""For `compress`: choose which facts about finished tasks fit in the summary's line limit."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from orgagent.api import Task
from orgagent.skills.compress.facts import SummaryItem
from orgagent.skills.compress.importance import Rank, weight_of
from orgagent.skills.compress.length import line_count

_MOST_CANDIDATES = 20  # facts that are tried for the room that is left
# A few of many facts of these ranks would be an arbitrary sample, and not the story of the work.
_ALL_OR_NONE = (Rank.REPORTED, Rank.DROPPED, Rank.DECISION, Rank.NOTABLE)
_MOST_OF = 0.75


class Selection(NamedTuple):
    """The facts that a summary shows, and how many that matter it does not."""

    shown: list[SummaryItem]
    left_out: int = 0

    @property
    def lines(self) -> list[str]:
        """The items of the summary's list."""
        lines = [fact.line for fact in self.shown]
        if self.left_out:
            lines.append(f"- And {self.left_out} more, noted in the tasks.")
        return lines


def select(facts: Sequence[SummaryItem], host: Task, room: int) -> Selection:
    """Fill so many lines from ranked facts. To say all briefly is better than some in full."""
    news = [fact for fact in facts if fact.is_news]
    if _all_fit(news, host, room):
        fitting = [fact for fact in facts if fact.rank != Rank.UNFIT]
        return Selection(_as_many_as_fit(fitting, host, room))
    news = [fact.in_brief() for fact in news]
    if _all_fit(news, host, room):
        return Selection(news)

    room -= 1  # for the count of the others
    candidates = [fact for fact in news if not (fact.is_plain_outcome and fact.is_about_code)]
    for rank in _ALL_OR_NONE:
        shown = _as_many_as_fit(candidates, host, room)
        if _count(shown, rank) < _MOST_OF * _count(news, rank):
            candidates = [fact for fact in candidates if fact.rank != rank or fact.is_shared]
    shown = _as_many_as_fit(candidates, host, room)
    return Selection(shown, left_out=len(news) - len(shown))


def _count(facts: Sequence[SummaryItem], rank: Rank) -> int:
    return sum(fact.rank == rank for fact in facts)


def _all_fit(facts: Sequence[SummaryItem], host: Task, room: int) -> bool:
    return len(facts) <= room and line_count([fact.line for fact in facts], host) <= room


def _as_many_as_fit(facts: Sequence[SummaryItem], host: Task, room: int) -> list[SummaryItem]:
    chosen: list[SummaryItem] = []
    for fact in _alternating(facts)[:_MOST_CANDIDATES]:
        if _all_fit([*chosen, fact], host, room):
            chosen.append(fact)
    return [fact for fact in facts if fact in chosen]


def _alternating(facts: Sequence[SummaryItem]) -> list[SummaryItem]:
    """Order facts so that no one rank, and no one task, crowds out the others."""
    by_rank: Counter[Rank] = Counter()
    by_task: Counter[Task | None] = Counter()
    turns = {}
    for fact in sorted(facts, key=_weight):
        repeats_task = fact.task is not None and by_task[fact.task] > 0
        by_task[fact.task] += 1
        if repeats_task:
            turns[fact] = len(facts)
        elif fact.rank == Rank.NOT_DONE:
            turns[fact] = 0
        else:
            turns[fact] = by_rank[fact.rank]
            by_rank[fact.rank] += 1
    return sorted(facts, key=lambda fact: (not fact.is_news, turns[fact]))


def _weight(fact: SummaryItem) -> tuple[object, ...]:
    if fact.task is None:
        return fact.rank, not fact.is_shared
    return fact.rank, False, weight_of(fact.task)
