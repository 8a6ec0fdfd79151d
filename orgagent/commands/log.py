"""`log`: the journal of changes. `--forget` and `--replay` have modules of their own."""

from typing import Annotated

import msgspec

from orgagent.agent.session import Session
from orgagent.change.journal import JournalEntry
from orgagent.commands.render.journal_entries import Log, logged
from orgagent.commands.shared.base import Request, Result, flag, narrowing
from orgagent.errors import OrgagentError
from orgagent.org.hunks import inverted


class LogRequest(Request, frozen=True, kw_only=True):
    """The flags of `log`."""

    limit: Annotated[
        int, msgspec.Meta(ge=1), flag("How many entries to show; ten by default.", "N")
    ] = 10
    all: Annotated[bool, flag("Show every entry in full.")] = False
    diff: Annotated[bool, flag("Show the lines that each entry changed.")] = False
    replay: Annotated[
        bool, flag("Rebuild the decisions of the latest `work`, running nothing.")
    ] = False
    forget: Annotated[
        bool, flag("Remove the text that the journal holds. Those changes can no longer be undone.")
    ] = False
    older_than: Annotated[
        str | None, flag("With --forget, keep what is newer than this, such as 30d.", "AGE")
    ] = None


def log(session: Session, request: LogRequest) -> Result:
    """Say what was changed and why, newest first."""
    is_wanted = narrowing(request)
    if request.forget:
        from orgagent.commands.log_forget import forget

        return forget(session, is_wanted, request.older_than)
    if request.older_than:
        raise OrgagentError("--older-than says what to forget", "add --forget")
    if request.replay:
        from orgagent.commands.log_replay import replay

        return replay(session, is_wanted, request.all)

    result = Log(entries=[])
    for entry in session.journal.entries():
        if not any(map(is_wanted, entry.record.files)):
            continue
        shown = logged(entry)
        if request.diff:
            shown.diff = _diff_of(session, entry)
        result.entries.append(shown)
        if not request.all and len(result.entries) == request.limit:
            break
    return result


def _diff_of(session: Session, entry: JournalEntry) -> str:
    """The lines that an entry removed and added. The journal keeps no lines of context."""
    pieces = []
    for patch in session.journal.patches(entry.id):
        # A hunk's inverse starts at its line in the file as the change left it.
        for hunk, inverse in zip(patch.hunks, inverted(patch.hunks), strict=True):
            pieces.append(f"@@ {patch.file}:{inverse.start + 1}\n")
            pieces.append(_prefix_lines("-", hunk.old))
            pieces.append(_prefix_lines("+", hunk.new))
    return "".join(pieces)


def _prefix_lines(prefix: str, text: str) -> str:
    if not text:
        return ""
    lines = text.removesuffix("\n").split("\n")
    return "".join(f"{prefix}{line}\n" for line in lines)
