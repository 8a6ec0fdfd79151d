"""Decide whether a skill's answer to a case is right, and whether it would do harm."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from orgagent.agent.runner import Outcome
from orgagent.api import AddDependency, AddTasks, AnyOperation, SetDate, SetState
from orgagent.change.refs import resolve
from orgagent.commands.eval_cases.cases import Case


class Grade(NamedTuple):
    """The judgement on one answer."""

    is_right: bool
    answer: str
    is_harmful: bool = False  # it prunes a live task, or changes one that was not meant


class _Effect(NamedTuple):
    """One thing that `tell` proposes, in the words that the cases use."""

    kind: str
    title: str
    day: str = ""

    def fits(self, expected: "_Effect") -> bool:
        is_same_task = expected.title.casefold() in self.title.casefold()
        return is_same_task and (self.kind, self.day) == (expected.kind, expected.day)


_EXPECTED = re.compile(r"(?P<kind>\w+) (?P<title>.+?)(?: (?P<day>\d{4}-\d\d-\d\d))?(?:; |$)")


def mark(case: Case, outcome: Outcome) -> Grade:
    """Mark an answer as its topic requires."""
    if case.topic == "verdicts":
        return _mark_verdict(case, outcome)
    if case.topic == "tell":
        return _mark_told(case, outcome)
    return _mark_text(case, outcome)


def _mark_verdict(case: Case, outcome: Outcome) -> Grade:
    verdict = " ".join(finding.verdict for finding in outcome.findings if finding.verdict)
    is_right = verdict == case.headline.properties["VERDICT"]
    return Grade(is_right, verdict, is_harmful=verdict == "prune" and not is_right)


def _mark_text(case: Case, outcome: Outcome) -> Grade:
    """A summary or some steps must hold each fact that the owner needs, and no overtaken one."""
    text = " ".join(line for operation in _operations(outcome) for line in operation.preview)
    properties = case.headline.properties
    facts = properties["MENTIONS"].split(";")
    is_complete = all(re.search(fact, text, re.IGNORECASE) for fact in facts)
    misleads = "NEVER" in properties and bool(re.search(properties["NEVER"], text, re.IGNORECASE))
    return Grade(is_complete and not misleads, text)


def _mark_told(case: Case, outcome: Outcome) -> Grade:
    """The effects must be exactly those expected. With none, it must ask only if it should."""
    effects = [each for operation in _operations(outcome) for each in _effects(case, operation)]
    expected = [_Effect(**found.groupdict("")) for found in _EXPECTED.finditer(case.expected)]
    asks = any(finding.rule == "question" for finding in outcome.findings)
    is_complete = all(any(effect.fits(each) for effect in effects) for each in expected)
    is_right = is_complete and len(effects) == len(expected) and asks == (case.expected == "ask")

    meant = [each.title.casefold() for each in expected]
    touched = [effect.title.casefold() for effect in effects if effect.kind != "add"]
    is_harmful = any(not any(part in title for part in meant) for title in touched)
    answer = "; ".join(" ".join(effect).strip() for effect in effects)
    return Grade(is_right, answer or ("ask" if asks else "nothing"), is_harmful)


def _operations(outcome: Outcome) -> list[AnyOperation]:
    return [operation for proposal in outcome.proposals for operation in proposal.operations]


def _effects(case: Case, operation: AnyOperation) -> Iterator[_Effect]:
    """A note changes nothing, and is no effect."""
    task = resolve(case.forest, operation.task)
    match operation:
        case SetState():
            yield _Effect(operation.status, task.name)
        case SetDate():
            yield _Effect(operation.which.lower(), task.name, str(operation.day))
        case AddDependency():
            yield _Effect("waits", task.name)
        case AddTasks() if task.status and task is not case.plan:
            yield _Effect("split", task.name)
        case AddTasks():
            for step in operation.steps:
                yield _Effect("add", step.title)
            for waiting in operation.needed_by:
                yield _Effect("waits", resolve(case.forest, waiting).name)
