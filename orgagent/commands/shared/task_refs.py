"""Find the file when a user names a task as FILE:LINE. `plan.lookup` then finds the task."""

from contextlib import suppress
from pathlib import Path

from orgagent.plan.lookup import file_and_line


def file_named(ref: str) -> Path | None:
    """The file of a FILE:LINE, if `ref` has that form and the file exists."""
    place = file_and_line(ref)
    with suppress(OSError):  # a title can be too long to be a file's name
        if place and Path(place.file).is_file():
            return Path(place.file)
    return None


def by_real_path(ref: str) -> str:
    """Rewrite a FILE:LINE that goes through a link or `..`, since plans are known by real paths.

    Any other name of a task comes back as it is, so that errors quote what the user typed.
    """
    place = file_and_line(ref)
    file = file_named(ref)
    if place and file and file.resolve() != file.absolute():
        return f"{file.resolve()}:{place.line}"
    return ref
