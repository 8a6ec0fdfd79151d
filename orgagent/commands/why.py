"""`why`: explain a task or a proposal, citing a file, a rule or the journal for each sentence."""

from collections.abc import Sequence
from datetime import date
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

from orgagent.agent.awaiting_review import AWAITS_REVIEW, awaiting_review
from orgagent.agent.session import Session
from orgagent.commands.render.display import Display
from orgagent.commands.render.explanation import show_sentences
from orgagent.commands.shared.base import OneTask, Result, Selecting, flag, select
from orgagent.errors import OrgagentError
from orgagent.git.history import GitHistory
from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.doubts import doubts_about
from orgagent.plan.explanation import (
    Account,
    Citation,
    Fact,
    Mode,
    Sentence,
    at,
    plan_sentences,
    with_caveats,
)
from orgagent.plan.forest import Forest
from orgagent.plan.git_dates import GitDates
from orgagent.plan.outcomes import closed_on
from orgagent.plan.reasons import Reasons
from orgagent.plan.task import Task

if TYPE_CHECKING:  # most questions never open the journal
    from orgagent.change.journal import Item, JournalEntry

About = Literal["blocked", "urgent", "next", "changed"]
_EARLIER_CHANGES = 5
_FROM_GIT = "git history"
_LATELY = 30  # days


class Why(Result):
    """An explanation."""

    about: str  # the question that was answered: an `About`, or "proposed"
    mode: Mode
    moves: list[Sentence]
    waits_for: list[str] = []  # with `only_trouble`, the titles of what blocks the task

    def show(self, out: Display, request: Any) -> None:
        show_sentences(out, self.moves)


class WhyRequest(Selecting, frozen=True, kw_only=True):
    """The flags of `why`. With no --task, it explains the first task, ready if any is."""

    task: OneTask = None
    mode: Annotated[Mode, flag("How much to say; explain by default.")] = "explain"
    about: Annotated[
        About | None, flag("The question; by default the one that fits the task's state.")
    ] = None
    proposal: Annotated[int | None, flag("Explain this proposal from `orgagent review`.", "N")] = (
        None
    )
    only_trouble: bool = False  # for an editor: no sentences unless it is blocked or at risk


def why(session: Session, request: WhyRequest) -> Why:
    """Explain why a task is blocked, urgent, next or was changed."""
    if request.proposal is not None:
        account = _why_proposed(session, request.paths, request.proposal)
        return _answer("proposed", account, request.mode)

    selection = select(session, request)
    if request.only_trouble and request.task:
        return _only_trouble(session, selection.forest, selection.scope[0], request.mode)
    reasons = Reasons(selection.forest, session.now(), session.config.calendar)
    if request.task:
        result = _explain(
            session, selection.forest, reasons, selection.scope[0], request.mode, request.about
        )
    elif task := next(reasons.times.ready(selection.scope, session.now()), None):
        result = _explain(
            session, selection.forest, reasons, task, request.mode, request.about or "next"
        )
    elif task := _first_open_task(selection.forest, selection.scope):
        result = _explain(session, selection.forest, reasons, task, request.mode, request.about)
    else:
        raise OrgagentError("no task is open", "name one with --task to hear of its changes")
    result.warnings = selection.warnings
    return result


def _first_open_task(forest: Forest, scope: Sequence[Task]) -> Task | None:
    for root in scope:
        for task in forest.active(root):
            if task.is_open and not task.open_below:
                return task
    return None


def _only_trouble(session: Session, forest: Forest, task: Task, mode: Mode) -> Why:
    from orgagent.commands.shared.trouble import trouble_with  # it brings in the day planner

    trouble = trouble_with(forest, task, session.now(), session.config.team)
    if trouble is None:
        return Why(about="next", mode=mode, moves=[])
    answer = _answer(trouble.topic, trouble.account, mode)
    answer.waits_for = trouble.waits_for
    return answer


def why_task(
    session: Session, forest: Forest, task: Task, mode: Mode, about: About | None = None
) -> Why:
    """`why`, for a caller that has found the task already."""
    reasons = Reasons(forest, session.now(), session.config.calendar)
    return _explain(session, forest, reasons, task, mode, about)


def _explain(
    session: Session, forest: Forest, reasons: Reasons, task: Task, mode: Mode, about: About | None
) -> Why:
    """Answer the question `about`, or else the one that fits the task's state."""
    if about == "changed":
        return _answer(about, _why_changed(session, task) or _never_changed(task), mode)
    # Of a closed task, the likeliest question is why orgagent closed it. But the journal's reasons
    # are made from the whole plan, and so may hold private text.
    if not about and task.is_closed and not session.shared:
        account = _why_changed(session, task)
        if account:
            return _answer("changed", account, mode)
    topic = about or reasons.topic(task)
    account = reasons.account(task, topic, mode == "example")
    history = GitHistory(forest)
    reported = awaiting_review(session, forest)
    caveats = _caveats(session, history, forest, task, reported)
    if past := _from_git(task, history.dates(task), session.now().date()):
        account.supports.append(past)
        # Its past says more than that it can be started, if there is room for only one.
        if mode == "explain" and topic == "next" and not caveats:
            account.closure = None
            account.supports = [past]
    answer = _answer(topic, account, mode)
    # It is no advice to start what has been reported done.
    places = set(map(at, reported))
    answer.moves = [
        each for each in answer.moves if each.move != "closure" or places.isdisjoint(each.sources)
    ]
    answer.moves = with_caveats(answer.moves, caveats, mode)
    return answer


