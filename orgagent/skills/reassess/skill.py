"""Run the model's review of a plan by itself. The audit runs it too."""

from orgagent.api import Context, Output
from orgagent.api.doubts import doubts_in
from orgagent.skills.shared.plan_review import review_plans


def run(context: Context) -> Output:
    """Review each plan in scope."""
    if not context.model:
        context.warnings.append("no model is named, so the plan was not reviewed")
        return
    yield from review_plans(context, doubts_in(context, list(context.tasks())))
