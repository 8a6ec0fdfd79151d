"""The findings of each file's latest milestone audit, kept so that `review` can show them."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path

import msgspec

from orgagent.agent.session import Session
from orgagent.api import Finding
from orgagent.change.refs import Ref, ref, resolve
from orgagent.errors import Stale
from orgagent.plan.task import PlanFile

_NAME = "audit "  # and the file's path
_MOST_FINDINGS = 20
_SHOWN_FOR = timedelta(days=7)


class _Kept(msgspec.Struct):
    time: datetime
    cause: str
    findings: list[tuple[Ref, Finding]]


class AuditReport(msgspec.Struct):
    file: str
    cause: str
    findings: list[Finding]


def keep_report(session: Session, file: PlanFile, cause: str, findings: Sequence[Finding]) -> None:
    """Store an audit in place of the file's earlier one."""
    anchored = []
    for finding in findings:
        task = file.at_line(finding.line)
        if finding.file == str(file.path) and task not in file.encrypted:
            anchored.append((ref(task, "subtree"), finding))
    kept = _Kept(session.wall_clock(), cause, anchored[:_MOST_FINDINGS])
    session.journal.keep(f"{_NAME}{file.path}", msgspec.json.encode(kept).decode())


def dismiss_reports(session: Session, reports: Sequence[AuditReport]) -> None:
    session.journal.keep_all({_NAME + report.file: "" for report in reports})


def standing_reports(session: Session, wanted: Callable[[str], bool]) -> Iterator[AuditReport]:
    """The recent audits, less each finding whose task has changed since."""
    for name in session.journal.kept_names(_NAME):
        path = Path(name.removeprefix(_NAME))
        stored = session.journal.recalled(name)
        if not (stored and wanted(str(path)) and path.exists()):
            continue
        kept = session.journal.decoded(stored.encode(), _Kept)
        if not kept.findings or session.wall_clock() - kept.time > _SHOWN_FOR:
            continue
        if findings := list(_still_true(session, path, kept)):
            yield AuditReport(str(path), kept.cause, findings)


def _still_true(session: Session, path: Path, kept: _Kept) -> Iterator[Finding]:
    forest = session.read([path]).forest
    for target, finding in kept.findings:
        try:
            task = resolve(forest, msgspec.structs.replace(target, file=str(path)))
        except Stale:
            continue
        yield msgspec.structs.replace(finding, file=str(path), line=task.line, evidence=())
