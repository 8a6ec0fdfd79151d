"""Find what has happened in a watched file since the daemon last dealt with it."""

from typing import NamedTuple

from orgagent.agent.session import Session
from orgagent.plan.events import Comparison, compare
from orgagent.plan.identity import Mark, marks_of
from orgagent.plan.task import PlanFile
from orgagent.text.digest import digest

_LAST_HEADLINES = 20


class FileVersion(NamedTuple):
    """A version of a file, and what has happened in it."""

    session: Session
    file: PlanFile
    comparison: Comparison

    @property
    def has_milestones(self) -> bool:
        """Whether a milestone was reached or reopened."""
        return any(event.kind in ("milestone", "reopened") for event in self.comparison.events)

    def record(self) -> None:
        """Make this the version that the next one is compared with."""
        marks = [*marks_of(self.file.active).values(), *self.comparison.vanished]
        self.session.journal.record_seen(self.file.path, _digests(self.file), marks)


def new_version(session: Session, file: PlanFile, former: PlanFile | None) -> FileVersion | None:
    """What is new in the file by the journal; None if the journal has seen this very text."""
    seen = session.journal.seen_digest(file.path)
    if seen == _digests(file):
        return None
    comparison = compare(_former_marks(session, file, former, seen), file.active)
    session.journal.rename_tasks(file.path, comparison.new_keys)
    return FileVersion(session, file, comparison)


def _former_marks(
    session: Session, file: PlanFile, former: PlanFile | None, seen: str | None
) -> list[Mark]:
    # With other keywords the same text reads differently, though nothing has happened to the plan.
    if seen is not None and seen.split()[0] == _keywords_digest(file):
        return session.journal.seen_marks(file.path)
    if seen is None and former and former.statuses == file.statuses:  # the journal was deleted
        return list(marks_of(former.active).values())
    return []


def _keywords_digest(file: PlanFile) -> str:
    return digest(*(name + status for name, status in file.statuses.items()))


def _digests(file: PlanFile) -> str:
    return f"{_keywords_digest(file)} {digest(file.text)}"


def looks_cut_short(former: PlanFile, file: PlanFile) -> bool:
    """Whether the file has lost its end, as one that is half written has."""
    if len(file.text) >= len(former.text):
        return False
    last_titles = [node.name for node in file.nodes[-_LAST_HEADLINES:]]
    return former.nodes[-1].name not in last_titles
