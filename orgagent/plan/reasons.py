"""The facts on why a task is blocked, urgent or next."""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice, pairwise, takewhile
from typing import Literal

from orgagent.org.timestamps import format_minutes
from orgagent.plan.alternatives import ONE_OF, winner
from orgagent.plan.calendar import END_OF_DAY, Calendar
from orgagent.plan.dependencies import ORDERED, Graph
from orgagent.plan.durations import Similar, duration
from orgagent.plan.explanation import Account, Citation, Fact, at
from orgagent.plan.failures import failure_count, failures
from orgagent.plan.forest import Forest
from orgagent.plan.outcomes import brief, closed_on, latest_note, note_text, opening, outcome
from orgagent.plan.task import Task
from orgagent.plan.timeline import timeline
from orgagent.text.words import times

Topic = Literal["blocked", "urgent", "next"]
ORDER_OF_NEXT = "order of next"
_QUOTE = 140


class Reasons:
    def __init__(self, forest: Forest, now: datetime, calendar: Calendar) -> None:
        self.forest, self.now, self.calendar = forest, now, calendar
        self.graph = forest.derived(Graph)
        self.times = timeline(forest, now, calendar)

    def topic(self, task: Task) -> Topic:
        if not self.is_ready(task):
            return "blocked"
        return "urgent" if self.times.horizon(task, self.now) == self.calendar.names[0] else "next"

    def is_ready(self, task: Task) -> bool:
        return self.times.is_ready(task)

    def account(self, task: Task, topic: Topic, with_example: bool = False) -> Account:
        if not (task.is_open or task.open_below):
            account = self._over(task)
        elif topic == "urgent":
            account = self._urgency(task)
        else:
            account = self._rank(task, topic) if self.is_ready(task) else self._blockage(task)
        account.example = self._example(task) if with_example else None
        return account

    def _name(self, task: Task) -> str:
        return task.name if task.is_placeholder else f'"{task.name}"'

    def _quote(self, text: str) -> str:
        return f" ({brief(text, _QUOTE).rstrip('.')})" if text else ""

    def _over(self, task: Task) -> Account:
        state = task.status or (
            "finished" if task.tasks_below else "a heading with no state and no tasks"
        )
        when = f" since {day}" if (day := closed_on(task)) else ""
        said = self._quote(outcome(task) or latest_note(task))
        relation = Fact(f"its notes say so{said}", at(task)) if said else None
        return Account(Fact(f"{self._name(task)} is {state}{when}", at(task)), relation)

    # Blocked

    def _blockage(self, task: Task) -> Account:
        chain: list[Fact] = []
        seen, current = {task}, task
        while True:
            fact, following, advice = self._obstacle(
                current, "it" if current is task else self._name(current)
            )
            chain.append(fact)
            if following is None:
                closure = Fact(advice, at(current))
            elif following in seen:
                closure = Fact(
                    "that is a cycle: take out one of these dependencies",
                    at(following),
                    "no cycles",
                )
            elif self.is_ready(following):
                closure = Fact(
                    f"start with {self._name(following)}, which can be done now", at(following)
                )
            else:
                seen.add(current := following)
                continue
            anchor = Fact(
                f"{self._name(task)} cannot be started {'itself' if task.open_below else 'now'}",
                at(task),
            )
            return Account(anchor, chain[0], list(self._supports(task)), chain[1:], closure)

    def _obstacle(self, task: Task, subject: str) -> tuple[Fact, Task | None, str]:
        """What stops a task; and the task to look at next, or else what to do."""
        name = self._name(task)
        if not self.forest.is_active(task):
            return (
                Fact(f"{subject} is archived or commented out", at(task)),
                None,
                f"bring {name} back into the plan",
            )
        for node in task.lineage():
            who = subject if node is task else f"{subject} lies under {self._name(node)}, which"
            if node.is_cancelled or (node is task and node.is_closed and not node.open_below):
                advice = self._after_cancelling(task, node)
                return Fact(f"{who} will not be done", at(node)), None, advice
            if node is not task and node.has_tag(ONE_OF) and (won := winner(node)):
                fact = Fact(
                    f"{who} needs only one alternative, and {self._name(won)} is done",
                    at(won),
                    ONE_OF,
                )
                return fact, None, f"cancel {name} with `orgagent prune`"
            if node.status == "someday":
                return (
                    Fact(f"{who} is set aside", at(node)),
                    None,
                    f"take {self._name(node)} up again when it is time",
                )
            if not node.is_closed and (day := node.day("SCHEDULED")) and day > self.now.date():
                return (
                    Fact(f"{who} is scheduled for {day}", at(node)),
                    None,
                    "wait until then, or move that date",
                )
        for holder, need in self.graph.obstacles(task):
            who = subject if holder is task else f"{subject} lies under {self._name(holder)}, which"
            if need.problem or not need.target:
                fact = Fact(
                    f"{who} has a dependency that is {need.truth}: {need.problem}", at(holder)
                )
                return fact, None, f"mend that dependency of {self._name(holder)}"
            if need.text == ORDERED:
                before = task.previous_sibling
                first = before if before and before.is_open else need.target
                return (
                    Fact(
                        f"{who} comes after {self._name(first)} in an ordered list",
                        at(first),
                        ORDERED,
                    ),
                    first,
                    "",
                )
            if need.text.endswith("?"):
                fact = Fact(
                    f"{who} is blocked while {need.text} holds of {self._name(need.target)}",
                    at(holder),
                )
                return fact, None, f"change {self._name(need.target)} so that it no longer holds"
            return Fact(f"{who} waits for {self._name(need.target)}", at(holder)), need.target, ""
        return self._own_state(task, subject)

    def _after_cancelling(self, task: Task, cancelled: Task) -> str:
        if cancelled is not task:
            return "cancel what is left under it with `orgagent prune`"
        if task.done:
            return f"reopen {self._name(task)} if it is wanted"
        return f"reopen {self._name(task)}, or give it a done keyword to free what waits for it"

    def _own_state(self, task: Task, subject: str) -> tuple[Fact, Task | None, str]:
        for node in task.lineage():
            if node.status == "waiting":
                who = subject if node is task else f"{subject} lies under {self._name(node)}, which"
                said = self._quote(latest_note(node) or opening(node))
                fact = Fact(f"{who} is marked as waiting{said}", at(node))
                freed = node in self.graph.stated and not self.graph.unmet(node)
                advice = (
                    "what it depended on is closed, so reopen"
                    if freed
                    else "once the wait is over, reopen"
                )
                return fact, None, f"{advice} {self._name(node)}"
        if task.status == "failed" or not task.open_below:
            why = self._quote(note_text(failed[-1].text)) if (failed := failures(task)) else ""
            fact = Fact(f"{subject} has failed {times(max(failure_count(task), 1))}{why}", at(task))
            return (
                fact,
                None,
                f"retry {self._name(task)}, or find another way with `orgagent replan`",
            )
        first = next(self.times.ready([task], self.now), None) or next(
            node for node in self.forest.active(task)[1:] if node.is_open
        )
        count = "an open task" if task.open_below == 1 else f"{task.open_below} open tasks"
        return Fact(f"{subject} has {count} under it", at(task)), first, ""

    def _supports(self, task: Task) -> Iterator[Fact]:
        for holder, need in islice(self.graph.obstacles(task), 1, 4):
            if need.target:
                yield Fact(f"it also waits for {self._name(need.target)}", at(holder))
        if due := self.times.due(task):
            yield Fact(f"it must be done by {_when(due)}", at(self._dating(task)[-1]))
        if waiters := self.graph.network.waiters.get(task):
            more = f" and {len(waiters) - 1} more" if len(waiters) > 1 else ""
            yield Fact(f"finishing it lets {self._name(waiters[0])}{more} go ahead", at(waiters[0]))

    # Urgent

    def _dating(self, task: Task) -> list[Task]:
        """The tasks that hand it its deadline, ending with the one that states it."""
        chain = {task: None}
        while (cause := self.times.cause(task)) and cause not in chain:
            chain[task := cause] = None
        return list(chain)

    def _urgency(self, task: Task) -> Account:
        name, due = self._name(task), self.times.due(task)
        if due is None:
            relation = Fact(
                "no deadline is on it, above it, or on what waits for it",
                at(task),
                "effective deadline",
            )
            return Account(
                Fact(f"{name} is not urgent", at(task)), relation, closure=self._first_step(task)
            )
        state = (
            "overdue" if due < self.now else f"in the {self.times.horizon(task, self.now)} horizon"
        )
        chain = self._dating(task)
        facts = [self._handing_down(each, cause, each is task) for each, cause in pairwise(chain)]
        owner, stated = "its own" if len(chain) == 1 else "that", self.times.due(chain[-1]) or due
        facts.append(Fact(f"{owner} deadline is {_when(stated)}", at(chain[-1])))
        anchor = Fact(
            f"{name} is {state}" + (f", needed by {_when(due)}" if len(chain) > 1 else ""),
            at(task),
            "horizons",
        )
        supports = [fact for fact in self._supports(task) if not fact.text.startswith("it must")]
        return Account(anchor, facts[0], supports, facts[1:], self._first_step(task))

    def _handing_down(self, task: Task, cause: Task, first: bool) -> Fact:
        subject = "it" if first else self._name(task)
        if cause.contains(task):
            return Fact(
                f"{subject} is part of {self._name(cause)}, and shares its deadline", at(cause)
            )
        took = duration(cause, self.calendar.hours_per_day)
        basis = "is estimated at" if took.estimated else "has no estimate and is taken to need"
        text = f"{self._name(cause)} waits for {subject}, and {basis} {format_minutes(took.minutes)} hours"
        return Fact(text, at(cause), "effective deadline")

    def _first_step(self, task: Task) -> Fact | None:
        if self.is_ready(task):
            return Fact("it can be started now", at(task))
        return self._blockage(task).closure

    # Next

    def _rank(self, task: Task, topic: Topic) -> Account:
        ahead = list(
            takewhile(
                lambda other: other is not task, self.times.ready(self.forest.roots, self.now)
            )
        )
        place = f"number {len(ahead) + 1} of what can be started" if ahead else "next"
        due = self.times.due(task)
        if task.is_clocked_in:
            why = "its clock is running"
        elif due and due <= self.calendar.short_limit(self.now):
            why = f"it is needed by {_when(due)}, within the {self.calendar.names[0]} horizon"
        elif task.status == "active":
            why = f"you marked it {task.keyword}"
        elif due:
            why = f"it is needed by {_when(due)}"
        else:
            why = "it has no deadline, so it goes by " + (
                f"its priority {task.priority}" if task.priority else "order"
            )
        anchor = Fact(
            f"{self._name(task)} is {'not blocked, and is ' * (topic == 'blocked')}{place}",
            at(task),
        )
        supports = [fact for fact in self._supports(task) if not fact.text.startswith("it must")]
        first = f"{self._name(ahead[0])} comes first, but this" if ahead else "it"
        closure = Fact(f"{first} can be started now", at(ahead[0] if ahead else task))
        handed = self._urgency(task) if due and self.times.cause(task) else None
        transitions = [handed.relation, *handed.transitions] if handed and handed.relation else []
        return Account(anchor, Fact(why, at(task), ORDER_OF_NEXT), supports, transitions, closure)

    def _example(self, task: Task) -> Fact:
        for _, other in self.forest.derived(_finished).nearest(task.name, 5):
            if other is not task:
                when = f" on {day}" if (day := closed_on(other)) else ""
                took = (
                    f" after {format_minutes(other.clocked_minutes)} hours"
                    if other.clocked_minutes
                    else ""
                )
                said = self._quote(outcome(other) or latest_note(other))
                return Fact(
                    f"a similar task, {self._name(other)}, was done{when}{took}{said}", at(other)
                )
        return Fact("no finished task has a title like it", Citation(rule="similar titles"))


def _finished(forest: Forest) -> Similar:
    files = (*forest.archives, *forest.files.values())
    return Similar(task for file in files for task in file.nodes if task.status == "done")


def _when(due: datetime) -> str:
    return str(due.date()) if due.time() == END_OF_DAY else f"{due:%Y-%m-%d %H:%M}"
