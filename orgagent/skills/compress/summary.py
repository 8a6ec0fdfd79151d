"""Word the summary of finished work by rule, from the tasks' own outcomes, notes and clocks."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from orgagent.api import Context, Task
from orgagent.api.plan import (
    decisions,
    latest_note,
    opening,
    outcome,
    read_notes,
    web_links,
    worked_on,
)
from orgagent.api.text import STAMP, brief, format_minutes, listed
from orgagent.skills.compress.setbacks import (
    QUOTE_LENGTH,
    Setback,
    merged_lines,
    setbacks_of,
    stored_items,
)

_LEAD_PREFIX = "Summary: "
_LONGEST_OPENING = 110  # a longer first sentence is left out, and not cut short
_UNCUT = 999
_DESCRIBED_UP_TO = 12  # in a longer list, only a stated outcome earns a line of its own
_NAMED_IN_A_GROUP = 8
_MOST_DECISIONS = 10
_MOST_LINKS = 6
_LINKS_PER_TASK = 2
_BARE_DATE = re.compile(rf"^{STAMP} *")
_STATUS_WORDS = {
    "closed": "closed with unknown outcome",
    "someday": "set aside",
    "waiting": "on hold",
}


class Summary(NamedTuple):
    """A summary by its parts, so that a model's wording can replace some and be held to others."""

    lead: str  # counts, dates and time spent
    work: list[str]
    setbacks: list[Setback]
    decided: list[str]
    links: list[str]

    @property
    def lines(self) -> tuple[str, ...]:
        """The text as it is written into the file."""
        return self.lead, *self.work, *merged_lines(self.setbacks), *self.decided, *self.links


def is_group(task: Task) -> bool:
    """Whether a task has tasks under it, or had some that are now archived."""
    return bool(task.tasks_below or read_notes(task.text, "archived"))


def summarise(context: Context, host: Task, children: Sequence[Task]) -> Summary:
    """Sum up finished children. Private ones are counted, and never quoted."""
    # In a group that is still open, a finished subgroup has its own summary, and is only named.
    is_ongoing = not host.is_finished and host.status != "done"
    named_only = []
    described = []
    for child in sorted(children, key=lambda child: child.index):
        if is_ongoing and is_group(child):
            named_only.append(child)
        else:
            described.append(child)

    quotable = _quotable(_with_subtasks(context, described), host)
    setbacks: list[Setback] = []
    decided: dict[str, Task] = {}
    for task in quotable:
        setbacks += setbacks_of(task)
        decided |= dict.fromkeys(decisions(task), task)

    work = _work_lines(context, host, _quotable(described, host), decided)
    if groups := [child.name for child in _quotable(named_only, host)]:
        work.append(f"- Finished groups: {'; '.join(groups)}.")
    said = " ".join(work + [setback.line for setback in setbacks])
    return Summary(
        lead=_lead(_with_subtasks(context, children), host),
        work=work,
        setbacks=setbacks,
        decided=_decision_lines(decided, said),
        links=_link_lines(quotable, said),
    )


def _with_subtasks(context: Context, tops: Sequence[Task]) -> list[Task]:
    return [task for top in tops for task in context.forest.active(top)]


def _quotable(tasks: Sequence[Task], host: Task) -> list[Task]:
    return [task for task in tasks if task.quotable_in(host)]


def _lead(tasks: Sequence[Task], host: Task) -> str:
    """Say how many tasks ended in each way, when, and how long they took."""
    quotable = _quotable(tasks, host)
    counts = Counter(str(task.status) for task in tasks if task.is_closed)
    totals = ", ".join(
        f"{count} {_STATUS_WORDS.get(status, status)}" for status, count in counts.most_common()
    )
    private = counts.total() - sum(task.is_closed for task in quotable)
    if private:
        totals += f" ({private} private)"
    parts = [totals, _period(quotable), _time_spent(quotable)]
    return _LEAD_PREFIX + "; ".join(filter(None, parts)) + "."


