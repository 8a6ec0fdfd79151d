"""Run a guided pass: an interactive review that asks one question at a time, answered by one key.

The terminal and Emacs only show a question and send back the key. Each such request is carried out
at once, as a change of its own, and returns the next question. How far the pass has come is kept in
the journal, so it can be left in one of them and resumed in the other.
"""

from collections.abc import Callable, Sequence
from datetime import date
from typing import Any, NamedTuple

import msgspec

from orgagent.agent.session import Session
from orgagent.api import Proposal, Task
from orgagent.change.journal import Cause
from orgagent.commands.render.actions import action_phrase
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import Result, Selection
from orgagent.commands.shared.changes import ChangeRequest
from orgagent.commands.shared.revert import UndoRequest, revert
from orgagent.errors import OrgagentError
from orgagent.plan.lookup import find_task
from orgagent.text.digest import digest

SKIP_KEY = " "
BACK_KEY = "u"
_END_TOKEN = "end"


class GuidedRequest(ChangeRequest, frozen=True, kw_only=True):
    """The request of a command that can be a guided pass. These fields are no flags."""

    guided: bool = False
    token: str = ""  # of the question that is answered; with none, the pass starts or resumes
    key: str = ""
    heading: str = ""  # for a choice that asks for one, as --task would name it

    @property
    def is_scripted(self) -> bool:
        """Whether the flags say what to do, so that a terminal must not ask."""
        return self.apply or self.diff or self.check or self.queue or self.all


class GuidedChoice(NamedTuple):
    """One answer. With no proposal, it only moves on."""

    key: str
    label: str
    proposal: Proposal | None = None
    rejects: bool = False  # the proposal is turned down, and not applied
    with_heading: Callable[[Task], Proposal] | None = None  # for a heading that the user names
    shown_as: str = ""  # for several keys that share a label, as "1-3"

    @property
    def files(self) -> list[str]:
        """The files that it is known to change."""
        return self.proposal.files if self.proposal and not self.rejects else []


class GuidedQuestion(NamedTuple):
    """What is shown for one item, and the answers to it."""

    show: Callable[[Display], None]
    choices: Sequence[GuidedChoice] = ()
    task: Task | None = None


class GuidedItem(NamedTuple):
    """Something to ask about. Its question is made only when its turn comes."""

    id: str  # items with the same one are asked about once
    question: Callable[[], GuidedQuestion]


class Section(NamedTuple):
    """A part of a pass. Its items are found only when its turn comes."""

    title: str
    items: Callable[[Selection], list[GuidedItem]]


class _Answered(msgspec.Struct):
    section: int
    item: str
    change: int | None
    proposal: str = ""  # the journal's key for what was applied or rejected
    file: str = ""  # of that proposal


class _PassProgress(msgspec.Struct):
    """What the journal keeps of a pass. It holds no text of the plan."""

    started: date
    answered: list[_Answered] = []
    taken_back: str = ""  # the item to ask about first
    is_over: bool = False  # it is kept only so that its last answer can be undone


class Key(msgspec.Struct):
    """A key that answers the present question."""

    key: str
    label: str
    shown_as: str
    asks_heading: bool = False
    files: list[str] = []  # that it changes


class Turn(Result):
    """What came of the last answer, and the next question."""

    is_over: bool = False  # no question is left
    outcome: str = ""
    title: str = ""
    token: str = ""
    keys: list[Key] = []
    file: str | None = None
    line: int | None = None
    lines: list[Any] = []  # the rows of a `Display`

    def show(self, out: Display, request: Any) -> None:
        if self.outcome:
            out.line(("green", self.outcome))
            out.gap()
        out.line(("bold", self.title))
        out.rows += self.lines


class _Current(NamedTuple):
    section: int
    item: GuidedItem
    left: int
    question: GuidedQuestion

    @property
    def token(self) -> str:
        """It changes with what the keys would do, so that none does other than was shown."""
        proposals = [each.proposal.key for each in self.question.choices if each.proposal]
        return digest(self.item.id, *proposals)


