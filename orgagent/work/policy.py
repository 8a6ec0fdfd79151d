"""Decide from a task's past attempts whether `work` retries it, changes worker or gives up.

Replaying a run's log recomputes these decisions from the recorded events, to verify them. So they
must depend on nothing but those events.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from orgagent.text.words import times
from orgagent.work.ledger import RunEvent

# The events that show that an attempt has been judged.
_JUDGEMENTS = ("refuted", "attempt", "retry", "done", "failed", "cancelled", "review")


class Decision(NamedTuple):
    """Whether to try again, change to the next worker, or give the task up."""

    kind: Literal["retry", "change", "failed"]
    worker: int  # the index, among the task's workers, of the one to use
    reason: str = ""


def failed_attempts(history: Sequence[RunEvent], content: str) -> list[str]:
    """The signatures of the failed attempts that still count against a task.

    The count starts again when the task is closed or given up. Attempts at a wording other than
    `content` do not count.
    """
    signatures: list[str] = []
    for event in history:
        if event.kind in ("done", "failed"):
            signatures = []
        elif event.kind == "attempt" and event.content == content:
            signatures.append(event.signature)
    return signatures


def next_move(signatures: Sequence[str], workers: Sequence[str], limit: int) -> Decision:
    """Decide what follows these failed attempts.

    A worker tries again while its failures differ and it has made fewer than `limit` attempts.
    Then the next worker takes over. After the last one, the task is given up.
    """
    decision = Decision("retry", worker=0)
    seen: list[str] = []  # the failures of the current worker
    for signature in signatures:
        is_repeat = signature in seen
        seen.append(signature)
        if signature and not is_repeat and len(seen) < limit:
            decision = Decision("retry", decision.worker, f"attempt {len(seen) + 1} of {limit}")
            continue
        if is_repeat:
            reason = "nothing has changed since an earlier attempt"
        else:
            reason = f"it failed {times(len(seen))}"
        successor = decision.worker + 1
        if successor >= len(workers):
            return Decision("failed", decision.worker, reason)
        decision = Decision("change", successor, f"{reason}, so {workers[successor]} takes over")
        seen = []
    return decision


def unjudged_attempt(history: Sequence[RunEvent]) -> RunEvent | None:
    """The last event of an attempt that nobody has judged, as after a kill.

    If the attempt claimed success, this is that claim, since it holds the worker's last words.
    """
    last: RunEvent | None = None
    for event in history:
        last_kind = last.kind if last else None
        if event.kind in ("running", "claimed"):
            last = event
        elif event.kind in _JUDGEMENTS:
            last = None
        elif event.kind == "unknown" and last_kind != "claimed":
            last = event
        elif event.kind == "blocked" and last_kind == "running":
            # A blocked worker has not done its work. After a claim, it was the check that was
            # blocked, and that has yet to look at the work.
            last = None
    return last
