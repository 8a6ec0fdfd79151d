"""The identity that the journal gives each file, which stays when the file is renamed.

A file's identity is the path at which the journal first met it. The table `files` says where the
renamed ones are now, so a rename writes one row and no stored value is ever rewritten. A new file
at a path that is already an identity gets `PATH//2`, which no real path can be.
"""

from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec

from orgagent.change.journal.database import Database

T = TypeVar("T")

_SERIAL_MARK = "//"
_GONE = " (replaced)"


class FileIdentities:
    """Translates between paths and identities, as they stood at one moment."""

    def __init__(self, paths: dict[str, str | None]) -> None:
        self._paths = paths  # by identity; None for a file that another was renamed onto
        self._identities = {path: identity for identity, path in paths.items()}

    def identity_of(self, path: str | Path) -> str:
        name = str(path)
        if name in self._identities:
            return self._identities[name]
        if name not in self._paths:
            return name
        numbered = (f"{name}{_SERIAL_MARK}{serial}" for serial in count(2))
        return next(identity for identity in numbered if identity not in self._paths)

    def path_of(self, identity: str) -> str:
        first_path = identity.partition(_SERIAL_MARK)[0]
        return self._paths.get(identity, first_path) or first_path + _GONE

    def stored(self, value: T) -> T:
        """The value with identities in place of its paths."""
        return cast(T, _with_files(value, self.identity_of)) if self._paths else value

    def current(self, value: T) -> T:
        """A stored value with today's paths in place of its identities."""
        return cast(T, _with_files(value, self.path_of)) if self._paths else value


def _with_files(value: Any, translate: Callable[[str], str]) -> Any:
    """Translate each field named `file` or `files`, at any depth of structs and tuples."""
    if type(value) is tuple:
        return tuple(_with_files(each, translate) for each in value)
    if not isinstance(value, msgspec.Struct):
        return value
    fields = {}
    for name, field in msgspec.structs.asdict(value).items():
        if name == "file":
            fields[name] = translate(field) if field else field
        elif name == "files":
            fields[name] = tuple(map(translate, field))
        else:
            fields[name] = _with_files(field, translate)
    return msgspec.structs.replace(value, **fields)


class Files(Database):
    """The part of the journal that knows which files were renamed."""

    def identities(self) -> FileIdentities:
        rows = self.query("SELECT identity, path FROM files")
        return FileIdentities(dict(self.typed(rows, list[tuple[str, str | None]])))

    def rename_file(self, old: Path, new: Path) -> None:
        """Record that a file has moved, so that all that is known of it goes along."""
        identities = self.identities()
        moved, replaced = identities.identity_of(old), identities.identity_of(new)
        with self.transaction() as db:
            db.execute("REPLACE INTO files VALUES (?, NULL)", (replaced,))
            db.execute("REPLACE INTO files VALUES (?, ?)", (moved, str(new)))
