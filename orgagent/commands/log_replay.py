"""`log --replay`: a run's decisions, rebuilt from the journal with no worker and no model."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, get_args

from orgagent.agent.session import Session
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import Result
from orgagent.text.words import counted
from orgagent.work.ledger import Ledger, RunEvent, State
from orgagent.work.policy import failed_attempts, next_move

_WORDS = {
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
}
_STYLES |= {"blocked": "magenta", "unknown": "magenta", "review": "yellow", "proposed": "yellow"}
_OPEN_AGAIN = ("retry", "change", "reopened")


def show_event(out: Display, event: RunEvent, timed: bool = False) -> None:
    out.line(
        out.place(event.file, max(event.line, 1)),
        ("dim", f"{event.time:%Y-%m-%d %H:%M:%S} " if timed else ""),
        (_STYLES.get(event.kind, "bold"), _WORDS.get(event.kind, event.kind)),
        f' "{event.title}": {event.text}'.removesuffix(": "),
    )


class Replay(Result):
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
        states = (
            ", ".join(f"{count:,} {state}" for state, count in self.states.items())
            or "no task touched"
        )
        out.line(
            f"{counted(self.steps, 'step')}, {counted(self.tokens, 'token')} of context: {states}."
        )
        agreeing = self.rederived - len(self.disagreements)
        out.line(
            f"{agreeing:,} of {counted(self.rederived, 'decision')} follow from the recorded results."
        )
        for text in self.disagreements:
            out.line(("red", text))

    def exit_code(self, request: Any) -> int:
        return 1 if self.disagreements else 0


def replay(session: Session, wanted: Callable[[str], bool], everything: bool) -> Replay:
    """Of the plan that was worked on last, or of them all."""
    ledger = Ledger(session.journal)
    runs = ledger.runs(wanted)
    events = [
        event for run in reversed(runs if everything else runs[:1]) for event in ledger.events(run)
    ]
    tasks = dict.fromkeys((event.file, event.task) for event in events)
    verdicts = [
        verdict for file, task in tasks for verdict in _rederive(ledger.history(file, task))
    ]
    return Replay(
        events=events,
        states=dict(Counter(_states(events).values()).most_common()),
        steps=sum(event.kind == "running" for event in events),
        tokens=sum(event.tokens for event in events),
        rederived=len(verdicts),
        disagreements=list(filter(None, verdicts)),
    )


def _states(events: Sequence[RunEvent]) -> dict[tuple[str, str], str]:
    states: dict[tuple[str, str], str] = {}
    for event in events:
        if event.kind in (*get_args(State), "running", *_OPEN_AGAIN):
            states[event.file, event.task] = "open" if event.kind in _OPEN_AGAIN else event.kind
        states |= {(event.file, key): status for key, status in event.changed.items()}
    return states


def _rederive(history: Sequence[RunEvent]) -> Iterator[str | None]:
    """For each decision at one task, how it differs from the one that its results call for, if it does."""
    passed: set[str] = set()
    for place, event in enumerate(history):
        before = history[place - 1] if place else event
        if event.kind in ("running", "refuted"):
            passed = set()
        elif event.kind == "passed":
            passed.update(event.names)
        elif event.kind == "done" and event.names:
            missing = [name for name in event.names if name not in passed]
            yield (
                f'"{event.title}" was marked done, but {missing[0]} had not passed'
                if missing
                else None
            )
        elif before.kind == "attempt" and event.kind in ("retry", "change", "failed"):
            due = next_move(
                failed_attempts(history[:place], before.content), before.names, before.limit
            ).kind
            yield (
                None
                if due == event.kind
                else f'"{event.title}" got {event.kind}, but its results call for {due}'
            )
