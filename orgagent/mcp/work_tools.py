"""The tools by which an agent takes a task, reports on it, and answers our questions."""

from typing import Literal

from orgagent.commands.claim import next_task, report_as
from orgagent.errors import OrgagentError
from orgagent.mcp.changes import QUEUED, may_restructure, submit
from orgagent.mcp.tool_base import LINE_TOKENS, Text, Tool, within_budget
from orgagent.plan.log_notes import NoteKind
from orgagent.text.tokens import count_tokens
from orgagent.work.agents import Agent
from orgagent.work.consultation import consultation_after_report


class NextTaskTool(Tool):
    """Claim the next ready task and get its context."""

    def run(self, agent: Agent) -> str:
        return next_task(agent).text


class ReportTool(Tool):
    """Say what came of a task, or leave a note. Done runs its check.

    A fact reaches related tasks; with no task, all.
    """

    task: Text = ""
    outcome: Literal["done", "failed", "blocked", "fact", "answer"] | None = None
    note: Text = ""

    def run(self, agent: Agent) -> str:
        if self.outcome in (None, "fact", "answer") and not self.note.strip():
            raise OrgagentError("there is nothing to report", "give a note")
        if self.outcome == "answer":
            return _answer(agent, self.note)
        if self.outcome == "fact":
            _, task = agent.find_or_goal(self.task)
            agent.note(task, NoteKind.FACT.note(self.note))
            return f'Recorded on "{task.name}".'
        if not self.task:
            raise OrgagentError("say which task this is about", "give `task`")
        reported = report_as(agent, self.task, self.outcome, self.note)
        if not reported.events:
            return reported.text
        lines = [reported.text]
        for event in reported.events:
            lines.append(f'{event.kind} "{event.title}": {event.text}')
        # A failed check's output needs more than an ordinary line.
        reply = within_budget(agent, lines, line_tokens=5 * LINE_TOKENS)
        if reported.outcome in ("done", "failed"):
            return _with_question(agent, reply)
        return reply


def _with_question(agent: Agent, reply: str) -> str:
    """Add the question that the agent's last report raises, if there is one and it fits."""
    task = agent.last_reported()
    consultation = consultation_after_report(agent.context, task) if task else None
    if not (consultation and consultation.question):
        return reply
    extended = f"{reply}\n\n{consultation.question}"
    if count_tokens(extended) > agent.context.settings().budget:
        return reply
    agent.consultation = consultation
    return extended


def _answer(agent: Agent, text: str) -> str:
    """Take the answer to the open question, and carry out what follows from it."""
    consultation = agent.consultation
    if not (consultation and consultation.question):
        raise OrgagentError("no question is open", "take the next task")
    proposals = consultation.answer(text)
    if consultation.question:
        return consultation.question
    task = agent.context.find(consultation.task)
    if not (task and proposals):
        return "The plan stays as it is."
    lines = []
    for proposal in proposals:
        is_safe = proposal.safe or may_restructure(agent, task)
        was_applied = submit(agent, agent.context.read(), proposal, is_safe)
        lines.append(f'Applied: {proposal.action} "{task.name}".' if was_applied else QUEUED)
    return "\n".join(lines)
