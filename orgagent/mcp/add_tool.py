"""The tool by which an agent adds tasks to its plan."""

from collections import defaultdict
from typing import Annotated

import msgspec

from orgagent.api import AddTasks, Step, ref
from orgagent.errors import Refused
from orgagent.mcp.changes import QUEUED, agents_proposal, has_workers, submit
from orgagent.mcp.tool_base import Text, Tool, task_line, within_budget
from orgagent.plan.context import FOUND_IN
from orgagent.plan.identity import anchor, locate
from orgagent.work.agents import Agent


class NewTaskArguments(msgspec.Struct, forbid_unknown_fields=True):
    """One task in a call of `add_tasks`."""

    title: Text
    notes: Text = ""
    done_when: Text = ""
    after: tuple[int, ...] = ()
    under: int = 0


class AddTasksTool(Tool):
    """Add tasks to the goal, or to `parent`. `after` and `under` number other new tasks, from 1."""

    tasks: Annotated[list[NewTaskArguments], msgspec.Meta(min_length=1, max_length=100)]
    parent: Text = ""
    found_in: Text = ""

    def run(self, agent: Agent) -> str:
        context = agent.context
        properties = {}
        if self.found_in:
            _, origin = agent.find(self.found_in)
            properties[FOUND_IN] = origin.name
        forest, parent = agent.find_or_goal(self.parent)
        if self.found_in and not origin.quotable_in(parent):
            raise Refused("the task of `found_in` may not be named there", "leave it out")
        if parent.is_closed:
            raise Refused(f'"{parent.name}" is closed', "reopen it, or add the tasks beside it")
        claims = [each for each in context.ledger.claims() if locate(forest, each.task) is parent]
        for claim in claims:
            if claim.holder != context.holder and context.ledger.is_live(claim):
                raise Refused(
                    f'"{parent.name}" is held by {claim.holder}', "add the tasks beside it"
                )
        steps = self._steps(properties)
        titles = ", ".join(step.title for step in steps)
        proposal = agents_proposal("add", parent, titles, [AddTasks(ref(parent), steps)])
        if not submit(agent, forest, proposal, is_safe=not has_workers(agent, parent)):
            return QUEUED
        for claim in claims:
            context.record("cancelled", parent, "it was split into subtasks")
            context.ledger.release(claim)
        tops = (context.find(anchor(parent)) or parent).children[-len(steps) :]
        lines = ["Added:"]
        for top in tops:
            for task in top.subtree:
                lines.append("  " * (task.level - top.level) + task_line(agent, task))
        return within_budget(agent, lines)

    def _steps(self, properties: dict[str, str]) -> tuple[Step, ...]:
        """The flat list as a tree, in which `after` numbers a step's siblings."""
        children: dict[int, list[int]] = defaultdict(list)
        for number, task in enumerate(self.tasks, 1):
            if not 0 <= task.under < number:
                raise Refused(f'"{task.title}" must come after the task that it is `under`')
            children[task.under].append(number)

        def step(number: int) -> Step:
            task = self.tasks[number - 1]
            siblings = children[task.under]
            if not set(task.after).issubset(siblings):
                cause = f'"{task.title}" can come `after` only new tasks with the same parent'
                raise Refused(cause, "order their parents, or use `restructure` with `wait`")
            return Step(
                task.title,
                done_when=task.done_when,
                after=tuple(siblings.index(other) + 1 for other in task.after),
                notes=task.notes,
                properties=properties,
                steps=tuple(map(step, children[number])),
            )

        return tuple(map(step, children[0]))
