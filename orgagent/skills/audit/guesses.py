"""Add guesses about tasks, such as "looks done", to the audit without reporting a fact twice.

The guesses are the doubts from `plan.doubts`: places where a task's text disagrees with its keyword
or dates.
"""

from collections.abc import Collection, Sequence

from orgagent.api import Context, Finding, Output, Proposal
from orgagent.api.doubts import Doubt, Remedy, as_finding, propose_remedies
from orgagent.skills.audit.parents import has_only_a_first_step

# These are no more true at a milestone than on the day before.
_NOT_NEWS = ("stale", "vague")
# What a doubt about a task makes it needless to say of that task.
_REPLACED = {
    "stale": ("overdue", "verdict"),
    "obsolete": ("overdue", "verdict", "stuck", "scheduled-late", "left-open"),
    "looks-done": ("overdue", "verdict", "scheduled-late", "left-open"),
}
_REMEDIES = {"left-open": Remedy.CLOSE, "done-with-open": Remedy.REOPEN}
_MORE_REMEDIES = {"overdue": Remedy.SCHEDULE, "dead-branch": Remedy.CANCEL}

_Place = tuple[str, int]


def with_doubts(
    context: Context, results: Sequence[Finding | Proposal], found: Sequence[Doubt]
) -> Output:
    """Yield the results that no doubt replaces, and then the doubts with their proposals."""
    findings = [item for item in results if isinstance(item, Finding)]
    # A task that has a certain proposal needs no guess.
    decided = {
        (item.task.file, item.line)
        for item in results
        if isinstance(item, Proposal) and not item.safe
    }
    decided |= {(item.file, item.line) for item in findings if item.verdict in ("retry", "prune")}
    finished = {(item.file, item.line) for item in findings if item.rule == "left-open"}
    # An editor shows no proposals, so there the warning that a task is overdue serves better.
    late = set()
    if context.options.get("only_findings"):
        late = {(item.file, item.line) for item in findings if item.rule == "overdue"}

    doubts = []
    replaced: dict[_Place, tuple[str, ...]] = {}
    for doubt in found:
        place = (str(doubt.task.file.path), doubt.task.line)
        if place in decided or (context.events and doubt.rule in _NOT_NEWS):
            continue
        if place in finished and doubt.rule not in ("obsolete", "looks-done"):
            continue
        if place in late and doubt.rule == "stale":
            continue
        doubts.append(doubt)
        replaced[place] = _REPLACED.get(doubt.rule, ())

    standing = [
        item for item in findings if item.rule not in replaced.get((item.file, item.line), ())
    ]
    yield from standing
    yield from map(as_finding, doubts)
    yield from (item for item in results if isinstance(item, Proposal))
    # An editor wants the proposals only to tell which of the findings the user has overruled.
    if context.options.get("only_findings") and not context.options.get("has_rejections"):
        return
    if not context.events:
        # A late task can be scheduled whatever else is in doubt about it.
        overdue = [item for item in standing if item.rule == "overdue"]
        others = [item for item in standing if item.rule != "overdue"]
        doubts += _from_structure(context, overdue, decided | finished)
        doubts += _from_structure(context, others, decided.union(replaced))
    yield from propose_remedies(context, doubts)


def _from_structure(
    context: Context, findings: Sequence[Finding], taken: Collection[_Place]
) -> list[Doubt]:
    """That a task is late, or disagrees with its subtasks, is a fact. What to do is a guess."""
    remedies = _REMEDIES | _MORE_REMEDIES if context.options.get("thorough") else _REMEDIES
    doubts = []
    for item in findings:
        if item.rule not in remedies or (item.file, item.line) in taken:
            continue
        file = context.forest.named(item.file)
        if not file:
            continue
        task = file.at_line(item.line)
        remedy = remedies[item.rule]
        if remedy is Remedy.CLOSE and all(node.is_cancelled for node in task.children):
            remedy = Remedy.CANCEL
        if item.rule == "left-open" and has_only_a_first_step(task):
            continue
        is_needless = item.minor or (item.rule == "dead-branch" and not task.is_open)
        if not is_needless:
            doubts.append(Doubt(item.rule, task, item.message.partition(";")[0], remedy))
    return doubts
