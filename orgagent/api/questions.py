"""Help skills build a narrow question for a small model, and find where in a plan to ask it."""

from orgagent.api.context import MultipleChoice
from orgagent.llm.question import Example
from orgagent.plan.leads import Lead, outcomes_touching, own_news, similar_titles

__all__ = ["Example", "Lead", "MultipleChoice", "outcomes_touching", "own_news", "similar_titles"]
