"""Define `Proposal`: suggested edits to Org files, with their reason and supporting evidence."""

from typing import Any, Literal

import msgspec

from orgagent.change.operations.add_dependency import AddDependency
from orgagent.change.operations.add_tasks import AddTasks
from orgagent.change.operations.archive import Archive, Restore
from orgagent.change.operations.goal import SetGoal
from orgagent.change.operations.headline import SetPriority, SetTitle
from orgagent.change.operations.in_place import (
    AddNote,
    RefreshCookies,
    SetDate,
    SetProperty,
    SetState,
    SetSummary,
    SetTags,
)
from orgagent.change.operations.maintenance import Rename, RenewId, RepairEntry, ShiftDates
from orgagent.change.operations.move import Merge, Move, Reorder
from orgagent.change.refs import Ref
from orgagent.plan.forest import Forest
from orgagent.text.digest import digest

AnyOperation = (
    SetState
    | AddTasks
    | Move
    | Reorder
    | Merge
    | SetProperty
    | SetDate
    | SetTags
    | SetTitle
    | SetGoal
    | SetPriority
    | AddNote
    | AddDependency
    | Archive
    | Restore
    | SetSummary
    | RefreshCookies
    | Rename
    | ShiftDates
    | RepairEntry
    | RenewId
)
Actor = Literal["rule", "model", "user"]


class Evidence(msgspec.Struct, frozen=True):
    file: str
    line: int
    text: str
    task: str = ""  # its key, by which the line is found again after edits

    def anchored(self, forest: Forest) -> "Evidence":
        """A copy that knows which task holds its line."""
        file = forest.named(self.file)
        if not file:
            return self
        return msgspec.structs.replace(self, task=file.at_line(self.line).key)

    def found_again(self, forest: Forest) -> "Evidence":
        """A copy that points at that task's headline as it is now, if the task is still there."""
        file = forest.named(self.file)
        task = file.keyed(self.task) if file else None
        if not task:
            return self
        return msgspec.structs.replace(self, line=task.line)


class Proposal(msgspec.Struct, frozen=True, kw_only=True):
    action: str  # a word such as "prune"
    task: Ref
    title: str
    line: int
    reason: str
    operations: tuple[AnyOperation, ...]
    facts: tuple[Ref, ...] = ()  # what it rests on besides its targets
    evidence: tuple[Evidence, ...] = ()
    remember: dict[str, str] = {}  # kept by the journal for the task while the change is in effect
    basis: str = ""  # a digest of any facts that no fingerprint covers
    stage: int = 0  # it works on what the proposals of earlier stages leave
    options: dict[str, Any] = {}  # what its skill needs in order to revise it
    skill: str = ""
    actor: Actor = "rule"
    model: str | None = None
    guess: bool = False  # it rests on a reading of prose, so only a person's review applies it

    @property
    def safe(self) -> bool:
        """Whether it may be applied without review."""
        return not self.guess and all(operation.safe for operation in self.operations)

    @property
    def files(self) -> list[str]:
        """The files of the tasks that it changes."""
        return sorted({target.file for each in self.operations for target in each.targets})

    @property
    def key(self) -> str:
        """The same for the same change on the same facts, however worded. It keys rejections."""
        fingerprints = (fact.fingerprint for fact in (self.task, *self.facts))
        return digest(self.action, self.task.file, self.task.key, self.basis, *fingerprints)
