"""For skills: propose what to do about tasks that look done, obsolete, repeated or stale.

Each such suspicion is called a doubt. These proposals are guesses: no autonomy setting applies
them automatically, and nor does `--apply`. Many doubts of one kind share one proposal, so that one
decision settles them all.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice

from orgagent.api.context import Context, RunOptions
from orgagent.api.results import Finding, evidence, finding, propose
from orgagent.change.operations.add_dependency import AddDependency
from orgagent.change.operations.add_tasks import AddTasks, Step
from orgagent.change.operations.in_place import AddNote, SetDate, SetState
from orgagent.change.operations.merge import why_not_merged
from orgagent.change.operations.move import Merge, Move
from orgagent.change.proposal import AnyOperation, Proposal
from orgagent.change.refs import ref
from orgagent.errors import Refused
from orgagent.git.history import GitHistory
from orgagent.org.timestamps import REPEATING
from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.doubts import MOST_HEADLINES_TO_COMPARE, Doubt, Remedy, find_doubts
from orgagent.plan.doubts.waits import RELEASED, said_to_block, waits_for_more
from orgagent.plan.forest import Forest
from orgagent.plan.git_dates import DatesOf, without_git
from orgagent.plan.keywords import spelling
from orgagent.plan.log_notes import NoteKind
from orgagent.plan.status import DELIVERED, Status
from orgagent.plan.task import Task
from orgagent.text.words import counted

__all__ = [
    "Doubt",
    "Remedy",
    "as_finding",
    "doubts_in",
    "propose_remedies",
    "said_to_block",
    "waits_for_more",
]

_READY_TASKS = 3
_FEWEST_IN_BULK = 4
# Nobody can review more at once. The next audit proposes the rest.
_MOST_IN_BULK = 100
_MOST_PAIRS = 25
# Each of these concerns a pair of tasks or one title, and has to be read by itself.
_SINGLY = (Remedy.MERGE, Remedy.DEPEND, Remedy.HOLD, Remedy.CLARIFY, Remedy.SPLIT, Remedy.SCHEDULE)
_MOST_SINGLY = 10
_MOST_DAYS_LATE = 365  # for work that is still worth a place on today's list
_IN_COMMON = {
    "looks-done": "look done",
    "left-open": "have only closed tasks under them",
    "not-delivered": "are marked done, but were not delivered",
    "done-with-open": "are marked done, with open tasks under them",
    "obsolete": "are superseded or dropped",
    "unstated-dependency": "wait for work that is done",
    "duplicate": "repeat other tasks",
    "dead-branch": "are no longer needed",
    "stale": "have stood still for long",
}
_STATUS_AFTER: dict[Remedy, Status] = {
    Remedy.CLOSE: "done",
    Remedy.REOPEN: "open",
    Remedy.HOLD: "waiting",
}


def doubts_in(context: Context, tasks: Sequence[Task], minor_too: bool = False) -> list[Doubt]:
    """Find the doubts about some of the headlines in scope, and if asked, the minor ones."""
    files = list(context.forest.files.values())
    ready: list[Task] = []
    dates_of: DatesOf = without_git
    if context.options_as(RunOptions).only_findings:
        # An editor asks after each edit, and must not wait while a great many titles are compared.
        own = dict.fromkeys(root.file for root in context.scope)
        files = [file for file in own if len(file.nodes) <= MOST_HEADLINES_TO_COMPARE]
    else:
        ready += islice(context.timeline.ready(context.scope, context.now), _READY_TASKS)
        history = GitHistory(context.forest)
        history.read({task.file for task in tasks})
        dates_of = history.dates
    stale_days = context.config.stale_days
    found = find_doubts(context.forest, tasks, context.today, stale_days, files, ready, dates_of)
    return found if minor_too else [doubt for doubt in found if not doubt.is_minor]


def as_finding(doubt: Doubt) -> Finding:
    """Report a doubt, with the headline that shows it."""
    witness = doubt.other or doubt.task
    text = doubt.other.name if doubt.other else doubt.message
    proof = (evidence(witness, text),)
    return finding(
        doubt.rule, doubt.task, doubt.message, severity="note", evidence=proof, minor=doubt.is_minor
    )


def propose_remedies(context: Context, doubts: Iterable[Doubt]) -> Iterator[Proposal]:
    """Propose to settle the doubts: singly, or in bulk where many have one rule and one remedy."""
    kinds: dict[tuple[str, Remedy, bool], list[Doubt]] = defaultdict(list)
    # The command applies --match to a proposal's first task only, so it is applied to each here.
    matches = context.options.get("matches")
    for doubt in doubts:
        if not matches or matches(doubt.task):
            kinds[doubt.rule, doubt.remedy, doubt.is_minor].append(doubt)
    for (_, remedy, _), alike in kinds.items():
        planned = ((doubt, _operations(context, doubt)) for doubt in alike)
        fixes = dict(islice((fix for fix in planned if fix[1]), _most_at_once(alike[0])))
        fewest = _MOST_SINGLY + 1 if remedy in _SINGLY else _FEWEST_IN_BULK
        if len(fixes) >= fewest:
            yield _proposal(context, fixes)
        else:
            for doubt, operations in fixes.items():
                yield _proposal(context, {doubt: operations})


def _most_at_once(doubt: Doubt) -> int:
    """How many doubts of this one's kind get a remedy in one audit."""
    # One day has no room for more late work, and weak evidence must be read pair by pair.
    if doubt.remedy is Remedy.SCHEDULE or (doubt.is_minor and doubt.remedy in _SINGLY):
        return _MOST_SINGLY
    return _MOST_PAIRS if doubt.rule == "duplicate" else _MOST_IN_BULK


