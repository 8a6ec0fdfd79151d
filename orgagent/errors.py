"""Everything that goes wrong in a way the user can act on.

OrgagentError
    Busy        someone else holds the file; trying later may work
    Stale       the text changed after we read it
    Refused     the change would break a promise
    NoFiles     no path was given, and none is known
    NothingToRevert  there is no change to undo or redo
    Cancelled   the user stopped the work
    ModelError  a reply is unusable
        ModelUnavailable  and no other request would fare better
"""

from pathlib import Path


class OrgagentError(Exception):
    """A cause, and where known its place and the next step."""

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
        return f"{place} {self.cause}".lstrip() + (f"; {self.hint}" if self.hint else "")


class Busy(OrgagentError):
    pass


class Stale(OrgagentError):
    pass


class Refused(OrgagentError):
    pass


class ModelError(OrgagentError):
    pass


class ModelUnavailable(ModelError):
    pass


class NoFiles(OrgagentError):
    pass


class NothingToRevert(OrgagentError):
    pass


class Cancelled(OrgagentError):
    pass
