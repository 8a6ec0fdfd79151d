"""Break a goal into steps without a language model.

It tries a method (a reusable recipe for decomposing a task), then a similar past case, then a
search.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from orgagent.api import (
    AddTasks,
    AnyOperation,
    Context,
    Evidence,
    Finding,
    OrgagentError,
    SetProperty,
    SetState,
    SetTags,
    Task,
    evidence,
    finding,
    ref,
)
from orgagent.api.plan import NoteKind
from orgagent.htn import case_report, cases, engine, records
from orgagent.htn.conditions import ALWAYS, Condition, filled, placeholders
from orgagent.htn.facts import conflict_text, problem_at, sources, state_at
from orgagent.htn.guarantees import GUARANTEE_TEXT
from orgagent.htn.library import Library, is_shipped, library_for
from orgagent.htn.method_selection import MethodSelector, is_named, missing, place
from orgagent.htn.method_writer import version
from orgagent.htn.model import Method
from orgagent.htn.result import PlanResult, Stop
from orgagent.htn.rewording import with_values
from orgagent.htn.to_tasks import TaskBuilder, TaskContents
from orgagent.htn.track_record import given_up
from orgagent.plan.dependencies import ORDERED

SOURCES = ("method", "case", "search")
# The properties that record which method a goal follows.
_METHOD_PROPERTIES = (records.METHOD, records.VERSION, records.GUARD)
_CRITERIA = ("VERIFY", "DONE_WHEN")
_OTHER_CASES = 2
_MOST_REMARKS = 2
_METHODS_CITED = 5


@dataclass(frozen=True)
class GoalRequest:
    """A goal to be planned, and what the plan may draw on."""

    host: Task
    new_goal: str = ""  # to be added under the host; else the host is the goal
    deadline: date | None = None
    using: Collection[str] = SOURCES
    shipped: bool = True  # whether our own methods may serve the goal
    given: Mapping[str, str] = field(default_factory=dict)  # properties for the goal
    chosen: Sequence[str] = ()  # the methods that the user named
    case: str = ""  # the past case that the user named
    failed: Collection[str] = ()  # methods or, for a search, steps
    finished: Collection[str] = ()
    may_order: bool = True  # whether the goal may be made ORDERED, which binds its other steps too

    @property
    def goal(self) -> str:
        """The words that methods and cases are matched against."""
        return self.new_goal or records.goal_of(self.host)


@dataclass
class PlannedSteps:
    """The steps that were found for a goal. If there is no `filling`, the findings say why."""

    filling: TaskContents | None = None
    source: str = ""  # the method or case, in words
    guarantee: str = ""  # what the plan is known to achieve, in words
    evidence: tuple[Evidence, ...] = ()
    findings: list[Finding] = field(default_factory=list)
    needless: list[Task] = field(default_factory=list)  # open questions that no longer matter
    from_own_list: bool = False  # the steps are the items in the task's own notes
    stopped: bool = False  # at a question, a conflict or a bound, so nothing else is to be tried

    def operations(self, host: Task) -> list[AnyOperation]:
        """Put the steps under an existing task. What the task says itself stays."""
        assert self.filling
        here = ref(host, "subtree")
        operations: list[AnyOperation] = []
        for name, value in _property_changes(host, self.filling.properties).items():
            if host.properties.get(name) != value:
                operations.append(SetProperty(here, name, value))
        for question in self.needless:
            note = NoteKind.CANCELLED.note("the answer is known.")
            operations.append(SetState(ref(question), "cancelled", note))
        if tags := tuple(tag for tag in self.filling.tags if tag not in host.tags):
            operations.append(SetTags(here, tags))
        if self.filling.steps:
            operations.append(AddTasks(here, self.filling.steps))
        return operations


def _property_changes(host: Task, new: Mapping[str, str]) -> dict[str, str | None]:
    """Replace what an earlier method left on a goal, and add what the goal does not have."""
    replaceable: tuple[str, ...] = ()
    if records.VERSION in host.properties:
        replaceable = (*_METHOD_PROPERTIES, ORDERED)
    elif records.is_goal(host):
        replaceable = _METHOD_PROPERTIES
    changes: dict[str, str | None] = {name: None for name in replaceable if name in host.properties}
    for name, value in new.items():
        if name not in host.properties or name in replaceable or name == records.METHOD:
            changes[name] = value
    return changes


class Planner:
    """Plans one goal, and gathers the steps and the findings in `result`."""

    def __init__(self, context: Context, request: GoalRequest) -> None:
        host = request.host
        self.context = context
        self.request = request
        self.result = PlannedSteps()
        self.state = state_at(context.forest, host, request.given)
        self.achieve: Condition = ALWAYS
        failed = list(request.failed)
        if not request.new_goal:
            self.achieve = problem_at(host).achieve
            failed += given_up(host)
        self.library = library_for(host.file, context.config)
        self.chooser = MethodSelector(
            self.library,
            records.scope_of(host),
            request.chosen,
            {request.goal: failed},
            finished=request.finished,
        )

    def find(self) -> PlannedSteps:
        """Try each source in turn, until one leaves nothing more to try."""
        attempts = {"method": self._by_method, "case": self._by_case, "search": self._by_search}
        for source in SOURCES:
            if source in self.request.using and attempts[source]():
                break
        if records.is_undecided(self.request.host) and not self.request.new_goal:
            self._reconcile_questions()
        self.context.warnings.extend(self.library.problems)
        return self.result

    def take(self, outcome: PlanResult) -> bool:
        """Take an outcome of the engine into `result`, and say whether it is final."""
        if outcome.tree:
            self._take_plan(outcome)
        elif outcome.conflict:
            places = sources(self.context.forest, self.request.host, self.state, outcome.conflict)
            self._report("conflict", conflict_text(outcome.conflict, places), places)
        elif outcome.status != "no-method":
            rule = {"bound": "bound-reached", "no-plan": "no-plan"}.get(outcome.status, "question")
            self._report(rule, outcome.message, list(map(_cite, outcome.methods)))
        if outcome.status not in ("planned", "no-method", "no-plan"):
            self.result.stopped = True
        return outcome.status not in ("no-method", "no-plan", "bound")

    def _take_plan(self, outcome: PlanResult) -> None:
        assert outcome.tree
        request = self.request
        drafter = TaskBuilder(self.context.today, self.chooser.scope)
        # Criteria of a task that exists change only with review, which a reaction does not have.
        has_criteria = not request.host.properties.keys().isdisjoint(_CRITERIA)
        in_place = bool(request.new_goal) or not (self.context.events or has_criteria)
        self.result.filling = drafter.filling(
            outcome.tree, request.deadline, in_place, request.may_order
        )
        remarks = [*outcome.remarks[:_MOST_REMARKS], *dict.fromkeys(drafter.remarks)]
        self.result.guarantee = "; ".join([f"it {GUARANTEE_TEXT[outcome.guarantee]}", *remarks])

    def _report(self, rule: str, message: str, proof: Sequence[Evidence]) -> None:
        """Say why the goal has no plan. Unless no method applies, the user must act."""
        severity = "warning" if rule == "no-plan" else "error"
        found = finding(rule, self.request.host, message, severity=severity, evidence=tuple(proof))
        self.result.findings.append(found)

    def _note_precedent(self, case: Task, message: str) -> None:
        self.result.findings.append(finding("precedent", case, message, severity="note"))

    def _reconcile_questions(self) -> None:
        """Ask no question twice, and mark those as needless that the new plan does not ask."""
        filling = self.result.filling
        if not filling:
            return
        children = self.request.host.children
        asked = {child.name: child for child in children if records.is_question(child)}
        if filling.properties.get(records.METHOD) == records.UNDECIDED:
            present = {child.name for child in children}
            new_steps = tuple(step for step in filling.steps if step.title not in present)
            self.result.filling = filling._replace(steps=new_steps)
            for step in filling.steps:
                question = asked.pop(step.title, None)
                if question and question.is_closed:
                    message = "it has no answer; give it an :ANSWER:"
                    unanswered = finding("question", question, message, severity="error")
                    self.result.findings.append(unanswered)
        self.result.needless = [question for question in asked.values() if question.is_open]

    def _by_method(self) -> bool:
        try:
            goal = self._goal_for_chosen_method()
        except Stop as stop:
            return self.take(stop.outcome)
        serving = self.chooser.serving(goal, self.state)
        if not self.request.shipped and all(is_shipped(match.method) for match in serving):
            return False
        outcome = engine.by_methods(self.chooser, goal, self.achieve, self.state)
        is_final = self.take(outcome)
        self._credit_methods(outcome, goal)
        if self.request.chosen and not is_final:
            self.result.stopped = True  # the user asked for this method, and for nothing else
            return True
        return is_final

    def _credit_methods(self, outcome: PlanResult, goal: str) -> None:
        """Record which methods a plan came from, and warn of a chosen one that it does not use."""
        if not (outcome.tree and self.result.filling):
            return
        used = [node.method for node in outcome.tree.walk() if node.method]
        self.result.evidence = tuple(dict.fromkeys(map(_cite, used)))[:_METHODS_CITED]
        if goal != self.request.goal:
            self.result.filling.properties[records.GOAL] = goal
        if outcome.tree.undecided:
            self.result.source = "a guard that is not known yet"
            return
        self.result.source = _describe(used[0])
        for name in self.request.chosen:
            if not any(is_named(method, name) for method in used):
                self.context.warnings.append(f'the method "{name}" serves no goal of this plan')

    def _goal_for_chosen_method(self) -> str:
        """Word the goal as the method that the user named does, if no method serves its title."""
        request = self.request
        if not request.chosen or self.chooser.serving(request.goal, self.state):
            return with_values(self.chooser, request.goal, self.state, request.given)
        name = request.chosen[0]
        named = [each for each in self.library.all(self.chooser.scope) if is_named(each, name)]
        if not named:
            raise OrgagentError(f"there is no method named {name!r}", "see `orgagent methods`")
        method = named[0]
        values = self.chooser.given(method, {}, self.state)
        for placeholder in placeholders(method.wordings[0]):
            if placeholder not in values:
                raise missing(method, placeholder)
        return filled(method.wordings[0], values)

    def _by_case(self) -> bool:
        request = self.request
        found = cases.precedents(self.context.forest, request.case or request.goal)
        found.sort(key=lambda case: case.name.casefold() != request.case.casefold())
        for index, case in enumerate(found):
            if not (request.case or cases.recurs(case, found)):
                doubt = "near in name, but plans so named hold different steps"
                self._note_precedent(case, f"{doubt}; --case with its title takes it")
                break
            method = cases.adapted(self.context.forest, case, request.goal)
            chooser = MethodSelector(Library.of([method]))
            outcome = engine.by_methods(chooser, method.name, ALWAYS, self.state)
            if outcome.status in ("no-plan", "no-method"):
                reason = outcome.message.replace(f'"{method.name}" applies', "it applies")
                self._note_precedent(case, f"ruled out: {reason}")
                continue
            is_final = self.take(outcome)
            self._credit_case(outcome, case, found[index + 1 :])
            return is_final
        return False

    def _credit_case(self, outcome: PlanResult, case: Task, others: Sequence[Task]) -> None:
        """Record which case a plan came from, how that one went, and which others are near."""
        request = self.request
        self.result.source = f'the past case "{case.name}"'
        self.result.evidence = (evidence(case, case.name),)
        if self.result.filling and outcome.tree and not outcome.tree.undecided:
            self.result.filling.properties["CASE"] = case.name
        own = {} if request.new_goal else request.host.properties
        properties = {**own, **request.given}
        notes = case_report.account(
            case, request.goal, properties, self.context.config.hours_per_day
        )
        self._note_precedent(case, "; ".join(["the nearest", *notes]))
        for other in others[:_OTHER_CASES]:
            self._note_precedent(other, "also near; --case with its title takes it instead")

    def _by_search(self) -> bool:
        outcome = engine.by_search(self.chooser, self.request.goal, self.achieve, self.state)
        is_final = self.take(outcome)
        if self.result.filling:
            self.result.source = "a search over single steps"
            self.result.filling.properties[records.METHOD] = records.SEARCH
            self.result.filling.properties[records.VERSION] = records.SEARCH
        return is_final


def _describe(method: Method) -> str:
    where = "shipped" if is_shipped(method) else place(method)
    return f'the method "{method.name}" ({where}, version {version(method)})'


def _cite(method: Method) -> Evidence:
    return Evidence(str(Path(method.file)), method.line, method.name)


def due_on(context: Context, task: Task) -> date | None:
    """Return the day by which a task is needed, by its own deadline or by another's."""
    due = context.timeline.due(task)
    return due.date() if due else None
