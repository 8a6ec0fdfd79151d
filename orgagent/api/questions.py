"""The parts of a narrow question to a small model, and the places in a plan to ask it about."""

from orgagent.api.context import MultipleChoice
from orgagent.llm.question import Example
from orgagent.plan.leads import Lead, outcomes_touching, own_news, similar_titles

__all__ = ["Example", "Lead", "MultipleChoice", "outcomes_touching", "own_news", "similar_titles"]
