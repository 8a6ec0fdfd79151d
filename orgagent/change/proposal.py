"""A change that someone wants, with why."""

from typing import Any, Literal

import msgspec

from orgagent.change.operations.add_dependency import AddDependency
from orgagent.change.operations.add_tasks import AddTasks
from orgagent.change.operations.archive import Archive, Restore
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
        file = forest.named(self.file)
        return msgspec.structs.replace(self, task=file.at_line(self.line).key) if file else self

    def found_again(self, forest: Forest) -> "Evidence":
        file = forest.named(self.file)
        task = file.keyed(self.task) if file else None
        return msgspec.structs.replace(self, line=task.line) if task else self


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

    @property
    def safe(self) -> bool:
        return all(operation.safe for operation in self.operations)

    @property
    def key(self) -> str:
        """The same for the same wish on the same facts, however worded. It keys rejections."""
        fingerprints = (fact.fingerprint for fact in (self.task, *self.facts))
        return digest(self.action, self.task.file, self.task.key, self.basis, *fingerprints)