def _proposal(context: Context, fixes: dict[Doubt, list[AnyOperation]]) -> Proposal:
    first = next(iter(fixes))
    reason = first.message
    if len(fixes) > 1:
        in_common = _IN_COMMON[first.rule]
        if first.remedy in (Remedy.DEPEND, Remedy.HOLD):
            in_common = "wait for another in words only"
        reason = f"it and {counted(len(fixes) - 1, 'other task')} {in_common}"
    operations = []
    facts = []
    proof = []
    for doubt, own in fixes.items():
        operations += own
        proof.append(evidence(doubt.task, f"{doubt.task.name}: {doubt.message}"))
        # A task in an archive cannot be found again, so the proposal cannot rest on it.
        if doubt.other and doubt.other.file.path in context.forest.files:
            facts.append(ref(doubt.other))
    action = first.remedy.value
    return propose(action, first.task, reason, operations, facts, evidence=tuple(proof), guess=True)


def _operations(context: Context, doubt: Doubt) -> list[AnyOperation]:
    """The edits that settle one doubt. There are none where its file or the scope forbids them."""
    task, other = doubt.task, doubt.other
    if task.is_protected or not _is_within(task, context.roots):
        return []
    note = f"{doubt.message[0].upper()}{doubt.message[1:]}."
    if doubt.rule == "done-with-open":
        return _reopen(context, task, note)
    if status := _STATUS_AFTER.get(doubt.remedy):
        # Closing a task logs nothing, or our words would pass for its outcome.
        logged = "" if status == "done" else note
        return [SetState(ref(task), status, logged)] if _can_be(task, status) else []
    match doubt.remedy:
        case Remedy.CANCEL:
            return _cancel(context, task, doubt.message)
        case Remedy.MERGE if other:
            return _merge(context, doubt, other, _is_within(other, context.roots))
        case Remedy.DEPEND if other and (other.id or not other.is_protected):
            return [AddDependency(ref(task), ref(other))]
        case Remedy.RELEASE if other:
            return [AddNote(ref(task), f"{RELEASED} {other.label(task)}, which is done.")]
        case Remedy.CHASE:
            return [SetDate(ref(task), "SCHEDULED", context.today, all_day=not task.repeats)]
        case Remedy.SCHEDULE:
            return _schedule(context, task)
        case Remedy.PARK:
            return _park(task, doubt.message)
        case Remedy.SPLIT:
            return [AddTasks(ref(task), tuple(map(Step, doubt.parts)))]
        case Remedy.CLARIFY:
            return [
                AddTasks(ref(task), (Step(f"Decide the first step and the end of: {task.name}"),))
            ]
    return []


def _is_within(task: Task, roots: Collection[Task]) -> bool:
    return any(node in roots for node in task.lineage())


