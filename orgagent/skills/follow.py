"""Carry a plan on once something has been found out: settle its branches, and break down the goals that waited."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from orgagent.api import (
    AddDependency,
    Context,
    Finding,
    Output,
    SetProperty,
    SetState,
    Task,
    finding,
    propose,
    ref,
)
from orgagent.change.proposal import AnyOperation
from orgagent.errors import OrgagentError
from orgagent.htn import records
from orgagent.htn.conditions import Condition
from orgagent.htn.engine import BOUNDS
from orgagent.htn.evaluate import doubts, truth
from orgagent.htn.facts import conflict_text, declared, sources, state_at
from orgagent.htn.notation import write_condition
from orgagent.plan.alternatives import ONE_OF
from orgagent.plan.dependencies import ORDERED, Graph
from orgagent.plan.dialects import GTD_BLOCKS, PROPERTIES, Truth
from orgagent.plan.task import PlanFile
from orgagent.skills.decompose.without_model import Planner, Wish, due_on
from orgagent.skills.shared.dead_branches import cancellable

_REASONS = 4
NOT_TAKEN = "Cancelled: this branch is not taken"


def run(context: Context) -> Output:
    for root in context.scope:
        yield from follow(context, root)


def follow(context: Context, root: Task) -> Output:
    groups: dict[Task, list[Task]] = {}
    for task in root.file.derived(_pending):
        if root.contains(task) and context.forest.is_active(task) and not task.is_protected:
            top = records.outermost_goal(task) or task.parent or task
            groups.setdefault(top if root.contains(top) else root, []).append(task)
    for top, tasks in groups.items():
        progress = Progress(context)
        for task in tasks:
            try:
                progress.look_at(task)
            except OrgagentError:
                if records.outermost_goal(task):  # elsewhere, WHEN may be the user's own prose
                    raise
        yield from progress.findings
        if operations := [*progress.operations, *progress.bypasses()]:
            more = len(progress.reasons) - _REASONS
            reason = "; ".join([*progress.reasons[:_REASONS], *[f"and {more} more"] * (more > 0)])
            yield propose(
                "follow",
                top,
                reason,
                operations,
                [ref(top, "subtree")] if top.level else [],
                basis=reason,
            )


def _pending(file: PlanFile) -> list[Task]:
    marked = file.with_property("WHEN", records.METHOD, records.AUTOMATIC)
    return [
        t
        for t in marked
        if t.is_open and (records.is_undecided(t) or t.flag("WHEN") or t.flag(records.AUTOMATIC))
    ]


@dataclass
class Progress:
    """Tasks are looked at in file order, so what is settled here frees those after it at once."""

    context: Context
    operations: list[AnyOperation] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    skipped: dict[Task, None] = field(default_factory=dict)
    closed: set[Task] = field(default_factory=set)

    def look_at(self, task: Task) -> None:
        if (
            task in self.closed
            or (records.has_started(task) and not records.is_undecided(task))
            or self._waits(task)
        ):
            return
        step = declared(task)
        verdict = self._judge(task, step.when)
        if verdict == "refuted":
            self._skip(task, write_condition(step.when))
        elif verdict != "satisfied" or not all(
            self._is_entered(node) for node in list(task.lineage())[1:]
        ):
            return
        elif records.is_undecided(task):
            self._break_down(task)
        elif (
            task.flag(records.AUTOMATIC)
            and self._judge(task, step.needs, branching=False) == "satisfied"
        ):
            self._close(task, "there is nothing to do for it")

    def _waits(self, task: Task) -> bool:
        for _, obstacle in self.context.forest.derived(Graph).obstacles(task):
            if obstacle.text != ORDERED and obstacle.target not in self.closed:
                return True
        for node in task.lineage():
            if node.parent and (node.parent.flag(ORDERED) or node.parent.has_tag(ONE_OF)):
                before = (other for other in node.parent.children if other.index < node.index)
                if any(
                    (other.is_open or other.open_below) and other not in self.closed
                    for other in before
                ):
                    return True
        return False

    def _is_entered(self, node: Task) -> bool:
        return (
            not node.flag("WHEN")
            or records.has_started(node)
            or self._judge(node, declared(node).when) == "satisfied"
        )

    def _judge(self, task: Task, condition: Condition, branching: bool = True) -> Truth:
        state = state_at(self.context.forest, task, branching=branching)
        if (verdict := truth(condition, state)) == "conflicted":
            places = sources(self.context.forest, task, state, doubt := doubts(condition, state)[0])
            self.findings.append(
                finding(
                    "conflict",
                    task,
                    conflict_text(doubt, places),
                    severity="error",
                    evidence=places,
                )
            )
        return verdict

    def _skip(self, task: Task, condition: str) -> None:
        if task not in (going := cancellable(self.context, task)):
            return
        self.operations += (
            SetState(ref(each), "cancelled", f"{NOT_TAKEN}; it is for {condition}.")
            for each in going
        )
        self.reasons.append(f"{task.label(task.file.root)} is not needed")
        self.skipped[task] = None
        self.closed.update(going)
        parent = task.parent
        assert parent
        if records.outermost_goal(parent) and all(
            each in self.closed or each.is_cancelled for each in parent.children
        ):
            self._close(parent, "none of its branches is taken")

    def _close(self, task: Task, why: str) -> None:
        open_below = any(each.is_open and each not in self.closed for each in task.subtree[1:])
        if (
            task.is_open
            and not open_below
            and task.properties.keys().isdisjoint(("VERIFY", "DONE_WHEN"))
        ):
            self.operations.append(SetState(ref(task), "done", f"Done: {why}."))
            self.reasons.append(f"{task.label(task.file.root)} is done: {why}")
            self.closed.add(task)

    def _break_down(self, task: Task) -> None:
        goal = records.goal_of(task)
        if (
            sum(records.goal_of(node) == goal for node in task.lineage() if records.is_goal(node))
            > BOUNDS.recursion
        ):
            message = f"stopped at the bound on recursion ({BOUNDS.recursion} rounds)"
            self.findings.append(finding("bound-reached", task, message, severity="error"))
            return
        way = Planner(self.context, Wish(task, deadline=due_on(self.context, task))).find()
        if not way.filling:
            self.findings += way.findings or [
                finding("no-plan", task, "no method serves it any longer")
            ]
            return
        self.findings += way.findings
        if operations := way.operations(task):
            self.operations += operations
            self.closed.update(way.needless)
            self.reasons.append(
                f"steps for {task.label(task.file.root)} from {way.source}; {way.promise}"
            )
            if (
                not way.filling.steps
                and way.filling.properties.get(records.METHOD) != records.UNDECIDED
            ):
                self._close(task, "its method has no steps")

    def bypasses(self) -> Iterator[AnyOperation]:
        """Keep the order: what waited for a skipped branch now waits for what the branch did."""
        stated = self.context.forest.derived(Graph).stated
        for task in dict.fromkeys(
            each for gone in self.skipped if gone.parent for each in gone.parent.children
        ):
            gone = [
                each.target
                for each in stated.get(task, ())
                if each.target in self.skipped and each.target
            ]
            if task in self.skipped:
                yield from [SetProperty(ref(task), GTD_BLOCKS, None)] * (
                    GTD_BLOCKS in task.properties
                )
            elif gone and task.is_open:
                yield from _without(task, gone)
                for other in gone:
                    targets = [
                        each.target for each in stated.get(other, ()) if each.firm and each.target
                    ]
                    gone += (
                        target
                        for target in targets
                        if target in self.skipped and target not in gone
                    )
                    yield from (
                        AddDependency(ref(task), ref(t, "nothing"))
                        for t in targets
                        if t not in self.skipped
                    )


def _without(task: Task, gone: list[Task]) -> Iterator[SetProperty]:
    names = "|".join(
        re.escape(name)
        for each in gone
        for name in (each.id, each.properties.get("TASK_ID"))
        if name
    )
    pattern = re.compile(rf'ids\("(?:{names})"\)|(?<![^\s(])"?(?:{names})"?(?![^\s)])')
    for name in PROPERTIES[:3]:
        if names and pattern.search(value := task.properties.get(name, "")):
            yield SetProperty(
                ref(task),
                name.lower() if name == "DEPENDS" else name,
                pattern.sub("", value).strip() or None,
            )
