"""The `follow` skill: advance a plan with conditional steps as the facts become known.

It cancels branches whose condition is now false, and breaks down goals that were waiting for a
fact. Tasks are handled in file order. What is settled for one counts at once for those after it, so
a single proposal goes as far as the known facts allow.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from orgagent.api import (
    AddDependency,
    AnyOperation,
    Context,
    Finding,
    OrgagentError,
    Output,
    PlanFile,
    SetProperty,
    SetState,
    Task,
    finding,
    propose,
    ref,
)
from orgagent.api.plan import ONE_OF, DependencyGraph, NoteKind
from orgagent.htn import records
from orgagent.htn.conditions import Condition
from orgagent.htn.engine import BOUNDS
from orgagent.htn.evaluate import doubts, truth
from orgagent.htn.facts import conflict_text, sources, state_at
from orgagent.htn.fields import declared
from orgagent.htn.notation import write_condition
from orgagent.plan.dependencies import ORDERED
from orgagent.plan.dialects import GTD_BLOCKS, PROPERTIES, Truth
from orgagent.skills.decompose.without_model import GoalRequest, Planner, due_on
from orgagent.skills.shared.dead_branches import cancellable

_MOST_REASONS = 4
# The properties in which a task names those that it waits for.
_WAITS_FOR_PROPERTIES = PROPERTIES[:3]


def run(context: Context) -> Output:
    """Advance every plan in scope."""
    for root in context.scope:
        yield from advance(context, root)


def advance(context: Context, root: Task) -> Output:
    """Make one proposal for each goal under the root that the facts now let go on."""
    by_goal: dict[Task, list[Task]] = {}
    for task in root.file.derived(_pending):
        if root.contains(task) and context.forest.is_active(task) and not task.is_protected:
            goal = records.outermost_goal(task) or task.parent or task
            by_goal.setdefault(goal if root.contains(goal) else root, []).append(task)
    for goal, tasks in by_goal.items():
        yield from _advance_goal(context, goal, tasks)


def _advance_goal(context: Context, goal: Task, tasks: Sequence[Task]) -> Output:
    changes = _PlanAdvance(context)
    for task in tasks:
        try:
            changes.look_at(task)
        except OrgagentError:
            if records.outermost_goal(task):  # elsewhere, WHEN may be the user's own prose
                raise
    yield from changes.findings
    operations = [*changes.operations, *_bypass(context, changes.skipped)]
    if not operations:
        return
    reasons = changes.reasons[:_MOST_REASONS]
    if len(changes.reasons) > _MOST_REASONS:
        reasons.append(f"and {len(changes.reasons) - _MOST_REASONS} more")
    reason = "; ".join(reasons)
    facts = [ref(goal, "subtree")] if goal.level else []
    yield propose("follow", goal, reason, operations, facts, basis=reason)


def _pending(file: PlanFile) -> list[Task]:
    """Return the open tasks that wait for a fact: undecided goals, branches, automatic steps."""
    found = []
    for task in file.with_property("WHEN", records.METHOD, records.AUTOMATIC):
        waits = records.is_undecided(task) or task.flag("WHEN") or task.flag(records.AUTOMATIC)
        if task.is_open and waits:
            found.append(task)
    return found


@dataclass
class _PlanAdvance:
    """The changes that have been worked out so far for one goal."""

    context: Context
    operations: list[AnyOperation] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    skipped: list[Task] = field(default_factory=list)  # the branches that are not taken
    closed: set[Task] = field(default_factory=set)  # by these operations

    def look_at(self, task: Task) -> None:
        """Skip, break down or close a task, if its turn has come and the facts say so."""
        is_undecided = records.is_undecided(task)
        is_under_way = records.has_started(task) and not is_undecided
        if task in self.closed or is_under_way or self._waits(task):
            return
        step = declared(task)
        applies = self._evaluate(task, step.when)
        if applies == "refuted":
            self._skip(task, write_condition(step.when))
            return
        ancestors = list(task.lineage())[1:]
        if applies != "satisfied" or not all(map(self._is_entered, ancestors)):
            return
        if is_undecided:
            self._break_down(task)
        elif task.flag(records.AUTOMATIC):
            needs = self._evaluate(task, step.needs, branching=False)
            if needs == "satisfied":
                self._close(task, "there is nothing to do for it")

    def _waits(self, task: Task) -> bool:
        """Whether something comes before it that these changes do not close."""
        for _, obstacle in self.context.forest.derived(DependencyGraph).obstacles(task):
            if obstacle.text != ORDERED and obstacle.target not in self.closed:
                return True
        for node in task.lineage():
            parent = node.parent
            if not (parent and (parent.flag(ORDERED) or parent.has_tag(ONE_OF))):
                continue
            for other in parent.children:
                is_open = (other.is_open or other.open_below) and other not in self.closed
                if other.index < node.index and is_open:
                    return True
        return False

    def _is_entered(self, node: Task) -> bool:
        """Whether it is no branch, or one that is taken."""
        if not node.flag("WHEN") or records.has_started(node):
            return True
        return self._evaluate(node, declared(node).when) == "satisfied"

    def _evaluate(self, task: Task, condition: Condition, branching: bool = True) -> Truth:
        """Evaluate a condition at a task, and report facts that conflict."""
        forest = self.context.forest
        state = state_at(forest, task, branching=branching)
        value = truth(condition, state)
        if value == "conflicted":
            fact = doubts(condition, state)[0]
            places = sources(forest, task, state, fact)
            message = conflict_text(fact, places)
            conflict = finding("conflict", task, message, severity="error", evidence=places)
            self.findings.append(conflict)
        return value

    def _skip(self, task: Task, condition: str) -> None:
        going = cancellable(self.context, task)
        if task not in going:
            return
        note = NoteKind.CANCELLED.note(f"this branch is not taken; it is for {condition}.")
        for each in going:
            self.operations.append(SetState(ref(each), "cancelled", note))
        self.reasons.append(f"{task.label(task.file.root)} is not needed")
        self.skipped.append(task)
        self.closed.update(going)

        parent = task.parent
        assert parent
        none_is_left = all(each in self.closed or each.is_cancelled for each in parent.children)
        if records.outermost_goal(parent) and none_is_left:
            self._close(parent, "none of its branches is taken")

    def _close(self, task: Task, why: str) -> None:
        """Mark a task done, unless work is left under it or it has criteria to be checked."""
        has_open_steps = any(each.is_open and each not in self.closed for each in task.subtree[1:])
        has_criteria = "VERIFY" in task.properties or "DONE_WHEN" in task.properties
        if not task.is_open or has_open_steps or has_criteria:
            return
        self.operations.append(SetState(ref(task), "done", NoteKind.DONE.note(f"{why}.")))
        self.reasons.append(f"{task.label(task.file.root)} is done: {why}")
        self.closed.add(task)

    def _break_down(self, task: Task) -> None:
        goals = [records.goal_of(node) for node in task.lineage() if records.is_goal(node)]
        if goals.count(records.goal_of(task)) > BOUNDS.recursion:
            message = f"stopped at the bound on recursion ({BOUNDS.recursion} rounds)"
            self.findings.append(finding("bound-reached", task, message, severity="error"))
            return
        request = GoalRequest(task, deadline=due_on(self.context, task))
        planned = Planner(self.context, request).find()
        self.findings += planned.findings
        if not planned.filling:
            if not planned.findings:
                self.findings.append(finding("no-plan", task, "no method serves it any longer"))
            return
        operations = planned.operations(task)
        if not operations:
            return
        self.operations += operations
        self.closed.update(planned.needless)
        label = task.label(task.file.root)
        self.reasons.append(f"steps for {label} from {planned.source}; {planned.guarantee}")
        is_decided = planned.filling.properties.get(records.METHOD) != records.UNDECIDED
        if is_decided and not planned.filling.steps:
            self._close(task, "its method has no steps")


def _bypass(context: Context, skipped: Sequence[Task]) -> Iterator[AnyOperation]:
    """Keep the order: what waited for a skipped branch now waits for what that branch did."""
    stated = context.forest.derived(DependencyGraph).stated
    siblings: dict[Task, None] = {}
    for branch in skipped:
        if branch.parent:
            siblings |= dict.fromkeys(branch.parent.children)

    for task in siblings:
        if task in skipped:
            if GTD_BLOCKS in task.properties:
                yield SetProperty(ref(task), GTD_BLOCKS, None)
            continue
        awaited = [need.target for need in stated.get(task, ()) if need.target]
        bypassed = [other for other in awaited if other in skipped]
        if not bypassed or not task.is_open:
            continue
        yield from _remove_dependencies(task, bypassed)
        for branch in bypassed:  # it grows by the skipped branches that these waited for
            for need in stated.get(branch, ()):
                if not (need.firm and need.target):
                    continue
                if need.target not in skipped:
                    yield AddDependency(ref(task), ref(need.target, "nothing"))
                elif need.target not in bypassed:
                    bypassed.append(need.target)


def _remove_dependencies(task: Task, others: Sequence[Task]) -> Iterator[SetProperty]:
    """Take the IDs of the others out of the task's dependency properties."""
    identifiers: list[str] = []
    for other in others:
        identifiers += filter(None, [other.id, other.properties.get("TASK_ID")])
    if not identifiers:
        return
    any_of = "|".join(map(re.escape, identifiers))
    # A whole ids("...") form of org-edna, or else the ID as a word of its own.
    mention = re.compile(rf'ids\("(?:{any_of})"\)|(?<![^\s(])"?(?:{any_of})"?(?![^\s)])')
    for name in _WAITS_FOR_PROPERTIES:
        value = task.properties.get(name, "")
        if mention.search(value):
            spelling = name.lower() if name == "DEPENDS" else name  # as ox-taskjuggler writes it
            yield SetProperty(ref(task), spelling, mention.sub("", value).strip() or None)
