"""Revise one branch after a failure or a change, keeping its finished work."""

from typing import Any

import msgspec

from orgagent.api import (
    AddNote,
    AddTasks,
    Context,
    ModelError,
    Output,
    Proposal,
    SetState,
    Task,
    finding,
    propose,
    ref,
)
from orgagent.change.proposal import AnyOperation
from orgagent.htn import records
from orgagent.plan.context import SMALLEST_BUDGET, briefing, heading
from orgagent.plan.failures import failure_count, failures
from orgagent.plan.outcomes import note_text
from orgagent.skills.audit.failed_methods import method_findings
from orgagent.skills.prune.rules import victims
from orgagent.skills.shared.model_steps import check_steps, list_field, read_steps, steps_fields
from orgagent.skills.shared.prompts import one_of
from orgagent.text.tokens import clip, count_tokens
from orgagent.text.words import counted

_MOST_HANDLES = 20


def run(context: Context) -> Output:
    from orgagent.skills.replan.without_model import Repair  # the audit needs only `revise`

    for task in [event.task for event in context.events] or [
        root for root in context.scope if root.level
    ]:
        because = context.options.get("because") or _last_failure(task)
        repair = Repair(context, task)
        mended = repair.proposal()
        yield from method_findings(context, [records.outermost_goal(task) or task])
        yield from () if mended else repair.findings
        proposal = mended
        if not (mended or repair.stopped):
            proposal = revise(context, task, context.options.get("because"))
        if proposal:
            yield proposal
        elif not context.events and not repair.stopped:
            advice = (
                "the model gave no usable revision"
                if context.model
                else "name a model with --model to revise it"
            )
            yield finding("not-replanned", task, advice)
            if because and because not in " ".join(task.text.split()):
                yield propose(
                    "note",
                    task,
                    "the reason is kept",
                    [AddNote(ref(task), f"Needs a new plan: {because}")],
                )


def _last_failure(task: Task) -> str:
    failed = failures(task)
    return note_text(failed[-1].text) if failed else ""


def revise(context: Context, task: Task, because: str | None = None) -> Proposal | None:
    """New steps under the task, in place of the open ones that no longer serve.

    `because` goes to the model as it is. Without it, the task's last failure is the reason.
    """
    if context.model is None:
        return None
    context = context.public()
    task = context.forest.own(task)
    if task.is_protected or not (task.is_open or task.open_below):
        return None
    because = because or _last_failure(task) or "it failed"
    subtree = [node for node in context.shown(context.forest.active(task)) if node.status]
    failed = [node for node in subtree if failure_count(node)]
    movable = set(victims(context, task)) - {task}
    shown = sorted(
        (node for node in subtree if node in movable), key=lambda node: node not in failed
    )[:_MOST_HANDLES]
    handles = {
        f"t{number}": node
        for number, node in enumerate(sorted(shown, key=lambda node: node.index), 1)
    }
    drop = (
        [
            (
                "drop",
                list_field(
                    one_of(list(handles)), 0, len(handles), "open steps that no longer serve"
                ),
            )
        ]
        if handles
        else []
    )
    reply_type: Any = msgspec.defstruct("Revision", drop + steps_fields(1, False))
    lines = (
        [
            "## Open steps",
            *(f"{handle}: {clip(heading(node), 30)}" for handle, node in handles.items()),
        ]
        if handles
        else []
    )
    lines += ["## Request", f"Revise: {clip(task.name, 60)}", f"Because: {clip(because, 150)}"]
    lines += [f"The owner asks: {clip(wish, 80)}" for wish in context.options.get("feedback") or ()]
    request = "\n".join(lines)
    room = max(context.room(reply_type, "replan") - count_tokens(request) - 2, SMALLEST_BUDGET)

    def dropped(reply: Any) -> list[Task]:
        tops = [handles[handle] for handle in getattr(reply, "drop", ())]
        return list(dict.fromkeys(node for top in tops for node in victims(context, top)))

    def check(reply: Any) -> None:
        going = dropped(reply)
        if any(node.is_placeholder and node.is_open for top in going for node in top.subtree):
            raise ModelError("one of the dropped steps has work under it that must stay")
        taken = [(node.name, "has already failed; find another way") for node in failed]
        taken += [(task.name, "only restates the goal")]
        taken += [(node.name, "is in the plan already") for node in subtree if node not in going]
        check_steps(reply, context.today, None, taken)

    text = f"{briefing(context.forest, task, room).text}\n{request}"
    if (reply := context.ask(task, text, reply_type, check, "replan")) is None:
        return None
    steps, going = read_steps(reply, context.today), dropped(reply)
    operations: list[AnyOperation] = [
        SetState(ref(node), "cancelled", f"Cancelled: {because}") for node in going
    ]
    note = f"Replanned: {because}"
    operations.append(
        SetState(ref(task), "open", note)
        if task.status in ("failed", "waiting")
        else AddNote(ref(task), note)
    )
    operations.append(AddTasks(ref(task, "subtree"), steps))
    options = {"because": because, "feedback": context.options.get("feedback")}
    reason = f"{counted(len(steps), 'new step')}, {len(going)} dropped: {because}"
    return propose("replan", task, reason, operations, actor="model", options=options)
