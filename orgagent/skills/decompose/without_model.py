"""Break a goal down without a model: by a method, a past case or a search, in that order."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from orgagent.api import (
    AddTasks,
    Context,
    Evidence,
    Finding,
    SetProperty,
    SetState,
    SetTags,
    Task,
    evidence,
    finding,
    ref,
)
from orgagent.change.proposal import AnyOperation
from orgagent.errors import OrgagentError
from orgagent.htn import cases, engine, records
from orgagent.htn.conditions import ALWAYS, filled, placeholders
from orgagent.htn.facts import conflict_text, problem_at, sources, state_at
from orgagent.htn.guarantees import WORDS
from orgagent.htn.library import Library, is_shipped, library_for
from orgagent.htn.method_selection import Chooser, is_named, missing, place
from orgagent.htn.method_writer import version
from orgagent.htn.model import Method
from orgagent.htn.result import PlanResult, Stop
from orgagent.htn.to_tasks import Drafter, Filling
from orgagent.htn.track_record import given_up
from orgagent.plan.dependencies import ORDERED

SOURCES = ("method", "case", "search")
_OF_THE_METHOD = (records.METHOD, records.VERSION, records.GUARD)
_CRITERIA = ("VERIFY", "DONE_WHEN")
_OTHER_CASES = 2


@dataclass(frozen=True)
class Wish:
    host: Task
    new_goal: str = ""  # to be added under the host; else the host is the goal
    deadline: date | None = None
    using: Collection[str] = SOURCES
    shipped: bool = True  # whether our own methods may serve the goal
    given: Mapping[str, str] = field(default_factory=dict)  # properties for the goal
    chosen: Sequence[str] = ()  # methods
    case: str = ""
    failed: Collection[str] = ()  # methods or, for a search, steps
    finished: Collection[str] = ()
    own_order: bool = (
        True  # whether the goal may be made ORDERED, which would bind the other steps that it has
    )

    @property
    def goal(self) -> str:
        return self.new_goal or records.goal_of(self.host)


@dataclass
class Way:
    """If there is no `filling`, the findings say why."""

    filling: Filling | None = None
    source: str = ""
    promise: str = ""
    evidence: tuple[Evidence, ...] = ()
    findings: list[Finding] = field(default_factory=list)
    needless: list[Task] = field(default_factory=list)  # open questions that no longer matter
    stopped: bool = False  # at a question, a conflict or a bound, so nothing else is to be tried

    def operations(self, host: Task) -> list[AnyOperation]:
        """To put it under an existing task. What the task says itself stays."""
        assert self.filling
        steps, properties, tags = self.filling
        own, here = host.properties, ref(host, "subtree")
        ours = (
            (*_OF_THE_METHOD, ORDERED)
            if records.VERSION in own
            else _OF_THE_METHOD
            if records.is_goal(host)
            else ()
        )
        values: dict[str, str | None] = {name: None for name in ours if name in own}
        values |= {
            name: value
            for name, value in properties.items()
            if name not in own or name in (*ours, records.METHOD)
        }
        found: list[AnyOperation] = [
            SetProperty(here, n, value) for n, value in values.items() if own.get(n) != value
        ]
        found += (
            SetState(ref(task), "cancelled", "Cancelled: the answer is known.")
            for task in self.needless
        )
        if tags := tuple(tag for tag in tags if tag not in host.tags):
            found.append(SetTags(here, tags))
        return [*found, *([AddTasks(here, steps)] if steps else [])]


class Planner:
    def __init__(self, context: Context, wish: Wish) -> None:
        self.context, self.wish, self.way = context, wish, Way()
        self.state = state_at(context.forest, wish.host, wish.given)
        self.achieve = ALWAYS if wish.new_goal else problem_at(wish.host).achieve
        self.library = library_for(wish.host.file, context.config)
        failed = {wish.goal: [*wish.failed, *(() if wish.new_goal else given_up(wish.host))]}
        self.chooser = Chooser(
            self.library, records.scope_of(wish.host), wish.chosen, failed, finished=wish.finished
        )

    def find(self) -> Way:
        attempts = {"method": self._by_method, "case": self._by_case, "search": self._by_search}
        for source in SOURCES:
            if source in self.wish.using and attempts[source]():
                break
        if records.is_undecided(self.wish.host) and not self.wish.new_goal:
            self._ask_only_once()
        self.context.warnings.extend(self.library.problems)
        return self.way

    def _ask_only_once(self) -> None:
        if filling := self.way.filling:
            asked = {
                child.name: child for child in self.wish.host.children if records.is_question(child)
            }
            if filling.properties.get(records.METHOD) == records.UNDECIDED:
                present = {child.name for child in self.wish.host.children}
                self.way.filling = filling._replace(
                    steps=tuple(s for s in filling.steps if s.title not in present)
                )
                for task in (
                    asked.pop(step.title) for step in filling.steps if step.title in asked
                ):
                    if task.is_closed:
                        self._say("question", "it has no answer; give it an :ANSWER:", task=task)
            self.way.needless = [task for task in asked.values() if task.is_open]

    def _say(
        self, rule: str, message: str, proof: Sequence[Evidence] = (), task: Task | None = None
    ) -> None:
        self.way.findings.append(
            finding(
                rule,
                task or self.wish.host,
                message,
                evidence=tuple(proof),
                severity="error" if rule in ("question", "conflict", "bound-reached") else "note",
            )
        )

    def ends_with(self, outcome: PlanResult) -> bool:
        """Take an outcome in, and say whether it leaves nothing more to try."""
        wish, way = self.wish, self.way
        if outcome.tree:
            host, drafter = wish.host, Drafter(self.context.today, self.chooser.scope)
            # Criteria of a task that exists change only with review, which a reaction does not have.
            in_place = bool(wish.new_goal) or (
                not self.context.events and host.properties.keys().isdisjoint(_CRITERIA)
            )
            way.filling = drafter.filling(outcome.tree, wish.deadline, in_place, wish.own_order)
            way.promise = "; ".join(
                [
                    f"it {WORDS[outcome.guarantee]}",
                    *outcome.remarks[:2],
                    *dict.fromkeys(drafter.remarks),
                ]
            )
        elif outcome.conflict:
            places = sources(self.context.forest, wish.host, self.state, outcome.conflict)
            self._say("conflict", conflict_text(outcome.conflict, places), places)
        elif outcome.status != "no-method":
            rule = {"bound": "bound-reached", "no-plan": "no-plan"}.get(outcome.status, "question")
            self._say(rule, outcome.message, list(map(_pointing_at, outcome.methods)))
        way.stopped |= outcome.status not in ("planned", "no-method", "no-plan")
        return outcome.status not in ("no-method", "no-plan", "bound")

    def _by_method(self) -> bool:
        try:
            goal = self._goal_for_the_choice()
        except Stop as stop:
            return self.ends_with(stop.outcome)
        serving = self.chooser.serving(goal, self.state)
        if not self.wish.shipped and all(is_shipped(match.method) for match in serving):
            return False
        outcome = engine.by_methods(self.chooser, goal, self.achieve, self.state)
        ended = self.ends_with(outcome)
        if outcome.tree and self.way.filling:
            used = [node.method for node in outcome.tree.walk() if node.method]
            self.way.source = (
                "a guard that is not known yet" if outcome.tree.undecided else _described(used[0])
            )
            self.way.evidence = tuple(dict.fromkeys(map(_pointing_at, used)))[:5]
            self.way.filling.properties.update(
                {records.GOAL: goal} if goal != self.wish.goal else {}
            )
            for name in self.wish.chosen:
                if not outcome.tree.undecided and not any(
                    is_named(method, name) for method in used
                ):
                    self.context.warnings.append(f'the method "{name}" serves no goal of this plan')
        self.way.stopped |= bool(self.wish.chosen) and not ended
        return ended or bool(self.wish.chosen)

    def _goal_for_the_choice(self) -> str:
        """A method that the user names serves the task whatever its title, if no method does by itself."""
        everything = list(self.library.all(self.chooser.scope)) if self.wish.chosen else []
        named = [
            [method for method in everything if is_named(method, name)] for name in self.wish.chosen
        ]
        if not named or self.chooser.serving(self.wish.goal, self.state):
            return self.wish.goal
        if not named[0]:
            raise OrgagentError(
                f"there is no method named {self.wish.chosen[0]!r}", "see `orgagent methods`"
            )
        values = self.chooser.given(method := named[0][0], {}, self.state)
        if lacking := [name for name in placeholders(method.wordings[0]) if name not in values]:
            raise missing(method, lacking[0])
        return filled(method.wordings[0], values)

    def _by_case(self) -> bool:
        context, wish = self.context, self.wish
        found = cases.precedents(context.forest, wish.case or wish.goal)
        found.sort(key=lambda case: case.name.casefold() != wish.case.casefold())
        properties = {} if wish.new_goal else wish.host.properties
        for case in found:
            if not (wish.case or cases.recurs(case, found)):
                advice = "near in name, but plans so named hold different steps; --case with its title takes it"
                self._say("precedent", advice, task=case)
                break
            method = cases.adapted(context.forest, case, wish.goal)
            outcome = engine.by_methods(
                Chooser(Library.of([method])), method.name, ALWAYS, self.state
            )
            if outcome.status in ("no-plan", "no-method"):
                reason = outcome.message.replace(f'"{method.name}" applies', "it applies")
                self._say("precedent", f"ruled out: {reason}", task=case)
                continue
            ended = self.ends_with(outcome)
            self.way.source, self.way.evidence = (
                f'the past case "{case.name}"',
                (evidence(case, case.name),),
            )
            if self.way.filling and outcome.tree and not outcome.tree.undecided:
                self.way.filling.properties["CASE"] = case.name
            notes = cases.account(
                case, wish.goal, {**properties, **wish.given}, context.config.hours_per_day
            )
            self._say("precedent", "; ".join(["the nearest", *notes]), task=case)
            for other in found[found.index(case) + 1 :][:_OTHER_CASES]:
                self._say(
                    "precedent", "also near; --case with its title takes it instead", task=other
                )
            return ended
        return False

    def _by_search(self) -> bool:
        ended = self.ends_with(
            engine.by_search(self.chooser, self.wish.goal, self.achieve, self.state)
        )
        if self.way.filling:
            self.way.source = "a search over single steps"
            self.way.filling.properties.update(
                dict.fromkeys((records.METHOD, records.VERSION), records.SEARCH)
            )
        return ended


def _described(method: Method) -> str:
    where = "shipped" if is_shipped(method) else place(method)
    return f'the method "{method.name}" ({where}, version {version(method)})'


def _pointing_at(method: Method) -> Evidence:
    return Evidence(str(Path(method.file)), method.line, method.name)


def due_on(context: Context, task: Task) -> date | None:
    return due.date() if (due := context.timeline.due(task)) else None
