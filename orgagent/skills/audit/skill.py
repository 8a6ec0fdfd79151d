"""The `audit` skill: check a whole plan for problems, and write one dated note into it.

Each blocked or failed branch gets a verdict: retry, prune, restructure or wait.

Most checks need only `orgagent.api`. Three more draw on other features, and have modules of their
own: `baselines` (forecasts), `common_causes` (diagnosis) and `failed_methods` (recipes for
decomposing a task).
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

import msgspec

from orgagent.api import (
    Context,
    Finding,
    Output,
    Proposal,
    RunOptions,
    SetState,
    Severity,
    Task,
    finding,
    propose,
    ref,
)
from orgagent.api.doubts import doubts_in
from orgagent.api.plan import NoteKind, failure_count, is_failing
from orgagent.skills.audit import baselines
from orgagent.skills.audit.backlog import offer_to_read
from orgagent.skills.audit.bookkeeping import check_cookies, check_entries
from orgagent.skills.audit.common_causes import common_causes
from orgagent.skills.audit.dependencies import check_dependencies, warn_of_slow_patterns
from orgagent.skills.audit.failed_methods import method_findings
from orgagent.skills.audit.guesses import with_doubts
from orgagent.skills.audit.headings import HEADINGS
from orgagent.skills.audit.note import PlanAudit, record_audit
from orgagent.skills.audit.structure import check_dates, check_structure
from orgagent.skills.audit.verdicts import Verdict, judge
from orgagent.skills.shared.dead_branches import (
    PruneReason,
    cancellable,
    dead_branches,
    propose_pruning,
)
from orgagent.skills.shared.plan_review import review_plans
from orgagent.skills.shared.revision import revise

_URGENCY = ("retry", "prune", "restructure", "wait")
_RANKS = {rule: rank for rank, rule in enumerate(HEADINGS)}
# The findings of any other rule are notes.
_SEVERITIES: dict[str, Severity] = {
    "failing-method": "error",
    "open-keyword": "warning",
    "overdue": "warning",
    "duplicate-id": "warning",
    "hidden-headline": "warning",
    "ignored-drawer": "warning",
    "bad-value": "warning",
    "cycle": "warning",
    "unknown-dependency": "warning",
}


class AuditOptions(RunOptions, frozen=True, kw_only=True):
    """What the audit may be asked for."""

    verdicts_only: bool = False  # for `eval`: no checks and no proposals
    # For the `audit` command: also minor doubts, and remedies for late and dead work. Other
    # callers interrupt the user, or settle such work in their own way.
    thorough: bool = False
    decisions_only: bool = False  # for `week`: no note, baselines, cookies or diagnosis


def run(context: Context) -> Output:
    """Audit each plan in scope. Findings come first, the most pressing rule at the top."""
    dead = dead_branches(context)
    results: list[Finding | Proposal] = []
    plans = _tasks_by_plan(context)
    for plan, tasks in plans.items():
        results += _audit_plan(context, plan, tasks, dead)
    options = context.options_as(AuditOptions)
    if not options.verdicts_only:
        warn_of_slow_patterns(context)
        dead_tasks = {task for top in dead for task in top.subtree}
        living = [task for task in chain(*plans.values()) if task not in dead_tasks]
        doubts = doubts_in(context, living, minor_too=options.thorough)
        results = list(with_doubts(context, results, doubts))
        if context.model and not options.only_findings:
            results += review_plans(context, [each for each in doubts if not each.is_minor])
        results += method_findings(context, context.scope)
        if not options.decisions_only:
            results += baselines.audit(context)
    # Most files with no tasks are notes, so only someone who asks for an audit is told.
    is_asked_for = not (options.only_findings or options.decisions_only)
    has_tasks = any(node.status for root in context.scope for node in root.subtree)
    if is_asked_for and context.scope and not has_tasks:
        results += offer_to_read(context)

    findings = [item for item in results if isinstance(item, Finding)]
    # While its done tasks count as open, little else that is found in a file can be trusted.
    misread = {item.file for item in findings if item.rule == "open-keyword"}
    for item in sorted(findings, key=lambda item: _RANKS[item.rule]):
        minor = item.minor or (item.file in misread and item.rule != "open-keyword")
        yield msgspec.structs.replace(
            item, severity=_SEVERITIES.get(item.rule, "note"), minor=minor
        )
    yield from (item for item in results if isinstance(item, Proposal))


def _tasks_by_plan(context: Context) -> dict[Task, list[Task]]:
    """A subtree tagged `plan` is audited by itself. In a file with none, each root is one plan."""
    plans: dict[Task, list[Task]] = defaultdict(list)
    for root in context.scope:
        if root.file.tagged(frozenset({"plan"})):
            for task in context.forest.active(root):
                plans[task.plan].append(task)
        else:
            plans[root] += context.forest.active(root)
    return plans


def _audit_plan(
    context: Context, plan: Task, tasks: list[Task], dead: Mapping[Task, PruneReason]
) -> Output:
    options = context.options_as(AuditOptions)
    dead_tops = [task for task in tasks if task in dead]
    dead_tasks = {task for top in dead_tops for task in top.subtree}
    verdicts = _verdicts(context, tasks, dead, dead_tasks)
    findings = [verdict.as_finding(task) for task, verdict in verdicts.items()]
    if options.verdicts_only:
        yield from findings
        return

    living = [task for task in tasks if task not in dead_tasks]
    if not options.decisions_only:
        findings += common_causes(context, living)
    findings += check_dates(context, living)
    for top in dead_tops:
        if top not in verdicts:
            why = dead[top]
            findings.append(finding("dead-branch", top, why.reason, evidence=why.evidence))
    findings += check_dependencies(context, tasks)
    findings += check_structure(context, tasks, dead_tasks)
    findings += check_entries(context, tasks)
    yield from findings
    if options.only_findings:
        yield from check_cookies(plan, tasks)
        return

    proposals = list(_act_on(context, verdicts, dead))
    yield from proposals
    if options.decisions_only:
        return
    is_by_hand = not context.events
    if is_by_hand:
        yield from check_cookies(plan, tasks)
    if (is_by_hand or plan.has_tag("plan")) and any(task.status for task in tasks):
        yield from record_audit(context, PlanAudit(plan, tasks, verdicts, findings, proposals))


def _verdicts(
    context: Context, tasks: Sequence[Task], dead: Mapping[Task, PruneReason], dead_tasks: set[Task]
) -> dict[Task, Verdict]:
    """Judge each blocked or failing task. The most urgent verdicts come first."""
    verdicts = {}
    to_judge = []
    for task in tasks:
        if not task.is_open or not (task.status == "waiting" or is_failing(task)):
            continue
        if task in dead:
            verdicts[task] = Verdict("prune", dead[task].reason, dead[task].evidence)
        elif task not in dead_tasks:
            to_judge.append(task)
    judged = context.each(lambda task: judge(context, task), to_judge)
    verdicts.update(zip(to_judge, judged, strict=True))
    return dict(sorted(verdicts.items(), key=lambda item: _URGENCY.index(item[1].choice)))


def _act_on(
    context: Context, verdicts: Mapping[Task, Verdict], dead: Mapping[Task, PruneReason]
) -> Iterator[Proposal]:
    """Turn verdicts into proposals, in file order. One for a branch covers the tasks in it."""
    covered: set[Task] = set()
    for task in sorted(verdicts, key=lambda task: task.index):
        verdict = verdicts[task]
        if task.is_protected or task in covered:
            continue
        if verdict.choice == "prune":
            if cancelled := cancellable(context, task):
                covered.update(cancelled)
                why = dead.get(task) or PruneReason(verdict.reason, evidence=verdict.evidence)
                yield propose_pruning(context, task, why, verdict.actor)
        elif verdict.choice == "retry" and task.status != "open":
            yield _propose_retry(context, task, verdict)
        elif verdict.choice == "restructure":
            revision = revise(context, task, verdict.reason)
            if revision:
                covered.update(task.subtree)
                yield revision


def _propose_retry(context: Context, task: Task, verdict: Verdict) -> Proposal:
    kind = NoteKind.RETRY_AFTER_FAILURE if task.status == "failed" else NoteKind.RETRY
    # A blocker in an archive cannot be found again, so the proposal cannot rest on it.
    facts = [
        ref(blocker)
        for blocker in verdict.grounds
        if context.forest.is_active(blocker) and blocker.file.path in context.forest.files
    ]
    return propose(
        "retry",
        task,
        verdict.reason,
        [SetState(ref(task), "open", kind.note(f"{verdict.reason}."))],
        facts,
        evidence=verdict.evidence,
        actor=verdict.actor,
        basis=str(failure_count(task)),
        guess=verdict.is_guess,
    )
