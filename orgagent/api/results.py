"""Build what a skill yields: findings, which tell the user something, and proposed changes."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

import msgspec

from orgagent.change.proposal import AnyOperation, Evidence, Proposal
from orgagent.change.refs import Ref, ref
from orgagent.plan.task import Task

# note: worth knowing, but no reason by itself for the daemon to speak.
# warning: the user should look at it.
# error: work cannot go on until the user acts.
Severity = Literal["note", "warning", "error"]


class Finding(msgspec.Struct, frozen=True, kw_only=True):
    """Something that the user should know. It changes nothing."""

    rule: str  # the kind of finding, such as "overdue"
    file: str
    line: int  # of the headline
    title: str
    message: str
    severity: Severity = "warning"
    verdict: str | None = None  # the audit's advice for a blocked or failed task
    evidence: tuple[Evidence, ...] = ()
    minor: bool = False  # it asks for no decision now, so the audit lists it only with --all


Output = Iterator[Finding | Proposal]


def finding(rule: str, task: Task, message: str, **more: Any) -> Finding:
    """Make a finding about a task. `more` sets other fields, such as `severity`."""
    return Finding(
        rule=rule,
        file=str(task.file.path),
        line=task.line,
        title=task.name,
        message=message,
        **more,
    )


def evidence(task: Task, text: str) -> Evidence:
    """Cite a task in support of a finding or a proposal."""
    return Evidence(str(task.file.path), task.line, text)


def propose(
    action: str,
    task: Task,
    reason: str,
    operations: Sequence[AnyOperation],
    facts: Iterable[Ref] = (),
    **more: Any,
) -> Proposal:
    """Make a proposal about a task. It lapses when a target, or one of `facts`, changes."""
    targets = [operation.task for operation in operations]
    return Proposal(
        action=action,
        task=ref(task, "nothing"),
        title=task.name,
        line=task.line,
        reason=reason,
        operations=tuple(operations),
        facts=(*targets, *facts),
        **more,
    )
