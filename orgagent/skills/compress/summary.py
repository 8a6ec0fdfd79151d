"""Word the summary of finished work by rule: counts first, then the facts that matter most."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import NamedTuple

from orgagent.api import Context, Task
from orgagent.api.plan import (
    abandonment,
    has_clock_table,
    is_abandoned,
    is_real_milestone,
    is_unverified,
    named_status,
    read_notes,
    worked_on,
)
from orgagent.api.text import format_minutes, listed
from orgagent.skills.compress.facts import (
    SummaryItem,
    has_forgotten_clock,
    hours_fact,
    setback_fact,
    verdict_fact,
    work_facts,
)
from orgagent.skills.compress.importance import Rank
from orgagent.skills.compress.length import MOST_LINES, line_count
from orgagent.skills.compress.selection import Selection, select
from orgagent.skills.compress.setbacks import Setback, merged, setbacks_of, short_name

_LEAD_PREFIX = "Summary: "
_MOST_LINKS = 2
_MOST_TITLES = 30
_LINES_FOR_TITLES = 3  # are kept free in the summary of archived work
# A stray fact or two among many tasks would give a skewed picture of the work.
_TASKS_PER_FIRM_FACT = 8
_TASKS_PER_REPORT = 2
_ENOUGH_FACTS = 2  # however many tasks there are
_MOST_LEFT_OUT_EACH = 10  # outcomes, for each one that is shown
_OFF_PLAN = (Rank.RETOLD, Rank.HOURS, Rank.DROPPED, Rank.LEFT_OUT)
_LONGEST_PIECE_OF_WORK = timedelta(days=365)
_FEWEST_TASKS = 2
_LEAST_MINUTES_A_TASK = 5  # less is the time that org-capture clocked, and not that of the work
_STATUS_WORDS = {
    "someday": "set aside",
    "waiting": "on hold",
}


class Summary(NamedTuple):
    """What is known of finished work. A model's wording is held to the same facts."""

    host: Task
    lead: str  # counts, dates and time spent
    facts: list[SummaryItem]  # the most important first
    setbacks: list[Setback]
    titles: list[str]  # of the children that were delivered
    task_count: int
    compares_time: bool  # the lead sets the clocks against the estimates
    has_sure_counts: bool  # they are right, and cover most of what is finished under the host

    @property
    def is_worth_writing(self) -> bool:
        """Whether it tells the owner enough that the folded outline does not."""
        if not self.has_sure_counts:
            return False
        if self.compares_time or any(fact.rank == Rank.NOT_DONE for fact in self.facts):
            return True
        if self._mostly_repeats_outline or not self._has_enough(self.facts):
            return False
        shown, left_out = self._selection(MOST_LINES)
        is_sample = all(fact.rank not in _OFF_PLAN for fact in shown)
        if is_sample and left_out > _MOST_LEFT_OUT_EACH * len(shown):
            return False
        return self._has_enough(shown)

    @property
    def _mostly_repeats_outline(self) -> bool:
        """Whether most notes are unfit to quote, and the few others tell of nothing unplanned."""
        news = [fact for fact in self.facts if fact.is_news]
        if any(fact.rank in _OFF_PLAN for fact in news):
            return False
        is_small = self.task_count <= _TASKS_PER_FIRM_FACT
        if is_small and any(fact.rank in (Rank.NOTABLE, Rank.STATED) for fact in news):
            return False
        return sum(fact.rank == Rank.UNFIT for fact in self.facts) >= len(news)

    @property
    def _is_one_piece_of_work(self) -> bool:
        """Whether the host has ended as a whole, and is no heading that tasks pass through."""
        if not (self.host.is_finished and is_real_milestone(self.host)):
            return False
        if self.task_count < _FEWEST_TASKS:
            return False
        if self.host.status or self.host.has_tag("milestone"):
            return True
        days = [day for task in self.host.subtree for day in worked_on(task)]
        return not days or max(days) - min(days) <= _LONGEST_PIECE_OF_WORK

    def _has_enough(self, facts: Sequence[SummaryItem]) -> bool:
        news = [fact for fact in facts if fact.is_news and fact.rank != Rank.VERDICT]
        if not self._is_one_piece_of_work:
            news = [fact for fact in news if not _is_side_fact(fact)]
        # A date or a standing list has no result of its own, and its tasks' are unrelated.
        if not is_real_milestone(self.host):
            return sum(not fact.is_plain_outcome for fact in news) >= _ENOUGH_FACTS
        firm = [fact for fact in news if fact.rank < Rank.REPORTED]
        if firm and len(firm) >= self.task_count / _TASKS_PER_FIRM_FACT:
            return True
        if len(firm) >= _ENOUGH_FACTS and not all(map(_is_side_fact, firm)):
            return True
        # Routine notes tell a story only together, and once the work is over.
        if not self.host.is_finished or len({fact.quote for fact in news}) < len(news):
            return False
        return self.task_count >= _FEWEST_TASKS and len(news) >= self.task_count / _TASKS_PER_REPORT

    @property
    def links(self) -> list[str]:
        """An item with the web links that the outcomes give, if they give any."""
        links = [link for fact in self.facts for link in fact.links]
        if not links:
            return []
        return [f"- Links: {' '.join(links[:_MOST_LINKS])}"]

    @property
    def lines(self) -> tuple[str, ...]:
        """The text that stands above the tasks."""
        items = self._selection(MOST_LINES).lines
        if self._fit([*items, *self.links], MOST_LINES):
            items += self.links
        return self.lead, *items

    @property
    def lines_with_titles(self) -> tuple[str, ...]:
        """The text that stands in place of archived tasks, whose titles are gone too."""
        items = self._selection(MOST_LINES - _LINES_FOR_TITLES).lines
        return self.with_titles([self.lead, *items])

    def with_titles(self, lines: Sequence[str]) -> tuple[str, ...]:
        """Add as many as fit of the titles that have no item of their own."""
        said = " ".join(lines)
        titles = [title for title in self.titles if f"- {title}: " not in said]
        label = "Also done" if len(titles) < len(self.titles) else "Done"
        for most in range(min(len(titles), _MOST_TITLES), 0, -1):
            item = f"- {label}: {listed(titles, most)}."
            if line_count([*lines, item], self.host) <= MOST_LINES:
                return *lines, item
        return tuple(lines)

    def _fit(self, items: Sequence[str], room: int) -> bool:
        return line_count([self.lead, *items], self.host) <= room

    def _selection(self, room: int) -> Selection:
        return select(self.facts, self.host, room - line_count([self.lead], self.host))


