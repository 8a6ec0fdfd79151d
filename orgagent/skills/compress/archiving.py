"""For `compress`: propose to archive finished subtasks, leaving a summary in their place.

On request it covers all finished work. Unasked, it offers to archive only work that ended long ago.
"""

from collections.abc import Callable, Iterable
from datetime import date, timedelta
from functools import partial

from orgagent.api import (
    Archive,
    Context,
    Finding,
    Output,
    Proposal,
    SetSummary,
    Task,
    finding,
    propose,
    ref,
)
from orgagent.api.plan import archive_location, closed_on, read_notes
from orgagent.api.text import counted
from orgagent.skills.compress.length import MOST_LINES, line_count
from orgagent.skills.compress.setbacks import stored_items
from orgagent.skills.compress.summary import is_group, summarise
from orgagent.skills.compress.wording import SummaryJob, SummaryText, worded_by_model
from orgagent.skills.shared.finished_work import (
    author_of,
    finished_children,
    is_in_archive,
    why_not_archived,
)

MEMORY = "summary"  # the journal remembers under this name that a host was given one
_LONG_AGO = timedelta(days=90)
_FEWEST_LINES_SAVED = 20  # for which an offer is worth a decision
_BLOCK_DELIMITERS = 2


def archive_all(context: Context) -> Output:
    """Propose to archive all the finished work in scope, and say what must stay."""
    jobs, staying = _jobs(context, context.tasks(), is_wanted=lambda _: True)
    yield from staying
    yield from context.each(partial(_propose_as_asked, context), jobs)


def long_finished(context: Context, hosts: Iterable[Task]) -> list[SummaryJob]:
    """Return the work that ended long ago, where archiving it makes the file much shorter."""
    jobs, _ = _jobs(context, hosts, is_wanted=partial(_ended_before, context.today - _LONG_AGO))
    return [job for job in jobs if _least_saved(job) >= _FEWEST_LINES_SAVED]


def offer(context: Context, job: SummaryJob) -> Proposal:
    """Propose to archive old work. Nobody asked for it, so no model is paid to word it."""
    return _propose(job, _worded_by_rule(context, job))


def offers_finding(jobs: list[SummaryJob]) -> Finding:
    """Tell of all the old work at once, for a run whose proposals do not go to review."""
    saved = counted(sum(map(_least_saved, jobs)), "line")
    places = "here" if len(jobs) == 1 else f"here and in {counted(len(jobs) - 1, 'other place')}"
    message = (
        f"archiving the work that ended over {_LONG_AGO.days} days ago {places} saves at least "
        f"{saved}; `orgagent compress --queue` offers it in review"
    )
    return finding("long-finished", jobs[0].host, message, severity="note")


def _jobs(
    context: Context, hosts: Iterable[Task], is_wanted: Callable[[Task], bool]
) -> tuple[list[SummaryJob], list[Finding]]:
    """Group the wanted work by its parent. Return also the findings on what cannot leave."""
    jobs = []
    staying = []
    leaving: set[Task] = set()
    for host in hosts:
        if host in leaving or host.is_protected or not host.children or is_in_archive(host):
            continue
        children = []
        for child in finished_children(context, host):
            # Under an open parent, a finished group stays as the home of its own summary.
            if not child.is_closed or (not host.is_finished and any(map(is_group, child.subtree))):
                continue
            if not is_wanted(child):
                continue
            if reason := why_not_archived(context.forest, child):
                staying.append(finding("not-archived", child, f"stays: {reason}"))
            else:
                children.append(child)
                leaving.update(child.subtree)
        if children:
            jobs.append(SummaryJob(host, children))
    return jobs, staying


def _ended_before(day: date, top: Task) -> bool:
    """Work with no date is not known to be old."""
    days = list(filter(None, map(closed_on, top.subtree)))
    return bool(days) and max(days) < day


def _propose_as_asked(context: Context, job: SummaryJob) -> Proposal:
    is_retold = bool(_summaries_to_keep(job.host))
    text = None if is_retold else worded_by_model(context, job)
    if text is None:
        return _propose(job, _worded_by_rule(context, job))
    lines = summarise(context, job.host, job.children).with_titles(text.lines)
    return _propose(job, text._replace(lines=lines))


def _worded_by_rule(context: Context, job: SummaryJob) -> SummaryText:
    summary = summarise(context, job.host, job.children)
    if _summaries_to_keep(job.host):
        summary = summary._replace(facts=[])  # the one that stays tells them
    return SummaryText(summary.lines_with_titles, "rule")


def _summaries_to_keep(host: Task) -> list[SetSummary]:
    """Archiving takes out a summary that nobody edited. These put back a model's or an agent's."""
    operations = []
    for note in read_notes(host.text, "summary"):
        if not note.edited and author_of(note) != "rule":
            first, *items = stored_items("\n" + note.text)
            text = (first, *(f"- {item}" for item in items))
            operations.append(SetSummary(ref(host, "nothing"), "summary", note.source, text))
    return operations


def _lines_saved(job: SummaryJob, summary_lines: int) -> int:
    if archive_location(job.children[0]).path == job.host.file.path:
        return 0
    leaving = sum(task.text.count("\n") for child in job.children for task in child.subtree)
    return leaving - summary_lines - _BLOCK_DELIMITERS


def _least_saved(job: SummaryJob) -> int:
    """Count on the longest summary, which spares wording it."""
    return _lines_saved(job, MOST_LINES)


def _propose(job: SummaryJob, text: SummaryText) -> Proposal:
    children = tuple(ref(child, "subtree") for child in job.children)
    count = sum(task.is_closed for child in job.children for task in child.subtree)
    destination = archive_location(job.children[0]).path
    reason = f"summary of {counted(count, 'finished task')}, moved to {destination.name}"
    saved = _lines_saved(job, line_count(text.lines, job.host))
    if saved > 0:
        reason += f"; saves {counted(saved, 'line')}"
    archive = Archive(ref(job.host, "nothing"), children, text.lines)
    return propose(
        "archive",
        job.host,
        reason,
        [archive, *_summaries_to_keep(job.host)],
        facts=children,
        remember={MEMORY: ""},
        actor=text.author,
    )
