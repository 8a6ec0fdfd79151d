"""Apply proposals to a copy, and refuse them unless five invariants and the user's limits hold."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from orgagent.change.before_after import BeforeAfter
from orgagent.change.draft import Draft, EditPermit, Node, Revision
from orgagent.change.fix_references import mend
from orgagent.change.limit_checks import check_budgets, check_hours
from orgagent.change.local_variables import check_variables_kept, keep_variables_last
from orgagent.change.meaning_checks import (
    check_export,
    check_header_arguments,
    check_relocated,
    check_renamed,
    require,
)
from orgagent.change.proposal import Proposal
from orgagent.change.write_order import destinations_first, moves_in
from orgagent.errors import OrgagentError
from orgagent.org.notes import without_notes
from orgagent.org.syntax import COOKIE, PROPERTY_DRAWER
from orgagent.plan.dependencies import ORDERED, DependencyGraph
from orgagent.plan.dialects import PROPERTIES
from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Task
from orgagent.plan.team import Team

_CARRY_AUTHORITY = ("ACTION", "VERIFY", "AGENT", "TRIGGER", "HEADER-ARGS", "ARCHIVE")
_REFERENCES = frozenset(
    {
        "title",
        *(f"property {name}" for name in ("ID", "CUSTOM_ID", "TASK_ID", ORDERED, *PROPERTIES)),
    }
)
_NEEDS_A_PERSON = ("DEADLINE", "property DONE_WHEN", "property VERIFY", "property BUDGET")


# Gives the user's other Org files, whose links must survive too. Only a move or a rename calls it.
OtherFiles = Callable[[], Sequence[PlanFile]]


class Screened(NamedTuple):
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
                batches += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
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
    result: dict[Path, Revision] = {}
    revisions: list[Revision] = []
    moves: set[tuple[Path, Path]] = set()
    for _, stage in groupby(proposals, key=lambda proposal: proposal.stage):
        forest = (
            forest.with_files(revision.after for revision in revisions) if revisions else forest
        )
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
    return [
        revision
        for revision in destinations_first(result, moves)
        if revision.before.text != revision.after.text
    ]


def _drafted(forest: Forest, proposals: Iterable[Proposal], now: datetime) -> Draft:
    draft = Draft(forest, now)
    for proposal in proposals:
        draft.actor = proposal.actor
        for fact in (proposal.task, *proposal.facts):
            draft.task(fact)
        for operation in proposal.operations:
            operation.apply(draft)
    return draft


def _add_files(
    draft: Draft,
    revisions: Sequence[Revision],
    others: Sequence[PlanFile],
    marks: Sequence[str],
) -> None:
    """Take in the other files that hold one of the marks, and so may refer to what changes."""
    changing = {revision.before.path for revision in revisions}
    read = changing | draft.forest.files.keys()
    unread = (file for file in others if file.path not in read)
    if linking := [file for file in unread if any(mark in file.text for mark in marks)]:
        draft.forest = draft.forest.with_more(linking)


def _check_stage(
    draft: Draft,
    reviewed: bool,
    team: Team | None,
    others: OtherFiles,
) -> list[Revision]:
    revisions = draft.revisions()
    rearranged = bool(draft.merged) or any(node.moved for node in draft.claims)
    if draft.renames:
        _add_files(draft, revisions, others(), list(draft.renames))
    if rearranged:
        draft.actor = "rule"
        _add_files(draft, revisions, others(), [f"{each.before.path.name}::" for each in revisions])
        mend(draft, BeforeAfter(draft, revisions))
        revisions = draft.revisions()
    if [revision for revision in revisions if keep_variables_last(draft, revision)]:
        revisions = draft.revisions()
    for node, after in _read_back(revisions):
        claim = draft.claims.get(node)
        if claim is None:
            require(
                node.origin and node.origin.text.rstrip("\n") == after.text.rstrip("\n"),
                after,
                "change, though it is no target",
            )
            continue
        require(
            not (node.origin or after).is_protected,
            node.origin or after,
            "change, though it is closed to orgagent",
        )
        if node.origin:
            _check_nothing_lost(node.origin, after, claim)
        _check_authority(node.origin, after, claim, reviewed)
    aftermath = BeforeAfter(draft, revisions)
    for revision in revisions:
        check_variables_kept(revision)
        for task in revision.before.nodes:
            require(task in aftermath.successors, task, "be lost")
    for task in draft.merged:
        require(not task.is_protected, task, "change, though it is closed to orgagent")
        _check_lines_kept(task, aftermath.now(task), draft.claims[draft.merged[task]].replaces)
        for each in task.subtree:
            check_header_arguments(each, aftermath.now(each))
    for task in draft.relocated:
        check_relocated(task, aftermath)
    if rearranged or draft.renames:
        check_export(aftermath)
    if draft.renames:
        check_renamed(aftermath)
    if rearranged or any(
        not claim.replaces.isdisjoint(_REFERENCES) for claim in draft.claims.values()
    ):
        _check_references(aftermath)
    check_budgets(aftermath)
    if team:
        check_hours(aftermath, team, draft.now.date())
    return revisions


def _read_back(revisions: Sequence[Revision]) -> Iterator[tuple[Node, Task]]:
    """Pair each node with what is read from the new text, which must be the intended outline."""
    for revision in revisions:
        after, nodes = revision.after, revision.nodes
        require(len(nodes) == len(after.nodes), after.root, "gain or lose a headline by accident")
        for node, task in zip(nodes, after.nodes, strict=True):
            require(
                node.parent is (nodes[task.parent.index] if task.parent else None),
                task,
                "get the wrong parent",
            )
            yield node, task


def _parts(task: Task) -> dict[str, str]:
    """All that an operation might replace outside the body, by the name that it must declare."""
    parts = {f"property {name}": value for name, value in task.properties.items()} | task.planning
    heading = {
        "title": COOKIE.sub("[/]", task.title),
        "keyword": task.keyword,
        "priority": task.priority,
    }
    parts |= {name: value for name, value in heading.items() if value}
    return parts | {f"tag {tag}": tag for tag in task.tags}


def _check_nothing_lost(before: Task, after: Task, claim: EditPermit) -> None:
    if before.text[before.level :] == after.text[after.level :]:
        return
    # An archive may not know the keyword, and then reads the same line as a longer title.
    same_line = (
        before.text[before.level :].partition("\n")[0]
        == after.text[after.level :].partition("\n")[0]
    )
    excused = claim.replaces | ({"title", "keyword", "priority"} if same_line else set())
    kept = _parts(after)
    for name, value in _parts(before).items():
        require(name in excused or kept.get(name) == value, before, f"lose its {name}")
    _check_lines_kept(before, after, excused)


def _check_lines_kept(before: Task, after: Task, excused: set[str]) -> None:
    remaining = iter(COOKIE.sub("", after.body).split("\n"))
    body = before.body
    if not before.level and before.properties:  # these are checked one by one, as a headline's are
        body = PROPERTY_DRAWER.sub("", body, count=1)
    for line in COOKIE.sub("", without_notes(body)).rstrip("\n").split("\n"):
        require(
            not line.strip() or f"line {line}" in excused or line in remaining,
            before,
            "lose a line of its text",
        )


def _check_authority(before: Task | None, after: Task, claim: EditPermit, reviewed: bool) -> None:
    if "model" in claim.actors and after.status in ("done", "closed"):
        require(
            before and before.status == after.status, before or after, "be marked done by a model"
        )
    if "model" in claim.actors:
        for name in _CARRY_AUTHORITY:
            unchanged = after.properties.get(name) == (
                before.properties.get(name) if before else None
            )
            require(unchanged, before or after, f"have its {name} set by a model")
    if before and not reviewed and before.text != after.text:
        old, new = _parts(before), _parts(after)
        for name in (*_NEEDS_A_PERSON, *(["title"] if before.has_tag("plan") else [])):
            require(
                old.get(name) == new.get(name), before, f"have its {name} changed without review"
            )


def _check_references(aftermath: BeforeAfter) -> None:
    for revision in aftermath.revisions:
        for identifier in revision.before.by_id.keys() - revision.after.by_id.keys():
            task = revision.before.by_id[identifier][0]
            require(
                aftermath.now(task).id == identifier or aftermath.after.with_id(identifier),
                task,
                "lose its ID",
            )
    for source, link, _ in aftermath.broken_links():
        require(False, source, f"have its link [[{link}]] broken")
    for task, lost, gained in aftermath.changed_waits():
        require(not lost and not gained, task, "wait for something else")
    old, new = aftermath.before.derived(DependencyGraph), aftermath.after.derived(DependencyGraph)
    if new.stated and new.network.cycles:
        known = {aftermath.now(task) for cycle in old.network.cycles for task in cycle}
        for cycle in new.network.cycles:
            path = " -> ".join(f'"{task.name}"' for task in (*cycle[:8], cycle[0]))
            require(known.issuperset(cycle), cycle[0], f"wait for itself: {path}")
