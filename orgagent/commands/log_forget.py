"""`log --forget`: erase the text of Org files from orgagent's own records and cached replies."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from orgagent.agent.session import Session
from orgagent.change.journal import Journal
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import Result
from orgagent.plan.calendar import read_span
from orgagent.text.words import counted
from orgagent.work.ledger import Ledger
from orgagent.workspace import user_dirs


class Forgotten(Result):
    """How many journal entries and cached replies of a model lost their text."""

    entries: int
    replies: int

    def show(self, out: Display, request: Any) -> None:
        entries = counted(self.entries, "log record")
        replies = counted(self.replies, "cached answer")
        out.line(f"Forgot the text of {entries} and {replies}.")


def forget(session: Session, is_wanted: Callable[[str], bool], older_than: str | None) -> Forgotten:
    """Forget what is stored about the files that `is_wanted` accepts, or only what is that old."""
    before = None
    if older_than:
        before = session.now() - abs(read_span(older_than))
    # Under the write lock, so that no change is half recorded meanwhile.
    entries = session.write(lambda _: _forget_in_journal(session.journal, is_wanted, before))
    # A cached reply does not say which file it was about, so the paths cannot narrow these.
    replies = user_dirs.drop_replies(before)
    return Forgotten(entries=entries, replies=replies)


def _forget_in_journal(
    journal: Journal, is_wanted: Callable[[str], bool], before: datetime | None
) -> int:
    """Return the number of entries that lost their text."""
    Ledger(journal).forget(before, is_wanted)
    if before is None:
        # Saved values and the review queue are still in use, so an age limit spares them.
        journal.forget_kept(is_wanted)
        waiting = [pending.proposal for pending in journal.pending()]
        journal.withdraw([proposal for proposal in waiting if is_wanted(proposal.task.file)])

    entries = []
    for entry in journal.entries():
        is_old_enough = before is None or entry.record.time < before
        if is_old_enough and any(map(is_wanted, entry.record.files)):
            entries.append(entry)
    return journal.forget(entries)
