"""Mend the smallest thing around a failed step: retry it, take the next alternative, or use the next method."""

import dataclasses
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from orgagent.api import (
    AddNote,
    AddTasks,
    Context,
    Finding,
    Proposal,
    SetProperty,
    SetState,
    Task,
    finding,
    propose,
    ref,
)
from orgagent.change.proposal import AnyOperation
from orgagent.htn import engine, records
from orgagent.htn.cases import Copier
from orgagent.htn.conditions import literal
from orgagent.htn.facts import declared
from orgagent.htn.model import MethodStep
from orgagent.htn.notation import write_words
from orgagent.htn.track_record import given_up
from orgagent.plan.alternatives import ONE_OF
from orgagent.plan.dependencies import ORDERED
from orgagent.plan.failures import RETRY_AFTER_FAILURE, failure_count
from orgagent.skills.decompose.without_model import Planner, Wish, due_on
from orgagent.skills.shared.dead_branches import cancellable
from orgagent.text.words import counted


class Repair:
    def __init__(self, context: Context, branch: Task) -> None:
        start = next(
            (node for node in context.forest.active(branch) if node.status == "failed"), branch
        )
        self.context, self.start = context, start
        self.findings: list[Finding] = []
        self.stopped = False  # at something that the user must decide
        self._spent: list[Task] = []  # the goals on the way up whose methods have failed
        self._what = "it" if start.status != "failed" else start.label(start.file.root)

    def proposal(self) -> Proposal | None:
        failed = self.start.status == "failed"
        for node in self.start.lineage() if failed else [self.start]:
            if not node.level or node.is_protected or node.is_closed or self.stopped:
                break
            found = (
                (failed and self._retry(node))
                or self.next_method(node)
                or (failed and self._next_option(node))
            )
            if found:
                return found
        return None

    def _cancelling(self, tasks: Sequence[Task], reason: str) -> list[AnyOperation]:
        """With a note, on each goal on the way, of the method that failed there."""
        noted = (
            SetProperty(
                ref(goal),
                records.FAILED_METHODS,
                write_words(dict.fromkeys([*given_up(goal), self._tried(goal)])),
            )
            for goal in self._spent
        )
        return [
            *(SetState(ref(task), "cancelled", f"Cancelled: {reason}.") for task in tasks),
            *noted,
        ]

    def _tried(self, goal: Task) -> str:
        searched = goal.properties[records.VERSION] == records.SEARCH
        return f"{self.start.name} ({records.SEARCH})" if searched else records.recorded_label(goal)

    def _steps_of(self, node: Task) -> list[Task]:
        return [task for task in cancellable(self.context, node) if task is not node]

    def _retry(self, node: Task) -> Proposal | None:
        attempts = declared(node).tries if "ATTEMPTS" in node.properties else 0
        made = 1 + sum(
            entry.text.startswith(f"orgagent: {RETRY_AFTER_FAILURE}") for entry in node.prose.log
        )
        if (made := max(made, failure_count(node) if node is self.start else 0)) >= attempts:
            return None
        reason = f"attempt {made + 1} of {attempts}, since {self._what} failed"
        note = f"{RETRY_AFTER_FAILURE}: {reason}."
        operations: list[AnyOperation] = (
            [SetState(ref(node), "open", note)]
            if node is self.start
            else [AddNote(ref(node), note)]
        )
        if node is not self.start:
            # The steps are written afresh, and the last attempt stays as a record.
            steps = Copier(self.context.forest, literal, node, attempt=True).steps(node)
            group = MethodStep(
                node.name, "oneof" if node.has_tag(ONE_OF) else "task", steps, node.flag(ORDERED)
            )
            planner = Planner(self.context, Wish(node, deadline=node.day("DEADLINE")))
            if not (
                planner.ends_with(engine.by_steps(planner.chooser, group, planner.state))
                and planner.way.filling
            ):
                return None
            fresh = tuple(
                replace(s, properties=s.properties | {records.ROUND: str(made + 1)})
                for s in planner.way.filling.steps
            )
            operations += [
                *self._cancelling(self._steps_of(node), "it is attempted afresh"),
                AddTasks(ref(node), fresh),
            ]
        return propose("retry", node, reason, operations, basis=str(made))

    def _next_option(self, node: Task) -> Proposal | None:
        if not (node.parent and node.parent.has_tag(ONE_OF)):
            return None
        options = (
            other for other in self.context.forest.active_children(node.parent) if other is not node
        )
        untried = (
            other
            for other in options
            if (other.is_open or other.open_below) and not any(map(failure_count, other.subtree))
        )
        if (other := next(untried, None)) is None or not (going := cancellable(self.context, node)):
            return None
        what = "it" if node is self.start else f"its step {self.start.label(node)}"
        reason = f"{what} failed, and its alternative {other.label(node)} is untried"
        return propose("replan", node, reason, self._cancelling(going, reason), [ref(other)])

    def next_method(
        self, goal: Task, chosen: Sequence[str] = (), given: Mapping[str, str] = {}
    ) -> Proposal | None:
        if records.VERSION not in goal.properties or not goal.tasks_below:
            return None
        self._spent += [goal] * (not chosen or self.start.status == "failed")
        done = [task for task in goal.subtree[1:] if records.is_delivered(task)]
        using = "search" if goal.properties[records.VERSION] == records.SEARCH else "method"
        finished = {
            title.casefold() for task in done for title in (task.name, records.goal_of(task))
        }
        wish = Wish(
            goal,
            "",
            due_on(self.context, goal),
            [using],
            failed=[self._tried(goal)],
            finished=finished,
        )
        way = Planner(self.context, dataclasses.replace(wish, chosen=chosen, given=given)).find()
        self.stopped = way.stopped
        if not way.filling:
            self.findings += way.findings
            return None
        if (
            way.filling.properties.get(records.VERSION)
            == goal.properties[records.VERSION]
            != records.SEARCH
        ):
            self.findings.append(finding("not-decomposed", goal, "it follows that method already"))
            return None
        old = goal.properties.get(records.METHOD, "")
        why = (
            f"{self._what} failed"
            if self.start.status == "failed"
            else self.context.options.get("because") or "it was asked for"
        )
        kept = sum(not task.tasks_below for task in done)
        reason = (
            f"{why}, so it goes on with {way.source}"
            + f", keeping {counted(kept, 'finished step')}" * bool(kept)
        )
        note = f'Replanned: {why}, so "{old}" is given up for {way.source}.'
        operations = self._cancelling(self._steps_of(goal), f'the method "{old}" is given up')
        operations += (SetProperty(ref(goal), name, value) for name, value in given.items())
        operations.append(
            SetState(ref(goal), "open", note)
            if goal.status == "failed"
            else AddNote(ref(goal), note)
        )
        return propose(
            "replan",
            goal,
            f"{reason}; {way.promise}",
            [*operations, *way.operations(goal)],
            evidence=way.evidence,
        )
