"""The `reassess` skill: have a model review each plan against its goal, and propose changes.

The audit includes the same review. This skill runs it without the rest of the audit.
"""

from orgagent.api import Context, Output, Proposal
from orgagent.api.doubts import doubts_in
from orgagent.skills.shared.plan_review import review_plans


def run(context: Context) -> Output:
    """Review each plan in scope."""
    if not context.model:
        context.warnings.append("no model is named, so the plan was not reviewed")
        return
    results = list(review_plans(context, doubts_in(context, list(context.tasks()))))
    # A proposal says all that its finding does.
    proposed = {(item.task.file, item.line) for item in results if isinstance(item, Proposal)}
    for item in results:
        if isinstance(item, Proposal) or (item.file, item.line) not in proposed:
            yield item
