"""The gate: the safety checks that every proposed change must pass before a file is written.

An operation may have a bug, and a proposal may come from a model, so neither is trusted. The gate
applies them to a copy of the files (a `Draft`), renders that as text, reads the text again, and
compares what it reads with the files as they were. The writer gets only new text that passed every
check here; docs/architecture.md lists what those checks promise.
"""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from orgagent.change.before_after import BeforeAfter
from orgagent.change.draft import Draft, Revision
from orgagent.change.entry_checks import check_entries, check_lines_kept, check_not_protected
from orgagent.change.fix_references import fix_references
from orgagent.change.limit_checks import check_budgets, check_hours
from orgagent.change.local_variables import check_variables_kept, keep_variables_last
from orgagent.change.meaning_checks import (
    check_export,
    check_header_arguments,
    check_relocated,
    check_renamed,
)
from orgagent.change.parts import property_parts
from orgagent.change.proposal import Proposal
from orgagent.change.refusals import require, would
from orgagent.change.write_order import destinations_first, moves_in
from orgagent.errors import OrgagentError, Refused
from orgagent.plan.dependencies import ORDERED, DependencyGraph
from orgagent.plan.dialects import PROPERTIES
from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Task
from orgagent.plan.team import Team

# Links and dependencies can break only if an entry moves, or one of these parts is replaced.
_REFERENCES = {"title", *property_parts(["ID", "CUSTOM_ID", "TASK_ID", ORDERED, *PROPERTIES])}
_MOST_TASKS_SHOWN = 8  # of a cycle


# Gives the user's other Org files, whose links must survive too. Only a move or a rename calls it.
OtherFiles = Callable[[], Sequence[PlanFile]]


class Screened(NamedTuple):
    """The proposals that passed, those that did not with the reason, and what to write."""

    passed: list[Proposal]
    refused: list[tuple[Proposal, OrgagentError]]
    revisions: list[Revision]


def screen(
    forest: Forest,
    proposals: Sequence[Proposal],
    now: datetime,
    reviewed: bool,
    team: Team | None = None,
    others: OtherFiles = list,
) -> Screened:
    """Pass as many proposals as hold together. Only if all at once are refused do we search."""
    result = Screened([], [], [])
    others = cache(others)
    batches = [list(proposals)] if proposals else []
    while batches:
        batch = batches.pop()
        try:
            revisions = check(forest, result.passed + batch, now, reviewed, team, others)
            result = result._replace(revisions=revisions)
            result.passed.extend(batch)
        except OrgagentError as error:
            if len(batch) == 1:
                result.refused.append((batch[0], error))
            else:
                middle = len(batch) // 2
                batches += [batch[middle:], batch[:middle]]  # the first half is popped first
    return result


def check(
    forest: Forest,
    proposals: Sequence[Proposal],
    now: datetime,
    reviewed: bool,
    team: Team | None = None,
    others: OtherFiles = list,
) -> list[Revision]:
    """The revisions, in the order for writing. Each stage works on what the last one leaves."""
    if not reviewed:
        _check_no_guesses(proposals)
    result: dict[Path, Revision] = {}
    revisions: list[Revision] = []
    moves: set[tuple[Path, Path]] = set()
    for _, stage in groupby(proposals, key=lambda proposal: proposal.stage):
        if revisions:
            forest = forest.with_files(revision.after for revision in revisions)
        draft = _drafted(forest, stage, now)
        revisions = _check_stage(draft, reviewed, team, others)
        forest = draft.forest
        moves |= moves_in(revisions)
        for revision in revisions:
            path = revision.before.path
            if earlier := result.get(path):
                arrivals = [*earlier.arrivals, *revision.arrivals]
                result[path] = Revision(earlier.before, revision.after, [], arrivals)
            else:
                result[path] = revision
    return [revision for revision in destinations_first(result, moves) if revision.changes_text]


def _check_no_guesses(proposals: Sequence[Proposal]) -> None:
    for proposal in proposals:
        if proposal.guess:
            cause = f'the proposal to {proposal.action} "{proposal.title}" is a guess'
            hint = "decide it with `orgagent review`"
            raise Refused(cause, hint, proposal.task.file, proposal.line)


