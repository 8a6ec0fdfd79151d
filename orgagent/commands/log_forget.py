"""`log --forget`: remove the text of plans from all that orgagent keeps."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from orgagent.agent.session import Session
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import Result
from orgagent.plan.calendar import read_span
from orgagent.text.words import counted
from orgagent.work.ledger import Ledger
from orgagent.workspace import user_dirs


class Forgotten(Result):
    entries: int
    replies: int

    def show(self, out: Display, request: Any) -> None:
        out.line(
            f"Forgot the text of {counted(self.entries, 'log record')} and {counted(self.replies, 'cached answer')}."
        )


def forget(session: Session, wanted: Callable[[str], bool], older_than: str | None) -> Forgotten:
    journal = session.journal
    before = session.now() - abs(read_span(older_than)) if older_than else None

    def erase(_: object) -> int:
        Ledger(journal).forget(before, wanted)
        if not before:
            journal.forget_kept(wanted)
            journal.withdraw(
                [each.proposal for each in journal.pending() if wanted(each.proposal.task.file)]
            )
        old = (entry for entry in journal.entries() if entry.record.time < (before or datetime.max))
        return journal.forget([entry for entry in old if any(map(wanted, entry.record.files))])

    # A cached answer does not say which file it was about.
    return Forgotten(entries=session.write(erase), replies=user_dirs.drop_replies(before))
