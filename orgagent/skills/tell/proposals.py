"""For `tell`: turn one change that the user asked for (an `Instruction`) into proposed edits.

Where a language model interpreted the user's words, the only text of its own that the edits take
from that reply is a task title.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from orgagent.api import (
    AddDependency,
    AddNote,
    AddTasks,
    AnyOperation,
    Context,
    Output,
    Proposal,
    SetDate,
    SetState,
    Step,
    Task,
    finding,
    propose,
    ref,
)
from orgagent.api.plan import NoteKind
from orgagent.api.text import brief, counted, normalised
from orgagent.change.remove_dependency import remove_dependency
from orgagent.errors import Refused
from orgagent.plan.task import topmost
from orgagent.skills.decompose.with_model import steps_by_model
from orgagent.skills.shared.dead_branches import cancellable
from orgagent.skills.tell.appointments import (
    day_of_date,
    is_appointment,
    round_after_skip,
    start_date_of,
)
from orgagent.skills.tell.consequences import after_a_move, day_text, dependants, freed_by, names
from orgagent.skills.tell.cues import part_count, says_more_than_done
from orgagent.skills.tell.dates import (
    day_done,
    day_named,
    is_due_day,
    time_named,
    without_final_day,
)
from orgagent.skills.tell.instructions import Instruction, Kind

_QUOTE_LENGTH = 200


def proposals_for(context: Context, instruction: Instruction) -> Output:
    """Yield the changes to each task of an instruction, and what follows from them."""
    tasks: Sequence[Task] = instruction.tasks
    if instruction.kind in ("cancel", "replace"):
        in_order = sorted(tasks, key=lambda task: (str(task.file.path), task.index))
        tasks = list(topmost(in_order, lambda _: True))
    for task in tasks:
        if task.is_protected:
            yield finding("not-changed", task, "it is closed to orgagent")
        else:
            yield from _BY_KIND[instruction.kind](context, instruction, task)


def _propose(
    instruction: Instruction, task: Task, reason: str, operations: Sequence[AnyOperation]
) -> Proposal:
    return propose(
        instruction.kind, task, reason, operations, actor=instruction.actor, basis=instruction.said
    )


def _words(instruction: Instruction) -> str:
    return brief(instruction.said, _QUOTE_LENGTH)


def _done(context: Context, instruction: Instruction, task: Task) -> Output:
    reason = _words(instruction)
    if freed := freed_by(context, task):
        reason += f"; {names(freed)} can start"
    day = day_done(instruction.said, context.today)
    if day != context.today:
        reason = f"{day_text(day)}: {reason}"
    note = ""
    if says_more_than_done(instruction.said, task):
        note = NoteKind.DONE.note(_words(instruction))
    operation = SetState(ref(task), "done", note, day)
    # It is the user who says that it is done. A model has at most found the task, for review.
    yield _propose(replace(instruction, actor="user"), task, reason, [operation])
    if task.open_below:
        yield finding(
            "consequence", task, f"it still has {counted(task.open_below, 'open subtask')}"
        )


def _cancel(context: Context, instruction: Instruction, task: Task) -> Output:
    if task.repeats:
        yield from _skip_a_round(context, instruction, task)
        return
    going = cancellable(context, task)
    if is_appointment(task):
        going = [task, *going]
    if not going:
        yield finding("not-changed", task, "it is kept, so it is not cancelled")
        return
    operations: list[AnyOperation] = []
    for each in going:
        note = NoteKind.CANCELLED.note(_words(instruction))
        if each is not task:
            note = NoteKind.CANCELLED_WITH.note(f"{task.label(each)}.")
        operations.append(SetState(ref(each), "cancelled", note))
    reason = _words(instruction)
    if subtasks := [each for each in going if each is not task]:
        reason += f"; takes {counted(len(subtasks), 'open subtask')} with it"

    told = set(instruction.tasks)
    waiting = [each for each in dependants(context, going) if told.isdisjoint(each.lineage())]
    if instruction.titles and task is instruction.tasks[0]:
        # One proposal holds it all, so that the old task cannot go without the new one coming.
        waiting = [each for each in waiting if not each.is_protected]
        operations.append(_replacement(instruction, task, waiting))
        reason += "; a new task takes its place"
        if waiting:
            reason += f", and {names(waiting)} will wait for that"
    elif not instruction.titles:
        for each in waiting:
            message = f'it waited for "{task.name}"; drop it too, unless it can do without'
            yield finding("consequence", each, message)
    yield _propose(instruction, task, reason, operations)


def _skip_a_round(context: Context, instruction: Instruction, task: Task) -> Output:
    """A habit or a regular meeting is never closed, so it moves on to its next round."""
    which = start_date_of(task)
    day = round_after_skip(context, task, day_named(instruction.said, context.today, None))
    if day is None or instruction.titles:
        advice = "only its coming round can be skipped; to end it, remove its repeater"
        yield finding("not-changed", task, advice)
        return
    reason = f"{_words(instruction)}; it repeats, so it comes next on {day_text(day)}"
    yield _propose(
        replace(instruction, kind="schedule"), task, reason, [SetDate(ref(task), which, day)]
    )


def _replacement(instruction: Instruction, old: Task, waiting: Sequence[Task]) -> AddTasks:
    assert old.parent
    steps = tuple(Step(title, deadline=old.day("DEADLINE")) for title in instruction.titles)
    position = old.parent.children.index(old) + 1
    return AddTasks(ref(old.parent, "nothing"), steps, position, tuple(map(ref, waiting)))


def _add(context: Context, instruction: Instruction, host: Task) -> Output:
    present = {normalised(child.name): child for child in host.children if child.is_open}
    steps = []
    for title in instruction.titles:
        step = _new_step(context, instruction, title)
        if same := present.get(normalised(step.title)):
            yield finding("not-changed", same, "it is in the plan already")
        else:
            steps.append(step)
    if steps:
        operation = AddTasks(ref(host, "nothing"), tuple(steps))
        yield _propose(instruction, host, _words(instruction), [operation])


def _new_step(context: Context, instruction: Instruction, title: str) -> Step:
    if instruction.period is None:
        return Step(title)
    title = without_final_day(title, context.today)
    start = time_named(instruction.said)
    if is_due_day(instruction.said, context.today):
        return Step(title, deadline=instruction.period.first, start=start)
    return Step(title, scheduled=instruction.period.first, start=start)


def _set_date(context: Context, instruction: Instruction, task: Task) -> Output:
    if instruction.period is None:
        yield finding("question", task, f'which day does "{_words(instruction)}" mean?')
        return
    start = time_named(instruction.said)
    if instruction.kind == "deadline":
        operation = SetDate(ref(task), "DEADLINE", instruction.period.last, start)
    else:
        operation = SetDate(ref(task), start_date_of(task), instruction.period.first, start)
    assert operation.day
    if operation.which == "TIMESTAMP" and task.repeats:
        advice = "it repeats, and moving it would move every later round; do that by hand"
        yield finding("not-changed", task, advice)
        return
    if day_of_date(task, operation.which) == operation.day and start is None:
        yield finding("not-changed", task, "it has that date already")
        return
    when = day_text(operation.day)
    if start is not None:
        when += f" {start:%H:%M}"
    reason = f"{when}: {_words(instruction)}"
    yield _propose(instruction, task, reason, [operation])
    if instruction.kind == "schedule":
        yield from after_a_move(context, {task: operation.day})


def _stop(context: Context, instruction: Instruction, task: Task) -> Output:
    words = _words(instruction)
    operation = SetState(ref(task), "waiting", NoteKind.BLOCKED.note(words))
    if instruction.kind == "failed":
        operation = SetState(ref(task), "failed", NoteKind.FAILED.note(words))
    reason = words
    if waiting := dependants(context, [task]):
        reason += f"; it holds up {names(waiting)}"
    yield _propose(instruction, task, reason, [operation])


def _unblock(_: Context, instruction: Instruction, task: Task) -> Output:
    if task.status in ("open", "active"):
        yield finding("not-changed", task, "it is not marked as waiting")
        return
    operation = SetState(ref(task), "open", NoteKind.RETRY.note(_words(instruction)))
    yield _propose(instruction, task, _words(instruction), [operation])


def _depend(_: Context, instruction: Instruction, task: Task) -> Output:
    assert instruction.prerequisite
    operation = AddDependency(ref(task), ref(instruction.prerequisite))
    reason = f'{_words(instruction)}; it will wait for "{instruction.prerequisite.name}"'
    yield _propose(instruction, task, reason, [operation])


def _free(context: Context, instruction: Instruction, task: Task) -> Output:
    assert instruction.prerequisite
    try:
        operations = remove_dependency(context.forest, task, instruction.prerequisite)
    except Refused as refusal:
        yield finding("not-changed", task, refusal.cause)
        return
    reason = f'{_words(instruction)}; it will not wait for "{instruction.prerequisite.name}"'
    yield _propose(instruction, task, reason, operations)


def _split(context: Context, instruction: Instruction, task: Task) -> Output:
    steps = tuple(map(Step, instruction.titles))
    if not steps and context.model:
        planning = replace(context, skill="decompose", options={})
        count = part_count(instruction.said)
        steps = steps_by_model(planning, task, "", task.day("DEADLINE"), count)
        instruction = replace(instruction, actor="model")
    if not steps:
        question = 'into which steps? Say "split it into A, B and C", or name a model'
        yield finding("question", task, question)
        return
    operation = AddTasks(ref(task, "subtree"), steps)
    yield _propose(instruction, task, counted(len(steps), "step"), [operation])


def _note(_: Context, instruction: Instruction, task: Task) -> Output:
    yield _propose(instruction, task, _words(instruction), [AddNote(ref(task), instruction.said)])


_BY_KIND: dict[Kind, Callable[[Context, Instruction, Task], Output]] = {
    "done": _done,
    "cancel": _cancel,
    "replace": _cancel,
    "add": _add,
    "schedule": _set_date,
    "deadline": _set_date,
    "blocked": _stop,
    "failed": _stop,
    "unblocked": _unblock,
    "depends": _depend,
    "independent": _free,
    "split": _split,
    "note": _note,
}