def _can_be(task: Task, status: Status) -> bool:
    """Whether its file has a way to write the status."""
    try:
        spelling(task, status)
    except Refused:
        return False
    return True


def _reopen(context: Context, top: Task, note: str) -> list[AnyOperation]:
    """Reopen a done task, and the done ones between it and the open tasks under it."""
    over_open_work = [task for task in context.forest.active(top) if task.open_below]
    done = [task for task in over_open_work if task.status in DELIVERED]
    if any(task.is_protected or not _can_be(task, "open") for task in done):
        return []
    inner = [SetState(ref(task), "open") for task in done if task is not top]
    return [SetState(ref(top), "open", note), *inner]


def _cancel(context: Context, top: Task, reason: str) -> list[AnyOperation]:
    """Cancel a task and, if it is open, the open tasks under it."""
    below = [task for task in context.forest.active(top)[1:] if top.is_open and task.is_open]
    for task in (top, *below):
        if task.repeats or task.is_protected or task.is_clocked_in:
            return []
    if not _can_be(top, "cancelled"):
        return []
    with_it = NoteKind.CANCELLED_WITH.note
    return [
        SetState(ref(top), "cancelled", NoteKind.CANCELLED.note(f"{reason}.")),
        *(SetState(ref(task), "cancelled", with_it(f"{top.label(task)}.")) for task in below),
    ]


def _merge(context: Context, doubt: Doubt, keeper: Task, is_in_scope: bool) -> list[AnyOperation]:
    """Leave one open task where there were two.

    Siblings of one title become one entry. Otherwise the copy keeps its own words and is cancelled,
    and its open subtasks go to the task that stays.
    """
    task = doubt.task
    may_write = is_in_scope and not keeper.is_protected
    if may_write and not why_not_merged(task, keeper):
        return [Merge(ref(task), ref(keeper))]
    # To cancel it would free what waits for it, though the work is still to do.
    if task in context.forest.derived(_awaited) or not _can_be(task, "cancelled"):
        return []
    shares_text = may_write and task.quotable_in(keeper) and keeper.quotable_in(task)
    subtasks = [child for child in task.children if child.is_open or child.open_below]
    if task.is_clocked_in or (subtasks and not shares_text):
        return []
    operations: list[AnyOperation] = [Move(ref(child), ref(keeper)) for child in subtasks]
    operations.append(
        SetState(ref(task), "cancelled", NoteKind.CANCELLED.note(f"{doubt.message}."))
    )
    if shares_text and task.body.strip():
        where = "" if task.file is keeper.file else f" in {task.file.path.name}"
        operations.append(AddNote(ref(keeper), f'See also the notes of "{task.name}"{where}.'))
    return operations


def _schedule(context: Context, late: Task) -> list[AnyOperation]:
    """Put a late task on today's list: of a project, its next step. The deadline stays."""
    deadline = late.day("DEADLINE")
    if deadline and (context.today - deadline).days > _MOST_DAYS_LATE:
        return []
    if not any(map(context.timeline.is_ready, late.subtree)):
        return []
    task = late
    if late.open_below:
        task = next(context.timeline.ready([late], context.now), late)
    # To move a repeating SCHEDULED would shift every later round too.
    if task.is_protected or REPEATING.search(task.planning.get("SCHEDULED", "")):
        return []
    return [SetDate(ref(task), "SCHEDULED", context.today, all_day=True)]


def _awaited(forest: Forest) -> set[Task | None]:
    stated = forest.derived(DependencyGraph).stated
    return {need.target for needs in stated.values() for need in needs}


def _park(task: Task, reason: str) -> list[AnyOperation]:
    """Set it aside, or with no keyword for that, put it back among the tasks not yet started."""
    status: Status = "someday" if _can_be(task, "someday") else "open"
    if not _can_be(task, status):
        return []
    operations: list[AnyOperation] = []
    note = f"Parked: {reason}."
    for which in ("SCHEDULED", "DEADLINE"):
        if day := task.day(which):
            operations.append(SetDate(ref(task), which, None))
            if str(day) not in note:
                note += f" Its {which} date was {day}."
    return [*operations, SetState(ref(task), status, note)]
