"""Report the methods (reusable recipes for decomposing a task) that keep failing.

This is part of the audit. Nothing ever edits a method.
"""

from collections.abc import Iterator, Sequence

from orgagent.api import Context, Finding, Task, evidence, finding
from orgagent.htn.records import VERSION


def method_findings(context: Context, roots: Sequence[Task]) -> Iterator[Finding]:
    """Report each method that has failed for several goals, of which one lies under the roots."""
    if not any(VERSION in root.file.text for root in roots):
        return
    from orgagent.htn.track_record import failing_methods  # most audits start faster without it

    for label, goals in context.forest.derived(failing_methods).items():
        in_scope = [goal for goal in goals if _is_under(roots, goal)]
        if not in_scope:
            continue
        latest = in_scope[-1]
        proof = tuple(evidence(goal, goal.name) for goal in goals if goal.quotable_in(latest))
        message = f"the method {label} has failed for {len(goals)} goals; it may need changing"
        yield finding("failing-method", latest, message, severity="error", evidence=proof)


def _is_under(roots: Sequence[Task], task: Task) -> bool:
    return any(root.contains(task) for root in roots)