def _is_side_fact(fact: SummaryItem) -> bool:
    """Whether it tells of a piece of work, but is trivia among the unrelated tasks of a list."""
    return fact.rank in (Rank.HOURS, Rank.DROPPED) and not fact.is_shared


def is_group(task: Task) -> bool:
    """Whether a task has tasks under it, or had some that are now archived."""
    return bool(task.tasks_below or read_notes(task.text, "archived"))


def summarise(
    context: Context, host: Task, children: Sequence[Task], chosen: Mapping[Task, str] = {}
) -> Summary:
    """Sum up finished children with all their subtasks. Private ones are counted, never quoted.

    `chosen` gives, for some tasks, the words to quote as their outcome or their reason.
    """
    tasks = [task for child in children for task in context.forest.active(child)]
    quotable = [task for task in tasks if task.quotable_in(host)]
    setbacks: list[Setback] = []
    for task in quotable:
        setbacks += setbacks_of(task, chosen.get(task, ""))
    facts = work_facts(quotable, host, chosen) + [setback_fact(each) for each in merged(setbacks)]
    if not has_clock_table(host) and (hours := hours_fact(quotable)):
        facts.append(hours)
    if verdict := verdict_fact(host):
        facts.append(verdict)
    titles = []
    for child in children:
        if child.status in ("done", None) and child.quotable_in(host) and not is_abandoned(child):
            titles.append(short_name(child))
    counts = _counts(tasks, host)
    others = set(host.children).difference(children)
    uncounted = sum(other.tasks_below - other.open_below for other in others)
    if uncounted:
        counts += ", not counting subgroups"
    if any(other.is_open for other in others):
        counts += ", with others still open"
    task_count = sum(task.is_closed for task in tasks)
    is_miscounted = _has_unread_keywords(context, host) or _is_mostly_unmarked(host)
    parts = [counts, _period(quotable), _time_spent(quotable)]
    return Summary(
        host=host,
        lead=_LEAD_PREFIX + "; ".join(filter(None, parts)) + ".",
        facts=sorted(facts, key=lambda fact: fact.rank),
        setbacks=setbacks,
        titles=titles,
        task_count=task_count,
        compares_time=_estimates_match_clocks(quotable),
        has_sure_counts=not is_miscounted and uncounted <= task_count,
    )


