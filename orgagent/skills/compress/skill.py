"""Write summaries of finished tasks into the plan, and archive those tasks on request.

A summary is written only where it would tell the user something. It goes under a headline called
its host: the top of a finished subtree, or an open group with finished tasks of its own. Without a
model, only summaries that were also written without one are replaced. A summary that the user has
deleted is not written again unless they ask.
"""

from collections.abc import Iterable, Iterator
from functools import partial

from orgagent.api import (
    Actor,
    Context,
    Finding,
    Output,
    Proposal,
    RunOptions,
    SetSummary,
    Task,
    finding,
    propose,
    ref,
)
from orgagent.api.plan import is_real_milestone, labelled_outcome, own_paragraphs, read_notes
from orgagent.api.text import counted
from orgagent.skills.compress.archiving import (
    MEMORY,
    archive_all,
    long_finished,
    offer,
    offers_finding,
)
from orgagent.skills.compress.setbacks import short_name
from orgagent.skills.compress.summary import is_group, summarise
from orgagent.skills.compress.wording import SummaryJob, SummaryText, worded_by_model
from orgagent.skills.shared.finished_work import (
    author_of,
    finished_children,
    is_current,
    signed_source,
)

_ROLL_UP_FROM = 2  # finished tasks, in a group that is still open
_WORDS_IN_OWN_SUMMARY = 12  # a shorter "Outcome:" in the host's body is only a remark


class CompressOptions(RunOptions, frozen=True, kw_only=True):
    """The flags of `orgagent compress`."""

    archive: bool = False


def run(context: Context) -> Output:
    """Write, renew or remove summaries. With `archive`, also move the finished work out."""
    options = context.options_as(CompressOptions)
    if options.archive:
        yield from archive_all(context)
        return
    jobs = list(_jobs(context))
    settled = {job.host for job in jobs}
    results = context.each(partial(_summarise, context, options.again), jobs)
    for job, result in zip(jobs, results, strict=True):
        if result:
            yield result
        if isinstance(result, Proposal):
            for subgroup in _summarised_subgroups(context, job):
                settled.add(subgroup)
                yield _removal(subgroup, "one summary is enough for the whole subtree")
    for host in _hosts(context):
        if host not in settled and (why := _why_obsolete(context, host, options.again)):
            yield _removal(host, why)
    yield from _offer_archiving(context, options)


def _hosts(context: Context) -> Iterable[Task]:
    """Return the headlines that may get a summary. At a milestone, only in the work it ends."""
    if not context.events:
        return context.tasks()
    tops = []
    for _, milestone in context.events:
        # A milestone with nothing under it marks the end of the work beside it.
        if not milestone.tasks_below and milestone.parent and is_real_milestone(milestone.parent):
            tops.append(milestone.parent)
        tops += context.forest.active(milestone)
    return sorted(set(tops), key=lambda task: (task.file.path, task.index))


def _jobs(context: Context) -> Iterator[SummaryJob]:
    """Give each finished task to one host at most, the highest."""
    covered: set[Task] = set()
    for host in _hosts(context):
        if host in covered or host.is_protected or not host.children:
            continue
        children = finished_children(context, host)
        if not _is_top_of_finished_work(context, host, children):
            children = _roll_up(context, host, children)
        if children:
            yield SummaryJob(host, children)
            covered.update(task for child in children for task in child.subtree)


def _is_top_of_finished_work(context: Context, host: Task, children: list[Task]) -> bool:
    """A heading that only holds groups, such as "Releases", leaves the summaries to them."""
    if _is_named(context, host) and host.is_finished:
        return True
    if any(milestone is host for _, milestone in context.events):
        return True
    if not host.is_finished:
        return False
    if host.is_closed:
        return True
    wraps_one_group = len(children) == 1 and children[0].tasks_below
    return not wraps_one_group and is_real_milestone(host)


def _roll_up(context: Context, host: Task, children: list[Task]) -> list[Task]:
    """Return the finished tasks of an ongoing group that are not groups themselves."""
    single = [child for child in children if not is_group(child)]
    if context.events:
        is_ended = any(task.parent is host and not task.tasks_below for _, task in context.events)
        return single if is_ended else []
    has_summary = bool(read_notes(host.text, "summary"))
    if not host.level and not has_summary:
        return []  # a file's tasks have nothing in common
    if len(single) >= _ROLL_UP_FROM or has_summary or host.is_finished or _is_named(context, host):
        return single
    return []


def _is_named(context: Context, host: Task) -> bool:
    """Whether the user pointed at this very headline."""
    return bool(host.level) and not context.events and host in context.roots


