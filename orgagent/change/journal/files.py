"""Keep a file's records in the journal (orgagent's database) valid when the file is renamed.

Records name a file by its identity, which is the path at which the journal first saw it. The table
`files` says where the renamed ones are now, so a rename writes one row and no stored value is ever
rewritten. A new file at a path that is already an identity gets `PATH//2`, which no real path can
be.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec

from orgagent.change.journal.database import Database

T = TypeVar("T")

_SERIAL_MARK = "//"
_REPLACED = " (replaced)"


class FileIdentities:
    """Translates between paths and identities, as they stood at one moment."""

    def __init__(self, paths: dict[str, str | None], earlier: Mapping[str, str] = {}) -> None:
        self._paths = paths  # by identity; None for a file that another was renamed onto
        self._identities = {path: identity for identity, path in paths.items()}
        self._earlier = earlier  # identities, by the paths at which their files were last read

    def is_same_table(self, other: "FileIdentities") -> bool:
        """Whether no rename was recorded between the two moments."""
        return self._paths == other._paths

    def with_earlier_paths(self, earlier: Mapping[str, str]) -> "FileIdentities":
        """The same table, in which a path that a file was read at goes on naming that file."""
        return FileIdentities(self._paths, earlier)

    def identity_of(self, path: str | Path) -> str:
        """The name under which the journal stores the file that is at a path now."""
        name = str(path)
        if name in self._identities:
            return self._identities[name]
        if name in self._earlier:
            return self._earlier[name]
        if name not in self._paths:
            return name
        # The path is the identity of a file that has since moved away.
        serial = 2
        while f"{name}{_SERIAL_MARK}{serial}" in self._paths:
            serial += 1
        return f"{name}{_SERIAL_MARK}{serial}"

    def path_of(self, identity: str) -> str:
        """Where a file is now. One that another was renamed onto gets a path that says so."""
        first_path = identity.partition(_SERIAL_MARK)[0]
        path = self._paths.get(identity, first_path)
        if not path:
            return first_path + _REPLACED
        return path

    def knows_rename(self, old: Path, new: Path) -> bool:
        """Whether a file is recorded as having left `old`, and one as having come to `new`."""
        has_left = str(old) in self._paths and str(old) not in self._identities
        return has_left and str(new) in self._identities

    def stored(self, value: T) -> T:
        """The value with identities in place of its paths."""
        return self._translated(value, self.identity_of)

    def current(self, value: T) -> T:
        """A stored value with today's paths in place of its identities."""
        return self._translated(value, self.path_of)

    def _translated(self, value: T, translate: Callable[[str], str]) -> T:
        if not self._paths:  # no file was ever renamed, so each path is its own identity
            return value
        return cast(T, _with_files(value, translate))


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

    # While this is set, all paths are translated by it. So a rename that another process records
    # cannot fall between the reading of a file and what is then stored or looked up about it.
    pinned_identities: FileIdentities | None = None

    def identities(self) -> FileIdentities:
        """The table of renames that is pinned, or else as it stands now."""
        if self.pinned_identities:
            return self.pinned_identities
        rows = self.query("SELECT identity, path FROM files")
        return FileIdentities(dict(self.typed(rows, list[tuple[str, str | None]])))

    def rename_file(self, old: Path, new: Path) -> None:
        """Record that a file has moved, so that all that is known of it goes along."""
        identities = self.identities()
        if identities.knows_rename(old, new):
            return  # the daemon and an agent's server may both notice it
        moved = identities.identity_of(old)
        replaced = identities.identity_of(new)
        with self.transaction() as db:
            db.execute("REPLACE INTO files VALUES (?, NULL)", (replaced,))
            db.execute("REPLACE INTO files VALUES (?, ?)", (moved, str(new)))
