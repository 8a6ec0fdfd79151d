"""Let an agent that is connected over MCP answer the questions that would go to a model.

The questions come from skills, such as the one that summarises finished work. orgagent cannot call
the agent, and can only reply to the agent's own calls. So the skill runs with a stand-in model that
holds the agent's answers so far. An unanswered question goes to the agent in a reply, and when the
answer comes the skill runs again from the start. The skill's usual checks apply to each answer.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec

from orgagent.agent.catalogue import built_in
from orgagent.agent.runner import new_context
from orgagent.api import Proposal, Task
from orgagent.api.respondent import Reply, Respondent
from orgagent.errors import ModelError, ModelUnavailable, OrgagentError, Refused
from orgagent.llm.question import Choice, Example
from orgagent.llm.schema import schema_of
from orgagent.org.notes import read_notes
from orgagent.plan.identity import anchor
from orgagent.plan.milestones import is_real_milestone
from orgagent.text.tokens import count_tokens
from orgagent.work.run_context import RunContext

_REPORT_TOKENS = 400  # of a reply, kept for what came of the report itself
_OPENING = "A question for you. Call report with only the outcome `answer` and a note, or skip it."


class _OpenQuestion(NamedTuple):
    subject: str  # the text that it is about
    prompt: str  # all that the agent is told


class _AgentAnswers(Respondent):
    """Gives the answers that it has, and collects the questions to which it has none."""

    is_small = False
    concurrency = 1
    unsent = None

    def __init__(self, answers: dict[str, str], budget: int) -> None:
        self._answers = answers  # by subject
        self._budget = budget
        self.unanswered: list[_OpenQuestion] = []
        self.objection = ""  # why an answer was refused

    def room(
        self, instructions: str, reply: type[msgspec.Struct], examples: Sequence[Example] = ()
    ) -> int:
        return self._budget - count_tokens(_prompt(instructions, "", reply))

    def ask(
        self,
        instructions: str,
        text: str,
        reply: type[Reply],
        check: Callable[[Reply], None],
        examples: Sequence[Example] = (),
    ) -> Reply:
        subject = instructions + text
        if subject not in self._answers:
            if count_tokens(text) <= self.room(instructions, reply):
                self.unanswered.append(_OpenQuestion(subject, _prompt(instructions, text, reply)))
            raise ModelUnavailable("the agent has not answered yet")
        try:
            decoded = _decoded(self._answers[subject], reply)
            check(decoded)
        except ModelError as error:
            self.objection = error.cause
            raise
        return decoded

    def choose(
        self, instructions: str, text: str, labels: Sequence[str], examples: Sequence[Example] = ()
    ) -> Choice:
        raise ModelUnavailable("only a small model is asked to choose among labels")


def _sole_text_field(reply: type[msgspec.Struct]) -> str | None:
    """The name of a reply's only field, if plain text can fill it."""
    fields = schema_of(reply)["properties"]
    for name, field in fields.items():
        if len(fields) == 1 and field.get("type") == "string" and "enum" not in field:
            return str(name)
    return None


def _prompt(instructions: str, text: str, reply: type[msgspec.Struct]) -> str:
    form = "Answer in plain text."
    if not _sole_text_field(reply):
        schema = msgspec.json.encode(schema_of(reply)["properties"]).decode()
        form = f"Answer with a JSON object that has these fields: {schema}"
    return f"{_OPENING}\n{instructions.strip()}\n{form}\n\n{text.strip()}"


def _decoded(answer: str, reply: type[Reply]) -> Reply:
    try:
        if field := _sole_text_field(reply):
            return msgspec.convert({field: answer}, reply)
        return msgspec.json.decode(answer, type=reply)
    except msgspec.DecodeError as error:
        raise ModelError(f"it does not have the form that was asked for: {error}") from None


class Consultation:
    """One skill's questions about one task, with the answers that the agent has given."""

    def __init__(self, context: RunContext, skill: str, task: Task) -> None:
        self._context = context
        self._skill = built_in(skill)
        self.task = anchor(task)
        self._answers: dict[str, str] = {}
        self._question: _OpenQuestion | None = None
        self._run()

    @property
    def question(self) -> str:
        """What the agent is to be asked now, if anything."""
        return self._question.prompt if self._question else ""

    def answer(self, text: str) -> list[Proposal]:
        """Take the agent's answer, and return what the skill proposes on its word."""
        assert self._question
        subject = self._question.subject
        self._answers[subject] = text
        try:
            return self._run()
        except OrgagentError:
            del self._answers[subject]
            raise

    def _run(self) -> list[Proposal]:
        context = self._context
        task = context.find(self.task)
        if task is None or task.is_placeholder:
            self._question = None
            return []
        model = _AgentAnswers(self._answers, context.settings().budget - _REPORT_TOKENS)
        skill_context = new_context(
            context.session,
            context.read().original,
            [task.original],
            # A summary that the rules have written is to be worded again.
            options={"again": bool(read_notes(task.text, "summary"))},
            skill=self._skill.name,
            allowed=self._skill.operations,
            prompt=lambda name: built_in(name).prompt,
            model=model,
        )
        proposals = []
        for item in self._skill.run(skill_context):
            if isinstance(item, Proposal) and item.actor == "model":
                proposals.append(msgspec.structs.replace(item, skill=self._skill.name))
        if model.objection:
            raise Refused(f"that answer was refused: {model.objection}", "answer again, or go on")
        self._question = None
        if model.unanswered and not proposals:
            # A group's summary follows those of its subgroups. A verdict precedes what it leads to.
            self._question = model.unanswered[-1 if task.tasks_below else 0]
        return proposals


def consultation_after_report(context: RunContext, task: Task) -> Consultation | None:
    """What a model would be asked now: a verdict on a failure, or the summary of a milestone."""
    if context.session.config.model:
        return None  # the user has named one, and it has been asked
    if task.status == "failed":
        return Consultation(context, "audit", task)
    group = task.parent
    if not (task.status == "done" and group and group.level) or group.open_below:
        return None
    if group.tasks_below > 1 and is_real_milestone(group.original):
        return Consultation(context, "compress", group)
    return None
