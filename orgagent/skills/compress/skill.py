"""Summarise finished work into its parent, and on request archive it.

The headline that gets a summary is its host. A summary that the user has edited is theirs, and one
that they have deleted does not come back unasked.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

from orgagent.api import (
    Actor,
    Archive,
    Context,
    Output,
    Proposal,
    RunOptions,
    SetSummary,
    Task,
    finding,
    propose,
    ref,
)
from orgagent.api.plan import (
    archive_location,
    decisions,
    failures,
    is_real_milestone,
    latest_note,
    opening,
    outcome,
    read_notes,
)
from orgagent.api.text import counted
from orgagent.skills.compress.model_summary import summarise_by_model
from orgagent.skills.compress.summary import is_group, summarise
from orgagent.skills.shared.finished_work import (
    finished_children,
    is_in_archive,
    summary_source,
    why_not_archived,
)

_ROLL_UP_FROM = 2  # finished tasks, in a group that is still open
_MEMORY = "summary"  # the journal remembers under this name that a host was given one


class CompressOptions(RunOptions, frozen=True, kw_only=True):
    """The flags of `orgagent compress`."""

    archive: bool = False


class _SummaryJob(NamedTuple):
    host: Task
    children: list[Task]


class _SummaryText(NamedTuple):
    lines: tuple[str, ...]
    author: Actor


def run(context: Context) -> Output:
    """Write, renew or remove summaries. With `archive`, also move the finished work out."""
    options = context.options_as(CompressOptions)
    if options.archive:
        return _archive(context)
    return _compress(context, options.again)


def _compress(context: Context, again: bool) -> Output:
    jobs = []
    for host in _hosts(context):
        if host.is_protected or not host.children:
            continue
        children = finished_children(context, host)
        notes = read_notes(host.text, "summary")
        if any(note.edited for note in notes):
            continue
        if notes and children:
            is_outdated = notes[0].source != summary_source(children)
            if is_outdated or (again and context.model):
                jobs.append(_SummaryJob(host, children))
        elif notes:
            if _names_an_open_child(notes[0].text, host):
                yield _removal(host)
        elif _wants_summary(context, host, children):
            was_asked = not context.events and (again or _was_named(context, host))
            if context.recall(host, _MEMORY) and not was_asked:
                message = "you deleted its summary; --task or --again writes a new one"
                yield finding("summary-deleted", host, message)
            else:
                jobs.append(_SummaryJob(host, children))
    yield from _summaries(context, jobs)


def _hosts(context: Context) -> Iterable[Task]:
    """Return the headlines that may get a summary. At a milestone, only in the work it ends."""
    if not context.events:
        return context.tasks()
    hosts = []
    for _, milestone in context.events:
        # A milestone with nothing under it marks the end of the work beside it.
        if not milestone.tasks_below and milestone.parent and is_real_milestone(milestone.parent):
            hosts.append(milestone.parent)
        hosts += context.forest.active(milestone)
    return dict.fromkeys(hosts)


def _was_named(context: Context, host: Task) -> bool:
    """Whether the user pointed at this very headline."""
    return bool(host.level) and host in context.scope


def _names_an_open_child(summary: str, host: Task) -> bool:
    unwrapped = " ".join(summary.split())
    return any(child.is_open and child.name in unwrapped for child in host.children)


def _removal(host: Task) -> Proposal:
    operation = SetSummary(ref(host, "nothing"), "summary", "", ())
    reason = "removed: its tasks are open again"
    return propose("summarise", host, reason, [operation], remember={_MEMORY: ""})


def _wants_summary(context: Context, host: Task, children: Sequence[Task]) -> bool:
    """Whether a host that has no summary should get one."""
    if not children:
        return False
    if context.events:
        return _has_ended(context, host, children) and _has_more_than_titles(host, children)
    first = children[0]
    has_one_bare_child = len(children) == 1 and not first.children and not first.prose.paragraphs
    if has_one_bare_child and host.parent and host.parent.is_finished:
        return host in context.scope  # the summary above names it already
    if _is_finished_subtree(host, children) or _was_named(context, host):
        return True
    return sum(not is_group(child) for child in children) >= _ROLL_UP_FROM


def _has_ended(context: Context, host: Task, children: Sequence[Task]) -> bool:
    """Whether the events end the host's work: it is a milestone, holds one, or is finished."""
    for _, milestone in context.events:
        if milestone is host or (milestone.parent is host and not milestone.tasks_below):
            return True
    return _is_finished_subtree(host, children)