class GuidedPass:
    """One request's part in a pass. `read` gives the files as they are at that moment."""

    def __init__(
        self,
        session: Session,
        name: str,
        sections: Sequence[Section],
        read: Callable[[], Selection],
    ) -> None:
        self._session = session
        self._name = name
        self._sections = sections
        self._read = read
        self._selection = read()
        folders = sorted({str(path.parent) for path in self._selection.forest.files})
        self._stored_as = f"{name}-pass {digest(*folders)}"
        self._progress = _PassProgress(session.now().date())
        if stored := session.journal.kept_value(self._stored_as):
            self._progress = msgspec.json.decode(stored, type=_PassProgress)

    def turn(
        self, request: GuidedRequest, resume_days: int, ending: Callable[[Selection], str]
    ) -> Turn:
        """Carry out the request's answer, and ask the next question.

        A pass is resumed if it began less than `resume_days` ago. `ending` words its end.
        """
        turn = Turn()
        today = self._session.now().date()
        if request.token:
            try:
                turn.outcome = self._answer(request)
            except OrgagentError as error:
                turn.warnings.append(str(error))
        elif self._is_under_way() and 0 <= (today - self._progress.started).days < resume_days:
            turn.outcome = f"Going on from where you stopped; you began on {self._began()}."
        else:
            self._progress = _PassProgress(today)
        if not request.token:
            turn.warnings += self._selection.warnings

        if current := self._current():
            self._ask(current, turn)
        else:
            turn.title = ending(self._selection)
            turn.token = _END_TOKEN
        if self._progress.answered:
            turn.keys.append(Key(BACK_KEY, "undo and go back", BACK_KEY))
        turn.is_over = self._progress.is_over = current is None
        self._session.journal.keep(self._stored_as, msgspec.json.encode(self._progress).decode())
        return turn

    def _is_under_way(self) -> bool:
        return bool(self._progress.answered) and not self._progress.is_over

    def _began(self) -> str:
        return f"{self._progress.started:%A}"

    def _current(self) -> _Current | None:
        """The first item that has no answer. Sections that were left behind stay so."""
        answered = self._progress.answered
        seen = {each.item for each in answered}
        first = answered[-1].section if answered else 0
        for number in range(first, len(self._sections)):
            items = self._sections[number].items(self._selection)
            if left := [item for item in items if item.id not in seen]:
                again = (item for item in left if item.id == self._progress.taken_back)
                item = next(again, left[0])
                return _Current(number, item, len(left), item.question())
        return None

    def _ask(self, current: _Current, turn: Turn) -> None:
        question = current.question
        turn.token = current.token
        turn.title = self._sections[current.section].title
        if len(self._sections) > 1:
            turn.title = f"{current.section + 1}/{len(self._sections)} {turn.title}"
        if question.task:
            turn.title += f": {current.left} left"
        if task := question.task:
            turn.file = str(task.file.path)
            turn.line = task.line
        folders = {path.parent for path in self._selection.forest.files}
        out = Display(self._session.folder or min(folders, default=None))
        question.show(out)
        turn.lines = out.rows

        for choice in question.choices:
            asks_heading = choice.with_heading is not None
            shown_as = choice.shown_as or choice.key
            files = [turn.file] if asks_heading and turn.file else choice.files
            turn.keys.append(Key(choice.key, choice.label, shown_as, asks_heading, files))
        turn.keys.append(Key(SKIP_KEY, "leave it" if question.choices else "go on", "space"))

    def _answer(self, request: GuidedRequest) -> str:
        """Do what the key says, and return that in words."""
        if request.key == BACK_KEY:
            return self._go_back()
        current = self._current()
        if current is None or current.token != request.token:
            raise OrgagentError("the plan has changed since that was asked, so nothing was done")
        choices = {each.key: each for each in current.question.choices}
        choice = choices.get(request.key, GuidedChoice(SKIP_KEY, ""))
        if choice.key != request.key:
            raise OrgagentError(f"{request.key!r} is no answer to this question")

        proposal = choice.proposal
        if choice.with_heading:
            proposal = choice.with_heading(find_task(self._selection.forest, request.heading))
        answer = _Answered(current.section, current.item.id, None)
        if proposal:
            self._session.journal.hold([proposal])
            answer.proposal = self._session.journal.key_of(proposal)
            answer.file = proposal.task.file
        outcome = ""
        if proposal and choice.rejects:
            self._session.journal.withdraw([proposal], reject=True)
            outcome = f"Rejected: {_in_words(proposal)}."
        elif proposal:
            answer.change = self._apply(proposal)
            words = _in_words(proposal)
            outcome = f"{words[0].upper()}{words[1:]}: {proposal.reason}"
        self._progress.answered.append(answer)
        return outcome

    def _apply(self, proposal: Proposal) -> int | None:
        roots = self._selection.roots
        screened, entry = self._session.apply(roots, [proposal], Cause(self._name), reviewed=True)
        for _, error in screened.refused:
            raise error
        self._session.journal.withdraw([proposal])  # it may also have waited for review
        self._selection = self._read()
        return entry.change if entry else None

    def _go_back(self) -> str:
        if not self._progress.answered:
            raise OrgagentError("this is the first question")
        last = self._progress.answered[-1]
        if last.change is not None:
            revert(self._session, UndoRequest(change=last.change), "undo")
            self._selection = self._read()
        self._progress.answered.pop()
        self._progress.taken_back = last.item
        if not last.proposal:
            return ""
        self._session.journal.offer_again(last.file, {last.proposal})
        return "Undone."


def _in_words(proposal: Proposal) -> str:
    return action_phrase(proposal.action, f'"{proposal.title}"')


def item_id(task: Task) -> str:
    """The id of an item that is about a task, so that one pass asks about each task once."""
    return digest(str(task.file.path), task.key)
