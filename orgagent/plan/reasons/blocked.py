"""Why a task cannot be started: the chain of what waits for what, and what to do at its end."""

from typing import NamedTuple

from orgagent.plan.alternatives import ONE_OF, winner
from orgagent.plan.dependencies import ORDERED
from orgagent.plan.doubts.waits import said_to_block
from orgagent.plan.explanation import Account, Fact, at, name_of
from orgagent.plan.failures import failure_count, failures
from orgagent.plan.outcomes import latest_note, note_text, opening
from orgagent.plan.reasons.shared import PlanState, quotation
from orgagent.plan.task import Task
from orgagent.text.words import times


class _Cause(NamedTuple):
    """What stops one task: either another task, or something that comes with advice."""

    fact: Fact
    waits_for: Task | None = None
    advice: str = ""


def why_blocked(plan: PlanState, task: Task) -> Account:
    """Follow what a task waits for, to something that the user can act on."""
    chain: list[Fact] = []
    named: set[Task] = set()
    seen = {task}
    current = task
    subject = "it"
    while True:
        cause = _Causes(plan, current, subject).first()
        chain.append(cause.fact)
        blocker = cause.waits_for
        if blocker is None:
            closure = Fact(cause.advice, at(current))
            break
        named.add(blocker)
        if blocker in seen:
            advice = "that is a cycle: take out one of these dependencies"
            closure = Fact(advice, at(blocker), rule="no cycles")
            break
        if plan.timeline.is_ready(blocker):
            closure = Fact(f"start with {name_of(blocker)}, which can be done now", at(blocker))
            break
        seen.add(blocker)
        current = blocker
        subject = name_of(blocker)
    how = "itself" if task.open_below else "now"
    return Account(
        anchor=Fact(f"{name_of(task)} cannot be started {how}", at(task)),
        relation=chain[0],
        supports=list(plan.supports(task, with_deadline=True, named=named)),
        transitions=chain[1:],
        closure=closure,
    )


class _Causes:
    """The things that may stop one task. `subject` is how sentences refer to it."""

    def __init__(self, plan: PlanState, task: Task, subject: str) -> None:
        self._plan = plan
        self._task = task
        self._subject = subject

    def first(self) -> _Cause:
        """The cause that has to be dealt with first."""
        task = self._task
        if not self._plan.forest.is_active(task):
            fact = Fact(f"{self._subject} is archived or commented out", at(task))
            return _Cause(fact, advice=f"bring {name_of(task)} back into the plan")
        for node in task.lineage():
            if cause := self._dropped(node) or self._postponed(node):
                return cause
        if cause := self._dependency():
            return cause
        for node in task.lineage():
            if node.status == "waiting":
                return self._waiting(node)
        if task.status == "failed" or not task.open_below:
            return self._failed()
        return self._open_subtasks()

    def _who(self, node: Task) -> str:
        """The start of a sentence about the task, or about an ancestor of it."""
        if node is self._task:
            return self._subject
        return f"{self._subject} lies under {name_of(node)}, which"

    def _dropped(self, node: Task) -> _Cause | None:
        """The task is no longer wanted, because of its own state or an ancestor's."""
        task = self._task
        if node.is_cancelled or (node is task and node.is_closed and not node.open_below):
            fact = Fact(f"{self._who(node)} will not be done", at(node))
            return _Cause(fact, advice=self._after_cancelling(node))
        if node is task or not node.has_tag(ONE_OF):
            return None
        if won := winner(node):
            text = f"{self._who(node)} needs only one alternative, and {name_of(won)} is done"
            fact = Fact(text, at(won), rule=ONE_OF)
            return _Cause(fact, advice=f"cancel {name_of(task)} with `orgagent prune`")
        return None

    def _after_cancelling(self, cancelled: Task) -> str:
        task = self._task
        if cancelled is not task:
            return "cancel what is left under it with `orgagent prune`"
        if task.done:
            return f"reopen {name_of(task)} if it is wanted"
        return f"reopen {name_of(task)}, or give it a done keyword to free what waits for it"

    def _postponed(self, node: Task) -> _Cause | None:
        """The task or an ancestor is set aside, or scheduled for a later day."""
        if node.status == "someday":
            fact = Fact(f"{self._who(node)} is set aside", at(node))
            return _Cause(fact, advice=f"take {name_of(node)} up again when it is time")
        day = node.day("SCHEDULED")
        if day and day > self._plan.now.date() and not node.is_closed:
            fact = Fact(f"{self._who(node)} is scheduled for {day}", at(node))
            return _Cause(fact, advice="wait until then, or move that date")
        return None

    def _dependency(self) -> _Cause | None:
        """The first unmet dependency of the task or of an ancestor."""
        obstacle = next(self._plan.graph.obstacles(self._task), None)
        if obstacle is None:
            return None
        holder, dependency = obstacle
        who = self._who(holder)
        target = dependency.target
        if dependency.is_on_inline_task:
            fact = Fact(f"{who} waits for an inline task", at(holder))
            return _Cause(fact, advice=f"finish the inline task that {name_of(holder)} names")
        if dependency.problem or target is None:
            text = f"{who} has a dependency that is {dependency.truth}: {dependency.problem}"
            advice = f"fix that dependency of {name_of(holder)}"
            return _Cause(Fact(text, at(holder)), advice=advice)
        if dependency.text == ORDERED:
            # The step just before it says more than the first open one does.
            previous = self._task.previous_sibling
            if previous and previous.is_open:
                target = previous
            text = f"{who} comes after {name_of(target)} in an ordered list"
            return _Cause(Fact(text, at(target), rule=ORDERED), waits_for=target)
        if dependency.is_condition:
            text = f"{who} is blocked while {dependency.text} holds of {name_of(target)}"
            advice = f"change {name_of(target)} so that it no longer holds"
            return _Cause(Fact(text, at(holder)), advice=advice)
        return _Cause(Fact(f"{who} waits for {name_of(target)}", at(holder)), waits_for=target)

    def _waiting(self, node: Task) -> _Cause:
        graph = self._plan.graph
        said = quotation(latest_note(node) or opening(node))
        fact = Fact(f"{self._who(node)} is marked as waiting{said}", at(node))
        if node in graph.stated and not graph.unmet(node):
            return _Cause(fact, advice=f"what it depended on is closed, so reopen {name_of(node)}")
        awaited = list(said_to_block(self._plan.forest, node))
        if awaited and all(other.is_finished for other in awaited):
            advice = f"{name_of(awaited[0])} has ended, so reopen {name_of(node)} if that was all"
            return _Cause(fact, advice=advice)
        return _Cause(fact, advice=f"once the wait is over, reopen {name_of(node)}")

    def _failed(self) -> _Cause:
        task = self._task
        text = f"{self._subject} has failed {times(max(failure_count(task), 1))}"
        if failed := failures(task):
            text += quotation(note_text(failed[-1].text))
        advice = f"retry {name_of(task)}, or find another way with `orgagent replan`"
        return _Cause(Fact(text, at(task)), advice=advice)

    def _open_subtasks(self) -> _Cause:
        """A group waits for its most urgent ready subtask, or else for its first open one."""
        task = self._task
        plan = self._plan
        first = next(plan.timeline.ready([task], plan.now), None)
        if first is None:
            first = next(node for node in plan.forest.active(task)[1:] if node.is_open)
        count = "an open task" if task.open_below == 1 else f"{task.open_below} open tasks"
        return _Cause(Fact(f"{self._subject} has {count} under it", at(task)), waits_for=first)
