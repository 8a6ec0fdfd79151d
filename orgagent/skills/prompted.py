"""The Python half of every skill that is only a prompt."""

from datetime import date
from typing import Any

import msgspec

from orgagent.api import (
    AddNote,
    AddTasks,
    Context,
    ModelError,
    Output,
    SetDate,
    SetProperty,
    SetState,
    SetTags,
    Step,
    Task,
    propose,
    ref,
)
from orgagent.change.operations.in_place import TAG
from orgagent.change.proposal import AnyOperation
from orgagent.errors import OrgagentError
from orgagent.plan.context import SMALLEST_BUDGET, briefing, heading
from orgagent.skills.shared.model_steps import alike
from orgagent.skills.shared.prompts import list_field, one_of, text_field
from orgagent.text.tokens import clip, count_tokens

_MOST_HANDLES = 20
_MOST_OPERATIONS = 6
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
    if context.model is None:
        if not context.events:
            raise OrgagentError("this skill needs a model", "add --model PROVIDER/NAME")
        return
    tasks = [task for task in context.scope if not task.is_protected]
    yield from filter(None, context.each(lambda task: _ask(context, task), tasks))


def _ask(context: Context, task: Task) -> Any:
    visible = [node for node in context.forest.active(task) if node.level and not node.is_protected]
    handles = {f"t{number}": node for number, node in enumerate(visible[:_MOST_HANDLES], 1)}
    allowed = [name for name in OFFERED if name in context.allowed]
    if not handles or not allowed:
        return None
    meanings = "; ".join(f"for {name}, {OFFERED[name]}" for name in allowed)
    meanings += f" (NAME is one of {', '.join(context.properties)})" if context.properties else ""
    fields = [
        ("op", one_of(allowed)),
        ("task", one_of(list(handles))),
        ("text", text_field(1, 300, meanings)),
    ]
    operations = list_field(msgspec.defstruct("Operation", fields), 0, _MOST_OPERATIONS)
    reply_type: Any = msgspec.defstruct(
        "Reply", [("operations", operations), ("reason", text_field(0, 160, "why"))]
    )
    listing = "## Tasks that you may change\n" + "".join(
        f"{h}: {clip(heading(n), 30)}\n" for h, n in handles.items()
    )
    room = max(context.room(reply_type) - count_tokens(listing) - 2, SMALLEST_BUDGET)

    def read(reply: Any) -> list[AnyOperation]:
        found = (
            worded_operation(context, each.op, handles[each.task], each.text.strip())
            for each in reply.operations
        )
        return [operation for operation in found if operation]

    def check(reply: Any) -> None:
        read(reply)

    reply = context.ask(
        task, f"{briefing(context.forest, task, room).text}\n{listing}", reply_type, check
    )
    if not (reply and (wanted := read(reply))):
        return None
    reason = " ".join(reply.reason.split()).rstrip(".") or "as its prompt asks"
    return propose(
        context.skill,
        task,
        reason,
        wanted,
        actor="model",
        remember={context.skill: task.subtree_fingerprint},
    )


def worded_operation(context: Context, name: str, task: Task, text: str) -> AnyOperation | None:
    """None where the task is like that already."""
    key, _, value = (part.strip() for part in text.partition("="))
    if name == "add-note":
        return None if text in " ".join(task.text.split()) else AddNote(ref(task), text)
    if name == "add-tasks":
        return (
            None
            if any(alike(text, child.name) for child in task.children)
            else AddTasks(ref(task), (Step(text),))
        )
    if name == "set-state" and text in _STATES:
        return None if task.status == text else SetState(ref(task), text)  # type: ignore[arg-type]
    if name == "set-tags" and TAG.fullmatch(text) and text != "ARCHIVE":
        return None if text in task.tags else SetTags(ref(task), (text,))
    if (
        name == "set-property"
        and value
        and (spelt := {each.upper(): each for each in context.properties}.get(key.upper()))
    ):
        return (
            None
            if task.properties.get(key.upper()) == value
            else SetProperty(ref(task), spelt, value)
        )
    if name == "set-date":
        try:
            day = date.fromisoformat(text)
        except ValueError:
            raise ModelError(f"{text!r} is no date") from None
        return None if task.day("SCHEDULED") == day else SetDate(ref(task), "SCHEDULED", day)
    raise ModelError(f"{name} takes {OFFERED[name]}, and {text!r} will not do")
