"""Export helpers with which a skill asks a small language model a multiple-choice question.

They build a narrow question, and find the tasks in a plan that are worth asking it about.
"""

from orgagent.api.context import MultipleChoice
from orgagent.llm.question import Example
from orgagent.plan.leads import Lead, outcomes_touching, own_news, similar_titles

__all__ = ["Example", "Lead", "MultipleChoice", "outcomes_touching", "own_news", "similar_titles"]
