"""What the daemon last saw, and how the journal follows tasks and files that were renamed."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import msgspec

from orgagent.change.journal.database import Database, checksum
from orgagent.change.proposal import Proposal
from orgagent.plan.milestones import Mark


class Sightings(Database):
    def keep(self, name: str, value: str) -> None:
        """A name that belongs to a file is one word, a space and the file's path."""
        self.keep_all({name: value})

    def keep_all(self, values: Mapping[str, str]) -> None:
        with self.transaction() as db:
            rows = [(name, value, checksum(value)) for name, value in values.items()]
            db.executemany("INSERT OR REPLACE INTO kept VALUES (?, ?, ?)", rows)

    def forget_kept(self, wanted: Callable[[str], bool]) -> None:
        names = self.texts("SELECT name FROM kept WHERE name GLOB '* /*'")
        with self.transaction() as db:
            db.executemany("DELETE FROM kept WHERE name = ?", [(n,) for n in names if wanted(n.split(" ", 1)[1])])

    def kept_names(self, prefix: str) -> list[str]:
        return self.texts("SELECT name FROM kept WHERE instr(name, ?) = 1 ORDER BY name", prefix)

    def recalled(self, name: str) -> str | None:
        rows = self.query("SELECT value, checksum FROM kept WHERE name = ?", name)
        return self.intact(*rows[0]) if rows else None

    def seen_digest(self, file: Path) -> str | None:
        return next(iter(self.texts("SELECT digest FROM seen WHERE file = ?", str(file))), None)

    def seen_marks(self, file: Path) -> list[Mark]:
        rows = self.query("SELECT marks FROM seen WHERE file = ?", str(file))
        return self.decoded(rows[0][0], list[Mark], packed=True) if rows else []

    def see(self, file: Path, text_digest: str, marks: Sequence[Mark]) -> None:
        self.query(
            "INSERT OR REPLACE INTO seen VALUES (?, ?, ?)", str(file), text_digest, msgspec.msgpack.encode(marks)
        )

    def drop_missing_files(self) -> None:
        gone = [(file,) for file in self.texts("SELECT file FROM seen") if not os.path.lexists(file)]
        with self.transaction() as db:
            db.executemany("DELETE FROM seen WHERE file = ?", gone)

    def follow_tasks(self, file: Path, new_keys: Mapping[str, str]) -> None:
        with self.transaction() as db:
            rows = db.execute("SELECT rowid, task FROM memory WHERE file = ?", (str(file),)).fetchall()
            moved = [(new_keys[task], row) for row, task in rows if task in new_keys]
            db.executemany("UPDATE memory SET task = ? WHERE rowid = ?", moved)

    def follow_file(self, old: Path, new: Path) -> None:
        before, after = (b'"file":' + msgspec.json.encode(str(path)) for path in (old, new))
        with self.transaction() as db:
            for number, cause, proposal in db.execute(
                "SELECT id, cause, proposal FROM pending WHERE file = ?", (str(old),)
            ).fetchall():
                moved = proposal.replace(before, after)
                key = self.decoded(moved, Proposal).key
                db.execute(
                    "UPDATE OR REPLACE pending SET key = ?, cause = ?, proposal = ? WHERE id = ?",
                    (key, cause.replace(before, after), moved, number),
                )
            db.execute(
                "UPDATE patches SET file = ?, checksum = checksum + ? WHERE file = ?",
                (str(new), checksum(new) - checksum(old), str(old)),
            )
            db.execute(
                "UPDATE OR REPLACE kept SET name = substr(name, 1, instr(name, ' ')) || ? "
                "WHERE substr(name, instr(name, ' ') + 1) = ?",
                (str(new), str(old)),
            )
            for table in ("pending", "memory", "seen"):
                db.execute(f"UPDATE OR REPLACE {table} SET file = ? WHERE file = ?", (str(new), str(old)))
