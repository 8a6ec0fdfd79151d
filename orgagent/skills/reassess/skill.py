"""Run the model's review of a plan by itself. The audit runs it too."""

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
