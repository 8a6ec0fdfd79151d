"""The text of a summary, made by rule."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from orgagent.api import Context, Task
from orgagent.org.notes import read_notes
from orgagent.org.timestamps import STAMP, format_minutes
from orgagent.plan.failures import failures
from orgagent.plan.outcomes import (
    brief,
    decisions,
    latest_note,
    note_text,
    opening,
    outcome,
    web_links,
    worked_on,
)
from orgagent.text.words import listed, times

_QUOTE = 160
_OPENING = 110
_DESCRIBED_UP_TO = 12  # in a longer list, only a stated outcome earns a line of its own
_NAMED_IN_A_GROUP = 8
_DECISIONS = 10
_LINKS = 6
_BARE_DATE = re.compile(rf"^{STAMP} *")
_SETBACK = ("- Cancelled", "- Failed", "- Set aside", "- Closed as")


class Summary(NamedTuple):
    lead: str
    work: list[str]
    setbacks: list[tuple[str, str]]  # a task's name, and the line about it
    decided: list[str]
    links: list[str]

    @property
    def lines(self) -> tuple[str, ...]:
        return self.lead, *self.work, *_merged(self.setbacks), *self.decided, *self.links


def _merged(setbacks: Sequence[tuple[str, str]]) -> list[str]:
    """Tasks that met the same end for the same reason share a line."""
    shared: dict[tuple[str, str], list[str]] = {}
    for name, line in setbacks:
        label, _, rest = line.partition(": ")
        name = name.rstrip(":.")
        shared.setdefault((label, rest.removeprefix(name)), []).append(name)
    return [f"{label}: {'; '.join(names)}{why}" for (label, why), names in shared.items()]


def summarise(context: Context, host: Task, children: Sequence[Task]) -> Summary:
    """Sum up finished children. In a group that is still open, finished subgroups speak for themselves."""
    named_only = [
        child
        for child in children
        if _is_group(child) and not host.is_finished and host.status != "done"
    ]
    told = sorted(set(children) - set(named_only), key=lambda child: child.index)
    counted = [node for child in children for node in context.forest.active(child)]
    shown = [
        node for child in told for node in context.forest.active(child) if node.quotable_in(host)
    ]
    setbacks = [setback for node in shown for setback in _setbacks(node)]
    decided = {text: node for node in shown for text in decisions(node)}
    work = list(_work(context, host, [child for child in told if child.quotable_in(host)], decided))
    if groups := [child.name for child in named_only if child.quotable_in(host)]:
        work.append(f"- Finished groups: {'; '.join(groups)}.")
    said = " ".join(work + [line for _, line in setbacks])
    unsaid = [
        f"- Decided in {node.name}: {quote}"
        for text, node in decided.items()
        if (quote := brief(text, _QUOTE)).rstrip(".") not in said
    ]
    links = [
        link
        for link in dict.fromkeys(link for node in shown for link in web_links(node)[:2])
        if link not in said
    ]
    return Summary(
        _lead(counted, [node for node in counted if node.quotable_in(host)]),
        work,
        setbacks,
        unsaid[:_DECISIONS]
        + (
            [f"- And {len(unsaid) - _DECISIONS} more decisions."]
            if len(unsaid) > _DECISIONS
            else []
        ),
        [f"- Links: {listed(links, _LINKS, ' ')}"] if links else [],
    )


def _is_group(task: Task) -> bool:
    return bool(task.tasks_below or read_notes(task.text, "archived"))


def _lead(nodes: Sequence[Task], shown: Sequence[Task]) -> str:
    counts = Counter(node.status for node in nodes if node.is_closed)
    words = {"closed": "closed with unknown outcome", "someday": "set aside", "waiting": "on hold"}
    parts = [
        ", ".join(
            f"{count} {words.get(str(status), status)}" for status, count in counts.most_common()
        )
    ]
    if hidden := counts.total() - sum(node.is_closed for node in shown):
        parts[0] += f" ({hidden} private)"
    if days := sorted(day for node in shown for day in worked_on(node)):
        parts.append(f"{days[0]} to {days[-1]}" if days[0] != days[-1] else f"on {days[0]}")
    if clocked := sum(node.clocked_minutes or 0 for node in shown):
        # Estimates are worth a comparison only where they cover the same work as the clocks.
        comparable = all(bool(node.effort_minutes) == bool(node.clocked_minutes) for node in shown)
        estimated = sum(node.effort_minutes or 0 for node in shown) if comparable else 0
        parts.append(
            f"{format_minutes(clocked)} clocked"
            + (f", {format_minutes(estimated)} estimated" if estimated else "")
        )
    return "Summary: " + "; ".join(filter(None, parts)) + "."


def _work(
    context: Context, host: Task, children: Sequence[Task], decided: dict[str, Task]
) -> Iterator[str]:
    bare = []
    described = False
    for child in children:
        if child.status not in ("done", None):
            continue
        said = brief(_BARE_DATE.sub("", outcome(child) or latest_note(child)), _QUOTE)
        said = "" if said.endswith(":") else said  # it only leads into a list
        if not said and len(children) <= _DESCRIBED_UP_TO and not _is_group(child):
            own = [text for text, node in decided.items() if node is child]
            said = (
                brief(own[0], _QUOTE)
                if own
                else first
                if len(first := brief(opening(child), 999)) <= _OPENING
                else ""
            )
        if details := " ".join(filter(None, [said, _inside(context, host, child)])):
            described = True
            yield f"- {child.name.rstrip(':.')}: {details}"
        else:
            bare.append(child.name.rstrip("."))
    if bare:
        yield f"- {'Also done' if described else 'Done'}: {'; '.join(bare)}."


def _inside(context: Context, host: Task, group: Task) -> str:
    """What a finished subgroup held: in its owner's words if they edited its summary."""
    notes = [note for note in read_notes(group.text) if note.kind != "audit"]
    if edited := [note for note in notes if note.edited]:
        return brief(" ".join(edited[0].text.split()).removeprefix("Summary: "), 2 * _QUOTE)
    children = [child for child in context.forest.active_children(group) if child.quotable_in(host)]
    done = [
        child.name.rstrip(".")
        for child in children
        if child.status == "done" or (not child.status and child.tasks_below)
    ]
    archived = [
        f"Archived: {_items(note.text)[0].removeprefix('Summary: ')}"
        for note in notes
        if note.kind == "archived"
    ]
    return " ".join(
        ([listed(done, _NAMED_IN_A_GROUP).removesuffix(".") + "."] if done else []) + archived
    )


