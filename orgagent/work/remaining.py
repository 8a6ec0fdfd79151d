"""Sum up what is left of a plan when no task can be handed out, and say what holds it up."""

from typing import NamedTuple

from orgagent.agent.awaiting_review import FOR_REVIEW
from orgagent.plan.failures import failures
from orgagent.plan.forest import Forest
from orgagent.plan.identity import locate
from orgagent.plan.log_notes import NoteKind
from orgagent.plan.outcomes import latest_note, note_text
from orgagent.plan.public_view import public_view
from orgagent.plan.reasons import Reasons
from orgagent.plan.task import Task
from orgagent.plan.verification import checks_of
from orgagent.work.dispatcher import Dispatcher
from orgagent.work.policy import unjudged_attempt
from orgagent.work.results import tasks_in_review
from orgagent.work.run_context import RunContext
from orgagent.work.steps import active_tasks, is_startable, is_unwanted, workers_of

# The states for which `work` has advice.
FAILED = "failed"
TO_REVIEW = "to review"

# What `latest_note` leaves of the opening of a note by which we blocked a task.
_OUR_BLOCK = NoteKind.BLOCKED_BY_WORK.note("").removeprefix(NoteKind.BLOCKED.note(""))


class Holdup(NamedTuple):
    """An open task that others wait for, with its state and the reason in words for the user."""

    task: Task
    state: str
    reason: str


class Remaining(NamedTuple):
    """How many tasks are open, and which of them hold the rest up."""

    open: int
    holdups: list[Holdup]


def remaining_work(context: RunContext, dry_run: bool = False) -> Remaining:
    """What is left of the plan. A dry run also lists the tasks that could run, and how."""
    forest, scope = context.plan()
    if not context.for_agent:  # the owner may hear of private tasks
        forest = forest.original
        scope = [top.original for top in scope]
    survey = _Survey(context, forest, dry_run)
    count = 0
    visible = []
    holdups = []
    for task in active_tasks(forest, scope):
        if not task.is_open or is_unwanted(task):
            continue
        # A repeating task is never closed, so it keeps a plan unfinished only while it is stuck.
        if not task.repeats or task.status in ("failed", "waiting"):
            count += 1
        if task.is_placeholder:
            continue
        visible.append(task)
        if holdup := survey.holdup_at(task):
            holdups.append(holdup)
    if count and not holdups:
        holdups = _explain_first_leaf(context, forest, visible)
    return Remaining(count, holdups)


def _explain_first_leaf(context: RunContext, forest: Forest, tasks: list[Task]) -> list[Holdup]:
    """With nothing stuck, the plan waits for a date or for work outside it. Say which."""
    leaves = [task for task in tasks if not task.open_below]
    if not leaves:
        return []
    first = leaves[0]
    reasons = Reasons(forest, context.session.now(), context.session.config.calendar)
    if reasons.is_ready(first):
        return []
    cause = reasons.account(first, "blocked").relation
    return [Holdup(first, "waiting", cause.text)] if cause else []


class _Survey:
    """Tells the state of each open task, from one reading of the plan and the ledger."""

    def __init__(self, context: RunContext, forest: Forest, dry_run: bool) -> None:
        self._context = context
        self._forest = forest
        self._dry_run = dry_run
        self._settings = context.settings()
        self._times = context.timeline(forest)
        self._in_review = tasks_in_review(context, forest)
        claims = context.ledger.live_claims()
        self._holders = {locate(forest, claim.task): claim.holder for claim in claims}

    def holdup_at(self, task: Task) -> Holdup | None:
        """Why a task is still open, unless it only waits for other tasks."""
        if task.status == "failed":
            attempts = failures(task)
            return Holdup(task, FAILED, note_text(attempts[-1].text) if attempts else "")
        if task.status == "waiting":
            return Holdup(task, "blocked", latest_note(task).removeprefix(_OUR_BLOCK))
        if task in self._in_review:
            return Holdup(task, TO_REVIEW, latest_note(task).removeprefix(FOR_REVIEW))
        if holder := self._holders.get(task):
            reason = "you hold it" if holder == self._context.holder else f"{holder} holds it"
            return Holdup(task, "running", reason)
        if self._times.is_ready(task) and public_view(self._forest).own(task).is_protected:
            return Holdup(task, "for a person", "it is closed to agents")
        if not is_startable(task, self._times):
            return None
        if unjudged_attempt(self._context.history(task)):
            return Holdup(task, "unknown", "it will be verified before it is run again")
        if self._context.for_agent:
            return None  # it needs no worker, and may take the task at its next call
        workers = workers_of(task, self._settings)
        if not (workers or checks_of(task) or task.tasks_below):
            reason = "it has no ACTION, and no worker is bound to the name default"
            return Holdup(task, "for a person", reason)
        return self._preview(task, workers) if self._dry_run else None

    def _preview(self, task: Task, workers: list[str]) -> Holdup:
        """What a run would do with a task that can be started."""
        settings = self._settings
        dispatcher = Dispatcher(self._context)
        if reason := dispatcher.obstacle(self._forest, task, settings, with_worker=bool(workers)):
            return Holdup(task, "would be blocked", reason)
        commands = [settings.workers[workers[0]]] if workers else []
        for name in checks_of(task):
            if check := settings.check(name):
                commands.append(check.run)
        return Holdup(task, "would run", "; then ".join(commands))
