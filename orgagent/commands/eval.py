"""`eval`: score a model on the shipped cases, beside the rules.

Each top headline of `eval.org` is a case, and its first child is a plan. A case with a VERDICT
property tests the audit's verdict on that plan. Any other tests the plan's summary, which must
match each of the regular expressions in MENTIONS.
"""

import re
from collections import Counter
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from orgagent.agent.catalogue import built_in
from orgagent.agent.runner import Outcome, run_skill
from orgagent.agent.session import Session
from orgagent.api import Task
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import ChoosingModel, Result
from orgagent.plan.forest import Forest
from orgagent.workspace.config import Config
from orgagent.workspace.workspace import Workspace

CASES = Path(__file__).with_name("eval.org")

# The right answers hold on this day and under these settings, whatever the user's are.
_DAY = date(2027, 1, 2)
_SETTINGS = {"max_failures": 3, "stale_days": 180}


class RightOutOf(NamedTuple):
    """A score, which JSON gives as a pair."""

    right: int
    asked: int

    def __str__(self) -> str:
        return f"{self.right} of {self.asked}"


class EvalScore(msgspec.Struct):
    """The scores of a model or of the rules. A reply that was refused counts against the model."""

    name: str
    valid_replies: RightOutOf | None  # None for the rules
    faithful_summaries: RightOutOf
    right_verdicts: RightOutOf
    tokens: int


class Scores(Result):
    """The scores of the rules, and then of the model if one is named."""

    scores: list[EvalScore]

    def show(self, out: Display, request: Any) -> None:
        width = max(len(score.name) for score in self.scores) + 2
        out.line(("bold", f"{'':{width}}valid replies  faithful summaries  right verdicts  tokens"))
        for score in self.scores:
            out.line(
                f"{score.name:{width}}",
                f"{score.valid_replies or '-'!s:15}",
                f"{score.faithful_summaries!s:20}",
                f"{score.right_verdicts!s:16}",
                f"{score.tokens:,}",
            )


def eval_(session: Session, request: ChoosingModel) -> Scores:
    """Score your model on a small set of cases, beside the rules."""
    result = Scores(scores=[])
    result.scores.append(_score(_isolated(session, model=None), result.warnings))
    if model := session.config.model:
        result.scores.append(_score(_isolated(session, model), result.warnings))
    return result


def _isolated(session: Session, model: str | None) -> Session:
    """A session with this model, its own counters, and no cached replies."""
    isolated = replace(
        session,
        config=msgspec.structs.replace(session.config, model=model, **_SETTINGS),
        workspace=Workspace(Config()),
        today=_DAY,
        tally=Counter(),
        use_cache=False,
    )
    # It shares no files with the daemon, so its work need not move to the daemon's thread.
    isolated.on_loop = lambda work: work()
    return isolated


def _score(session: Session, warnings: list[str]) -> EvalScore:
    """Run every case, and add to `warnings` if the model cannot be reached."""
    name = session.config.model or "rules"
    forest = session.read([CASES]).forest
    cases = forest.roots[0].children
    summaries = []
    verdicts = []
    for number, case in enumerate(cases):
        session.show_progress(number, len(cases), name)
        tests_verdict = "VERDICT" in case.properties
        outcome = _run(session, "audit" if tests_verdict else "compress", forest, case)
        for failure in outcome.model_failures:
            if failure.is_unavailable and failure.message not in warnings:
                warnings.append(failure.message)
        # When the model fails, the rules answer for it. That earns it no mark.
        answered = not outcome.model_failures
        if tests_verdict:
            verdicts.append(answered and _has_right_verdict(case, outcome))
        else:
            summaries.append(answered and _has_faithful_summary(case, outcome))

    return EvalScore(
        name=name,
        valid_replies=_valid_replies(session),
        faithful_summaries=RightOutOf(summaries.count(True), len(summaries)),
        right_verdicts=RightOutOf(verdicts.count(True), len(verdicts)),
        tokens=int(sum(session.counts("model_tokens").values())),
    )


def _run(session: Session, skill_name: str, forest: Forest, case: Task) -> Outcome:
    skill = built_in(skill_name)._replace(operations=frozenset({"set-summary"}))
    options = {"again": True, "verdicts_only": True}
    return run_skill(session, skill, forest, [case.children[0]], options=options)


def _has_right_verdict(case: Task, outcome: Outcome) -> bool:
    verdicts = [finding.verdict for finding in outcome.findings if finding.verdict]
    return verdicts == [case.properties["VERDICT"]]


def _has_faithful_summary(case: Task, outcome: Outcome) -> bool:
    """Beyond passing the skill's own check, it holds each fact that the owner would need."""
    summary = " ".join(outcome.proposals[0].operations[0].preview)
    facts = case.properties["MENTIONS"].split(";")
    return all(re.search(fact.strip(), summary, re.IGNORECASE) for fact in facts)


def _valid_replies(session: Session) -> RightOutOf | None:
    if not session.config.model:
        return None
    replies = session.counts("model_replies")
    asked = int(sum(replies.values()))
    malformed = int(replies.get("malformed", 0))
    return RightOutOf(asked - malformed, asked)
