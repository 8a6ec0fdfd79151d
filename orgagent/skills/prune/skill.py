"""Cancel dead branches, and point out what only looks dead."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any

import msgspec

from orgagent.api import Context, Finding, ModelError, Output, Proposal, Task, evidence, finding
from orgagent.org.timestamps import STAMP, day_of
from orgagent.plan.alternatives import ONE_OF
from orgagent.plan.context import heading
from orgagent.plan.milestones import is_real_milestone
from orgagent.plan.outcomes import note_text
from orgagent.skills.prune.rules import PruneReason, dead_branches, pruning, victims
from orgagent.skills.shared.prompts import check_quote, in_parts, one_of
from orgagent.text.tokens import clip

_STAMP = re.compile(STAMP)
_FILLER = frozenset({"a", "an", "the", "our", "my", "some"})
_MOST_PER_PART = 3
_HANDLE_TOKENS = 6


def run(context: Context) -> Output:
    if context.events and context.events[0].kind == "done":
        winners = (task for _, task in context.events if not is_real_milestone(task))
        choices = [task.parent for task in winners if task.parent and task.parent.has_tag(ONE_OF)]
        losers = dead_branches(replace(context, scope=choices))
        yield from (pruning(context, top, death) for top, death in losers.items())
        return
    dead = dead_branches(context)
    yield from (pruning(context, top, death) for top, death in dead.items())
    gone = {task for top in dead for task in top.subtree}
    alive = [
        task
        for task in context.tasks()
        if task.is_open and task not in gone and not task.is_protected
    ]
    yield from _similar(alive)
    yield from _old(context, alive)
    if context.model:
        yield from _ask(context, alive)


def _similar(tasks: Sequence[Task]) -> Iterator[Finding]:
    first: dict[object, Task] = {}
    for task in tasks:
        gist = tuple(
            word.removesuffix("s")
            for word in re.findall(r"[\w+#<>=*-]+", task.name.casefold())
            if word not in _FILLER
        )
        if gist and (other := first.setdefault((task.parent, gist), task)) is not task:
            proof = (evidence(other, other.name),)
            yield finding(
                "similar-title",
                task,
                f"much like the task on line {other.line}, but not a copy",
                evidence=proof,
            )


def _old(context: Context, tasks: Sequence[Task]) -> Iterator[Finding]:
    for task in tasks:
        if not task.tasks_below and task.status != "someday" and not task.repeats:
            newest = day_of(
                max(_STAMP.findall(task.text), key=lambda stamp: stamp[1:], default=None)
            )
            if newest and (context.today - newest).days > context.config.stale_days:
                yield finding("old", task, f"nothing has happened since {newest}")


def _reply_type(handles: Sequence[str]) -> Any:
    quote = Annotated[
        str,
        msgspec.Meta(
            max_length=160, description="words from its notes that say it is no longer needed"
        ),
    ]
    branch = msgspec.defstruct("Branch", [("task", one_of(handles)), ("quote", quote)])
    return msgspec.defstruct(
        "Dead", [("dead", Annotated[list[branch], msgspec.Meta(max_length=_MOST_PER_PART)])]
    )  # type: ignore[valid-type]


def _ask(context: Context, alive: Sequence[Task]) -> Iterator[Proposal]:
    """Let the model read the notes, which rules cannot, for words such as "no longer needed"."""
    public = context.public()
    shown = context.shown(alive)
    noted = [task for task in shown if _notes(task) and victims(context, task.original)]
    room = context.room(_reply_type([f"t{number}" for number in range(30)]))

    def describe(task: Task) -> str:
        return clip(f"{heading(task)}. Notes: {_notes(task)}", 120) + "\n" * _HANDLE_TOKENS

    def ask(part: list[tuple[Task, str]]) -> list[tuple[Task, str]]:
        tasks = {f"t{number}": task for number, (task, _) in enumerate(part, 1)}
        listing = "".join(
            f"{handle}: {text.strip()}\n" for handle, (_, text) in zip(tasks, part, strict=True)
        )

        def check(reply: Any) -> None:
            for branch in reply.dead:
                check_quote(branch.quote, tasks[branch.task])
            if len({branch.task for branch in reply.dead}) < len(reply.dead):
                raise ModelError("a task is named twice")

        reply = public.ask(part[0][0].plan, listing, _reply_type(list(tasks)), check)
        return [(tasks[branch.task], branch.quote) for branch in reply.dead] if reply else []

    named = dict(
        pair
        for pairs in context.each(ask, list(in_parts(noted, describe, "", room)))
        for pair in pairs
    )
    for task, quote in named.items():
        if not any(node in named for node in task.lineage() if node is not task):
            death = PruneReason(
                f'its notes say "{quote.strip()}"', evidence=(evidence(task, quote),)
            )
            yield pruning(context, task.original, death, actor="model")


def _notes(task: Task) -> str:
    return " ".join(
        [*(note_text(entry.text) for entry in reversed(task.prose.log)), *task.prose.paragraphs]
    ).strip()
