"""Read the `issues.jsonl` of beads: one issue to a line, with its links."""

from datetime import datetime
from typing import Any

import msgspec

from orgagent.importers.receipt import Status
from orgagent.importers.source import Source
from orgagent.importers.tracker import Issue, TrackerImport, local_time
from orgagent.org.timestamps import format_minutes
from orgagent.plan.offered_parents import OFFER_PARENTS

_KEYWORDS = {
    "open": "TODO",
    # beads offers these to nobody else, since a worker has them.
    "in_progress": "DELEGATED",
    "hooked": "DELEGATED",
    "blocked": "WAITING",
    "deferred": "SOMEDAY",
    "closed": "DONE",
    "tombstone": "CANCELLED",
    "pinned": "",  # it stays open for ever, and blocks nothing
}
_PRIORITIES = dict(enumerate("ABCDE"))
# These only repeat what the links and comments say.
_DERIVED_FIELDS = frozenset({"dependency_count", "dependent_count", "comment_count", "_type"})


class _Link(msgspec.Struct):
    depends_on_id: str
    type: str = "blocks"


class _Comment(msgspec.Struct):
    text: str = ""
    author: str = ""


class _Bead(msgspec.Struct):
    id: str
    title: str
    status: str = "open"
    priority: int = 0  # some versions leave a zero out
    issue_type: str = ""
    description: str = ""
    design: str = ""
    acceptance_criteria: str = ""
    notes: str = ""
    assignee: str = ""
    external_ref: str = ""
    estimated_minutes: int = 0
    created_at: datetime | None = None
    closed_at: datetime | None = None
    close_reason: str = ""
    due_at: datetime | None = None
    defer_until: datetime | None = None
    ephemeral: bool = False
    parent: str = ""
    labels: list[str] = []
    dependencies: list[_Link] = []
    comments: list[_Comment] = []


def import_beads(source: Source) -> TrackerImport:
    """Translate the issues, and then their links, which may point forwards."""
    result = TrackerImport("beads issues", "beads", source)
    result.properties[OFFER_PARENTS] = "t"  # as `bd ready` does
    beads = []
    # Not `splitlines`, since a JSON string may hold other line separators.
    for number, line in enumerate(source.text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            record = msgspec.json.decode(line, type=dict[str, Any])
            if record.get("_type", "issue") != "issue":
                entry = Issue(id="", title="", keyword="", line=number)
                result.declare(entry, "record that is no issue", "not supported")
                continue
            given = {name: value for name, value in record.items() if value is not None}
            bead = msgspec.convert(given, _Bead)
            issue = _as_issue(bead, number)
        except (ValueError, OverflowError, RecursionError, msgspec.DecodeError) as error:
            hint = "export it again with `bd export`"
            raise source.error(f"this is no issue of beads: {error}", hint, number) from None
        result.add(issue)
        beads.append(bead)
        if bead.status not in _KEYWORDS:
            result.declare(issue, "custom status", "weakened", "it is WAITING", bead.status)
        for name in sorted(given.keys() - set(_Bead.__struct_fields__) - _DERIVED_FIELDS):
            result.declare(issue, name, "not supported", "these fields are left out")
    _add_links(result, beads)
    for issue in result.issues.values():
        parent = result.issues.get(issue.parent or "")
        # A waiting parent would hold back its subtasks, which beads still offers.
        if parent and parent.keyword == "DELEGATED":
            parent.keyword = "STARTED"
    return result


def _as_issue(bead: _Bead, line: int) -> Issue:
    due = local_time(bead.due_at)
    deferred = local_time(bead.defer_until)
    comments = [f"- {comment.author}: {comment.text}" for comment in bead.comments]
    return Issue(
        id=bead.id,
        title=bead.title,
        keyword=_KEYWORDS.get(bead.status, "WAITING"),
        line=line,
        priority=_PRIORITIES.get(bead.priority, ""),
        scheduled=deferred.date() if deferred else None,
        deadline=due.date() if due else None,
        created=local_time(bead.created_at),
        closed=local_time(bead.closed_at),
        close_reason=bead.close_reason,
        properties={
            "TYPE": bead.issue_type,
            "LABELS": ", ".join(bead.labels),
            "ASSIGNEE": bead.assignee,
            "Effort": format_minutes(bead.estimated_minutes) if bead.estimated_minutes else "",
            "DONE_WHEN": bead.acceptance_criteria,
            "EXTERNAL_REF": bead.external_ref,
            "EPHEMERAL": "t" if bead.ephemeral else "",
        },
        texts={
            "": bead.description,
            "Design": bead.design,
            "Notes": bead.notes,
            "Comments": "\n".join(comments),
        },
    )


def _add_links(result: TrackerImport, beads: list[_Bead]) -> None:
    """The hierarchy comes first, since `waits-for` needs it."""
    for bead in beads:
        parents = [link.depends_on_id for link in bead.dependencies if link.type == "parent-child"]
        for parent in dict.fromkeys(filter(None, [*parents, bead.parent])):
            _add_parent(result, result.issues[bead.id], parent)
    for bead in beads:
        for link in bead.dependencies:
            if link.type != "parent-child":
                _add_link(result, result.issues[bead.id], link)


def _add_parent(result: TrackerImport, issue: Issue, parent: str) -> None:
    if parent in result.issues and not issue.parent and result.can_nest(issue, parent):
        issue.parent = parent
        note = "`next` offers a parent too, but it is closed only after its subtasks"
        result.declare(issue, "parent-child", "kept", note, parent)
    else:
        _keep_as_text(issue, "parent-child", parent)
        note = "the parent is missing or is a second one, so it is only named in LINKS"
        result.declare(issue, "parent-child", "weakened", note, parent)


def _add_link(result: TrackerImport, issue: Issue, link: _Link) -> None:
    target = link.depends_on_id
    status: Status = "weakened"
    if link.type not in ("blocks", "conditional-blocks", "waits-for"):
        _keep_as_text(issue, link.type, target)
        status = "kept"
        note = "these block nothing, and are named in LINKS"
    elif target not in result.issues:
        _keep_as_text(issue, link.type, target)
        note = "the blocker is not in the file, so it blocks nothing and is only named in LINKS"
    elif link.type == "waits-for":
        issue.blockers += [each.id for each in result.issues.values() if each.parent == target]
        note = "it waits for all the children that there are now"
    elif link.type == "conditional-blocks":
        issue.blockers.append(target)
        _keep_as_text(issue, link.type, target)
        note = "it waits until the other is closed, whether or not that failed"
    else:
        issue.blockers.append(target)
        status = "kept"
        note = ""
    result.declare(issue, link.type, status, note, target)


def _keep_as_text(issue: Issue, kind: str, target: str) -> None:
    links = [issue.properties.get("LINKS"), f"{kind} {target}"]
    issue.properties["LINKS"] = ", ".join(filter(None, links))
