"""Detect that an Org file was renamed while its tasks are worked on, even with no daemon.

The journal (orgagent's database) records by file who has claimed each task. After an unnoticed
rename, the tasks would look unclaimed and be handed out a second time. So the journal keeps a
sample of the task keys of each file that is worked on. When such a file is gone, the one file that
has changed since and holds most of those keys is taken to be the renamed file.
"""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from orgagent.agent.session import Session
from orgagent.errors import OrgagentError
from orgagent.plan.task import PlanFile
from orgagent.workspace.discovery import find_files, plan_files_in

SAVE_SECONDS = 0.3  # an editor that saves may leave the file cut short, or absent, for a moment

_PREFIX = "outline "
_SAMPLE_SIZE = 40


class _OutlineSample(msgspec.Struct):
    keys: list[str]
    changed_at: int  # the file's ctime in nanoseconds, which a rename advances


def remember_outline(session: Session, file: PlanFile) -> None:
    """Keep what is needed to know the file under another name."""
    with suppress(FileNotFoundError):  # it may be only a buffer so far
        sample = _OutlineSample(file.keys[1 : _SAMPLE_SIZE + 1], file.path.stat().st_ctime_ns)
        session.journal.keep(f"{_PREFIX}{file.path}", msgspec.json.encode(sample).decode())


def record_renames(session: Session, roots: Sequence[Path]) -> bool:
    """Tell the journal of each remembered file that has moved to, from or within the roots.

    Returns whether one seemed to have. That is also so of a file that its editor was saving.
    """
    names = session.journal.kept_names(_PREFIX)
    remembered = [Path(name.removeprefix(_PREFIX)) for name in names]
    found = False
    for old in remembered:
        if old.exists():
            continue
        candidates = [path for path in _candidates(old, roots) if path not in remembered]
        if new := _renamed_to(session, old, candidates):
            time.sleep(SAVE_SECONDS)
            if not old.exists():
                session.journal.rename_file(old, new)
            found = True
    return found


def _candidates(old: Path, roots: Sequence[Path]) -> list[Path]:
    """The files that a vanished one may have become. One that was named stays in its folder."""
    if old in roots:
        return plan_files_in(old.parent)
    nearby = [root for root in roots if old.is_relative_to(root) or root.parent == old.parent]
    return find_files(roots) if nearby else []


def _renamed_to(session: Session, old: Path, candidates: list[Path]) -> Path | None:
    stored = session.journal.kept_value(f"{_PREFIX}{old}")
    if not stored:
        return None
    sample = msgspec.json.decode(stored, type=_OutlineSample)
    matches = [path for path in candidates if _fits(session, path, sample)]
    return matches[0] if len(matches) == 1 else None


def _fits(session: Session, path: Path, sample: _OutlineSample) -> bool:
    try:
        if path.stat().st_ctime_ns < sample.changed_at:
            return False  # an older copy
        file: PlanFile = session.on_loop(lambda: session.workspace.load(path))
    except (OSError, OrgagentError):
        return False
    shared = file.by_key.keys() & sample.keys
    return len(shared) > len(sample.keys) / 2
