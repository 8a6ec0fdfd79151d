"""Run a skill that is written as a prompt: a model chooses among a few simple operations."""

from collections.abc import Mapping, Sequence
from datetime import date
from functools import partial
from typing import Any

import msgspec

from orgagent.api import (
    AddNote,
    AddTasks,
    AnyOperation,
    Context,
    ModelError,
    OrgagentError,
    Output,
    Proposal,
    SetDate,
    SetProperty,
    SetState,
    SetTags,
    Step,
    Task,
    propose,
    ref,
)
from orgagent.api.plan import SMALLEST_BUDGET, briefing
from orgagent.api.text import count_tokens
from orgagent.change.operations.base import TAG
from orgagent.skills.shared.model_steps import alike
from orgagent.skills.shared.prompts import (
    ASK_ANYWAY,
    heading_lines,
    list_field,
    one_line,
    one_of,
    text_field,
    with_handles,
    with_titles,
)

_MOST_HANDLES = 20
_MOST_OPERATIONS = 6
# "done" is not among them: a model's own word never closes a task.
_STATES = ("open", "active", "waiting", "someday", "cancelled")
# What a model may ask for, and what the text then holds.
OFFERED = {
    "add-note": "the note",
    "add-tasks": "the title of a new subtask",
    "set-state": f"one of {', '.join(_STATES)}",
    "set-tags": "a tag to add",
    "set-date": "the day to schedule it for, as YYYY-MM-DD",
    "set-property": "NAME=value",
}


def run(context: Context) -> Output:
    """Put the prompt to the model once for each task of the scope."""
    if context.model is None:
        if not context.events:
            raise OrgagentError("this skill needs a model", "add --model PROVIDER/NAME")
        return
    if context.has_small_model:
        context.warnings.append(
            f"{context.skill} was not run, since a small model cannot be relied on to follow a "
            f"free prompt; name a large model, or {ASK_ANYWAY}"
        )
        return
    tasks = [task for task in context.scope if not task.is_protected]
    yield from filter(None, context.each(partial(_ask, context), tasks))


def _ask(context: Context, task: Task) -> Proposal | None:
    editable = [
        node for node in context.forest.active(task) if node.level and not node.is_protected
    ]
    handles = with_handles(editable[:_MOST_HANDLES])
    allowed = [name for name in OFFERED if name in context.allowed]
    if not handles or not allowed:
        return None
    reply_type = _reply_type(context, allowed, list(handles))
    listing = "\n".join(["## Tasks that you may change", *heading_lines(handles), ""])
    room = max(context.room(reply_type) - count_tokens(listing) - 2, SMALLEST_BUDGET)
    question = f"{briefing(context.forest, task, room).text}\n{listing}"

    def check(reply: Any) -> None:
        _operations(context, handles, reply)

    reply = context.ask(task, question, reply_type, check)
    operations = _operations(context, handles, reply) if reply else []
    if reply is None or not operations:
        return None
    return propose(
        context.skill,
        task,
        one_line(with_titles(reply.reason, handles, task)) or "as its prompt asks",
        operations,
        actor="model",
        remember={context.skill: task.subtree_fingerprint},
    )


def _reply_type(context: Context, allowed: Sequence[str], handles: Sequence[str]) -> Any:
    meanings = "; ".join(f"for {name}, {OFFERED[name]}" for name in allowed)
    if context.properties:
        meanings += f" (NAME is one of {', '.join(context.properties)})"
    fields = [
        ("op", one_of(allowed)),
        ("task", one_of(handles)),
        ("text", text_field(1, 300, meanings)),
    ]
    operations = list_field(msgspec.defstruct("Operation", fields), 0, _MOST_OPERATIONS)
    reason = text_field(0, 160, "why")
    return msgspec.defstruct("Reply", [("operations", operations), ("reason", reason)])


def _operations(context: Context, handles: Mapping[str, Task], reply: Any) -> list[AnyOperation]:
    operations = []
    for asked in reply.operations:
        task = handles[asked.task]
        text = asked.text.strip()
        if asked.op in ("add-note", "add-tasks"):
            text = with_titles(text, handles, task)
        operation = worded_operation(asked.op, task, text, context.properties)
        if operation:
            operations.append(operation)
    return operations


def worded_operation(
    name: str, task: Task, text: str, properties: Sequence[str]
) -> AnyOperation | None:
    """Make one of the `OFFERED` operations from its text, or None if it would change nothing.

    Raises ModelError if the text will not do, or sets a property other than `properties`.
    """
    if name == "add-note":
        is_there = text in " ".join(task.text.split())
        return None if is_there else AddNote(ref(task), text)
    if name == "add-tasks":
        is_there = any(alike(text, child.name) for child in task.children)
        return None if is_there else AddTasks(ref(task), (Step(text),))
    if name == "set-state" and text in _STATES:
        return None if task.status == text else SetState(ref(task), text)  # type: ignore[arg-type]
    if name == "set-tags" and TAG.fullmatch(text) and text != "ARCHIVE":
        return None if text in task.tags else SetTags(ref(task), (text,))
    if name == "set-date":
        return _set_date(task, text)
    if name == "set-property":
        written_key, _, written_value = text.partition("=")
        key = written_key.strip().upper()
        value = written_value.strip()
        spelling = {each.upper(): each for each in properties}.get(key)
        if value and spelling:
            is_there = task.properties.get(key) == value
            return None if is_there else SetProperty(ref(task), spelling, value)
    raise ModelError(f"{name} takes {OFFERED[name]}, and {text!r} will not do")


def _set_date(task: Task, text: str) -> SetDate | None:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        raise ModelError(f"{text!r} is no date") from None
    if task.day("SCHEDULED") == day:
        return None
    return SetDate(ref(task), "SCHEDULED", day)
