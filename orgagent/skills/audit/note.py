"""Write the audit's dated note into a plan, and report what changed since the last one.

The note carries a digest of the plan's state, and is renewed only when that changes. The state is
taken as the audit's own proposals would leave it, so that accepting them does not outdate the note.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import msgspec

from orgagent.api import (
    Context,
    Finding,
    Output,
    Proposal,
    RunOptions,
    SetState,
    SetSummary,
    Task,
    finding,
    propose,
    ref,
)
from orgagent.api.plan import Mark, marks_of, match_marks, read_notes
from orgagent.api.text import digest, listed
from orgagent.skills.audit.headings import HEADINGS
from orgagent.skills.audit.verdicts import Verdict

_MEMORY = "audit"
_MOST_VERDICTS = 8
_NAMES_IN_A_LINE = 3
_DIGEST_LENGTH = 6
# Findings that can come or go while no task changes state, and so renew the note.
_RENEWING_RULES = ("overdue", "duplicate-id", "ignored-drawer", "bad-value")
# Findings that have lines of their own, or that are not worth recording.
_UNLISTED_RULES = ("verdict", "wrong-cookie", "hand-counted", "stale-summary", "since-last-audit")
_CHANGE_WORDS = {
    "done": "finished",
    "waiting": "blocked",
    "open": "reopened",
    "active": "started",
    "someday": "set aside",
}


class PlanAudit(NamedTuple):
    """All that the audit has worked out for one plan."""

    plan: Task
    tasks: list[Task]
    verdicts: Mapping[Task, Verdict]  # the most urgent first
    findings: list[Finding]
    proposals: list[Proposal]


class _LastAudit(msgspec.Struct, array_like=True):
    """What the journal remembers of an audit, to tell later what has changed."""

    day: str
    marks: list[Mark]


def record_audit(context: Context, audit: PlanAudit) -> Output:
    """Report what changed since the last audit, and renew the note if the plan has moved on."""
    plan = audit.plan
    states = _states_after(audit)
    source = _digest(audit, states)
    notes = read_notes(plan.text, "audit")
    if any(note.source == source for note in notes):
        return

    progress = None
    if stored := context.recall(plan, _MEMORY):
        last = msgspec.json.decode(stored, type=_LastAudit)
        if changes := _changes_since(last, plan, _marks(audit, states)):
            progress = f"{last.day}: {changes}"
            yield finding("since-last-audit", plan, f"since {progress}")

    options = context.options_as(RunOptions)
    if options.queue or plan.is_protected or any(note.edited for note in notes):
        return
    # Of the many files of an agenda, most are no plans, and a note of mere counts is clutter there.
    is_one_of_many = len(context.scope) > 1 and not plan.has_tag("plan")
    if is_one_of_many and not (notes or audit.findings):
        return
    # Marks are costly, and a proposal that is only shown has no use for them.
    will_be_written = context.events or options.apply
    marks = list(_marks(audit, states).values()) if will_be_written else []
    memory = msgspec.json.encode(_LastAudit(context.today.isoformat(), marks)).decode()
    lines = tuple(_note_lines(context, audit, progress))
    operation = SetSummary(ref(plan, "nothing"), "audit", source, lines)
    yield propose(
        "record", plan, "audit note", [operation], basis=source, remember={_MEMORY: memory}
    )


def _states_after(audit: PlanAudit) -> dict[Task, str]:
    """Return each task's status as the proposals would leave it."""
    proposed = {}
    for proposal in audit.proposals:
        for operation in proposal.operations:
            if isinstance(operation, SetState):
                proposed[operation.task.key] = operation.status
    states: dict[Task, str] = {task: task.status for task in audit.tasks if task.status}
    if proposed:  # keys are costly, so they are not worked out for nothing
        for task, status in states.items():
            states[task] = proposed.get(task.key, status)
    return states


def _digest(audit: PlanAudit, states: Mapping[Task, str]) -> str:
    encrypted = audit.plan.file.encrypted
    parts = [task.name + state for task, state in states.items() if task not in encrypted]
    parts += [each.rule + each.title for each in audit.findings if each.rule in _RENEWING_RULES]
    return digest(*parts, length=_DIGEST_LENGTH)


def _marks(audit: PlanAudit, states: Mapping[Task, str]) -> dict[Task, Mark]:
    marks = marks_of(audit.tasks)
    return {task: mark._replace(state=states[task]) for task, mark in marks.items() if task.status}


def _changes_since(last: _LastAudit, plan: Task, marks: dict[Task, Mark]) -> str:
    """Say which tasks were added, finished, blocked and so on."""
    before = match_marks(last.marks, marks)
    changed: dict[str, list[Task]] = defaultdict(list)
    for task, mark in marks.items():
        if task not in before:
            changed["added"].append(task)
        elif mark.state != before[task].state and mark.state == task.status:
            changed[_CHANGE_WORDS.get(mark.state, mark.state)].append(task)
    parts = [f"{len(tasks)} {verb} ({_names(tasks, plan)})" for verb, tasks in changed.items()]
    if gone := len(last.marks) - len(before):
        parts.append(f"{gone} archived or removed")
    return ", ".join(parts)


def _note_lines(context: Context, audit: PlanAudit, progress: str | None) -> Iterator[str]:
    """Word the note. It names only the tasks that may be quoted in the plan."""
    plan = audit.plan
    yield _first_line(context, audit)
    if progress:
        yield f"- Since {progress}."

    judged = [task for task in audit.verdicts if task.quotable_in(plan)]
    for task in judged[:_MOST_VERDICTS]:
        verdict = audit.verdicts[task]
        yield f'- {verdict.choice.capitalize()}, "{task.name}": {verdict.reason}.'
    if len(judged) > _MOST_VERDICTS:
        yield f"- And {len(judged) - _MOST_VERDICTS} more blocked or failed."

    by_rule: dict[str, list[Task]] = defaultdict(list)
    for item in audit.findings:
        task = plan.file.at_line(item.line)
        if item.rule not in _UNLISTED_RULES and task.quotable_in(plan):
            by_rule[item.rule].append(task)
    for rule, heading in HEADINGS.items():
        if rule in by_rule:
            yield f"- {heading}: {_names(by_rule[rule], plan)}."


def _first_line(context: Context, audit: PlanAudit) -> str:
    plan = audit.plan
    occasion = ""
    for event in context.events:
        if event.kind == "milestone" and plan.contains(event.task):
            occasion = f", on reaching {event.task.label(plan)}"
    counts = Counter(
        "open" if task.is_open else task.status
        for task in audit.tasks
        if task.status and task is not plan
    )
    totals = ", ".join(f"{count} {status}" for status, count in counts.most_common())
    return f"Audit of {context.today}{occasion}: {totals or 'no tasks'}."


def _names(tasks: Sequence[Task], place: Task) -> str:
    return listed([task.label(place) for task in tasks], _NAMES_IN_A_LINE, ", ")