def _from_git(task: Task, dates: GitDates, today: date) -> Fact | None:
    """What the commits show of a task's past, and its own text does not."""
    if task.is_closed:
        if not dates.closed or closed_on(task):
            return None
        return Fact(f"it was closed on {dates.closed}", at(task), _FROM_GIT)
    if not task.is_open:
        return None
    clauses = []
    if dates.added and "CREATED" not in task.properties:
        clauses.append(f"was added on {dates.added}")
    if dates.postponed:
        times = "once" if len(dates.postponed) == 1 else f"{len(dates.postponed)} times"
        clauses.append(f"has been put off {times}")
    if task.status != "open" and dates.keyword_since and dates.keyword_since != dates.added:
        at_least = "at least " if dates.is_as_imported else ""
        clauses.append(f"has been {task.keyword} {at_least}since {dates.keyword_since}")
    elif dates.touched and (today - dates.touched).days > _LATELY and not task.children:
        since = "since" if dates.touched == dates.added and clauses else f"since {dates.touched}"
        clauses.append(f"has not changed {since}")
    if len(clauses) > 2:
        clauses = [", ".join(clauses[:-1]), clauses[-1]]
    return Fact(f"it {' and '.join(clauses)}", at(task), _FROM_GIT) if clauses else None


def _caveats(
    session: Session, history: GitHistory, forest: Forest, task: Task, reported: set[Task]
) -> list[Sentence]:
    """What the keywords do not show: a result that awaits review, and doubts from the notes."""
    caveats = []
    if reported:
        needs = forest.derived(DependencyGraph).prerequisites(task)
        for other in dict.fromkeys([task, *(need.target for need in needs)]):
            if other and other in reported:
                text = f'"{other.name}" was {AWAITS_REVIEW}.'
                caveats.append(Sentence("support", text, (at(other),)))
    today = session.now().date()
    for doubt in doubts_about(forest, task, today, session.config.stale_days, history.dates):
        sources = (at(task), Citation(rule=doubt.rule))
        caveats.append(Sentence("support", f"But {doubt.message}.", sources))
    return caveats


def _answer(about: str, account: Account, mode: Mode) -> Why:
    return Why(about=about, mode=mode, moves=plan_sentences(account, mode))


def _why_proposed(session: Session, paths: tuple[str, ...], number: int) -> Account:
    # The queue brings in the skills and the gate, which no other question needs.
    from orgagent.commands.shared.review_queue import read_queue

    item = read_queue(session, paths).items.get(number)
    if item is None:
        raise OrgagentError(f"proposal {number} is not waiting", "see `orgagent review`")
    return item.shown.account


class _TaskChange(NamedTuple):
    """The item of a journal entry that concerns one task."""

    entry: "JournalEntry"
    item: "Item"

    @property
    def source(self) -> Citation:
        return Citation(change=self.entry.change)


def _never_changed(task: Task) -> Account:
    return Account(Fact(f'orgagent has not changed "{task.name}"', at(task), "the journal"))


def _why_changed(session: Session, task: Task) -> Account | None:
    """The journal's account of the latest change to the task, or None if it has none."""
    changes = _changes_to(session, task)
    if not changes:
        return None
    latest, *earlier = changes
    entry, item = latest
    when = entry.record.time.date()
    origin = f"it was proposed by {_author(item)}, and the occasion was: {entry.record.cause.text}"
    history = [
        Fact(f"before that, {each.item.action}: {each.item.reason}", each.source)
        for each in earlier
    ]
    return Account(
        Fact(f'"{task.name}" was changed on {when} ({item.action})', at(task)),
        Fact(item.reason, latest.source),
        [Fact(origin, latest.source)],
        history,
        Fact(f"`orgagent undo --change {entry.change}` takes it back", latest.source),
    )


def _changes_to(session: Session, task: Task) -> list[_TaskChange]:
    """The latest few changes to the task that have not been undone, newest first."""
    file = str(task.file.path)
    ancestor_keys = {node.key for node in task.lineage() if node.level}
    found = []
    for entry in session.journal.entries(latest_only=True):
        if entry.kind not in ("apply", "redo") or file not in entry.record.files:
            continue
        for item in entry.record.items:
            # What was pruned with an ancestor is journalled under that ancestor.
            pruned_above = item.action == "prune" and item.task in ancestor_keys
            if item.file == file and (item.task == task.key or pruned_above):
                found.append(_TaskChange(entry, item))
        if len(found) > _EARLIER_CHANGES:
            break
    return found


def _author(item: "Item") -> str:
    if item.model:
        return item.model
    if item.actor == "user":
        return "you"
    return f"the {item.skill or 'built-in'} rules"
