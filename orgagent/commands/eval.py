"""`eval`: score a model on the bundled test cases, beside the logic that needs no model."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, NamedTuple, get_args

import msgspec

from orgagent.agent.session import Session
from orgagent.commands.eval_cases.cases import DAY, Case, Half, Topic, read_cases, run_case
from orgagent.commands.eval_cases.marking import Grade, mark
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import ChoosingModel, Result, flag
from orgagent.errors import OrgagentError
from orgagent.workspace.config import Config
from orgagent.workspace.workspace import Workspace

# The right answers hold under these settings, whatever the user's are.
_SETTINGS = ("max_failures", "stale_days", "working_days", "days_off", "hours_per_day")
_ROWS = {
    "right_verdicts": "right verdicts",
    "live_tasks_pruned": "  live tasks pruned",
    "faithful_summaries": "faithful summaries",
    "right_tells": "tell: right operations",
    "wrong_tasks_touched": "  wrong task touched",
    "complete_plans": "complete plans",
    "valid_replies": "valid replies",
    "tokens": "tokens",
}
_LABEL_WIDTH = 26
_SCORE_WIDTH = 12


class EvalRequest(ChoosingModel, frozen=True, kw_only=True):
    """Which cases to run."""

    reads_plans = False

    cases: Annotated[Half, flag("The half of the cases to run, or all.")] = "held-out"
    only: Annotated[Topic | None, flag("Run only the cases of this kind.")] = None
    limit: Annotated[int | None, flag("Run at most this many of each kind.", "N")] = None


class RightOutOf(NamedTuple):
    """A score, which JSON gives as a pair."""

    right: int
    asked: int

    def __str__(self) -> str:
        return f"{self.right} of {self.asked}"


class Miss(msgspec.Struct):
    """A case that was answered wrongly."""

    topic: Topic
    number: int
    answer: str


class EvalScore(msgspec.Struct, kw_only=True):
    """The scores of a model or of the rules. A reply that was refused counts against the model."""

    name: str
    right_verdicts: RightOutOf
    live_tasks_pruned: int
    faithful_summaries: RightOutOf
    right_tells: RightOutOf
    wrong_tasks_touched: int  # the number of cases
    complete_plans: RightOutOf
    valid_replies: RightOutOf | None  # None for the rules
    tokens: int
    seconds_per_case: dict[Topic, float]
    misses: list[Miss]


class Scores(Result):
    """The scores of the rules, and then of the model if one is named."""

    cases: Half
    scores: list[EvalScore]

    def show(self, out: Display, request: Any) -> None:
        def row(label: str, cells: Sequence[object]) -> str:
            texts = ["-" if cell is None else str(cell) for cell in cells]
            padded = [text.ljust(_SCORE_WIDTH) for text in texts]
            return (label.ljust(_LABEL_WIDTH) + "".join(padded)).rstrip()

        out.line(("bold", row(f"{self.cases} cases", [score.name for score in self.scores])))
        for field, label in _ROWS.items():
            out.line(row(label, [getattr(score, field) for score in self.scores]))
        for topic in self.scores[0].seconds_per_case:
            seconds = [f"{score.seconds_per_case[topic]:.1f}" for score in self.scores]
            out.line(row(f"seconds a case: {topic}", seconds))


def eval_(session: Session, request: EvalRequest) -> Scores:
    """Score your model on the shipped cases, beside the rules."""
    if request.limit is not None and request.limit < 1:
        raise OrgagentError("--limit is out of range", "give at least 1")
    result = Scores(cases=request.cases, scores=[])
    result.scores.append(_score(isolated(session, model=None), request, result.warnings))
    if model := session.config.model:
        result.scores.append(_score(isolated(session, model), request, result.warnings))
    return result


def isolated(session: Session, model: str | None) -> Session:
    """Return a session for the cases: with this model, its own counters, and no cached replies."""
    defaults = Config()
    settings = {name: getattr(defaults, name) for name in _SETTINGS}
    own = replace(
        session,
        config=msgspec.structs.replace(session.config, model=model, **settings),
        workspace=Workspace(defaults),
        today=DAY,
        tally=Counter(),
        use_cache=False,
    )
    # It shares no files with the daemon, so its work need not move to the daemon's thread.
    own.on_loop = lambda work: work()
    return own


def _score(session: Session, request: EvalRequest, warnings: list[str]) -> EvalScore:
    """Run the cases, and add to `warnings` if the model cannot be reached."""
    name = session.config.model or "rules"
    marks: dict[Topic, list[Grade]] = {topic: [] for topic in get_args(Topic)}
    seconds = {}
    misses = []
    for topic in [request.only] if request.only else marks:
        cases = read_cases(session, topic, request.cases)[: request.limit]
        start = time.monotonic()
        for number, case in enumerate(cases):
            session.show_progress(number, len(cases), f"{name}: {topic}")
            marked = _run_and_mark(session, case, warnings)
            marks[topic].append(marked)
            if not marked.is_right:
                misses.append(Miss(topic, case.number, marked.answer))
        seconds[topic] = (time.monotonic() - start) / len(cases)

    return EvalScore(
        name=name,
        right_verdicts=_right(marks["verdicts"]),
        live_tasks_pruned=sum(each.is_harmful for each in marks["verdicts"]),
        faithful_summaries=_right(marks["summaries"]),
        right_tells=_right(marks["tell"]),
        wrong_tasks_touched=sum(each.is_harmful for each in marks["tell"]),
        complete_plans=_right(marks["decompose"]),
        valid_replies=_valid_replies(session),
        tokens=int(sum(session.counts("model_tokens").values())),
        seconds_per_case=seconds,
        misses=misses,
    )


def _run_and_mark(session: Session, case: Case, warnings: list[str]) -> Grade:
    outcome = run_case(session, case)
    for failure in outcome.model_failures:
        if failure.is_unavailable and failure.message not in warnings:
            warnings.append(failure.message)
    if outcome.model_failures:  # the rules have answered for the model, which earns it no mark
        return Grade(is_right=False, answer=outcome.model_failures[0].message)
    return mark(case, outcome)


def _right(marks: Sequence[Grade]) -> RightOutOf:
    return RightOutOf(sum(each.is_right for each in marks), len(marks))


def _valid_replies(session: Session) -> RightOutOf | None:
    if not session.config.model:
        return None
    replies = session.counts("model_replies")
    asked = int(sum(replies.values()))
    malformed = int(replies.get("malformed", 0))
    return RightOutOf(asked - malformed, asked)
