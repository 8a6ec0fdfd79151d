"""Have a model word a summary, and refuse one that invents facts or hides a setback."""

import re
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import partial
from typing import Annotated

import msgspec

from orgagent.api import Context, ModelError, Task
from orgagent.api.plan import SMALLEST_BUDGET, heading, note_text, outcome
from orgagent.api.text import WEB_LINK, clip, prose_words, sentences
from orgagent.skills.compress.outcome_quotes import chosen_quotes
from orgagent.skills.compress.setbacks import setbacks_of
from orgagent.skills.compress.summary import Summary, summarise
from orgagent.skills.shared.prompts import in_parts

_TITLE_TOKENS = 40
_NOTES_TOKENS = 400
_NUMBER = re.compile(r"\d+(?:[-:.,/]\d+)*")
_NUMBER_WORDS = {
    "two": "2",
    "three": "3",
    "four": "4",
    "five": "5",
    "six": "6",
    "seven": "7",
    "eight": "8",
    "nine": "9",
    "ten": "10",
    "eleven": "11",
    "twelve": "12",
}
# "May" is too often a verb to be checked.
_MONTH_OR_DAY = re.compile(
    r"\b(?:January|February|March|April|June|July|August|September|October|November|December"
    r"|(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day)\b"
)
_ADDRESS = re.compile(r"\[\[([^][]+)\]|\b(?:www\.\S*\w|[a-z]+://\S*\w)")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s|\u3002")
_ONE_PART = "This is a part of that work. Cover only the tasks below; the rest is asked apart.\n"
# Words by which a sentence admits that something did not go to plan.
_ADMISSION = re.compile(
    r"fail|cancel|drop|abandon|aside|postpon|defer|declin|reject|skip"
    r"|\bnot\b|n't|without|instead|closed|\bno\b|never|stop|gave up|given up|against"
    r"|scrap|called off|ruled out|unnecessary|\b(?:nicht|kein\w*|pas|non|niet|geen|não)\b"
    r"|abgesagt|gestrichen|entf[iä]|annul|不|取消",
    re.IGNORECASE,
)


# The reply. It has no docstring, since that would go to the model in the schema.
class Retelling(msgspec.Struct):
    summary: Annotated[str, msgspec.Meta(min_length=20, max_length=900)]


def summarise_by_model(
    context: Context, host: Task, children: Sequence[Task], below: Mapping[Task, str]
) -> tuple[str, ...] | None:
    """Return a summary's lines, or None if no model gives a usable one.

    `below` holds the stored summaries of finished subgroups. What does not fit goes in parts.
    The counts and the links are always those of the rules.
    """
    if context.model is None:
        return None
    by_rule = summarise(context, host, children)
    if context.has_small_model:
        return _with_chosen_quotes(context, host, children, by_rule)
    shown = context.shown(child for child in children if child.quotable_in(host))
    if not shown:
        return None
    public = context.public()
    host = public.forest.own(host)
    # A summary that was made from the whole plan may repeat what the public view leaves out.
    public_below = {
        public.forest.own(task): text for task, text in below.items() if _is_public(public, task)
    }
    room = public.room(Retelling)
    header = (
        f"Goal: {clip(host.plan.name, _TITLE_TOKENS)}\n"
        f"Finished work under: {clip(host.name, _TITLE_TOKENS)}\n"
    )
    describe = partial(_describe, public, host, public_below, room)
    paragraphs = []
    parts = list(in_parts(shown, describe, header + _ONE_PART, room, most=len(shown)))
    if len(parts) > 1:
        header += _ONE_PART
    for part in parts:
        source = header + "".join(each.text for each in part)
        facts = summarise(public, host, [each.task for each in part])
        reply = public.ask(host, source, Retelling, partial(_check, source, facts))
        if reply is None:
            return None
        paragraphs.append(reply.summary)
    return by_rule.lead, *paragraphs, *by_rule.links


