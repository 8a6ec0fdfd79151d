"""Define the MCP tools with which an agent asks about the plan.

`context`, `why`, `audit` and `today` adapt the commands of those names. They pass each command the
public view (the plan without its private parts), and a `Session` that calls no model and marks the
result as going to an agent.
"""

from pathlib import Path
from typing import NamedTuple

from orgagent.agent.session import Session
from orgagent.commands.audit import audit_findings
from orgagent.commands.context import context_of, plan_context
from orgagent.commands.shared.base import Selection
from orgagent.commands.today import describe, plan_days
from orgagent.commands.why import why_task
from orgagent.mcp.tool_base import Text, Tool, task_line, visible_tasks, within_budget
from orgagent.org.notes import without_notes
from orgagent.plan.task import Task
from orgagent.text.tokens import count_tokens
from orgagent.work.agents import Agent
from orgagent.work.jobs import closing_question
from orgagent.work.repair import public_task_of, without_model

_SNIPPET_CHARACTERS = 60  # on each side of a match
_UNTIMED_SHOWN = 30  # of the tasks of a day that get no time
_HOW_TO_ANSWER = "If it is wanted, `restructure` it with `unwait`; if not, with `cancel`."


def _public_session(agent: Agent) -> Session:
    session = without_model(agent.context.session)
    session.shared = True
    return session


class ContextTool(Tool):
    """All that a task needs. With no task, a briefing on the plan."""

    read_only = True

    task: Text = ""

    def run(self, agent: Agent) -> str:
        if not self.task:
            forest, scope = agent.context.plan()
            budget = agent.context.settings().budget
            briefing = plan_context(agent.context.session, forest, scope, budget)
            return agent.with_first_handles(briefing.text)
        forest, task = agent.find(self.task)
        agent.renew(seen=task)
        question = closing_question(task)
        budget = agent.context.settings().budget - count_tokens(question)
        return context_of(forest, task, budget).text + question


class WhyTool(Tool):
    """Why a task is blocked or next."""

    read_only = True

    task: Text

    def run(self, agent: Agent) -> str:
        forest, task = agent.find(self.task)
        if holder := agent.holders(forest).get(task):
            return f'"{task.name}" is being worked on by {holder}.'
        if task.is_open and task.tasks_below and not task.open_below:
            return f'Every task under "{task.name}" is closed. `next_task` checks and closes it.'
        answer = why_task(_public_session(agent), forest, task, mode="paragraph")
        return within_budget(agent, [sentence.text for sentence in answer.moves])


class AuditTool(Tool):
    """What is failed, blocked or stuck."""

    read_only = True

    def run(self, agent: Agent) -> str:
        forest, scope = agent.context.plan()
        lines = []
        for finding in audit_findings(_public_session(agent), forest, scope):
            if task := public_task_of(forest, finding):
                lines.append(f"{finding.rule}: {task_line(agent, task)}: {finding.message}")
                if finding.rule == "after-cancelled":
                    lines.append(_HOW_TO_ANSWER)
        return within_budget(agent, lines) or "Nothing is amiss."


class TodayTool(Tool):
    """The day's plan."""

    read_only = True

    def run(self, agent: Agent) -> str:
        forest, scope = agent.context.plan()
        selection = Selection(agent.context.roots, forest, scope, matches=None, warnings=[])
        result = describe(plan_days(_public_session(agent), selection), _UNTIMED_SHOWN)

        def named(file: str, line: int) -> str | None:
            plan_file = forest.files.get(Path(file))  # a calendar's events are not the agent's
            task = plan_file.at_line(line) if plan_file else None
            return task_line(agent, task) if task and not task.is_placeholder else None

        # Risks come first, since a long reply loses its end.
        lines = []
        for risk in result.at_risk:
            if name := named(risk.file, risk.line):
                lines.append(f"At risk: {name}, {risk.message}")
        (day,) = result.days
        for item in day.items:
            if name := named(item.file, item.line):
                lines.append(f"{item.label} {name}: {item.reason}".removesuffix(": "))
        if day.more or result.more_at_risk:  # a count would include private tasks
            lines.append("More is due than is listed here.")
        return within_budget(agent, lines) or "Nothing is planned."


class SearchTool(Tool):
    """Find tasks by words, or list the open ones."""

    read_only = True

    query: Text = ""

    def run(self, agent: Agent) -> str:
        forest, scope = agent.context.plan()
        tasks: list[Task] = []
        for top in scope:
            tasks += visible_tasks(forest, top)
        words = self.query.lower().split()
        if not words:
            holders = agent.holders(forest)
            lines = [_open_line(agent, task, holders) for task in tasks if task.is_open]
            return within_budget(agent, lines) or "No task is open."
        hits = []
        for task in tasks:
            if hit := _search_task(agent, task, words):
                hits.append(hit)
        hits.sort(key=lambda hit: hit.words_outside_title)
        return within_budget(agent, [hit.line for hit in hits]) or "Nothing matches."


def _open_line(agent: Agent, task: Task, holders: dict[Task, str]) -> str:
    line = task_line(agent, task)
    return f"{line} (held by {holders[task]})" if task in holders else line


class _SearchHit(NamedTuple):
    line: str
    words_outside_title: int  # the fewer, the better the hit


def _search_task(agent: Agent, task: Task, words: list[str]) -> _SearchHit | None:
    """Match a task that has each word in its title or its body."""
    title = task.title.lower()
    missing = [word for word in words if word not in title]
    if not missing:
        return _SearchHit(task_line(agent, task), words_outside_title=0)
    # Our summaries are left out, since they only repeat other tasks.
    body = " ".join(without_notes(task.body).split())
    lowered = body.lower()
    if not all(word in lowered for word in missing):
        return None
    position = lowered.find(missing[0])
    snippet = body[max(position - _SNIPPET_CHARACTERS, 0) : position + _SNIPPET_CHARACTERS]
    return _SearchHit(f"{task_line(agent, task)}: {snippet}", words_outside_title=len(missing))
