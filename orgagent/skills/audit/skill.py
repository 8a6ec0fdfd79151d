"""Review a whole plan: a verdict on each blocked or failed branch, the checks, and one current note."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import msgspec

from orgagent.api import (
    Context,
    Finding,
    Output,
    Proposal,
    SetState,
    SetSummary,
    Task,
    finding,
    propose,
    ref,
)
from orgagent.org.notes import read_notes
from orgagent.plan.failures import RETRY_AFTER_FAILURE, failure_count, is_failing
from orgagent.plan.identity import Mark, marks_of, match_marks
from orgagent.plan.status import NO_TASKS
from orgagent.skills.audit import baselines, bookkeeping, structure
from orgagent.skills.audit.common_causes import common_causes
from orgagent.skills.audit.failed_methods import method_findings
from orgagent.skills.audit.headings import HEADINGS
from orgagent.skills.audit.verdicts import Verdict, judge
from orgagent.skills.prune.rules import PruneReason, dead_branches, pruning, victims
from orgagent.skills.replan.skill import revise
from orgagent.text.digest import digest
from orgagent.text.words import listed

_URGENCY = ("retry", "prune", "restructure", "wait")
_LEFT_OUT_OF_THE_NOTE = (
    "verdict",
    "wrong-cookie",
    "hand-counted",
    "stale-summary",
    "since-last-audit",
)
_VERDICTS_IN_THE_NOTE = 8
_NAMES_IN_A_LINE = 3


def run(context: Context) -> Output:
    dead = dead_branches(context)
    plans: dict[Task, list[Task]] = defaultdict(list)
    for root in context.scope:
        tagged = root.file.tagged(frozenset({"plan"}))
        for task in context.forest.active(root) if tagged else ():
            plans[task.plan].append(task)
        if not tagged:
            plans[root] += context.forest.active(root)
    results = [item for plan, tasks in plans.items() for item in _audit(context, plan, tasks, dead)]
    if not context.options.get("verdicts_only"):
        results += [*method_findings(context, context.scope), *baselines.audit(context)]
    if not any(root.tasks_below or root.status for root in context.scope) and context.scope:
        results.append(finding("no-tasks", context.scope[0], NO_TASKS))
    rank = {rule: position for position, rule in enumerate(HEADINGS)}
    yield from sorted(
        (item for item in results if isinstance(item, Finding)), key=lambda item: rank[item.rule]
    )
    yield from (item for item in results if isinstance(item, Proposal))


def _audit(
    context: Context, plan: Task, tasks: list[Task], dead: dict[Task, PruneReason]
) -> Output:
    tops = [task for task in tasks if task in dead]
    doomed = {task for top in tops for task in top.subtree}
    troubled = [
        task for task in tasks if task.is_open and (task.status == "waiting" or is_failing(task))
    ]
    verdicts = {
        task: Verdict("prune", dead[task].reason, dead[task].evidence)
        for task in troubled
        if task in dead
    }
    living = [task for task in troubled if task not in doomed]
    verdicts.update(
        zip(living, context.each(lambda task: judge(context, task), living), strict=True)
    )
    ranked = sorted(verdicts.items(), key=lambda item: _URGENCY.index(item[1].choice))
    findings = [
        finding("verdict", task, f"{v.choice}: {v.reason}", verdict=v.choice, evidence=v.evidence)
        for task, v in ranked
    ]
    if context.options.get("verdicts_only"):
        yield from findings
        return
    findings += common_causes(context, [task for task in tasks if task not in doomed])
    findings += structure.dates(context, [task for task in tasks if task not in doomed])
    findings += [
        finding("dead-branch", top, dead[top].reason, evidence=dead[top].evidence)
        for top in tops
        if top not in verdicts
    ]
    findings += structure.dependencies(context, tasks)
    findings += structure.structure(context, tasks, doomed)
    findings += bookkeeping.bookkeeping(context, tasks)
    yield from findings
    if context.options.get("only_findings"):
        yield from bookkeeping.cookies(context, plan, tasks)
        return
    proposals = list(_acting_on(context, verdicts, dead))
    yield from proposals
    if not context.events:
        yield from bookkeeping.cookies(context, plan, tasks)
    note_is_wanted = plan.has_tag("plan") or not context.events
    if note_is_wanted and any(task.status for task in tasks):
        yield from _record(context, plan, tasks, findings, proposals)


def _acting_on(
    context: Context, verdicts: dict[Task, Verdict], dead: dict[Task, PruneReason]
) -> Iterator[Proposal]:
    pruned: set[Task] = set()
    for task, verdict in sorted(verdicts.items(), key=lambda item: item[0].index):
        if task.is_protected or task in pruned:
            continue
        if verdict.choice == "prune" and (going := victims(context, task)):
            pruned.update(going)
            yield pruning(
                context,
                task,
                dead.get(task) or PruneReason(verdict.reason, (), verdict.evidence),
                verdict.actor,
            )
        elif verdict.choice == "retry" and task.status != "open":
            note = (
                f"{RETRY_AFTER_FAILURE if task.status == 'failed' else 'Retry'}: {verdict.reason}."
            )
            operations, grounds = (
                [SetState(ref(task), "open", note)],
                [
                    ref(g)
                    for g in verdict.grounds
                    if context.forest.is_active(g) and g.file.path in context.forest.files
                ],
            )
            more = {
                "evidence": verdict.evidence,
                "actor": verdict.actor,
                "basis": str(failure_count(task)),
            }
            yield propose("retry", task, verdict.reason, operations, grounds, **more)
        elif verdict.choice == "restructure" and (
            revision := revise(context, task, verdict.reason)
        ):
            pruned.update(task.subtree)
            yield revision


class _Baseline(msgspec.Struct, array_like=True):
    day: str
    marks: list[Mark]


def _record(
    context: Context,
    plan: Task,
    tasks: list[Task],
    findings: list[Finding],
    proposals: list[Proposal],
) -> Output:
    """Report what changed since the last audit, and renew the note if the plan has moved on."""
    # The note describes the plan as our own proposals leave it, so that accepting them does not outdate it.
    proposed = {
        op.task.key: op.status
        for proposal in proposals
        for op in proposal.operations
        if isinstance(op, SetState)
    }

    def state(task: Task) -> str:
        return proposed.get(task.key, str(task.status)) if proposed else str(task.status)

    def marks() -> dict[Task, Mark]:
        return {
            task: mark._replace(state=state(task))
            for task, mark in marks_of(tasks).items()
            if task.status
        }

    standing = (
        f"{f.rule}{f.title}"
        for f in findings
        if f.rule in ("overdue", "duplicate-id", "ignored-drawer", "bad-value")
    )
    hidden = plan.file.encrypted
    source = digest(
        *(task.name + state(task) for task in tasks if task.status and task not in hidden),
        *standing,
        length=6,
    )
    notes = read_notes(plan.text, "audit")
    if any(note.source == source for note in notes):
        return
    if (stored := context.recall(plan, "audit")) and (
        since := _since(plan, msgspec.json.decode(stored, type=_Baseline), marks())
    ):
        findings = [*findings, since]
        yield since
    is_ours = not plan.is_protected and not any(note.edited for note in notes)
    if is_ours and not context.options.get("queue"):
        kept = context.events or context.options.get("apply")
        baseline = _Baseline(context.today.isoformat(), list(marks().values()) if kept else [])
        operation = SetSummary(
            ref(plan, "nothing"), "audit", source, tuple(_note(context, plan, tasks, findings))
        )
        yield propose(
            "record",
            plan,
            "audit note",
            [operation],
            basis=source,
            remember={"audit": msgspec.json.encode(baseline).decode()},
        )


def _since(plan: Task, baseline: _Baseline, marks: dict[Task, Mark]) -> Finding | None:
    before = match_marks(baseline.marks, marks)
    changes: dict[str, list[Task]] = defaultdict(list)
    words = {
        "done": "finished",
        "waiting": "blocked",
        "open": "reopened",
        "active": "started",
        "someday": "set aside",
    }
    for task, mark in marks.items():
        if task not in before:
            changes["added"].append(task)
        elif mark.state != before[task].state and mark.state == task.status:
            changes[words.get(mark.state, mark.state)].append(task)
    parts = [f"{len(tasks)} {verb} ({_names(tasks, plan)})" for verb, tasks in changes.items()]
    if gone := len(baseline.marks) - len(before):
        parts.append(f"{gone} archived or removed")
    return (
        finding("since-last-audit", plan, f"since {baseline.day}: {', '.join(parts)}")
        if parts
        else None
    )


def _note(
    context: Context, plan: Task, tasks: list[Task], findings: list[Finding]
) -> Iterator[str]:
    counts = Counter(
        "open" if task.is_open else task.status
        for task in tasks
        if task.status and task is not plan
    )
    reached = [
        event.task
        for event in context.events
        if plan.contains(event.task) and event.kind == "milestone"
    ]
    occasion = f", on reaching {reached[-1].label(plan)}" if reached else ""
    totals = ", ".join(f"{count} {status}" for status, count in counts.most_common())
    yield f"Audit of {context.today}{occasion}: {totals or 'no tasks'}."
    yield from (f"- S{item.message[1:]}." for item in findings if item.rule == "since-last-audit")
    by_rule: dict[str, list[tuple[Task, Finding]]] = defaultdict(list)
    for item in findings:
        if (task := plan.file.at_line(item.line)).quotable_in(plan):
            by_rule[item.rule].append((task, item))
    for task, item in by_rule["verdict"][:_VERDICTS_IN_THE_NOTE]:
        choice, _, reason = item.message.partition(": ")
        yield f'- {choice.capitalize()}, "{task.name}": {reason}.'
    if (more := len(by_rule["verdict"]) - _VERDICTS_IN_THE_NOTE) > 0:
        yield f"- And {more} more blocked or failed."
    for rule, words in HEADINGS.items():
        if by_rule[rule] and rule not in _LEFT_OUT_OF_THE_NOTE:
            yield f"- {words}: {_names([task for task, _ in by_rule[rule]], plan)}."


def _names(tasks: Sequence[Task], place: Task) -> str:
    return listed([task.label(place) for task in tasks], _NAMES_IN_A_LINE, ", ")
