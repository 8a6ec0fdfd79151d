"""`tidy`: chosen rules across many files, as one change."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

import msgspec

from orgagent.agent.runner import Outcome, new_context
from orgagent.agent.session import Session
from orgagent.api import Context, Finding, Output, Task
from orgagent.change.journal import Cause
from orgagent.commands.shared.base import Selection, flag, select, task_flag
from orgagent.commands.shared.changes import ChangeRequest, Changes, carry_out
from orgagent.errors import OrgagentError
from orgagent.plan.calendar import read_span
from orgagent.plan.lookup import find_task
from orgagent.skills.tidy import rules as tidy_rules

Rule = Callable[[Context, list[Task]], Output]
_MOST_ROUNDS = 20


class TidyRequest(ChangeRequest, frozen=True, kw_only=True):
    archive: Annotated[
        str | None, flag("Archive work finished longer ago than this, such as 90d.", "AGE")
    ] = None
    sort: Annotated[
        str | None,
        flag(f"Sort sibling tasks by any of {', '.join(tidy_rules.SORT_KEYS)}.", "KEY,..."),
    ] = None
    refile: Annotated[
        str | None, task_flag("Move what --match picks to a task, FILE or FILE::HEADING.", "TARGET")
    ] = None
    merge: Annotated[bool, flag("Merge open siblings of one title, keeping both bodies.")] = False
    split: Annotated[
        int | None, flag("Give each top subtree a file, in files of more than N headlines.", "N")
    ] = None
    cookies: Annotated[bool, flag("Refresh statistics cookies.")] = False
    repair: Annotated[bool, flag("Repair misplaced drawers and dates, and duplicate IDs.")] = False
    rename_tag: Annotated[tuple[str, ...], flag("Rename a tag.", "OLD=NEW")] = ()
    rename_keyword: Annotated[tuple[str, ...], flag("Rename a keyword.", "OLD=NEW")] = ()
    shift: Annotated[
        str | None, flag("Shift the dates of open work, such as +1w or -3d.", "BY")
    ] = None
    rules: Annotated[
        str | None, flag("Use the set of rules with this name in the config.", "NAME")
    ] = None


def tidy(session: Session, request: TidyRequest) -> Changes:
    """Archive, sort, refile, merge, split, rename or repair in bulk."""
    request = _with_named_rules(session, request)
    run = _Run(session, request)
    rules = list(_rules(run, request)) or [("cookies", tidy_rules.cookies)]
    for number, (name, rule) in enumerate(rules):
        session.show_progress(number, len(rules) + 1, name)
        # Merging two parents can bring their children's twins together.
        for _ in range(_MOST_ROUNDS if name == "merge" else 1):
            if not run.follow(rule):
                break
    session.show_progress(len(rules), len(rules) + 1, "checking")
    result = carry_out(session, request, run.selection, run.outcome, Cause("tidy"))
    result.refused += run.refused
    result.warnings += run.refused
    return result


class _Run:
    """Each rule sees the files as the rules before it would leave them."""

    def __init__(self, session: Session, request: TidyRequest) -> None:
        self.session, self.request = session, request
        self.selection: Selection = select(session, request)
        self.forest = self.selection.forest
        self.chosen = {root.file.path: root.key for root in self.selection.scope}
        self.outcome = Outcome()
        self.refused: list[str] = []
        self._stage = self._settled = 0

    def add_files(self, paths: list[Path]) -> None:
        new = [path for path in paths if path not in self.forest.files]
        files = list(self.session.read(new).forest.files.values())
        roots, forest = [*self.selection.roots, *new], self.selection.forest.with_more(files)
        self.selection, self.forest = (
            self.selection._replace(roots=roots, forest=forest),
            self.forest.with_more(files),
        )

    def context(self) -> Context:
        if pending := self.outcome.proposals[self._settled :]:
            screened = self.session.screen(self.forest, pending)
            self.outcome.proposals[self._settled :] = screened.passed
            self.refused += [
                str(error) for _, error in screened.refused if str(error) not in self.refused
            ]
            self.forest = self.forest.with_files(revision.after for revision in screened.revisions)
            self._settled = len(self.outcome.proposals)
        scope = (self.forest.files[path].keyed(key) for path, key in self.chosen.items())
        return new_context(self.session, self.forest, [root for root in scope if root])

    def follow(self, rule: Rule) -> bool:
        context, matches = self.context(), self.selection.matches
        tasks = [
            task
            for task in context.tasks()
            if not task.is_protected and (not matches or (task.level and matches(task)))
        ]
        self._stage += 1
        for item in rule(context, tasks):
            if not isinstance(item, Finding):
                self.outcome.proposals.append(
                    msgspec.structs.replace(item, stage=self._stage, skill="tidy")
                )
            elif item not in self.outcome.findings[-50:]:
                self.outcome.findings.append(item)
        return len(self.outcome.proposals) > self._settled


def _with_named_rules(session: Session, request: TidyRequest) -> TidyRequest:
    if not request.rules:
        return request
    if request.rules not in session.config.tidy:
        raise OrgagentError(
            f"the config has no [tidy.{request.rules}]",
            f"it has: {', '.join(session.config.tidy) or 'none'}",
        )
    named = {
        name.replace("-", "_"): value for name, value in session.config.tidy[request.rules].items()
    }
    if stray := named.keys() - {*vars(TidyRequest)["__annotations__"], "match"}:
        raise OrgagentError(
            f"[tidy.{request.rules}] in the config has no rule {min(stray)}",
            "see `orgagent tidy --help`",
        )
    given = {name: value for name, value in msgspec.to_builtins(request).items() if value}
    try:
        return msgspec.convert(named | given, TidyRequest)
    except msgspec.ValidationError as error:
        raise OrgagentError(f"[tidy.{request.rules}] in the config: {error}") from None


def _rules(run: _Run, request: TidyRequest) -> Iterator[tuple[str, Rule]]:
    """In an order in which no rule gives an earlier one new work."""
    if request.repair:
        yield from (("repair", tidy_rules.drawers), ("repair", tidy_rules.identifiers))
    for kind, pairs in (("tag", request.rename_tag), ("keyword", request.rename_keyword)):
        for old, sign, new in (pair.partition("=") for pair in pairs):
            if not (old and sign and new):
                raise OrgagentError(f"cannot read {old + sign + new!r}", "write it as OLD=NEW")
            everywhere = not (request.match or request.task)
            yield (
                "rename",
                partial(tidy_rules.rename, kind=kind, old=old, new=new, everywhere=everywhere),
            )
    if request.shift:
        if not (found := re.fullmatch(r"([-+]?\d{1,5})([dwmy]?)", request.shift)):
            raise OrgagentError(
                f"cannot shift by {request.shift!r}", "write it like +3d, -1w, +2m or +1y"
            )
        yield "shift", partial(tidy_rules.shift, amount=int(found[1]), unit=found[2] or "d")
    if request.archive:
        before = run.session.now().date() - abs(read_span(request.archive))
        yield "archive", partial(tidy_rules.archive, before=before)
    if request.refile:
        yield "refile", _refiling(run, request.refile)
    if request.merge:
        yield "merge", tidy_rules.merge
    if request.sort:
        keys = request.sort.replace(",", " ").split()
        if unknown := [key for key in keys if key not in tidy_rules.SORT_KEYS]:
            raise OrgagentError(
                f"cannot sort by {unknown[0]!r}", f"choose among {', '.join(tidy_rules.SORT_KEYS)}"
            )
        yield "sort", partial(tidy_rules.sort, keys=keys)
    if request.cookies:
        yield "cookies", tidy_rules.cookies
    if request.split is not None:
        yield "split", partial(_split, run, request.split)


def _refiling(run: _Run, target: str) -> Rule:
    if not (run.request.match or run.request.task):
        raise OrgagentError("--refile needs to know what to move", "add --match or --task")
    name, _, heading = target.partition("::")
    path = Path(name).expanduser().resolve() if name.lower().endswith(".org") else None
    run.add_files([path] if path else [])

    def refile(context: Context, tasks: list[Task]) -> Output:
        to = context.forest.files[path].root if path else find_task(context.forest, target)
        title = heading.lstrip("* ") if path else ""
        deeper = next((node for node in to.file.nodes[1:] if title and node.name == title), None)
        return tidy_rules.refile(context, tasks, deeper or to, "" if deeper else title)

    return refile


def _split(run: _Run, more_than: int, context: Context, tasks: list[Task]) -> Output:
    destinations = tidy_rules.split_files(tasks, more_than)
    run.add_files(list(destinations.values()))
    return tidy_rules.split(run.context(), destinations)