def _has_more_than_titles(host: Task, children: Sequence[Task]) -> bool:
    for child in children:
        for task in child.subtree:
            if task.quotable_in(host) and _says_more_than_its_title(task):
                return True
    return False


def _says_more_than_its_title(task: Task) -> bool:
    if outcome(task) or latest_note(task) or opening(task) or decisions(task) or failures(task):
        return True
    return bool(task.clocked_minutes or read_notes(task.text, "archived"))


def _is_finished_subtree(host: Task, children: Sequence[Task]) -> bool:
    """A bare heading around one group does not count, since it would repeat that one's summary."""
    if host.is_closed:
        return True
    wraps_one_group = len(children) == 1 and children[0].tasks_below
    return host.is_finished and not wraps_one_group


def _summaries(context: Context, jobs: Sequence[_SummaryJob]) -> Iterator[Proposal]:
    """Summarise deepest first, so that a model sees each subgroup's summary and not its tasks."""
    by_model: dict[Task, str] = {}
    proposals = {}
    deepest_first = sorted(jobs, key=lambda job: -job.host.level)
    for _, group in groupby(deepest_first, key=lambda job: job.host.level):
        level = list(group)
        made = context.each(partial(_propose_summary, context, by_model), level)
        for job, proposal in zip(level, made, strict=True):
            proposals[job.host] = proposal
    for job in jobs:
        yield proposals[job.host]


def _propose_summary(context: Context, by_model: dict[Task, str], job: _SummaryJob) -> Proposal:
    text = _text(context, job, by_model)
    source = summary_source(job.children)
    count = sum(task.is_closed for child in job.children for task in context.forest.active(child))
    return propose(
        "summarise",
        job.host,
        f"summary of {counted(count, 'finished task')}",
        [SetSummary(ref(job.host, "nothing"), "summary", source, text.lines)],
        facts=[ref(child, "subtree") for child in job.children],
        remember={_MEMORY: source},
        actor=text.author,
    )


def _text(context: Context, job: _SummaryJob, by_model: dict[Task, str]) -> _SummaryText:
    """Word a summary by the model, and add it to `by_model`. Failing that, word it by rule."""
    lines = summarise_by_model(context, job.host, job.children, by_model)
    if lines:
        by_model[job.host] = " ".join(lines)
        return _SummaryText(lines, "model")
    return _SummaryText(summarise(context, job.host, job.children).lines, "rule")


def _archive(context: Context) -> Output:
    jobs = []
    leaving: set[Task] = set()
    for host in context.tasks():
        if host in leaving or host.is_protected or not host.children or is_in_archive(host):
            continue
        children = []
        for child in finished_children(context, host):
            # Under an open parent, a finished group stays as the home of its own summary.
            if not child.is_closed or (not host.is_finished and any(map(is_group, child.subtree))):
                continue
            if reason := why_not_archived(context.forest, child):
                yield finding("not-archived", child, f"stays: {reason}")
            else:
                children.append(child)
                leaving.update(child.subtree)
        if children:
            jobs.append(_SummaryJob(host, children))
    yield from context.each(partial(_propose_archiving, context), jobs)


def _propose_archiving(context: Context, job: _SummaryJob) -> Proposal:
    text = _text(context, job, by_model={})
    children = tuple(ref(child, "subtree") for child in job.children)
    count = sum(task.is_closed for child in job.children for task in child.subtree)
    destination = archive_location(job.children[0]).path.name
    return propose(
        "archive",
        job.host,
        f"summary of {counted(count, 'finished task')}, moved to {destination}",
        [Archive(ref(job.host, "nothing"), children, text.lines)],
        facts=children,
        remember={_MEMORY: ""},
        actor=text.author,
    )
