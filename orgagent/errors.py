"""Everything that goes wrong in a way the user can act on.

OrgagentError
    Busy, Stale, Refused          a file cannot be used or changed
    NoFiles, NothingToRevert      a command has nothing to work on
    Cancelled
    ModelError
        ModelUnavailable
            ModelInterrupted
        RequestRefused
"""

from pathlib import Path


class OrgagentError(Exception):
    """An error to show to the user, as `FILE:LINE: cause; hint`. The hint is the next step."""

    def __init__(
        self, cause: str, hint: str = "", file: Path | str | None = None, line: int | None = None
    ) -> None:
        super().__init__(cause)
        self.cause = cause
        self.hint = hint
        self.file = file
        self.line = line

    def __str__(self) -> str:
        place = "".join(f"{part}:" for part in (self.file, self.line) if part)
        message = f"{place} {self.cause}".lstrip()
        if self.hint:
            message += f"; {self.hint}"
        return message


class Busy(OrgagentError):
    """Someone else holds the file. Trying again later may work."""


class Stale(OrgagentError):
    """The text changed after it was read. The work must be done again on the new text."""


class Refused(OrgagentError):
    """Reading or changing this would break a promise or a limit. Trying again will not help."""


class ModelError(OrgagentError):
    """A model's reply is unusable."""


class ModelUnavailable(ModelError):
    """The model cannot be used, and no other request would fare better."""


class ModelInterrupted(ModelUnavailable):
    """A call timed out, met a rate limit or broke off. The next one may succeed."""


class RequestRefused(ModelError):
    """A model's server will not take this request, though it may take another."""


class NoFiles(OrgagentError):
    """No path was given, and none is known."""


class NothingToRevert(OrgagentError):
    """There is no change to undo or redo."""


class Cancelled(OrgagentError):
    """The user stopped the work."""
