"""A plan that is being carried out: reading it as it is now, writing to it, and recording why."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from orgagent.agent.session import Session
from orgagent.api import AddNote, Proposal, SetState, Task, propose, ref
from orgagent.change.gate import screen
from orgagent.change.journal import Cause
from orgagent.change.proposal import Actor, AnyOperation
from orgagent.errors import OrgagentError, Refused, Stale
from orgagent.plan.forest import Forest
from orgagent.plan.identity import Anchor, anchor, content, locate
from orgagent.plan.privacy import PRIVATE_TASK
from orgagent.plan.public_view import public_view
from orgagent.plan.status import Status
from orgagent.plan.timeline import Timeline, timeline
from orgagent.text.digest import digest
from orgagent.work.ledger import Kind, Ledger, RunEvent
from orgagent.workspace.work_settings import WorkSettings

T = TypeVar("T")

SKILL = "work"  # what the journal credits

_SAVE_TAKES = 0.3  # an editor that saves in place leaves the file cut short for a moment
_TRIES = 20


class RunContext:
    def __init__(
        self,
        session: Session,
        roots: Sequence[Path],
        top: Task | None,
        holder: str,
        settings: Callable[[], WorkSettings],
        tell: Callable[[RunEvent], None] = lambda _: None,
    ) -> None:
        self.session, self.roots, self.holder, self.tell = session, roots, holder, tell
        self.settings = settings  # read anew at each dispatch
        self.ledger = Ledger(session.journal)
        self.actor: Actor = "rule"  # on whose word a task is noted, failed or blocked
        self.for_agent = False  # whether events and warnings go to an agent, and not to the owner
        self.cause = Cause(SKILL)
        self.warnings: list[str] = []
        self._top = anchor(top) if top else None
        self.run = digest(*((self._top.file, self._top.key) if self._top else map(str, roots)))

    def read(self) -> Forest:
        """The public view, since what is read here goes to workers and agents."""
        return public_view(self.session.read(self.roots).forest)

    def timeline(self, forest: Forest) -> Timeline:
        return timeline(forest, self.session.now(), self.session.config.calendar)

    def find(self, wanted: Anchor) -> tuple[Forest, Task | None]:
        forest = self.read()
        if locate(forest, wanted) is None:
            forest = self.read_again()
        return forest, locate(forest, wanted)

    def read_again(self) -> Forest:
        """For before acting on something that is missing."""
        time.sleep(_SAVE_TAKES)
        return self.read()

    def plan(self) -> tuple[Forest, list[Task]]:
        """The files as they are now, and the subtrees to work in."""
        if self._top is None:
            return (forest := self.read()), forest.roots
        forest, top = self.find(self._top)
        if top is None:
            raise OrgagentError(
                "the task that was being worked on is gone", "name it again", self._top.file
            )
        self._top = anchor(top)
        return forest, [top]

    def history(self, task: Task) -> list[RunEvent]:
        return self.ledger.history(str(task.file.path), task.key)

    def record(self, kind: Kind, task: Task, text: str, **more: Any) -> RunEvent:
        # A worker's words on a task that has become private are private too.
        title, text = (PRIVATE_TASK, "") if task.is_private else (task.name, text)
        place = str(task.file.path), task.line, task.key, title
        more = {"content": content(task)} | more
        event = RunEvent(kind, self.session.now(), self.holder, *place, text, **more)
        self.ledger.record(self.run, event)
        self.tell(event)
        return event

    def write(
        self, task: Task, status: Status | None, note: str, more: Sequence[AnyOperation] = ()
    ) -> Task:
        """Give it a note, and perhaps a status. Raises Stale if it is no longer as it was read."""
        note = self.writable(task, note)
        operation = SetState(ref(task), status, note) if status else AddNote(ref(task), note)
        actor = "rule" if status == "done" else self.actor  # only a check finishes a task
        self.apply(
            [
                propose(
                    "report", task, note, [*more, operation], basis=note, skill=SKILL, actor=actor
                )
            ]
        )
        return self.find(anchor(task))[1] or task

    def writable(self, task: Task, text: str) -> str:
        """A worker may print what the file's encoding cannot hold."""
        if text.isascii():
            return text
        encoding = self.session.workspace.document(task.file.path).read().format.encoding
        return text.encode(encoding, "replace").decode(encoding)

    def require_writing(self) -> None:
        if self.session.config.autonomy == "propose":
            raise Refused(
                "autonomy is `propose`, so no result could be written",
                "its owner can set it to `safe`",
            )

    def apply(self, proposals: Sequence[Proposal]) -> None:
        self.require_writing()
        screened, _ = self.session.apply(self.roots, proposals, self.cause, reviewed=False)
        if screened.refused:
            raise self.public_refusal(*screened.refused[0], reviewed=False)

    def public_refusal(
        self,
        proposal: Proposal,
        error: OrgagentError,
        reviewed: bool,
    ) -> OrgagentError:
        """The gate judges by the whole plan. Its reason is passed on if the view gives it too."""
        view = self.read()
        if view.original is view:
            return error
        # The gate compares dependencies before and after, so both must be read from the same text.
        reread = view.with_files([])
        now, team = self.session.wall_clock(), self.session.config.team
        screened = screen(reread, [proposal], now, reviewed, team)
        if any(str(again) == str(error) for _, again in screened.refused):
            return error
        cause = f"refused: the change involves {PRIVATE_TASK}"
        return type(error)(cause, "only the plan's owner can make it")

    def withholds(self, forest: Forest) -> bool:
        """Whether words that were made from the whole plan must be kept from the holder."""
        return self.for_agent and public_view(forest) is not forest.original


def afresh(work: Callable[[], T]) -> T:
    """Do work that reads the plan and then writes to it, again if someone else got in between."""
    for _ in range(_TRIES):
        try:
            return work()
        except Stale:
            time.sleep(0.05)
    return work()
