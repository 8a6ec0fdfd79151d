"""Keep the findings that the daemon made, so that `review` and Flymake can show them later.

Each file has the report of its latest milestone audit, and any number of reports from plugins.
A finding is shown until its task changes, the user dismisses it, or a week has passed.
"""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path

import msgspec

from orgagent.agent.session import Session
from orgagent.api import Finding, Forest, PlanFile, Ref, Task, ref
from orgagent.change.refs import resolve
from orgagent.errors import Stale

# The names in the journal, each followed by the file's path.
_AUDIT = "audit "
_PLUGINS = "findings "
_MOST_AUDIT_FINDINGS = 20
_SHOWN_FOR = timedelta(days=7)


class _KeptReport(msgspec.Struct):
    """A report as the journal holds it. The refs find the tasks again after edits."""

    time: datetime
    cause: str
    findings: list[tuple[Ref, Finding]]
    skill: str = "audit"


class _PluginReports(msgspec.Struct):
    reports: list[_KeptReport]


class AuditReport(msgspec.Struct):
    """What one skill found in one file on one event, as far as it is still true."""

    file: str
    cause: str
    findings: list[Finding]
    skill: str = "audit"


def keep_report(session: Session, file: PlanFile, cause: str, findings: Sequence[Finding]) -> None:
    """Store an audit in place of the file's earlier one."""
    anchored = _anchored(file, findings)[:_MOST_AUDIT_FINDINGS]
    report = _KeptReport(session.wall_clock(), cause, anchored)
    session.journal.keep(f"{_AUDIT}{file.path}", msgspec.json.encode(report).decode())


def keep_plugin_findings(
    session: Session,
    forest: Forest,
    skill: str,
    cause: str,
    findings: Sequence[Finding],
) -> list[Finding]:
    """Add a plugin's findings to those that are kept, and return the ones that are new."""
    new = []
    for name in dict.fromkeys(finding.file for finding in findings):
        file = forest.named(name)
        if file is None:
            continue
        reports = []
        known: set[tuple[int, str, str]] = set()
        for report in _plugin_reports(session, file.path):
            standing = _standing(forest, file.path, report)
            if standing:
                reports.append(msgspec.structs.replace(report, findings=_anchored(file, standing)))
            if report.skill == skill:
                known.update(map(_identity, standing))
        unknown = [finding for finding in findings if _identity(finding) not in known]
        if anchored := _anchored(file, unknown):
            reports.append(_KeptReport(session.wall_clock(), cause, anchored, skill))
            encoded = msgspec.json.encode(_PluginReports(reports)).decode()
            session.journal.keep(f"{_PLUGINS}{file.path}", encoded)
            new += [finding for _, finding in anchored]
    return new


def plugin_findings(session: Session, forest: Forest, scope: Sequence[Task]) -> list[Finding]:
    """Return the kept findings of plugins that are still true of the tasks in scope."""
    found = []
    for root in scope:
        file = root.file
        for report in _plugin_reports(session, file.path):
            for finding in _standing(forest, file.path, report):
                if root.contains(file.at_line(finding.line)):
                    found.append(finding)
    return found


def standing_reports(session: Session, wanted: Callable[[str], bool]) -> Iterator[AuditReport]:
    """Yield the recent reports on the wanted files, less each finding whose task has changed."""
    for prefix, read in ((_AUDIT, _audit_reports), (_PLUGINS, _plugin_reports)):
        for name in session.journal.kept_names(prefix):
            path = Path(name.removeprefix(prefix))
            if not (wanted(str(path)) and path.exists()):
                continue
            for report in read(session, path):
                findings = _standing(session.read([path]).forest, path, report)
                if findings:
                    yield AuditReport(str(path), report.cause, findings, report.skill)


def dismiss_reports(session: Session, reports: Sequence[AuditReport]) -> None:
    """Forget all that is kept for the files of these reports."""
    for report in reports:
        session.journal.keep_all({_AUDIT + report.file: "", _PLUGINS + report.file: ""})


def _audit_reports(session: Session, path: Path) -> list[_KeptReport]:
    stored = session.journal.kept_value(f"{_AUDIT}{path}")
    if not stored:
        return []
    return _recent(session, [session.journal.decoded(stored.encode(), _KeptReport)])


def _plugin_reports(session: Session, path: Path) -> list[_KeptReport]:
    # A plugin saw the whole plan, so its words may hold private text and are not for an agent.
    stored = None if session.shared else session.journal.kept_value(f"{_PLUGINS}{path}")
    if not stored:
        return []
    return _recent(session, session.journal.decoded(stored.encode(), _PluginReports).reports)


def _recent(session: Session, reports: Sequence[_KeptReport]) -> list[_KeptReport]:
    oldest = session.wall_clock() - _SHOWN_FOR
    return [report for report in reports if report.findings and report.time >= oldest]


def _identity(finding: Finding) -> tuple[int, str, str]:
    return finding.line, finding.rule, finding.message


def _anchored(file: PlanFile, findings: Sequence[Finding]) -> list[tuple[Ref, Finding]]:
    """Tie a file's findings to their tasks. Those on encrypted text must not reach the disk."""
    anchored = []
    for finding in findings:
        if finding.file != str(file.path):
            continue
        task = file.at_line(finding.line)
        if task not in file.encrypted:
            anchored.append((ref(task, "subtree"), finding))
    return anchored


def _standing(forest: Forest, path: Path, report: _KeptReport) -> list[Finding]:
    """Return the findings whose tasks are unchanged, at the lines where those now stand."""
    findings = []
    for target, finding in report.findings:
        try:
            task = resolve(forest, msgspec.structs.replace(target, file=str(path)))
        except Stale:
            continue
        moved = msgspec.structs.replace(finding, file=str(path), line=task.line, evidence=())
        findings.append(moved)
    return findings
