"""The tool by which an agent changes the tasks and the goal of its plan."""

from datetime import date
from typing import Literal

from orgagent.api import (
    AddDependency,
    AddNote,
    Move,
    SetDate,
    SetGoal,
    SetState,
    Task,
    ref,
)
from orgagent.change.operations.headline import SetPriority, SetTitle
from orgagent.change.proposal import AnyOperation
from orgagent.change.remove_dependency import remove_dependency
from orgagent.errors import OrgagentError, Refused
from orgagent.mcp.changes import QUEUED, agents_proposal, may_restructure, submit
from orgagent.mcp.tool_base import LINE_TOKENS, Text, Tool, task_line, visible_tasks, within_budget
from orgagent.org.prose import sentences
from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.forest import Forest
from orgagent.plan.goals import statement_of, with_full_stop
from orgagent.plan.log_notes import NoteKind
from orgagent.plan.overview import goals_in
from orgagent.work.agents import Agent

# The changes that involve a second task, and how the reply words each.
_RELATIONS = {"move": "is now under", "wait": "now waits for", "unwait": "no longer waits for"}
_PRIORITIES = {"high": "A", "medium": "B", "low": "C"}


class RestructureTool(Tool):
    """Change a task. `other` is the task to move under or wait for, or the new value.

    For goal, its whole text.
    """

    change: Literal[
        "cancel",
        "reopen",
        "move",
        "wait",
        "unwait",
        "title",
        "priority",
        "scheduled",
        "deadline",
        "goal",
    ]
    task: Text = ""
    other: Text = ""
    reason: Text = ""

    def run(self, agent: Agent) -> str:
        if self.change == "goal":
            return self._change_goal(agent, *agent.find_or_goal(self.task))
        if not self.task:
            raise OrgagentError("say which task to change", "give `task`")
        other = None
        if self.change in _RELATIONS:
            if not self.other:
                raise OrgagentError(f"to {self.change}, give `other`")
            _, other = agent.find(self.other)
        forest, task = agent.find(self.task)
        if self.change == "title" and task.has_tag("plan"):
            return self._change_goal(agent, forest, task)
        operations = self._operations(forest, task, other)
        if not operations:
            return "Nothing in it is open."
        proposal = agents_proposal(self.change, task, self.reason or self.other, operations)
        involved = [task, other] if other else [task]
        # A task that moves or gets an ID changes its key, and so do those under it.
        for top in involved:
            for node in visible_tasks(forest, top):
                agent.handle(node)
        is_safe = may_restructure(agent, *involved)
        if self.change == "unwait" and other and any(node.is_protected for node in other.subtree):
            is_safe = False  # the owner has kept that step, and so the wait for it, from agents
        if not submit(agent, forest, proposal, is_safe):
            return QUEUED
        if self.change != "move":
            for edited in involved:
                _note_edits(agent, edited)
        if self.change == "wait":
            agent.give_back(task)
        if self.change == "cancel":
            return _after_cancelling(agent, forest, task)
        if other:
            return f'Changed: "{task.name}" {_RELATIONS[self.change]} "{other.name}".'
        if self.change == "reopen":
            return f'Changed: "{task.name}" is open again.'
        return f'Changed: the {self.change} of "{task.name}" is now {self.other or "unset"}.'

    def _change_goal(self, agent: Agent, forest: Forest, goal: Task) -> str:
        """Restate the goal: at once if `init` gave the plan to agents, and else after review."""
        if not (goal.has_tag("plan") or goal in goals_in(goal.file.root)):
            raise Refused(f'"{goal.name}" is not the goal of the plan', "change its title")
        if not self.other.strip():
            raise OrgagentError("the goal needs a text", "give all of it as `other`")
        operations: list[AnyOperation] = [SetGoal(ref(goal), self._new_goal(goal))]
        if self.reason:
            fact = NoteKind.FACT.note(f"The goal was changed: {self.reason}")
            operations.append(AddNote(ref(goal), fact))
        proposal = agents_proposal("restate", goal, self.reason or self.other, operations)
        for node in visible_tasks(forest, goal):
            agent.handle(node)
        is_allowed = agent.context.is_granted(goal) and may_restructure(agent, goal)
        if not submit(agent, forest, proposal, is_safe=is_allowed, reviewed=is_allowed):
            return QUEUED
        _note_edits(agent, goal)
        lines = [
            f"The goal is now: {self._new_goal(goal)}",
            f"It was: {statement_of(goal)}",
            "Cancel the tasks that it no longer needs, and add the new ones.",
        ]
        return within_budget(agent, lines, line_tokens=5 * LINE_TOKENS)

    def _new_goal(self, goal: Task) -> str:
        """A new title replaces only the first sentence, so that no constraint goes unnoticed."""
        if self.change == "goal":
            return self.other
        given = sentences(self.other)
        kept = [each for each in sentences(statement_of(goal))[1:] if each not in given]
        return " ".join([with_full_stop(self.other.strip()), *kept])

    def _operations(self, forest: Forest, task: Task, other: Task | None) -> list[AnyOperation]:
        if other and self.change == "move":
            return [Move(ref(task), ref(other))]
        if other and self.change == "unwait":
            return [*remove_dependency(forest, task, other)]
        if other:
            return [AddDependency(ref(task), ref(other))]
        if self.change == "title":
            return [SetTitle(ref(task), self.other)]
        if self.change == "priority":
            return [SetPriority(ref(task), _PRIORITIES.get(self.other.lower(), self.other) or None)]
        if self.change == "scheduled":
            return [SetDate(ref(task), "SCHEDULED", _day(self.other))]
        if self.change == "deadline":
            return [SetDate(ref(task), "DEADLINE", _day(self.other))]
        if not self.reason:
            raise OrgagentError(f"to {self.change}, give a `reason`")
        if self.change == "reopen":
            return [SetState(ref(task), "open", NoteKind.RETRY.note(self.reason))]
        note = NoteKind.CANCELLED.note(self.reason)
        subtree = visible_tasks(forest, task)
        return [SetState(ref(node), "cancelled", note) for node in subtree if node.is_open]


def _after_cancelling(agent: Agent, before: Forest, task: Task) -> str:
    """Say what went with a cancelled task, and what was waiting for it."""
    cancelled = [node for node in visible_tasks(before, task) if node.is_open]
    lines = ["Cancelled:", *(f"{agent.handle(node)} {node.name}" for node in cancelled)]
    graph = before.derived(DependencyGraph)
    waiting = []
    for other in visible_tasks(before, task.plan):
        needs = [each.target for each in graph.stated.get(other, ())]
        if other.is_open and not task.contains(other) and any(map(cancelled.__contains__, needs)):
            waiting.append(task_line(agent, other))
    if waiting:
        lines.append("These no longer wait for it. Cancel any that make no sense without it:")
        lines += waiting
    return within_budget(agent, lines)


def _day(text: str) -> date | None:
    try:
        return date.fromisoformat(text) if text else None
    except ValueError:
        raise OrgagentError(f"{text!r} is no date", "write YYYY-MM-DD, or nothing") from None


def _note_edits(agent: Agent, edited: Task) -> None:
    """Tell the agent's handles and claims of a task that was changed where it stands."""
    file = agent.context.read().files.get(edited.file.path)
    if not file or len(file.nodes) != len(edited.file.nodes):
        return  # someone else has changed the outline meanwhile
    for before in edited.subtree:
        after = file.nodes[before.index]
        if after.key != before.key or after.name != before.name:
            agent.note_edit(before, after)
