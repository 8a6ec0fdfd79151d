"""`RunContext`: access to the plan for `orgagent work` or an agent that is carrying out tasks.

It reads the plan, writes to it and records the reason for each change. The user may edit the plan
at any moment. So it is read again before each decision, and tasks are found again by stored digests
(`Anchor`). If a write was based on outdated text, both the read and the write are repeated.
"""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from orgagent.agent.session import Session
from orgagent.api import AddNote, Proposal, SetState, Task, propose, ref
from orgagent.change.gate import screen
from orgagent.change.journal import Cause, Journal
from orgagent.change.proposal import Actor, AnyOperation
from orgagent.errors import OrgagentError, Refused, Stale
from orgagent.plan.forest import Forest
from orgagent.plan.identity import Anchor, anchor, content, locate
from orgagent.plan.privacy import PRIVATE_TASK
from orgagent.plan.public_view import public_view
from orgagent.plan.status import Status
from orgagent.plan.timeline import Timeline, timeline
from orgagent.text.digest import digest
from orgagent.work.grants import grant_for
from orgagent.work.ledger import Kind, Ledger, RunEvent
from orgagent.work.renames import SAVE_SECONDS, record_renames
from orgagent.workspace.retry import retry_while_busy
from orgagent.workspace.work_settings import WorkSettings

T = TypeVar("T")

SKILL = "work"  # what the journal credits

_STALE_SECONDS = 2


class ScopedPlan(NamedTuple):
    """One reading of the files, and the subtrees in it that the run may work in."""

    forest: Forest
    scope: list[Task]


