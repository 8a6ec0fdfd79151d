"""Summarise finished work into its parent, and on request archive it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from orgagent.api import Archive, Context, Output, Proposal, SetSummary, Task, finding, propose, ref
from orgagent.change.operations.archive import why_it_must_stay
from orgagent.errors import Refused
from orgagent.org.notes import read_notes
from orgagent.plan.archives import archive_location
from orgagent.plan.failures import failures
from orgagent.plan.milestones import is_real_milestone
from orgagent.plan.outcomes import decisions, latest_note, opening, outcome
from orgagent.skills.compress.model_summary import retell
from orgagent.skills.compress.summary import summarise
from orgagent.text.digest import digest
from orgagent.text.words import counted

_ROLL_UP_FROM = 2


def run(context: Context) -> Output:
    yield from _archive(context) if context.options.get("archive") else _compress(context)


def finished_children(context: Context, host: Task) -> list[Task]:
    return [child for child in context.forest.active_children(host) if child.is_finished]


def source_of(children: Sequence[Task]) -> str:
    return digest(*(child.subtree_fingerprint for child in children), length=6)


def _compress(context: Context) -> Output:
    due = []
    for host in _hosts(context):
        if host.is_protected or not host.children:
            continue
        children = finished_children(context, host)
        notes = read_notes(host.text, "summary")
        if not notes:
            if _wants_summary(context, host, children):
                if context.recall(host, "summary") and not _asked(context, host):
                    yield finding(
                        "summary-deleted",
                        host,
                        "you deleted its summary; --task or --again writes a new one",
                    )
                else:
                    due.append((host, children))
        elif any(note.edited for note in notes):
            continue
        elif children and (
            notes[0].source != source_of(children)
            or (context.model and context.options.get("again"))
        ):
            due.append((host, children))
        elif not children and any(
            child.is_open and child.name in " ".join(notes[0].text.split())
            for child in host.children
        ):
            operation = SetSummary(ref(host, "nothing"), "summary", "", ())
            yield propose(
                "summarise",
                host,
                "removed: its tasks are open again",
                [operation],
                remember={"summary": ""},
            )
    yield from _summaries(context, due)


def _hosts(context: Context) -> Iterable[Task]:
    """The headlines that may get a summary. At a milestone, none outside the work that it ends."""
    if not context.events:
        return context.tasks()
    hosts: dict[Task, None] = {}
    for _, milestone in context.events:
        # A milestone with nothing under it marks the end of the work beside it.
        if not milestone.tasks_below and milestone.parent and is_real_milestone(milestone.parent):
            hosts[milestone.parent] = None
        hosts |= dict.fromkeys(context.forest.active(milestone))
    return hosts


def _says_more_than_titles(task: Task) -> bool:
    said = outcome(task) or latest_note(task) or opening(task) or decisions(task) or failures(task)
    return bool(said or task.clocked_minutes or read_notes(task.text, "archived"))


def _asked(context: Context, host: Task) -> bool:
    return not context.events and bool(
        context.options.get("again") or (host.level and host in context.scope)
    )


def _wants_summary(context: Context, host: Task, children: Sequence[Task]) -> bool:
    if not children:
        return False
    if context.events:
        is_milestone = any(event.task is host for event in context.events)
        markers = (event.task for event in context.events if not event.task.tasks_below)
        holds_marker = any(marker.parent is host for marker in markers)
        has_ended = is_milestone or holds_marker or _is_whole(host, children)
        told = (node for child in children for node in child.subtree if node.quotable_in(host))
        return has_ended and any(map(_says_more_than_titles, told))
    only = children[0]
    if (
        len(children) == 1
        and not only.children
        and not only.prose.paragraphs
        and host.parent
        and host.parent.is_finished
    ):
        return host in context.scope  # the summary above names it already
    leaves = sum(
        not child.tasks_below and not read_notes(child.text, "archived") for child in children
    )
    return (
        _is_whole(host, children)
        or leaves >= _ROLL_UP_FROM
        or bool(host.level and host in context.scope)
    )


def _is_whole(host: Task, children: Sequence[Task]) -> bool:
    """A finished subtree, unless it is a bare heading around one group, whose summary it would repeat."""
    return host.is_closed or (
        host.is_finished and (len(children) > 1 or not children[0].tasks_below)
    )


def _summaries(context: Context, due: list[tuple[Task, list[Task]]]) -> Iterator[Proposal]:
    retold: dict[Task, str] = {}

    def summary(job: tuple[Task, list[Task]]) -> Proposal:
        host, children = job
        lines, author = _text(context, host, children, retold)
        source = source_of(children)
        count = sum(node.is_closed for child in children for node in context.forest.active(child))
        operation = SetSummary(ref(host, "nothing"), "summary", source, lines)
        facts = (ref(child, "subtree") for child in children)
        return propose(
            "summarise",
            host,
            f"summary of {counted(count, 'finished task')}",
            [operation],
            facts,
            remember={"summary": source},
            actor=author,
        )

    made: dict[Task, Proposal] = {}
    # Deepest first, so that a model sees each subgroup's summary and not its tasks.
    for _, level in groupby(
        sorted(due, key=lambda job: -job[0].level), key=lambda job: job[0].level
    ):
        jobs = list(level)
        made.update(zip((host for host, _ in jobs), context.each(summary, jobs), strict=True))
    yield from (made[host] for host, _ in due)


def _text(
    context: Context, host: Task, children: list[Task], retold: dict[Task, str]
) -> tuple[tuple[str, ...], str]:
    if lines := retell(context, host, children, retold):
        retold[host] = " ".join(lines)
        return lines, "model"
    return summarise(context, host, children).lines, "rule"


def _archive(context: Context) -> Output:
    jobs: list[tuple[Task, list[Task]]] = []
    leaving: set[Task] = set()
    for host in context.tasks():
        if (
            host in leaving
            or host.is_protected
            or not host.children
            or host.file.path.name.endswith("_archive")
        ):
            continue
        # Under an open parent, a finished group stays as the home of its own summary.
        closed = [child for child in finished_children(context, host) if child.is_closed]
        children = []
        for child in closed:
            if not host.is_finished and (
                child.tasks_below or any(read_notes(n.text, "archived") for n in child.subtree)
            ):
                continue
            try:
                context.forest.archive(child.file, archive_location(child))
                reason = why_it_must_stay(context.forest, child)
            except Refused as error:
                reason = f"{error.cause}; {error.hint}"
            if reason:
                yield finding("not-archived", child, f"stays: {reason}")
            else:
                children.append(child)
                leaving.update(child.subtree)
        if children:
            jobs.append((host, children))
    yield from context.each(lambda job: _archiving(context, *job), jobs)


def _archiving(context: Context, host: Task, children: list[Task]) -> Proposal:
    lines, author = _text(context, host, children, {})
    refs = tuple(ref(child, "subtree") for child in children)
    count = sum(node.is_closed for child in children for node in child.subtree)
    reason = f"summary of {counted(count, 'finished task')}, moved to {archive_location(children[0]).path.name}"
    return propose(
        "archive",
        host,
        reason,
        [Archive(ref(host, "nothing"), refs, lines)],
        refs,
        remember={"summary": ""},
        actor=author,
    )
