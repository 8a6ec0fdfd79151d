"""`log --replay`: show the events of a `work` run, and check that its decisions follow from them.

Each decision is worked out again from the journal alone, with no worker and no model.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

from orgagent.agent.session import Session
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import Result
from orgagent.text.words import counted
from orgagent.work.ledger import Ledger, RunEvent, State, TaskId
from orgagent.work.policy import failed_attempts, next_move

# For the kinds of event whose own names would say too little.
_LABELS = {
    "attempt": "attempt failed",
    "passed": "check passed",
    "refuted": "check failed",
    "review": "to review",
}
_STYLES = {
    "done": "green",
    "passed": "green",
    "failed": "red",
    "attempt": "red",
    "refuted": "red",
    "running": "cyan",
    "blocked": "magenta",
    "unknown": "magenta",
    "review": "yellow",
    "proposed": "yellow",
}
_STATES = (*get_args(State), "running")
_OPEN_AGAIN = ("retry", "change", "reopened")


def show_event(out: Display, event: RunEvent, timed: bool = False) -> None:
    """Print one line for an event, as `work` does while it runs."""
    time = f"{event.time:%Y-%m-%d %H:%M:%S} " if timed else ""
    out.line(
        out.place(event.file, max(event.line, 1)),
        ("dim", time),
        (_STYLES.get(event.kind, "bold"), _LABELS.get(event.kind, event.kind)),
        f' "{event.title}": {event.text}'.removesuffix(": "),
    )


class Replay(Result):
    """The events of a run, and the decisions in it that do not follow from them."""

    events: list[RunEvent]
    states: dict[str, int]  # how many tasks were left in each
    steps: int
    tokens: int
    rederived: int  # the decisions that were worked out again from what had been observed
    disagreements: list[str]

    def show(self, out: Display, request: Any) -> None:
        if not self.events:
            out.line("No work has been run yet.")
            return
        for event in self.events:
            show_event(out, event, timed=True)
        out.gap()
        used = f"{counted(self.steps, 'step')}, {counted(self.tokens, 'token')} of context"
        states = ", ".join(f"{count:,} {state}" for state, count in self.states.items())
        out.line(f"{used}: {states or 'no task touched'}.")
        agreeing = self.rederived - len(self.disagreements)
        decisions = counted(self.rederived, "decision")
        out.line(f"{agreeing:,} of {decisions} follow from the recorded results.")
        for text in self.disagreements:
            out.line(("red", text))

    def exit_code(self, request: Any) -> int:
        return 1 if self.disagreements else 0


def replay(session: Session, wanted: Callable[[str], bool], everything: bool) -> Replay:
    """Replay the latest run in the wanted files, or with `everything` all of them."""
    ledger = Ledger(session.journal)
    runs = ledger.runs(wanted)
    if not everything:
        runs = runs[:1]
    events: list[RunEvent] = []
    for run in reversed(runs):
        events += ledger.events(run)
    checker = _DecisionChecker()
    for task in dict.fromkeys(event.task_id for event in events):
        checker.check(ledger.history(task.file, task.key))
    return Replay(
        events=events,
        states=dict(Counter(_final_states(events).values()).most_common()),
        steps=sum(event.kind == "running" for event in events),
        tokens=sum(event.tokens for event in events),
        rederived=checker.decisions,
        disagreements=checker.disagreements,
    )


def _final_states(events: Sequence[RunEvent]) -> dict[TaskId, str]:
    states: dict[TaskId, str] = {}
    for event in events:
        if event.kind in _OPEN_AGAIN:
            states[event.task_id] = "open"
        elif event.kind in _STATES:
            states[event.task_id] = event.kind
        for key, status in event.changed.items():
            states[TaskId(event.file, key)] = status
    return states


@dataclass
class _DecisionChecker:
    """Counts recorded decisions, and collects those that the recorded results do not call for."""

    decisions: int = 0
    disagreements: list[str] = field(default_factory=list)

    def check(self, history: Sequence[RunEvent]) -> None:
        """Check each decision in the history of one task."""
        passed: set[str] = set()  # the checks that have passed in the current attempt
        for index, event in enumerate(history):
            after_attempt = index > 0 and history[index - 1].kind == "attempt"
            if event.kind in ("running", "refuted"):
                passed = set()
            elif event.kind == "passed":
                passed.update(event.names)
            elif event.kind == "done" and event.names:
                self._check_done(event, passed)
            elif after_attempt and event.kind in ("retry", "change", "failed"):
                self._check_retry(event, history[:index])

    def _check_done(self, event: RunEvent, passed: set[str]) -> None:
        self.decisions += 1
        missing = [name for name in event.names if name not in passed]
        if missing:
            text = f'"{event.title}" was marked done, but {missing[0]} had not passed'
            self.disagreements.append(text)

    def _check_retry(self, event: RunEvent, earlier: Sequence[RunEvent]) -> None:
        self.decisions += 1
        attempt = earlier[-1]
        signatures = failed_attempts(earlier, attempt.content)
        due = next_move(signatures, workers=attempt.names, limit=attempt.limit).kind
        if due != event.kind:
            text = f'"{event.title}" got {event.kind}, but its results call for {due}'
            self.disagreements.append(text)
