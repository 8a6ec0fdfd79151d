"""`tidy`: archive, sort, refile and otherwise clean up tasks in many files, as one change.

The flags select a series of rules: clean-up operations that need no language model. The rules
themselves are in `skills/tidy`.
"""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from orgagent.agent.session import Session
from orgagent.api import Context, Output, Task
from orgagent.change.journal import Cause
from orgagent.commands.shared.base import flag, select, task_flag
from orgagent.commands.shared.changes import ChangeRequest, Changes, carry_out
from orgagent.commands.shared.rule_pipeline import RulePipeline, TidyRule
from orgagent.errors import OrgagentError
from orgagent.plan.calendar import read_span
from orgagent.plan.lookup import find_task
from orgagent.skills.tidy import rules as tidy_rules

_MOST_MERGE_ROUNDS = 20
_SHIFT = re.compile(r"(?P<amount>[-+]?\d{1,5})(?P<unit>[dwmy]?)")


class TidyRequest(ChangeRequest, frozen=True, kw_only=True):
    """A flag for each rule. With none, `tidy` refreshes the statistics cookies."""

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


class _TidyStep(NamedTuple):
    name: str  # for the line of progress
    rule: TidyRule
    most_rounds: int = 1  # it is run again, up to this often, while it finds more to do


def tidy(session: Session, request: TidyRequest) -> Changes:
    """Archive, sort, refile, merge, split, rename or repair in bulk."""
    if request.rules:
        request = _with_rules_from_config(session, request, request.rules)
    pipeline = RulePipeline(session, select(session, request))
    steps = list(_steps(pipeline, request))
    if not steps:
        steps = [_TidyStep("cookies", tidy_rules.cookies)]

    total = len(steps) + 1  # the gate's last pass counts as a step
    for number, step in enumerate(steps):
        session.show_progress(number, total, step.name)
        for _ in range(step.most_rounds):
            if not pipeline.run(step.rule):
                break
    session.show_progress(len(steps), total, "checking")
    result = carry_out(session, request, pipeline.selection, pipeline.outcome, Cause("tidy"))
    result.refused += pipeline.refused
    result.warnings += pipeline.refused
    return result


def _with_rules_from_config(session: Session, request: TidyRequest, name: str) -> TidyRequest:
    """Add the flags of the config's table `[tidy.NAME]`. Those that were typed take precedence."""
    tables = session.config.tidy
    if name not in tables:
        known = ", ".join(tables) or "none"
        raise OrgagentError(f"the config has no [tidy.{name}]", f"it has: {known}")
    from_config = {key.replace("-", "_"): value for key, value in tables[name].items()}

    # A table may choose rules and tasks, but not set inherited flags such as --apply.
    allowed = {*vars(TidyRequest)["__annotations__"], "match"}
    if unknown := from_config.keys() - allowed:
        problem = f"[tidy.{name}] in the config has no rule {min(unknown)}"
        raise OrgagentError(problem, "see `orgagent tidy --help`")

    typed = {field: value for field, value in msgspec.to_builtins(request).items() if value}
    try:
        return msgspec.convert(from_config | typed, TidyRequest)
    except msgspec.ValidationError as error:
        raise OrgagentError(f"[tidy.{name}] in the config: {error}") from None


def _steps(pipeline: RulePipeline, request: TidyRequest) -> Iterator[_TidyStep]:
    """The rules that the flags ask for, in an order in which none gives an earlier one new work."""
    is_narrowed = bool(request.match or request.task)
    if request.repair:
        yield _TidyStep("repair", tidy_rules.drawers)
        yield _TidyStep("repair", tidy_rules.identifiers)
    for pair in request.rename_tag:
        yield _TidyStep("rename", _rename_rule("tag", pair, everywhere=not is_narrowed))
    for pair in request.rename_keyword:
        yield _TidyStep("rename", _rename_rule("keyword", pair, everywhere=not is_narrowed))
    if request.shift:
        yield _TidyStep("shift", _shift_rule(request.shift))
    if request.archive:
        before = pipeline.session.now().date() - abs(read_span(request.archive))
        yield _TidyStep("archive", partial(tidy_rules.archive, before=before))
    if request.refile:
        if not is_narrowed:
            raise OrgagentError("--refile needs to know what to move", "add --match or --task")
        yield _TidyStep("refile", _refile_rule(pipeline, request.refile))
    if request.merge:
        # Merging two parents can bring their children's duplicates together.
        yield _TidyStep("merge", tidy_rules.merge, _MOST_MERGE_ROUNDS)
    if request.sort:
        yield _TidyStep("sort", _sort_rule(request.sort.replace(",", " ").split()))
    if request.cookies:
        yield _TidyStep("cookies", tidy_rules.cookies)
    if request.split is not None:
        yield _TidyStep("split", _split_rule(pipeline, request.split))


def _rename_rule(kind: str, pair: str, everywhere: bool) -> TidyRule:
    old, _, new = pair.partition("=")
    if not (old and new):
        raise OrgagentError(f"cannot read {pair!r}", "write it as OLD=NEW")
    return partial(tidy_rules.rename, kind=kind, old=old, new=new, everywhere=everywhere)


def _shift_rule(text: str) -> TidyRule:
    found = _SHIFT.fullmatch(text)
    if not found:
        raise OrgagentError(f"cannot shift by {text!r}", "write it like +3d, -1w, +2m or +1y")
    return partial(tidy_rules.shift, amount=int(found["amount"]), unit=found["unit"] or "d")


def _sort_rule(keys: Sequence[str]) -> TidyRule:
    for key in keys:
        if key not in tidy_rules.SORT_KEYS:
            hint = f"choose among {', '.join(tidy_rules.SORT_KEYS)}"
            raise OrgagentError(f"cannot sort by {key!r}", hint)
    return partial(tidy_rules.sort, keys=keys)


def _refile_rule(pipeline: RulePipeline, target: str) -> TidyRule:
    """The target is found when the rule runs, since earlier rules may have moved it."""

    def to_task(context: Context, tasks: list[Task]) -> Output:
        return tidy_rules.refile(context, tasks, find_task(context.forest, target), "")

    file_name, _, heading = target.partition("::")
    if not file_name.lower().endswith(".org"):
        return to_task
    path = Path(file_name).expanduser().resolve()
    title = heading.lstrip("* ")
    pipeline.add_files([path])

    def to_file(context: Context, tasks: list[Task]) -> Output:
        file = context.forest.files[path]
        for headline in file.nodes[1:]:
            if title and headline.name == title:
                return tidy_rules.refile(context, tasks, headline, "")
        # The rule makes the heading, if one was named.
        return tidy_rules.refile(context, tasks, file.root, title)

    return to_file


def _split_rule(pipeline: RulePipeline, more_than: int) -> TidyRule:
    def split(context: Context, tasks: list[Task]) -> Output:
        destinations = tidy_rules.split_files(tasks, more_than)
        pipeline.add_files(list(destinations.values()))
        # The context that we were given lacks the new files.
        return tidy_rules.split(pipeline.context(), destinations)

    return split