class RunContext:
    """One holder's access to the plan that it is carrying out, and to the ledger."""

    def __init__(
        self,
        session: Session,
        roots: Sequence[Path],
        *,
        top: Task | None,
        holder: str,
        settings: Callable[[], WorkSettings],
        on_event: Callable[[RunEvent], None],
    ) -> None:
        self.session = session
        # `read` pins its table of renames, so it cannot be the one that a daemon's sessions share.
        session.journal = Journal(session.journal.path.parent)
        self._identities_read: dict[str, str] = {}  # by the paths that files were last read at
        identities = session.journal.identities()
        self._root_identities = [identities.identity_of(root) for root in roots]
        self._root_paths = list(roots)
        self.holder = holder  # the name on its claims
        self.settings = settings  # read anew at each dispatch
        self.on_event = on_event
        self.ledger = Ledger(session.journal)
        self.actor: Actor = "rule"  # on whose word a task is noted, failed or blocked
        self.for_agent = False  # whether the holder is an outside agent, and not the owner's run
        self.cause = Cause(SKILL)
        self.warnings: list[str] = []
        self._top = identities.stored(anchor(top)) if top else None  # what --task named
        # Runs on one plan share a name, so that a resumed run is replayed as one.
        if self._top:
            self.run = digest(self._top.file, self._top.key)
        else:
            self.run = digest(*map(str, roots))

    @property
    def roots(self) -> list[Path]:
        """The files and folders of the plan. A file that was renamed is under its new name."""
        identities = self.session.journal.identities()
        for index, identity in enumerate(self._root_identities):
            path = Path(identities.path_of(identity))
            if path.exists():  # if another file was renamed onto it, that one is the plan now
                self._root_paths[index] = path
        return list(self._root_paths)

    def trusts_agent_with(self, task: Task) -> bool:
        """Whether the holder is an agent that the owner lets close this task on its own word."""
        if not self.for_agent:
            return False
        if self.session.config.autonomy == "full":
            return True
        return self.is_granted(task)

    def is_granted(self, task: Task) -> bool:
        """Whether the owner has given the task's file to agents, with `init`."""
        return grant_for(self.session.journal, task.file.path) is not None

    def read(self) -> Forest:
        """The public view, since what is read here goes to workers and agents."""
        journal = self.session.journal
        journal.pinned_identities = None
        while True:
            identities = journal.identities()
            roots = self.roots
            forest = self.session.read(roots).forest
            # This comes second, so that no file is read under a name that the journal lacks.
            if record_renames(self.session, roots):
                forest = self.session.read(self.roots).forest
            if identities.is_same_table(journal.identities()):
                break
        for path in forest.files:
            self._identities_read[str(path)] = identities.identity_of(path)
        journal.pinned_identities = identities.with_earlier_paths(self._identities_read)
        return public_view(forest)

    def after_renames(self, wanted: Anchor) -> Anchor:
        """An anchor from an earlier reading, with the path that its file has in the latest."""
        identities = self.session.journal.identities()
        return identities.current(identities.stored(wanted))

    def read_after_save(self) -> Forest:
        """Wait for a save to end, and read again. Do this before acting on what seems missing."""
        time.sleep(SAVE_SECONDS)
        return self.read()

    def read_with(self, wanted: Anchor) -> Forest:
        """The public view, read a second time if a task is missing from it."""
        forest = self.read()
        if locate(forest, self.after_renames(wanted)) is None:
            return self.read_after_save()
        return forest

    def find(self, wanted: Anchor) -> Task | None:
        """A task as it now reads, or None if it is gone."""
        forest = self.read_with(wanted)
        return locate(forest, self.after_renames(wanted))

    def plan(self) -> ScopedPlan:
        """The files as they are now, and the subtrees to work in."""
        if self._top is None:
            forest = self.read()
            return ScopedPlan(forest, forest.roots)
        forest = self.read()
        if locate(forest, self._current_top()) is None:
            forest = self.read_after_save()
        top = locate(forest, self._current_top())
        if top is None:
            raise OrgagentError(
                "the task that was being worked on is gone", "name it again", self._top.file
            )
        self._top = self.session.journal.identities().stored(anchor(top))
        return ScopedPlan(forest, [top])

    def _current_top(self) -> Anchor:
        assert self._top
        return self.session.journal.identities().current(self._top)

    def timeline(self, forest: Forest) -> Timeline:
        """What is ready and urgent, by this session's clock and calendar."""
        return timeline(forest, self.session.now(), self.session.config.calendar)

    def history(self, task: Task) -> list[RunEvent]:
        """The task's events from all runs, oldest first."""
        return self.ledger.history(str(task.file.path), task.key)

    def claim_expiry(self) -> float | None:
        """When a claim that this holder makes or renews now will lapse."""
        if not self.for_agent:
            return None
        return time.time() + self.settings().claim_seconds

    def record(self, kind: Kind, task: Task, text: str, **fields: Any) -> RunEvent:
        """Add an event to the ledger, and tell the listener. `fields` are those of RunEvent."""
        title = task.name
        if task.is_private:
            # A worker's words on a task that has become private are private too.
            title = PRIVATE_TASK
            text = ""
        fields.setdefault("content", content(task))
        event = RunEvent(
            kind=kind,
            time=self.session.now(),
            by=self.holder,
            file=str(task.file.path),
            line=task.line,
            task=task.key,
            title=title,
            text=text,
            **fields,
        )
        self.ledger.record(self.run, event)
        self.on_event(event)
        return event

    def write(
        self, task: Task, status: Status | None, note: str, more: Sequence[AnyOperation] = ()
    ) -> Task:
        """Give a task a note, and perhaps a status, and return it as it then reads.

        Raises Stale if it is no longer as it was read.
        """
        note = self.encodable(task, note)
        operation = SetState(ref(task), status, note) if status else AddNote(ref(task), note)
        actor = "rule" if status == "done" else self.actor  # only a check finishes a task
        operations = [*more, operation]
        proposal = propose("report", task, note, operations, basis=note, skill=SKILL, actor=actor)
        self.apply([proposal])
        return self.find(anchor(task)) or task

    def encodable(self, task: Task, text: str) -> str:
        """A worker's words, with "?" for each character that the task's file cannot hold."""
        if text.isascii():
            return text
        encoding = self.session.workspace.document(task.file.path).read().format.encoding
        return text.encode(encoding, "replace").decode(encoding)

    def require_writing(self) -> None:
        """Refuse to go on if the owner allows no change without review."""
        if self.session.config.autonomy == "propose":
            raise Refused(
                "autonomy is `propose`, so no result could be written",
                "its owner can set it to `safe`",
            )

    def apply(self, proposals: Sequence[Proposal], reviewed: bool = False) -> None:
        """Write proposals, and raise the gate's first refusal.

        `reviewed` is for a change that the owner has allowed beforehand.
        """
        self.require_writing()
        screened, _ = self.session.apply(self.roots, proposals, self.cause, reviewed)
        for proposal, error in screened.refused:
            raise self.public_refusal(proposal, error, reviewed)

    def queue(self, proposal: Proposal) -> None:
        """Leave a proposal for the owner to review."""
        self.session.journal.queue([proposal], self.cause, self.roots)

    def public_refusal(
        self, proposal: Proposal, error: OrgagentError, reviewed: bool
    ) -> OrgagentError:
        """A refusal in words that give nothing private away.

        The gate judges by the whole plan. Its reason is passed on only if the public view leads to
        the same reason.
        """
        view = self.read()
        if view.original is view:
            return error
        # The gate compares dependencies before and after, so both must be read from the same text.
        reread = view.with_files([])
        now = self.session.wall_clock()
        screened = screen(reread, [proposal], now, reviewed, self.session.config.team)
        if any(str(again) == str(error) for _, again in screened.refused):
            return error
        cause = f"refused: the change involves {PRIVATE_TASK}"
        return type(error)(cause, "only the plan's owner can make it")

    def must_withhold(self, forest: Forest) -> bool:
        """Whether words that were made from the whole plan must be kept from the holder."""
        return self.for_agent and public_view(forest) is not forest.original


def retry_if_stale(work: Callable[[], T]) -> T:
    """Do work that reads the plan and then writes to it, again if someone got in between.

    A locked file is not waited for here: the write itself has done that already.
    """
    return retry_while_busy(work, _STALE_SECONDS, errors=(Stale,))