def _setbacks(task: Task) -> Iterator[tuple[str, str]]:
    name = task.name.rstrip(":.")
    failed = failures(task)
    if task.is_closed and task.status != "done":
        # What went with a cancelled parent needs no line of its own.
        if not (task.is_cancelled and task.parent and task.parent.is_cancelled and not failed):
            label = {"cancelled": "Cancelled", "failed": "Failed", "someday": "Set aside"}.get(
                str(task.status)
            )
            stated = (
                outcome(task) or latest_note(task) or (note_text(failed[-1].text) if failed else "")
            )
            why = brief(stated or opening(task), _QUOTE).rstrip(".")
            yield (
                task.name,
                f"- {label or f'Closed as {task.keyword}'}: {name}{f' ({why})' if why else ''}.",
            )
    elif failed:
        why = brief(note_text(failed[-1].text), _QUOTE).rstrip(".")
        yield (
            task.name,
            f"- Failed {times(len(failed))} on the way: {name}{f' ({why})' if why else ''}.",
        )
    for note in read_notes(task.text, "archived"):
        yield from (
            (item.partition(": ")[2].partition(" (")[0], item)
            for item in _items(note.text)
            if item.startswith(_SETBACK)
        )


def _items(text: str) -> list[str]:
    return [" ".join(item.split()) for item in text.replace("\n- ", "\0- ").split("\0")]
