"""The tools by which an agent takes a task and reports on it: `claim` and `report --agent`."""

from orgagent.commands.claim import next_task, report_as
from orgagent.errors import OrgagentError
from orgagent.mcp.tool_base import LINE_TOKENS, Text, Tool, within_budget
from orgagent.work.agents import Agent, Verdict


class NextTaskTool(Tool):
    """Claim the next ready task and get its context. Any call renews your claims."""

    def run(self, agent: Agent) -> str:
        return next_task(agent).text


class ReportTool(Tool):
    """Say what came of a task, or only leave a note. Done runs its check."""

    task: Text
    outcome: Verdict | None = None
    note: Text = ""

    def run(self, agent: Agent) -> str:
        if not (self.outcome or self.note.strip()):
            raise OrgagentError("there is nothing to report", "give an outcome or a note")
        reported = report_as(agent, self.task, self.outcome, self.note)
        if not reported.events:
            return reported.text
        lines = [reported.text]
        for event in reported.events:
            lines.append(f'{event.kind} "{event.title}": {event.text}')
        # A failed check's output needs more than an ordinary line.
        return within_budget(agent, lines, line_tokens=2 * LINE_TOKENS)
