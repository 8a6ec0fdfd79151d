"""Have a large model read the whole text against the whole plan, in one question."""

from collections.abc import Mapping, Sequence
from datetime import date
from functools import partial
from typing import Annotated, Literal

import msgspec

from orgagent.api import Context, ModelError, Task
from orgagent.api.plan import heading, what_came_of
from orgagent.api.text import clip, count_tokens, normalised
from orgagent.skills.shared.prompts import one_line, with_handles
from orgagent.skills.tell.candidates import ranked
from orgagent.skills.tell.dates import Period
from orgagent.skills.tell.instructions import Instruction, Kind, Reading, which_task
from orgagent.skills.tell.statements import Subject

_LINE_TOKENS = 90
_HANDLE_TOKENS = 6
_FRAME_TOKENS = 60  # the headings and the date
_Handles = Annotated[list[str], msgspec.Meta(description='handles from the list, such as "t3"')]
_Day = Annotated[str, msgspec.Meta(description="YYYY-MM-DD, or empty")]


# The reply. Its types have no docstrings, since those would go to the model in the schema.
class _Told(msgspec.Struct):
    words: Annotated[str, msgspec.Meta(description="the part of the message that calls for it")]
    kind: Literal[Kind, "unclear"]
    tasks: _Handles
    waits_for: Annotated[str, msgspec.Meta(description="for depends, a handle; otherwise empty")]
    titles: Annotated[list[str], msgspec.Meta(description="of new tasks")]
    day: _Day
    last_day: _Day


class _Understood(msgspec.Struct):
    changes: list[_Told]


def read_whole(context: Context, subject: Subject, text: str) -> list[Reading] | None:
    """Return what the text asks for, or None if the model gives no usable reply."""
    public = context.public()
    room = public.room(_Understood) - count_tokens(text) - _FRAME_TOKENS
    handles = with_handles(_tasks_that_fit(context, subject, text, room))
    if not handles:
        return None
    lines = [f"Today is {context.today:%A %Y-%m-%d}.", "## Open tasks"]
    for name, task in handles.items():
        is_here = subject.at_point is context.forest.own(task)
        lines.append(f"{name}: {_describe(task)}" + (" <- the cursor is here" if is_here else ""))
    question = "\n".join([*lines, "## Message", text])

    originals = {name: context.forest.own(task) for name, task in handles.items()}
    read = partial(_readings, originals, text)

    def check(reply: _Understood) -> None:
        read(reply)

    reply = public.ask(handles["t1"], question, _Understood, check)
    return read(reply) if reply else None


def _tasks_that_fit(context: Context, subject: Subject, text: str, room: int) -> list[Task]:
    """Return the public tasks in file order. If they are too many, those nearest to the text."""
    everything = context.shown(subject.tasks)
    position = {task: number for number, task in enumerate(everything)}
    here = context.shown([subject.at_point] if subject.at_point else [])
    likely = [candidate.task for candidate in ranked(text, everything)]
    kept = []
    for task in dict.fromkeys([*here, *likely, *everything]):
        room -= count_tokens(_describe(task)) + _HANDLE_TOKENS
        if room < 0:
            break
        if task in position:
            kept.append(task)
    return sorted(kept, key=position.__getitem__)


def _describe(task: Task) -> str:
    facts = [heading(task)]
    if task.parent and task.parent.level:
        facts.append(f"in {' > '.join(task.parent.path)}")
    for name in ("SCHEDULED", "DEADLINE"):
        if day := task.day(name):
            facts.append(f"{name.lower()} {day}")
    if notes := what_came_of(task):
        facts.append(f"notes: {notes}")
    return clip("; ".join(facts), _LINE_TOKENS)


def _readings(handles: Mapping[str, Task], text: str, reply: _Understood) -> list[Reading]:
    """Turn a reply into readings, or raise ModelError in words for the model."""
    return [_reading(handles, text, told) for told in reply.changes]


def _reading(handles: Mapping[str, Task], text: str, told: _Told) -> Reading:
    # The log gets the user's own words, and never the model's version of them.
    is_quoted = told.words.strip() and normalised(told.words) in normalised(text)
    said = one_line(told.words if is_quoted else text)
    tasks = _tasks(handles, told.tasks)
    if told.kind == "unclear":
        return which_task(said, tasks)
    if not tasks and told.kind not in ("add", "away"):
        raise ModelError(f"{told.kind} needs a task")
    titles = tuple(filter(None, map(one_line, told.titles)))
    if not titles and told.kind in ("add", "replace"):
        raise ModelError(f"{told.kind} needs a title")
    if told.kind == "add":
        tasks = tuple(task.parent or task for task in tasks[:1])
    prerequisite = None
    if told.kind == "depends":
        (prerequisite,) = _tasks(handles, [told.waits_for])
    return Instruction(told.kind, said, tasks, titles, _period(told), prerequisite, actor="model")


def _tasks(handles: Mapping[str, Task], names: Sequence[str]) -> tuple[Task, ...]:
    for name in names:
        if name not in handles:
            raise ModelError(f"{name!r} is no handle in the list")
    return tuple(handles[name] for name in dict.fromkeys(names))


def _period(told: _Told) -> Period | None:
    if not told.day:
        return None
    try:
        days = [date.fromisoformat(day) for day in (told.day, told.last_day or told.day)]
    except ValueError:
        raise ModelError("write days as YYYY-MM-DD") from None
    if max(days).year == date.max.year:
        raise ModelError("that day is too far ahead")
    return Period(min(days), max(days))
