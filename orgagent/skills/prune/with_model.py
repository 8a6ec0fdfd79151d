"""Have a large model read tasks' notes for words such as "no longer needed"."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Annotated, Any

import msgspec

from orgagent.api import Context, ModelError, Proposal, Task, evidence
from orgagent.api.plan import heading, note_text
from orgagent.api.text import clip
from orgagent.skills.shared.dead_branches import PruneReason, cancellable, propose_pruning
from orgagent.skills.shared.prompts import (
    HANDLE_PADDING,
    ITEMS_IN_A_PART,
    Described,
    check_quote,
    handle,
    in_parts,
    listing,
    one_of,
    with_handles,
)

_MOST_PER_PART = 3
_DESCRIPTION_TOKENS = 120
_QUOTE = msgspec.Meta(
    max_length=160, description="words from its notes that say it is no longer needed"
)


def dead_by_their_notes(context: Context, tasks: Sequence[Task]) -> Iterator[Proposal]:
    """Propose to prune each task for which the model can quote such words."""
    candidates = [
        task
        for task in context.shown(tasks)
        if _notes(task) and cancellable(context, task.original)
    ]
    room = context.room(_reply_type([handle(number) for number in range(ITEMS_IN_A_PART)]))
    parts = list(in_parts(candidates, _describe, "", room))
    quotes: dict[Task, str] = {}
    for answer in context.each(partial(_ask, context.public()), parts):
        quotes |= answer

    for task, quote in quotes.items():
        if any(node in quotes for node in task.lineage() if node is not task):
            continue  # it goes with its ancestor
        why = PruneReason(f'its notes say "{quote.strip()}"', evidence=(evidence(task, quote),))
        yield propose_pruning(context, task.original, why, actor="model")


def _ask(public: Context, part: Sequence[Described]) -> dict[Task, str]:
    """Return the tasks of one part that the model calls dead, each with its quote."""
    tasks = with_handles(each.task for each in part)

    def check(reply: Any) -> None:
        for branch in reply.dead:
            check_quote(branch.quote, tasks[branch.task])
        if len({branch.task for branch in reply.dead}) < len(reply.dead):
            raise ModelError("a task is named twice")

    reply = public.ask(part[0].task.plan, listing(part), _reply_type(list(tasks)), check)
    if reply is None:
        return {}
    return {tasks[branch.task]: branch.quote for branch in reply.dead}


def _reply_type(handles: Sequence[str]) -> Any:
    fields: list[Any] = [("task", one_of(handles)), ("quote", Annotated[str, _QUOTE])]
    branch: Any = msgspec.defstruct("Branch", fields)
    branches: Any = Annotated[list[branch], msgspec.Meta(max_length=_MOST_PER_PART)]
    return msgspec.defstruct("Dead", [("dead", branches)])


def _describe(task: Task) -> str:
    return clip(f"{heading(task)}. Notes: {_notes(task)}", _DESCRIPTION_TOKENS) + HANDLE_PADDING


def _notes(task: Task) -> str:
    """Return the task's log, newest first, and then its body."""
    logged = [note_text(entry.text) for entry in reversed(task.prose.log)]
    return " ".join([*logged, *task.prose.paragraphs]).strip()
