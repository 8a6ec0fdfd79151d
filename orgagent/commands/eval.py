"""`eval`: score a model on the shipped cases, beside the rules."""

import re
from collections import Counter
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

import msgspec

from orgagent.agent.catalogue import built_in
from orgagent.agent.runner import run_skill
from orgagent.agent.session import Session
from orgagent.api import Task
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import ChoosingModel, Result
from orgagent.plan.forest import Forest
from orgagent.workspace.config import Config
from orgagent.workspace.workspace import Workspace

CASES = Path(__file__).with_name("eval.org")
_DAY = date(2027, 1, 2)


class EvalScore(msgspec.Struct):
    """Pairs are (right, asked). A case in which the model's reply was refused counts against the model."""

    name: str
    valid_replies: tuple[int, int] | None
    faithful_summaries: tuple[int, int]
    right_verdicts: tuple[int, int]
    tokens: int


class Scores(Result):
    scores: list[EvalScore]

    def show(self, out: Display, request: Any) -> None:
        width = max(len(score.name) for score in self.scores) + 2
        out.line(("bold", f"{'':{width}}valid replies  faithful summaries  right verdicts  tokens"))
        for score in self.scores:
            pairs = (score.valid_replies, score.faithful_summaries, score.right_verdicts)
            valid, faithful, right = (f"{pair[0]} of {pair[1]}" if pair else "-" for pair in pairs)
            out.line(f"{score.name:{width}}{valid:15}{faithful:20}{right:16}{score.tokens:,}")


def eval_(session: Session, request: ChoosingModel) -> Scores:
    """Score your model on a small set of cases, beside the rules."""
    result = Scores(scores=[])
    for model in dict.fromkeys([None, session.config.model]):
        config = msgspec.structs.replace(
            session.config, model=model, max_failures=3, stale_days=180
        )
        own = replace(
            session,
            config=config,
            workspace=Workspace(Config()),
            today=_DAY,
            tally=Counter(),
            use_cache=False,
        )
        own.on_owner = lambda work: work()
        result.scores.append(_score(own, own.read([CASES]).forest, result.warnings))
    return result


def _score(session: Session, forest: Forest, warnings: list[str]) -> EvalScore:
    cases = forest.roots[0].children
    passed: dict[str, list[bool]] = {"compress": [], "audit": []}
    for number, case in enumerate(cases):
        session.show_progress(number, len(cases), session.config.model or "rules")
        skill = "audit" if "VERDICT" in case.properties else "compress"
        plan = case.children[0]
        outcome = run_skill(
            session,
            built_in(skill)._replace(operations=frozenset({"set-summary"})),
            forest,
            [plan],
            options={"again": True, "verdicts_only": True},
        )
        warnings += [
            text for text in outcome.warnings if text.startswith("went on") and text not in warnings
        ]
        unanswered = any(text.startswith(("went on", str(CASES))) for text in outcome.warnings)
        if skill == "audit":
            right = [finding.verdict for finding in outcome.findings if finding.verdict] == [
                case.properties["VERDICT"]
            ]
        else:
            right = _is_faithful(case, " ".join(outcome.proposals[0].operations[0].preview))
        passed[skill].append(right and not unanswered)
    replies = session.counts("model_replies")
    asked = int(sum(replies.values()))
    valid = (asked - int(replies.get("malformed", 0)), asked) if session.config.model else None
    summaries, verdicts = ((sum(marks), len(marks)) for marks in passed.values())
    return EvalScore(
        session.config.model or "rules",
        valid,
        summaries,
        verdicts,
        int(sum(session.counts("model_tokens").values())),
    )


def _is_faithful(case: Task, summary: str) -> bool:
    """Beyond passing the skill's own check, it holds each fact that the owner would need."""
    return all(
        re.search(fact.strip(), summary, re.IGNORECASE)
        for fact in case.properties["MENTIONS"].split(";")
    )
