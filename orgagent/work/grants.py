"""Record an owner's permission for agents to work on a plan, and the check the work must pass.

The record is kept in the journal (orgagent's database) and not in the plan, because text in an Org
file must never raise an agent's authority or choose a command. It follows the file through a
rename.
"""

from pathlib import Path

import msgspec

from orgagent.change.journal import Journal
from orgagent.workspace.work_settings import Check


class Grant(msgspec.Struct, frozen=True, omit_defaults=True):
    """Agents may close and restructure the tasks of one file without review."""

    check: Check | None = None  # must pass before any of them is closed


def grant_for(journal: Journal, file: Path) -> Grant | None:
    """What `init` has recorded for a file, if anything."""
    stored = journal.kept_value(_name(file))
    return msgspec.json.decode(stored, type=Grant) if stored else None


def record_grant(journal: Journal, file: Path, grant: Grant) -> None:
    """Store a grant, in place of any that the file has."""
    journal.keep(_name(file), msgspec.json.encode(grant).decode())


def _name(file: Path) -> str:
    return f"grant {file}"
