"""Ask a model to revise a branch: new steps in place of the open ones that no longer serve."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from orgagent.api import (
    AddNote,
    AddTasks,
    AnyOperation,
    Context,
    ModelError,
    Proposal,
    RunOptions,
    SetState,
    Step,
    Task,
    propose,
    ref,
)
from orgagent.api.plan import (
    SMALLEST_BUDGET,
    NoteKind,
    briefing,
    failure_count,
    failures,
    note_text,
)
from orgagent.api.text import clip, count_tokens, counted
from orgagent.skills.shared.dead_branches import cancellable
from orgagent.skills.shared.model_steps import (
    TakenTitle,
    check_steps,
    read_steps,
    steps_fields,
)
from orgagent.skills.shared.other_way import other_way
from orgagent.skills.shared.prompts import (
    heading_lines,
    list_field,
    one_of,
    with_handles,
    with_titles,
)

_MOST_HANDLES = 20
_NO_REASON = "it failed"
_SMALL_MODEL_LIMITS = (
    "a small model suggests one other way, drops no step, and is wrong about one time in three"
)
_PROMPT = "replan"  # the skill whose prompt is used, also when the audit asks


class ReplanOptions(RunOptions, frozen=True, kw_only=True):
    """What the user may say about a revision."""

    because: str = ""
    feedback: tuple[str, ...] = ()  # on earlier revisions, oldest first


class _Revision(NamedTuple):
    steps: tuple[Step, ...]
    dropped: list[Task]


def last_failure(task: Task) -> str:
    """Return what the log says of the task's latest failure."""
    failed = failures(task)
    return note_text(failed[-1].text) if failed else ""


def revise(context: Context, task: Task, because: str | None = None) -> Proposal | None:
    """Propose the model's revision of a task, if there is a model and it gives a usable one.

    `because` goes to the model as it is. Without it, the task's last failure is the reason.
    """
    if context.model is None:
        return None
    context = context.public()
    task = context.forest.own(task)
    if task.is_protected or not (task.is_open or task.open_below):
        return None
    because = because or last_failure(task) or _NO_REASON
    subtree = [node for node in context.shown(context.forest.active(task)) if node.status]
    feedback = context.options_as(ReplanOptions).feedback
    ask = _from_small_model if context.has_small_model else _from_large_model
    revision = ask(context, task, subtree, because)
    if revision is None:
        return None

    steps, going = revision
    operations: list[AnyOperation] = [
        SetState(ref(node), "cancelled", NoteKind.CANCELLED.note(because)) for node in going
    ]
    note = f"Replanned: {because}"
    if task.status in ("failed", "waiting"):
        operations.append(SetState(ref(task), "open", note))
    else:
        operations.append(AddNote(ref(task), note))
    operations.append(AddTasks(ref(task, "subtree"), steps))
    reason = f"{counted(len(steps), 'new step')}, {len(going)} dropped: {because}"
    options = {"because": because, "feedback": list(feedback) or None}
    return propose("replan", task, reason, operations, actor="model", options=options)


def _from_small_model(
    context: Context, task: Task, subtree: Sequence[Task], because: str
) -> _Revision | None:
    """Its ideas are too often poor to be offered unasked, so only `replan` by hand gets one."""
    if context.events or context.skill != _PROMPT:
        return None
    if because == _NO_REASON:
        context.caution("a small model needs to know what is in the way; give --because")
        return None
    context.caution(_SMALL_MODEL_LIMITS)
    feedback = context.options_as(ReplanOptions).feedback
    step = other_way(context, task, because, feedback, _taken_titles(task, subtree, ()))
    return _Revision((step,), []) if step else None


def _from_large_model(
    context: Context, task: Task, subtree: Sequence[Task], because: str
) -> _Revision | None:
    handles = _droppable(context, task, subtree)

    def dropped(reply: Any) -> list[Task]:
        found = []
        for handle in getattr(reply, "drop", ()):
            found += cancellable(context, handles[handle])
        return list(dict.fromkeys(found))

    def check(reply: Any) -> None:
        going = dropped(reply)
        for step in going:
            if any(node.is_placeholder and node.is_open for node in step.subtree):
                raise ModelError("one of the dropped steps has work under it that must stay")
        check_steps(reply, context.today, None, _taken_titles(task, subtree, going))

    reply_type = _reply_type(list(handles))
    feedback = context.options_as(ReplanOptions).feedback
    request = _request(task, handles, because, feedback)
    room = max(context.room(reply_type, _PROMPT) - count_tokens(request) - 2, SMALLEST_BUDGET)
    question = f"{briefing(context.forest, task, room).text}\n{request}"
    reply = context.ask(task, question, reply_type, check, _PROMPT)
    if reply is None:
        return None
    steps = []
    for step in read_steps(reply, context.today):
        title = with_titles(step.title, handles, task)
        done_when = with_titles(step.done_when, handles, task)
        steps.append(msgspec.structs.replace(step, title=title, done_when=done_when))
    return _Revision(tuple(steps), dropped(reply))


def _droppable(context: Context, task: Task, subtree: Sequence[Task]) -> dict[str, Task]:
    """Give handles to the open steps. Where there are too many, the failed ones come first."""
    open_steps = set(cancellable(context, task)) - {task}
    candidates = [node for node in subtree if node in open_steps]
    candidates.sort(key=lambda node: not failure_count(node))
    return with_handles(sorted(candidates[:_MOST_HANDLES], key=lambda node: node.index))


def _reply_type(handles: Sequence[str]) -> Any:
    fields = steps_fields(1, dated=False)
    if handles:
        drop = list_field(one_of(handles), 0, len(handles), "open steps that no longer serve")
        fields.insert(0, ("drop", drop))
    return msgspec.defstruct("Revision", fields)


def _request(task: Task, handles: Mapping[str, Task], because: str, feedback: Sequence[str]) -> str:
    lines = []
    if handles:
        lines += ["## Open steps", *heading_lines(handles)]
    lines += ["## Request", f"Revise: {clip(task.name, 60)}", f"Because: {clip(because, 150)}"]
    for comment in feedback:
        lines.append(f"The owner asks: {clip(comment, 80)}")
    return "\n".join(lines)


def _taken_titles(task: Task, subtree: Sequence[Task], dropped: Sequence[Task]) -> list[TakenTitle]:
    taken = []
    for node in subtree:
        if failure_count(node):
            taken.append(TakenTitle(node.name, "has already failed; find another way"))
    taken.append(TakenTitle(task.name, "only restates the goal"))
    for node in subtree:
        if node not in dropped:
            taken.append(TakenTitle(node.name, "is in the plan already"))
    return taken