def _summarise(context: Context, again: bool, job: SummaryJob) -> Proposal | Finding | None:
    """Return what is to be done about one host's summary, if anything."""
    host = job.host
    notes = read_notes(host.text, "summary")
    authors = _authors(host)
    if "user" in authors or (not notes and _has_own_summary(host)):
        return None
    is_up_to_date = bool(notes) and is_current(notes[0], finished_children(context, host))
    if is_up_to_date and not again:
        return None
    was_asked = _is_named(context, host) or (again and not context.events)
    if not notes and context.recall(host, MEMORY) and not was_asked:
        message = "you deleted its summary; --task or --again writes a new one"
        return finding("summary-deleted", host, message)

    text = worded_by_model(context, job)
    if text is None and "model" in authors:
        return None
    text = text or _worded_by_rule(context, job)
    if text:
        is_unchanged = is_up_to_date and notes[0].source == _source(context, job, text)
        if is_unchanged and text.author == "rule":
            return None
        return _proposal(context, job, text)
    if notes:
        return _removal(host, "it would say nothing that the titles do not")
    if _is_named(context, host):
        message = "a summary would say nothing that its titles do not"
        return finding("nothing-to-add", host, message, severity="note")
    return None


def _has_own_summary(host: Task) -> bool:
    """Whether its owner has summed the work up in its body, under a label such as "Outcome:"."""
    texts = map(labelled_outcome, own_paragraphs(host)) if host.is_finished else ()
    return any(len(text.split()) >= _WORDS_IN_OWN_SUMMARY for text in texts)


def _worded_by_rule(context: Context, job: SummaryJob) -> SummaryText | None:
    summary = summarise(context, job.host, job.children)
    return SummaryText(summary.lines, "rule") if summary.is_worth_writing else None


def _source(context: Context, job: SummaryJob, text: SummaryText) -> str:
    return signed_source(finished_children(context, job.host), text.author, text.lines)


def _proposal(context: Context, job: SummaryJob, text: SummaryText) -> Proposal:
    source = _source(context, job, text)
    count = sum(task.is_closed for child in job.children for task in context.forest.active(child))
    return propose(
        "summarise",
        job.host,
        f"summary of {counted(count, 'finished task')}",
        [SetSummary(ref(job.host, "nothing"), "summary", source, text.lines)],
        facts=[ref(child, "subtree") for child in job.children],
        remember={MEMORY: source},
        actor=text.author,
    )


def _summarised_subgroups(context: Context, job: SummaryJob) -> Iterator[Task]:
    """Yield the subgroups whose summaries, made by rule, the one at the top takes over."""
    for child in job.children:
        for task in context.forest.active(child):
            if _authors(task) == {"rule"} and not task.is_protected and task.quotable_in(job.host):
                yield task


def _authors(host: Task) -> set[Actor]:
    return {author_of(note) for note in read_notes(host.text, "summary")}


def _why_obsolete(context: Context, host: Task, again: bool) -> str:
    """Say why a summary should go from a headline that would not be given one now."""
    authors = _authors(host)
    if not authors or "user" in authors or host.is_protected:
        return ""
    note = read_notes(host.text, "summary")[0]
    if children := finished_children(context, host):
        is_outdated = again or not is_current(note, children)
        return "it is no longer needed here" if is_outdated and authors == {"rule"} else ""
    # If its tasks were archived or deleted instead, the summary is all that is left of them.
    unwrapped = " ".join(note.text.split())
    if any(task.is_open and short_name(task) in unwrapped for task in host.subtree[1:]):
        return "its tasks are open again"
    return ""


def _removal(host: Task, why: str) -> Proposal:
    operation = SetSummary(ref(host, "nothing"), "summary", "", ())
    return propose("summarise", host, f"removed: {why}", [operation], remember={MEMORY: ""})


def _offer_archiving(context: Context, options: CompressOptions) -> Output:
    """Offer it only in review, since `--apply` must move nothing that `--archive` did not name."""
    hosts = _beside_milestones(context) if context.events else context.tasks()
    jobs = long_finished(context, hosts)
    if context.events or options.queue:
        yield from (offer(context, job) for job in jobs)
    elif jobs:
        yield offers_finding(jobs)


def _beside_milestones(context: Context) -> Iterable[Task]:
    """Return the finished groups that stand beside the milestones just reached."""
    reached = {milestone for _, milestone in context.events}
    parents = dict.fromkeys(milestone.parent for _, milestone in context.events)
    for parent in filter(None, parents):
        for sibling in finished_children(context, parent):
            if sibling not in reached and is_real_milestone(sibling):
                yield sibling