def _with_chosen_quotes(
    context: Context, host: Task, children: Sequence[Task], by_rule: Summary
) -> tuple[str, ...] | None:
    """Return the rules' summary, around the sentences that a small model picks from the notes."""
    tasks = [task for child in children for task in context.forest.active(child)]
    shown = context.shown(task for task in tasks if task.quotable_in(host))
    quotes = chosen_quotes(context.public(), shown)
    chosen = {context.forest.own(task): quote for task, quote in quotes.items()}
    summary = summarise(context, host, children, chosen)
    if summary.lines == by_rule.lines or not summary.is_worth_writing:
        return None
    return summary.lines


def _is_public(public: Context, task: Task) -> bool:
    return all(node.text == node.original.text for node in public.forest.own(task).subtree)


def _describe(
    context: Context, host: Task, below: Mapping[Task, str], room: int, child: Task
) -> str:
    """Tell the model of one child and all under it, in at most half the room."""
    # These come first, since the summary is refused without them and the end may be cut off.
    setbacks = {each: each.line for each in summarise(context, host, [child]).setbacks}
    lines = []
    for task in context.shown(context.forest.active(child)):
        if not task.quotable_in(host):
            continue
        notes = clip(below.get(task) or _notes(task), _NOTES_TOKENS)
        own = next(setbacks_of(task), None)
        if own and own in setbacks and task.status != "done" and not task.children:
            for sentence in sentences(notes):
                if sentence.rstrip(".") not in setbacks[own]:
                    setbacks[own] += f" {sentence}"
            continue  # it is listed among the setbacks
        indent = "  " * (task.level - child.level)
        lines.append(f"{indent}- {heading(task)}: {notes}".removesuffix(": "))
    text = "\n".join([*setbacks.values(), *lines])
    return clip(text, max(room, SMALLEST_BUDGET) // 2) + "\n"


def _notes(task: Task) -> str:
    """Its stated outcome, then its body, then its log from the oldest note on."""
    logged = [note_text(entry.text) for entry in task.prose.log]
    notes = " ".join(filter(None, [*task.prose.paragraphs, *logged]))
    if (stated := outcome(task)) and stated not in notes:
        return f"Outcome: {stated} {notes}"
    return notes


def _check(source: str, facts: Summary, reply: Retelling) -> None:
    """Refuse a summary that adds to the source, strays from it, or is silent on a setback."""
    summary = reply.summary
    known = f"{source} {' '.join(facts.lines)}"
    for invention in _inventions(summary, known):
        raise ModelError(f"the summary says {invention}, which the tasks do not")

    said = prose_words(summary)
    if not said or len(said & prose_words(known)) < len(said) / 2:
        raise ModelError("the summary is mostly not about these tasks")

    admitting = filter(_ADMISSION.search, _SENTENCE_END.split(summary))
    admissions = [prose_words(sentence, shortest=1) for sentence in admitting]
    for setback in facts.setbacks:
        name = prose_words(setback.name) or prose_words(setback.name, shortest=1)
        if name and not any(_names(words, name) for words in admissions):
            raise ModelError(f"the summary leaves out this: {setback.sentence}")


def _names(sentence: Set[str], title: Set[str]) -> bool:
    """Whether a sentence has half of a title's stems, in any form: "moving" stands for "Move"."""
    found = [stem for stem in title if any(word.startswith(stem.rstrip("e")) for word in sentence)]
    return 2 * len(found) >= len(title)


def _inventions(summary: str, known: str) -> Iterator[str]:
    """Yield the numbers, months, days and addresses that are in the summary alone."""
    numbers = _NUMBER.findall(WEB_LINK.sub("", summary))
    new_words = prose_words(summary, shortest=3) - prose_words(known, shortest=3)
    numbers += [digits for word, digits in _NUMBER_WORDS.items() if word in new_words]
    known_numbers = set(_NUMBER.findall(known))
    for number in numbers:
        if number not in known_numbers:
            yield number
    for name in _MONTH_OR_DAY.findall(summary):
        if name.lower() not in known.lower():
            yield name
    known_addresses = _addresses(known)
    for address in _addresses(summary):
        if address not in known_addresses:
            yield address


def _addresses(text: str) -> list[str]:
    return [link[1] or link[0] for link in _ADDRESS.finditer(text)]
