"""Apply proposals to a copy, read it again, and refuse them unless five invariants hold."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from orgagent.change.draft import Claim, Draft, Node, Revision
from orgagent.change.proposal import Proposal
from orgagent.errors import OrgagentError, Refused
from orgagent.org.notes import without_notes
from orgagent.org.syntax import COOKIE
from orgagent.plan.dependencies import Graph
from orgagent.plan.forest import Forest
from orgagent.plan.links import Links
from orgagent.plan.task import Task

_NEEDS_A_PERSON = ("DEADLINE", "property DONE_WHEN", "property VERIFY")


class Screened(NamedTuple):
    passed: list[Proposal]
    refused: list[tuple[Proposal, OrgagentError]]
    revisions: list[Revision]


def screen(forest: Forest, proposals: Sequence[Proposal], now: datetime, reviewed: bool) -> Screened:
    """Pass as many of the proposals as hold together. All are tried at once, and only a refusal makes us search."""
    result = Screened([], [], [])
    batches = [list(proposals)] if proposals else []
    while batches:
        batch = batches.pop()
        try:
            result = result._replace(revisions=check(forest, result.passed + batch, now, reviewed))
            result.passed.extend(batch)
        except OrgagentError as error:
            if len(batch) == 1:
                result.refused.append((batch[0], error))
            else:
                batches += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
    return result


def check(forest: Forest, proposals: Sequence[Proposal], now: datetime, reviewed: bool) -> list[Revision]:
    draft = Draft(forest, now)
    for proposal in proposals:
        draft.actor = proposal.actor
        for fact in (proposal.task, *proposal.facts):
            draft.task(fact)
        for operation in proposal.operations:
            operation.apply(draft)
    revisions = draft.revisions()
    successors: dict[Task, Task] = {}
    for node, after in _read_back(revisions):
        claim = draft.claims.get(node)
        if node.origin:
            successors[node.origin] = after
        if claim is None:
            _require(
                node.origin and node.origin.text.rstrip("\n") == after.text.rstrip("\n"),
                after,
                "change, though it is no target",
            )
            continue
        _require(
            not (node.origin or after).is_protected, node.origin or after, "change, though it is closed to orgagent"
        )
        if node.origin:
            _check_nothing_lost(node.origin, after, claim)
        _check_authority(node.origin, after, claim, reviewed)
    for revision in revisions:
        for task in revision.before.nodes:
            _require(task in successors, task, "be lost")
    if any(
        node.moved or "title" in claim.replaces or claim.replaces & _REFERENCES for node, claim in draft.claims.items()
    ):
        _check_references(forest, forest.with_files(revision.after for revision in revisions), successors)
    return revisions


def _require(holds: object, task: Task, otherwise: str) -> None:
    if not holds:
        raise Refused(f'refused: "{task.name}" would {otherwise}', "", task.file.path, task.line)


def _read_back(revisions: Sequence[Revision]) -> Iterator[tuple[Node, Task]]:
    """Pair each node with what the reader finds in the new text, which must be the intended outline."""
    for _, after, nodes in revisions:
        _require(len(nodes) == len(after.nodes), after.root, "gain or lose a headline by accident")
        for node, task in zip(nodes, after.nodes, strict=True):
            _require(node.parent is (nodes[task.parent.index] if task.parent else None), task, "get the wrong parent")
            yield node, task


def _parts(task: Task) -> dict[str, str]:
    """Everything outside the body that an operation might replace, by the name under which it must declare that."""
    parts = {f"property {name}": value for name, value in task.properties.items()} | task.planning
    heading = {"title": COOKIE.sub("[/]", task.title), "keyword": task.keyword, "priority": task.priority}
    parts |= {name: value for name, value in heading.items() if value}
    return parts | {f"tag {tag}": tag for tag in task.tags}


def _check_nothing_lost(before: Task, after: Task, claim: Claim) -> None:
    if before.text[before.level :] == after.text[after.level :]:
        return
    # An archive may not know the keyword, and then reads the same line as a longer title.
    same_line = before.text[before.level :].partition("\n")[0] == after.text[after.level :].partition("\n")[0]
    excused = claim.replaces | ({"title", "keyword", "priority"} if same_line else set())
    kept = _parts(after)
    for name, value in _parts(before).items():
        _require(name in excused or kept.get(name) == value, before, f"lose its {name}")
    remaining = iter(COOKIE.sub("", after.body).split("\n"))
    for line in COOKIE.sub("", without_notes(before.body)).rstrip("\n").split("\n"):
        _require(not line or line in remaining, before, "lose a line of its text")


def _check_authority(before: Task | None, after: Task, claim: Claim, reviewed: bool) -> None:
    if "model" in claim.actors and after.status in ("done", "closed"):
        _require(before and before.status == after.status, before or after, "be marked done by a model")
    if before and not reviewed:
        old, new = _parts(before), _parts(after)
        for name in (*_NEEDS_A_PERSON, *(["title"] if before.has_tag("plan") else [])):
            _require(old.get(name) == new.get(name), before, f"have its {name} changed without review")


_REFERENCES = frozenset({"property ID", "property CUSTOM_ID", "property BLOCKER"})


def _check_references(before: Forest, after: Forest, successors: dict[Task, Task]) -> None:
    def now(task: Task) -> Task:
        return successors.get(task, task)

    for file in before.files.values():
        for identifier, task in file.by_id.items():
            _require(after.with_id(identifier), task, "lose its ID")
    links = after.derived(Links)
    for source, link, target in before.derived(Links):
        _require(links.resolve(now(source).file, link) is now(target), source, f"have its link [[{link}]] broken")
    old_graph, new_graph = before.derived(Graph), after.derived(Graph)
    for task in old_graph.stated:
        if task.is_open:
            waits_for = {now(d.target) if d.target else None for d in old_graph.unmet(task)}
            _require(waits_for == {d.target for d in new_graph.unmet(now(task))}, task, "wait for something else")