def _drafted(forest: Forest, proposals: Iterable[Proposal], now: datetime) -> Draft:
    """Apply the proposals to a new draft, once the facts that they rest on are confirmed."""
    draft = Draft(forest, now)
    for proposal in proposals:
        draft.actor = proposal.actor
        for fact in (proposal.task, *proposal.facts):
            draft.task(fact)  # raises `Stale` if it has changed
        for operation in proposal.operations:
            operation.apply(draft)
    return draft


def _check_stage(
    draft: Draft, reviewed: bool, team: Team | None, others: OtherFiles
) -> list[Revision]:
    """Complete one draft and run every check on it."""
    rearranged = draft.is_rearranged
    revisions = _completed(draft, others)
    check_entries(draft, revisions, reviewed)

    change = BeforeAfter(draft, revisions)
    for revision in revisions:
        check_variables_kept(revision)
        for task in revision.before.nodes:
            require(task in change.successors, task, "be lost")
    _check_merged(change)
    for task in draft.relocated:
        check_relocated(task, change)
    if rearranged or draft.renames:
        check_export(change)
    if draft.renames:
        check_renamed(change)
    if rearranged or draft.replaces_any(_REFERENCES):
        _check_references(change)
        _check_no_new_cycle(change)
    check_budgets(change)
    if team:
        check_hours(change, team, draft.now.date())
    return revisions


def _completed(draft: Draft, others: OtherFiles) -> list[Revision]:
    """Make the edits that follow from the operations' own, and render the draft."""
    revisions = draft.revisions()
    if draft.renames:
        _add_files(draft, revisions, others(), list(draft.renames))
    if draft.is_rearranged:
        draft.actor = "rule"
        link_openings = [f"{revision.before.path.name}::" for revision in revisions]
        _add_files(draft, revisions, others(), link_openings)
        fix_references(draft, BeforeAfter(draft, revisions))
        revisions = draft.revisions()
    # A list, since every file must have its turn.
    variables_moved = [keep_variables_last(draft, revision) for revision in revisions]
    if any(variables_moved):
        revisions = draft.revisions()
    return revisions


def _add_files(
    draft: Draft, revisions: Sequence[Revision], others: Sequence[PlanFile], marks: Sequence[str]
) -> None:
    """Take in the other files that hold one of the marks, and so may refer to what changes."""
    changing = {revision.before.path for revision in revisions}
    already_read = changing | draft.forest.files.keys()
    referring = []
    for file in others:
        if file.path not in already_read and any(mark in file.text for mark in marks):
            referring.append(file)
    if referring:
        draft.forest = draft.forest.with_more(referring)


def _check_merged(change: BeforeAfter) -> None:
    """A merged task's text must live on in the task that took it in."""
    draft = change.draft
    for task, keeper in draft.merged.items():
        check_not_protected(task)
        check_lines_kept(task, change.now(task), draft.permits[keeper].replaces)
        for each in task.subtree:
            check_header_arguments(each, change.now(each))


def _check_references(change: BeforeAfter) -> None:
    """IDs, links and dependencies must lead where they did."""
    for revision in change.revisions:
        for identifier in revision.before.by_id.keys() - revision.after.by_id.keys():
            task = revision.before.by_id[identifier][0]
            survives = change.now(task).id == identifier or change.after.with_id(identifier)
            require(survives, task, "lose its ID")
    for source, link, _ in change.broken_links():
        raise would(source, f"have its link [[{link}]] broken")
    for changed in change.changed_waits():
        raise would(changed.task, "wait for something else")


def _check_no_new_cycle(change: BeforeAfter) -> None:
    """A cycle that the user already had may stay."""
    old = change.before.derived(DependencyGraph)
    new = change.after.derived(DependencyGraph)
    if not (new.stated and new.network.cycles):
        return
    known: set[Task] = set()
    for cycle in old.network.cycles:
        known.update(map(change.now, cycle))
    for cycle in new.network.cycles:
        shown = [*cycle[:_MOST_TASKS_SHOWN], cycle[0]]
        path = " -> ".join(f'"{task.name}"' for task in shown)
        require(known.issuperset(cycle), cycle[0], f"wait for itself: {path}")
