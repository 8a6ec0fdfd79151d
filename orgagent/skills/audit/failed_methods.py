"""Findings about methods that keep failing. Nothing ever edits a method."""

from collections.abc import Iterator, Sequence

from orgagent.api import Context, Finding, Task, evidence, finding
from orgagent.htn.records import VERSION


def method_findings(context: Context, roots: Sequence[Task]) -> Iterator[Finding]:
    """One for each method that has failed for several goals, of which one lies under the roots."""
    if not any(VERSION in root.file.text for root in roots):
        return
    from orgagent.htn.track_record import failing_methods  # most audits start faster without it

    for label, goals in context.forest.derived(failing_methods).items():
        if here := [goal for goal in goals if any(root.contains(goal) for root in roots)]:
            proof = tuple(evidence(goal, goal.name) for goal in goals if goal.quotable_in(here[-1]))
            message = f"the method {label} has failed for {len(goals)} goals; it may need changing"
            yield finding("failing-method", here[-1], message, evidence=proof)
