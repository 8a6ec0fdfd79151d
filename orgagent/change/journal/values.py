"""Named values that skills and the daemon keep between runs, such as drift baselines."""

import re
from collections.abc import Callable, Mapping

from orgagent.change.journal.database import checksum
from orgagent.change.journal.files import Files

# A name that belongs to a file is one word, a space and the file's path.
_NAME_WITH_FILE = re.compile(r"(\S+) (/.*)", re.DOTALL)


def _translated(name: str, translate: Callable[[str], str]) -> str:
    """The name with its file, if it has one, turned from path to identity or back."""
    parts = _NAME_WITH_FILE.fullmatch(name)
    return f"{parts[1]} {translate(parts[2])}" if parts else name


class Values(Files):
    """The part of the journal that is a store of keys and values."""

    def keep(self, name: str, value: str) -> None:
        """Store a value, in place of any that has the name."""
        self.keep_all({name: value})

    def keep_all(self, values: Mapping[str, str]) -> None:
        """Store several values by name, in one transaction."""
        identity_of = self.identities().identity_of
        rows = [
            (_translated(name, identity_of), value, checksum(value))
            for name, value in values.items()
        ]
        with self.transaction() as db:
            db.executemany("REPLACE INTO kept VALUES (?, ?, ?)", rows)

    def kept_value(self, name: str) -> str | None:
        """The value that is stored under a name, or None."""
        stored_name = _translated(name, self.identities().identity_of)
        rows = self.query("SELECT value, checksum FROM kept WHERE name = ?", stored_name)
        return self.intact(*rows[0]) if rows else None

    def kept_names(self, prefix: str) -> list[str]:
        """The stored names that begin with a prefix."""
        path_of = self.identities().path_of
        names = self.texts("SELECT name FROM kept WHERE instr(name, ?) = 1 ORDER BY name", prefix)
        return [_translated(name, path_of) for name in names]

    def forget_kept(self, wanted: Callable[[str], bool]) -> None:
        """Drop the values that belong to the files for whose paths `wanted` is true."""
        path_of = self.identities().path_of
        dropped = []
        for name in self.texts("SELECT name FROM kept"):
            parts = _NAME_WITH_FILE.fullmatch(name)
            if parts and wanted(path_of(parts[2])):
                dropped.append((name,))
        with self.transaction() as db:
            db.executemany("DELETE FROM kept WHERE name = ?", dropped)