def _period(tasks: Sequence[Task]) -> str:
    days = sorted(day for task in tasks for day in worked_on(task))
    if not days:
        return ""
    if days[0] == days[-1]:
        return f"on {days[0]}"
    return f"{days[0]} to {days[-1]}"


def _time_spent(tasks: Sequence[Task]) -> str:
    clocked = sum(task.clocked_minutes or 0 for task in tasks)
    if not clocked:
        return ""
    text = f"{format_minutes(clocked)} clocked"
    # Estimates are worth a comparison only where they cover the same work as the clocks.
    if all(bool(task.effort_minutes) == bool(task.clocked_minutes) for task in tasks):
        estimated = sum(task.effort_minutes or 0 for task in tasks)
        text += f", {format_minutes(estimated)} estimated"
    return text


def _work_lines(
    context: Context, host: Task, children: Sequence[Task], decided: Mapping[str, Task]
) -> list[str]:
    """Give a line to each done child of which something is known, and one to all the rest."""
    lines = []
    bare = []
    for child in children:
        if child.status not in ("done", None):
            continue
        said = _stated_outcome(child)
        if not said and len(children) <= _DESCRIBED_UP_TO and not is_group(child):
            said = _description(child, decided)
        details = " ".join(filter(None, [said, _contents(context, host, child)]))
        if details:
            lines.append(f"- {child.name.rstrip(':.')}: {details}")
        else:
            bare.append(child.name.rstrip("."))
    if bare:
        label = "Also done" if lines else "Done"
        lines.append(f"- {label}: {'; '.join(bare)}.")
    return lines


def _stated_outcome(task: Task) -> str:
    said = brief(_BARE_DATE.sub("", outcome(task) or latest_note(task)), QUOTE_LENGTH)
    leads_into_a_list = said.endswith(":")
    return "" if leads_into_a_list else said


def _description(task: Task, decided: Mapping[str, Task]) -> str:
    """Stand in for an outcome: the task's first decision, or else a short opening."""
    for decision, source in decided.items():
        if source is task:
            return brief(decision, QUOTE_LENGTH)
    first = brief(opening(task), _UNCUT)
    return first if len(first) <= _LONGEST_OPENING else ""


def _contents(context: Context, host: Task, group: Task) -> str:
    """Say what a finished subgroup held: in its owner's words if they edited its summary."""
    notes = read_notes(group.text)
    for note in notes:
        if note.edited and note.kind != "audit":
            unwrapped = " ".join(note.text.split())
            return brief(unwrapped.removeprefix(_LEAD_PREFIX), 2 * QUOTE_LENGTH)

    done = []
    for child in _quotable(context.forest.active_children(group), host):
        if child.status == "done" or (not child.status and child.tasks_below):
            done.append(child.name.rstrip("."))
    parts = []
    if done:
        parts.append(listed(done, _NAMED_IN_A_GROUP).removesuffix(".") + ".")
    for note in notes:
        if note.kind == "archived":
            lead = stored_items(note.text)[0]
            parts.append(f"Archived: {lead.removeprefix(_LEAD_PREFIX)}")
    return " ".join(parts)


def _decision_lines(decided: Mapping[str, Task], said: str) -> list[str]:
    """List the decisions that the lines above do not quote already."""
    lines = []
    for decision, task in decided.items():
        quote = brief(decision, QUOTE_LENGTH)
        if quote.rstrip(".") not in said:
            lines.append(f"- Decided in {task.name}: {quote}")
    left_out = len(lines) - _MOST_DECISIONS
    if left_out > 0:
        return [*lines[:_MOST_DECISIONS], f"- And {left_out} more decisions."]
    return lines


def _link_lines(tasks: Sequence[Task], said: str) -> list[str]:
    """List the web links that the lines above do not hold already."""
    links: dict[str, None] = {}
    for task in tasks:
        for link in web_links(task)[:_LINKS_PER_TASK]:
            if link not in said:
                links[link] = None
    if not links:
        return []
    return [f"- Links: {listed(list(links), _MOST_LINKS, ' ')}"]