def _counts(tasks: Sequence[Task], host: Task) -> str:
    """Say how many tasks ended in each way."""
    counts: Counter[str] = Counter()
    private = 0
    for task in tasks:
        if not task.is_closed:
            continue
        if not task.quotable_in(host):
            private += 1
        elif abandonment(task):
            counts["abandoned"] += 1
            continue
        counts[_status_word(task)] += 1
    words = sorted(counts, key=lambda word: (word != "done", -counts[word]))
    totals = ", ".join(f"{counts[word]} {word}" for word in words)
    unverified = sum(task.status == "done" and is_unverified(task) for task in tasks)
    remarks = {"private": private, "unverified": unverified}
    remark = ", ".join(f"{count} {word}" for word, count in remarks.items() if count)
    return f"{totals} ({remark})" if remark else totals


def _status_word(task: Task) -> str:
    if task.status == "closed":  # only its owner knows what the keyword means
        return f"closed as {task.keyword}"
    return _STATUS_WORDS.get(str(task.status), str(task.status))


def _has_unread_keywords(context: Context, host: Task) -> bool:
    """Whether a heading opens with a word such as WIP that the file has not made a keyword."""
    for node in context.forest.active(host)[1:]:
        word = node.heading.partition(" ")[0]
        if not node.status and word.isupper() and named_status(word, {}):
            return True
    return False


def _is_mostly_unmarked(host: Task) -> bool:
    """Under a plain heading, many items with no keyword are probably work that is not done."""
    unmarked = [child for child in host.children if not (child.status or child.tasks_below)]
    return not host.status and len(unmarked) > len(host.children) / 2


def _period(tasks: Sequence[Task]) -> str:
    """Give the first and last day of work, unless most tasks have no date."""
    closed = [task for task in tasks if task.is_closed]
    if sum(bool(worked_on(task)) for task in closed) < len(closed) / 2:
        return ""
    days = sorted(day for task in tasks for day in worked_on(task))
    if not days:
        return ""
    if days[0] == days[-1]:
        return f"on {days[0]}"
    return f"{days[0]} to {days[-1]}"


def _time_spent(tasks: Sequence[Task]) -> str:
    clocked = sum(task.clocked_minutes or 0 for task in tasks)
    if not clocked or any(map(has_forgotten_clock, tasks)):
        return ""
    is_too_little = clocked < _LEAST_MINUTES_A_TASK * sum(task.is_closed for task in tasks)
    if is_too_little and not _estimates_match_clocks(tasks):
        return ""
    text = f"{format_minutes(clocked)} clocked"
    if _estimates_match_clocks(tasks):
        estimated = sum(task.effort_minutes or 0 for task in tasks)
        text += f", {format_minutes(estimated)} estimated"
    return text


def _estimates_match_clocks(tasks: Sequence[Task]) -> bool:
    """Estimates are worth a comparison only where they cover the same work as the clocks."""
    clocked = [task for task in tasks if task.clocked_minutes]
    if any(map(has_forgotten_clock, clocked)):
        return False
    return bool(clocked) and clocked == [task for task in tasks if task.effort_minutes]
