"""Every table of the journal, and the steps that bring an older journal up to date.

A column named `file`, and each `file` inside a stored value, holds a file's identity and not its
path: see `files.py`. docs/formats.md describes the rows.
"""

import sqlite3

_VERSION_1 = """
CREATE TABLE entries (
    id INTEGER PRIMARY KEY, kind TEXT, change INTEGER, record BLOB, seal TEXT, hash TEXT,
    forgotten INTEGER, bytes_so_far INTEGER
);
CREATE INDEX entries_by_change ON entries (change);
CREATE VIEW latest AS
    SELECT * FROM entries
    WHERE id = (SELECT max(id) FROM entries e WHERE e.change = entries.change);
CREATE TABLE patches (entry INTEGER, file TEXT, patch BLOB, checksum INTEGER);
CREATE INDEX patches_by_entry ON patches (entry);
CREATE TABLE memory (
    file TEXT, task TEXT, name TEXT, value TEXT, change INTEGER, in_effect INTEGER, checksum INTEGER
);
CREATE INDEX memory_by_task ON memory (file, task, name);
CREATE INDEX memory_by_change ON memory (change);
CREATE TABLE pending (
    id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE, file TEXT, cause BLOB, proposal BLOB,
    roots BLOB
);
CREATE TABLE rejections (key TEXT PRIMARY KEY);
CREATE TABLE kept (name TEXT PRIMARY KEY, value TEXT, checksum INTEGER);
CREATE TABLE seen (file TEXT PRIMARY KEY, digest TEXT, marks BLOB);
CREATE TABLE usage (
    day TEXT, model TEXT, calls INTEGER, tokens_in INTEGER, tokens_out INTEGER,
    PRIMARY KEY (day, model)
)
"""

# Version 1 made the last three on first use. Its paths are identities as they stand.
_VERSION_2 = """
CREATE TABLE files (identity TEXT PRIMARY KEY, path TEXT UNIQUE);
CREATE TABLE IF NOT EXISTS claims (id INTEGER PRIMARY KEY AUTOINCREMENT, claim BLOB);
CREATE TABLE IF NOT EXISTS run_events (
    id INTEGER PRIMARY KEY, run TEXT, time TEXT, file TEXT, task TEXT, kind TEXT, event BLOB
);
CREATE INDEX IF NOT EXISTS run_events_by_task ON run_events (file, task)
"""

_STEPS = (_VERSION_1, _VERSION_2)
FORMAT_VERSION = len(_STEPS)


def migrate(connection: sqlite3.Connection, version: int) -> None:
    """Bring a journal from a version, or an empty one from 0, to the latest.

    The caller holds one transaction around this, so that a kill leaves the old version whole.
    """
    for step in _STEPS[version:]:
        for statement in step.split(";"):
            connection.execute(statement)
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
