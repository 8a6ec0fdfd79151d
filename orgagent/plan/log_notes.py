"""Write and recognise the notes that orgagent leaves in a task's log.

A note reads `orgagent: Failed: the build broke`: our signature, an opening, and the reason. Later
runs read the opening back from users' files, so the openings are a stored format (docs/formats.md).
"""

import re
from enum import StrEnum

SIGNATURE = "orgagent: "
# A whole log item of ours, with its continuation lines.
OWN_LOG_NOTE = re.compile(
    rf"^([ \t]*)- Note taken on .*\n\1  {SIGNATURE}.*\n?(?:\1  .*\n?)*", re.MULTILINE
)
# A note in a log that has no drawer, with its continuation lines.
LOG_ITEM = re.compile(r"^([ \t]*)- (?:Note taken on|State \").*\n?(?:\1  .*\n?)*", re.MULTILINE)


class NoteKind(StrEnum):
    """What a note records. A kind whose opening extends another's is a special case of that one."""

    DONE = "Done"
    CANCELLED = "Cancelled"
    CANCELLED_WITH = "Cancelled with"  # the reason is the task above that was cancelled
    BLOCKED = "Blocked"
    BLOCKED_BY_WORK = "Blocked: work cannot go on"  # `work` set the block, and may lift it
    FAILED = "Failed"  # one failed attempt
    FACT = "Fact"  # meant for other tasks too
    FORMER_GOAL = "Former goal"  # what the goal said before it was changed
    RETRY = "Retry"  # the task was opened again
    RETRY_AFTER_FAILURE = "Retry after a failure"

    def note(self, reason: str) -> str:
        """The text to give to an operation such as `SetState`, which signs it."""
        if self is NoteKind.CANCELLED_WITH:
            return f"{self} {reason}"
        return f"{self}: {reason}"

    def opens(self, logged: str) -> bool:
        """Whether the text of a log entry is a note of ours of this kind."""
        return logged.startswith(signed(self))

    def occurs_in(self, text: str, reason: str = "") -> bool:
        """Whether an entry's text has such a note, and one whose reason starts as given."""
        if reason:
            return signed(self.note(reason)) in text
        return signed(self) in text


_OUTCOMES = (NoteKind.DONE, NoteKind.CANCELLED, NoteKind.BLOCKED, NoteKind.FAILED)


def signed(note: str) -> str:
    """A note as it is written into the log."""
    return SIGNATURE + note


def unsigned(logged: str) -> str:
    """The text of a log entry, whoever wrote it, without our signature."""
    return logged.removeprefix(SIGNATURE)


def reason_in(logged: str) -> str:
    """The text of a log entry without our signature, and without an opening that is an outcome."""
    text = unsigned(logged)
    for kind in _OUTCOMES:
        opening = kind.note("")
        if text.startswith(opening):
            return text.removeprefix(opening)
    return text
