"""Repair a plan after a failed step, with the smallest change and no language model.

It retries, takes an alternative, or changes the method (the recipe that decomposed the task).
"""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from orgagent.api import (
    AddNote,
    AddTasks,
    AnyOperation,
    Context,
    Finding,
    Proposal,
    SetProperty,
    SetState,
    Step,
    Task,
    finding,
    propose,
    ref,
)
from orgagent.api.plan import ONE_OF, NoteKind, failure_count
from orgagent.api.text import counted
from orgagent.htn import engine, records
from orgagent.htn.conditions import literal
from orgagent.htn.fields import declared
from orgagent.htn.from_tasks import StepCopier
from orgagent.htn.model import MethodStep
from orgagent.htn.notation import write_words
from orgagent.htn.track_record import given_up
from orgagent.plan.dependencies import ORDERED
from orgagent.skills.decompose.without_model import GoalRequest, PlannedSteps, Planner, due_on
from orgagent.skills.shared.dead_branches import cancellable
from orgagent.skills.shared.revision import ReplanOptions


class Repair:
    """Looks for one repair, from the first failed step of a branch upwards."""

    def __init__(self, context: Context, branch: Task) -> None:
        failed = [node for node in context.forest.active(branch) if node.status == "failed"]
        self.context = context
        self.start = failed[0] if failed else branch
        self.findings: list[Finding] = []
        self.stopped = False  # at something that the user must decide
        self._has_failed = bool(failed)
        self._exhausted: list[Task] = []  # the goals on the way up whose methods have failed

    def proposal(self) -> Proposal | None:
        """Return the lowest repair. Where nothing has failed, only another method is tried."""
        if not self._has_failed:
            return self.next_method(self.start) if self._may_repair(self.start) else None
        for node in self.start.lineage():
            if not self._may_repair(node):
                break
            found = self._retry(node) or self.next_method(node) or self._next_alternative(node)
            if found:
                return found
        return None

    def next_method(
        self, goal: Task, chosen: Sequence[str] = (), given: Mapping[str, str] = {}
    ) -> Proposal | None:
        """Give up the method that a goal follows for the next or a chosen one. Done steps stay."""
        if records.VERSION not in goal.properties or not goal.tasks_below:
            return None
        if not chosen or self._has_failed:
            self._exhausted.append(goal)
        done = [task for task in goal.subtree[1:] if records.is_delivered(task)]
        finished = set()
        for task in done:
            finished |= {task.name.casefold(), records.goal_of(task).casefold()}
        request = GoalRequest(
            goal,
            deadline=due_on(self.context, goal),
            using=["search" if _was_searched(goal) else "method"],
            given=given,
            chosen=chosen,
            failed=[self._what_was_tried(goal)],
            finished=finished,
        )
        planned = Planner(self.context, request).find()
        self.stopped = planned.stopped
        if not planned.filling:
            self.findings += planned.findings
            return None
        new_version = planned.filling.properties.get(records.VERSION)
        if new_version == goal.properties[records.VERSION] and not _was_searched(goal):
            self.findings.append(finding("not-decomposed", goal, "it follows that method already"))
            return None
        kept = sum(not task.tasks_below for task in done)
        return self._propose_method(goal, planned, given, kept)

    def _propose_method(
        self, goal: Task, planned: PlannedSteps, given: Mapping[str, str], kept: int
    ) -> Proposal:
        if self._has_failed:
            why = f"{self._failed_step()} failed"
        else:
            why = self.context.options_as(ReplanOptions).because or "it was asked for"
        reason = f"{why}, so it goes on with {planned.source}"
        if kept:
            reason += f", keeping {counted(kept, 'finished step')}"
        reason += f"; {planned.guarantee}"

        old = goal.properties.get(records.METHOD, "")
        operations = self._cancel(self._open_steps(goal), f'the method "{old}" is given up')
        for name, value in given.items():
            operations.append(SetProperty(ref(goal), name, value))
        note = f'Replanned: {why}, so "{old}" is given up for {planned.source}.'
        if goal.status == "failed":
            operations.append(SetState(ref(goal), "open", note))
        else:
            operations.append(AddNote(ref(goal), note))
        operations += planned.operations(goal)
        return propose("replan", goal, reason, operations, evidence=planned.evidence)

    def _retry(self, node: Task) -> Proposal | None:
        """Try a task or a group again, if its ATTEMPTS allow."""
        if "ATTEMPTS" not in node.properties:
            return None
        allowed = declared(node).tries
        retries = sum(NoteKind.RETRY_AFTER_FAILURE.opens(entry.text) for entry in node.prose.log)
        made = 1 + retries
        if node is self.start:
            made = max(made, failure_count(node))
        if made >= allowed:
            return None

        reason = f"attempt {made + 1} of {allowed}, since {self._failed_step()} failed"
        note = NoteKind.RETRY_AFTER_FAILURE.note(f"{reason}.")
        operations: list[AnyOperation]
        if node is self.start:
            operations = [SetState(ref(node), "open", note)]
        else:
            # The steps are written afresh, and the last attempt stays as a record.
            steps = self._copied_steps(node, attempt=made + 1)
            if steps is None:
                return None
            operations = [
                AddNote(ref(node), note),
                *self._cancel(self._open_steps(node), "it is attempted afresh"),
                AddTasks(ref(node), steps),
            ]
        return propose("retry", node, reason, operations, basis=str(made))

    def _copied_steps(self, group: Task, attempt: int) -> tuple[Step, ...] | None:
        """Plan a group's steps again from the facts as they are now. None if that fails."""
        steps = StepCopier(self.context.forest, literal, group, attempt=True).steps(group)
        is_choice = group.has_tag(ONE_OF)
        body = MethodStep(group.name, "oneof" if is_choice else "task", steps, group.flag(ORDERED))
        planner = Planner(self.context, GoalRequest(group, deadline=group.day("DEADLINE")))
        is_final = planner.take(engine.by_steps(planner.chooser, body, planner.state))
        if not (is_final and planner.result.filling):
            return None
        mark = {records.ROUND: str(attempt)}
        return tuple(
            replace(step, properties=step.properties | mark)
            for step in planner.result.filling.steps
        )

    def _next_alternative(self, node: Task) -> Proposal | None:
        """Cancel one child of a `oneof` task, if another has not been tried."""
        other = self._untried_alternative(node)
        if other is None:
            return None
        going = cancellable(self.context, node)
        if not going:
            return None
        what = "it" if node is self.start else f"its step {self.start.label(node)}"
        reason = f"{what} failed, and its alternative {other.label(node)} is untried"
        return propose("replan", node, reason, self._cancel(going, reason), [ref(other)])

    def _untried_alternative(self, node: Task) -> Task | None:
        if not (node.parent and node.parent.has_tag(ONE_OF)):
            return None
        for other in self.context.forest.active_children(node.parent):
            is_open = other.is_open or other.open_below
            if other is not node and is_open and not any(map(failure_count, other.subtree)):
                return other
        return None

    def _may_repair(self, node: Task) -> bool:
        return bool(node.level) and not (node.is_protected or node.is_closed or self.stopped)

    def _failed_step(self) -> str:
        return self.start.label(self.start.file.root)

    def _open_steps(self, node: Task) -> list[Task]:
        return [task for task in cancellable(self.context, node) if task is not node]

    def _cancel(self, tasks: Sequence[Task], reason: str) -> list[AnyOperation]:
        """Cancel tasks, and record on each goal on the way up which method failed there."""
        note = NoteKind.CANCELLED.note(f"{reason}.")
        operations: list[AnyOperation] = [SetState(ref(task), "cancelled", note) for task in tasks]
        for goal in self._exhausted:
            failed = dict.fromkeys([*given_up(goal), self._what_was_tried(goal)])
            operations.append(SetProperty(ref(goal), records.FAILED_METHODS, write_words(failed)))
        return operations

    def _what_was_tried(self, goal: Task) -> str:
        if _was_searched(goal):
            return f"{self.start.name} ({records.SEARCH})"
        return records.recorded_label(goal)


def _was_searched(goal: Task) -> bool:
    """Whether its steps came from a search, and not from a method."""
    return goal.properties[records.VERSION] == records.SEARCH
