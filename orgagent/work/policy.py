"""What to do next at a task, from its events alone. A replay asks the same questions of the same events."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from orgagent.text.words import times
from orgagent.work.ledger import RunEvent

_SETTLING = ("refuted", "attempt", "retry", "done", "failed", "cancelled", "review")


class Decision(NamedTuple):
    kind: Literal["retry", "change", "failed"]
    worker: int  # the place among the task's workers of the one to use
    reason: str = ""


def failed_attempts(history: Sequence[RunEvent], content: str) -> list[str]:
    """The signatures of those since the task was last closed or given up, at the task as it now reads."""
    start = max(
        (place for place, event in enumerate(history) if event.kind in ("done", "failed")),
        default=-1,
    )
    return [
        each.signature
        for each in history[start + 1 :]
        if each.kind == "attempt" and each.content == content
    ]


def next_move(signatures: Sequence[str], workers: Sequence[str], limit: int) -> Decision:
    """Try again while the failure changes and attempts are left, then the next worker, and then give up."""
    move, seen = Decision("retry", 0), []
    for signature in signatures:
        repeated = signature in seen
        seen.append(signature)
        if signature and not repeated and len(seen) < limit:
            move = Decision("retry", move.worker, f"attempt {len(seen) + 1} of {limit}")
            continue
        spent = (
            "nothing has changed since an earlier attempt"
            if repeated
            else f"it failed {times(len(seen))}"
        )
        if move.worker + 1 >= len(workers):
            return Decision("failed", move.worker, spent)
        move, seen = (
            Decision(
                "change", move.worker + 1, f"{spent}, so {workers[move.worker + 1]} takes over"
            ),
            [],
        )
    return move


def unverified(history: Sequence[RunEvent]) -> RunEvent | None:
    """The last word on an attempt whose outcome has not been judged: its claim of success, if it made one."""
    last = None
    for event in history:
        if event.kind in ("running", "claimed") or (
            event.kind == "unknown" and not (last and last.kind == "claimed")
        ):
            last = event
        # A worker that was blocked has not done its work. A check that was blocked has yet to look at it.
        elif event.kind in _SETTLING or (
            event.kind == "blocked" and last and last.kind == "running"
        ):
            last = None
    return last
