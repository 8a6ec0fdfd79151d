"""A summary in a model's words, held to what the tasks say."""

import re
from collections.abc import Sequence
from typing import Annotated

import msgspec

from orgagent.api import Context, ModelError, Task
from orgagent.org.prose import WEB_LINK
from orgagent.plan.context import SMALLEST_BUDGET, heading, what_came_of
from orgagent.plan.outcomes import decisions
from orgagent.skills.compress.summary import Summary, summarise
from orgagent.skills.shared.prompts import in_parts, words
from orgagent.text.tokens import clip

_NUMBER = re.compile(r"\d+(?:[-:.,/]\d+)*")
_NUMBER_WORDS = [
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
]
_CALENDAR = re.compile(
    r"\b(?:January|February|March|April|June|July|August|September|October|November|December|\w+day)\b"
)
_ADDRESS = re.compile(r"\[\[([^][]+)\]|\b(?:www\.\S*\w|[a-z]+://\S*\w)")
_ADMITS = re.compile(
    r"fail|cancel|drop|abandon|aside|postpon|defer|declin|reject|skip|\bnot\b|n't|without|instead|closed",
    re.I,
)


class Retelling(msgspec.Struct):
    summary: Annotated[str, msgspec.Meta(min_length=20, max_length=900)]


def retell(
    context: Context, host: Task, children: Sequence[Task], below: dict[Task, str]
) -> tuple[str, ...] | None:
    """`below` holds the new summaries of finished subgroups. Too many children are retold a part at a time."""
    if context.model is None:
        return None
    whole = summarise(context, host, children)
    shown = context.shown(child for child in children if child.quotable_in(host))
    if not shown:
        return None
    context = context.public()
    host = context.forest.own(host)
    # A summary that was made from the whole plan may repeat what the view leaves out.
    below = {task: text for task, text in below.items() if _is_unredacted(context, task)}
    below = {context.forest.own(task): text for task, text in below.items()}
    room = context.room(Retelling)
    header = f"Goal: {clip(host.plan.name, 40)}\nFinished work under: {clip(host.name, 40)}\n"
    told = []
    for part in in_parts(
        shown, lambda child: _source(context, host, child, below, room), header, room
    ):
        source = header + "".join(text for _, text in part)
        facts = summarise(context, host, [child for child, _ in part])
        reply = context.ask(
            host, source, Retelling, lambda reply: check(reply.summary, source, facts)
        )  # noqa: B023
        if reply is None:
            return None
        told.append(reply.summary)
    return whole.lead, *told, *whole.links


def _is_unredacted(public: Context, task: Task) -> bool:
    return all(node.text == node.original.text for node in public.forest.own(task).subtree)


def _source(context: Context, host: Task, child: Task, below: dict[Task, str], room: int) -> str:
    lines = [f"- {heading(child)}: {below.get(child) or what_came_of(child)}".removesuffix(": ")]
    facts = summarise(context, host, [child])
    lines += [f"  {line}" for _, line in facts.setbacks] + [
        f"  - Decided: {text}" for text in decisions(child)
    ]
    lines += [f"  {line}" for line in facts.work if child.tasks_below and child not in below]
    lines += (
        [f"  {clip(' '.join(child.prose.paragraphs), 80)}"]
        if len(child.prose.paragraphs) > 1
        else []
    )
    return clip("\n".join(lines), max(room // 2, SMALLEST_BUDGET // 2)) + "\n"


def check(summary: str, source: str, facts: Summary) -> None:
    known = f"{source} {' '.join(facts.lines)}"
    numbers = set(_NUMBER.findall(known))
    spelt = [
        str(value)
        for value, word in enumerate(_NUMBER_WORDS, 2)
        if word in words(summary, 3) - words(known, 3)
    ]
    invented = [
        number
        for number in _NUMBER.findall(WEB_LINK.sub("", summary)) + spelt
        if number not in numbers
    ]
    invented += [name for name in _CALENDAR.findall(summary) if name.lower() not in known.lower()]
    addresses = {link[1] or link[0] for link in _ADDRESS.finditer(known)}
    invented += [
        link[1] or link[0]
        for link in _ADDRESS.finditer(summary)
        if (link[1] or link[0]) not in addresses
    ]
    if invented:
        raise ModelError(f"the summary says {invented[0]}, which the tasks do not")
    said = words(summary)
    if 2 * len(said & words(known)) < len(said) or not said:
        raise ModelError("the summary is mostly not about these tasks")
    clauses = [
        words(clause, 1) for clause in re.split(r"(?<=[.!?])\s", summary) if _ADMITS.search(clause)
    ]
    for name, line in facts.setbacks:
        wanted = words(name) or words(name, 1)
        if wanted and not any(2 * len(wanted & clause) > len(wanted) for clause in clauses):
            raise ModelError(f"the summary leaves out this: {line[2:]}")
