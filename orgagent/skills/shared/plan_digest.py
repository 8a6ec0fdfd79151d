"""Condense a plan of any size to fit one prompt: its goal, latest outcomes and some open tasks."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from datetime import date
from itertools import islice
from typing import NamedTuple

from orgagent.api import Context, Task
from orgagent.api.plan import (
    DependencyGraph,
    checkboxes,
    closed_on,
    heading,
    latest_note,
    outcome,
    own_paragraphs,
)
from orgagent.api.text import clip, count_tokens, title_words, without_links
from orgagent.skills.shared.prompts import handle

_MOST_FINISHED = 12
_MOST_OPEN = 80
_READY = 5
_RARE = 6  # titles, at most, that have the word
_USUAL_TITLE = 30  # tokens
_SHORT_NOTES = 40  # tokens
_TITLE_TOKENS = 100
_PARENT_TOKENS = 30
_NOTES_TOKENS = 1000
_HANDLE_TOKENS = 8
_ELLIPSIS = "..."
_PART_OF_A_WORD = re.compile(r"\s+\S{1,40}$")
# The shares of the room that the goal and the finished work may take.
_GOAL_SHARE = 0.15
_FINISHED_SHARE = 0.25


class Digest(NamedTuple):
    """A plan as the model reads it."""

    text: str
    handles: dict[str, Task]
    words: dict[Task, str]  # the plan's own words in the text, from which a quote must come


def digest_of(public: Context, plan: Task, doubted: Collection[Task], room: int) -> Digest:
    """Describe a plan of the public view in about `room` tokens."""
    tasks = [task for task in public.forest.active(plan) if task.level and not task.is_placeholder]
    words = {plan: _shortened(_goal(plan, tasks), int(room * _GOAL_SHARE))}
    finished = _latest_finished(public, tasks)
    words |= _fitted(finished, int(room * _FINISHED_SHARE))
    used = sum(map(count_tokens, words.values()))
    used += sum(_overhead(task) for task in finished if task in words)
    unfinished = [task for task in tasks if task.is_open and task is not plan]
    ranked = _ranked(public, plan, unfinished, finished, doubted)
    words |= _fitted(ranked[:_MOST_OPEN], room - used)

    listed = sorted(words.keys() - {plan}, key=lambda task: (task.is_open, task.index))
    names = {task: handle(number) for number, task in enumerate(listed, 1)}
    lines = [f"Goal: {words[plan]}", "", "Finished:"]
    lines += [_line(public, task, words, names) for task in listed if not task.is_open]
    shown = [task for task in listed if task.is_open]
    lines += ["", f"Open ({len(shown)} of {len(unfinished)}):"]
    lines += [_line(public, task, words, names) for task in shown]
    return Digest("\n".join(lines), {name: task for task, name in names.items()}, words)


def _goal(plan: Task, tasks: Sequence[Task]) -> str:
    """The plan's own text, and that of the sections that state its aims and risks."""
    parts = [plan.name + ".", plan.properties.get("DONE_WHEN", ""), *plan.prose.paragraphs]
    wanted = title_words("goal vision overview purpose objective risk scope")
    for task in tasks:
        if not task.status and task.level <= plan.level + 2 and title_words(task.name) & wanted:
            parts += [task.name + ":", *task.prose.paragraphs]
    return without_links(" ".join(filter(None, parts)))


def _latest_finished(public: Context, tasks: Sequence[Task]) -> list[Task]:
    """The work that the occasion is about, and then that which was closed last."""
    reached = [event.task for event in public.events]

    def recency(task: Task) -> tuple[bool, date, bool, int]:
        is_reached = any(top.contains(task) for top in reached)
        return is_reached, closed_on(task) or date.min, bool(task.body.strip()), task.index

    closed = [task for task in tasks if task.is_closed]
    return sorted(closed, key=recency, reverse=True)[:_MOST_FINISHED]


def _ranked(
    public: Context,
    plan: Task,
    unfinished: Sequence[Task],
    finished: Sequence[Task],
    doubted: Collection[Task],
) -> list[Task]:
    """Put first what comes next, and what shares rare words with an outcome or an open task."""
    ready = set(islice(public.timeline.ready([plan], public.now), _READY))
    own_words = {task: title_words(task.name) for task in unfinished}
    counts: Counter[str] = Counter()
    for words in own_words.values():
        counts.update(words)
    in_outcomes = title_words(" ".join(f"{task.name} {outcome(task)}" for task in finished))

    def interest(task: Task) -> tuple[bool, bool, int]:
        rare = {word for word in own_words[task] if counts[word] <= _RARE}
        in_others = sum(counts[word] > 1 for word in rare)
        is_current = task in ready or task.status in ("active", "waiting", "failed")
        # The rules have already said what they can of a doubted task.
        return task not in doubted, is_current, 2 * len(rare & in_outcomes) + in_others

    return sorted(unfinished, key=interest, reverse=True)


def _fitted(tasks: Sequence[Task], room: int) -> dict[Task, str]:
    """The words of as many of the tasks as fit. The fewer they are, the more of each."""
    share = room // (len(tasks) or 1) - _USUAL_TITLE - _PARENT_TOKENS
    notes_room = min(max(share, _SHORT_NOTES), _NOTES_TOKENS)
    found = {}
    for task in tasks:
        text = _shortened(heading(task), _TITLE_TOKENS)
        if notes := " ".join(_notes(task)):
            text += f". {_shortened(without_links(notes), notes_room)}"
        room -= count_tokens(text) + _overhead(task)
        if room < 0:
            break
        found[task] = text
    return found


def _overhead(task: Task) -> int:
    """The tokens that its handle and its place take."""
    parent = task.parent.name if task.parent else ""
    return _HANDLE_TOKENS + min(count_tokens(parent), _PARENT_TOKENS)


def _shortened(text: str, tokens: int) -> str:
    """The start of a text that fits, in whole words where it has spaces."""
    clipped = clip(text, tokens)
    if clipped == text or not clipped:
        return clipped
    kept = clipped.removesuffix(_ELLIPSIS)
    if not text[len(kept)].isspace():
        kept = _PART_OF_A_WORD.sub("", kept)
    return kept + _ELLIPSIS


def _notes(task: Task) -> Iterable[str]:
    boxes = [f"[{'X' if box.is_ticked else ' '}] {box.label}" for box in checkboxes(task)]
    said = [outcome(task), latest_note(task), task.properties.get("DONE_WHEN", "")]
    return filter(None, dict.fromkeys([*said, *own_paragraphs(task), *boxes]))


def _line(public: Context, task: Task, words: dict[Task, str], names: dict[Task, str]) -> str:
    remarks = []
    parent = task.parent
    if parent and parent.level and not parent.is_placeholder:
        remarks.append(f"under {names.get(parent) or _shortened(parent.name, _PARENT_TOKENS)}")
    needs = public.forest.derived(DependencyGraph).prerequisites(task)
    if awaited := [names[need.target] for need in needs if need.target in names]:
        remarks.append(f"waits for {' '.join(awaited)}")
    place = f" ({'; '.join(remarks)})" if remarks else ""
    return f"{names[task]}{place}: {words[task]}"
