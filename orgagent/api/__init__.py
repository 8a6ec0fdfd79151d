"""What a skill is given and what it returns. docs/api.md is the reference.

A skill is a function `run(context)` that yields findings and proposals. This module holds what
every skill needs. Five more are imported only by the skills that use them, to keep starts quick:

- `orgagent.api.doubts` reads a plan for what looks done, obsolete or stale, and proposes remedies.
- `orgagent.api.plan` asks questions about tasks: outcomes, failures, dependencies.
- `orgagent.api.questions` has the parts of a question to a small model.
- `orgagent.api.syntax` finds what Emacs would ignore or misread.
- `orgagent.api.text` words messages and fits text into prompts.
"""

from orgagent.api.context import Context, ModelFailure, RunOptions
from orgagent.api.results import Finding, Output, Severity, evidence, finding, propose
from orgagent.change.operations.add_dependency import AddDependency
from orgagent.change.operations.add_tasks import AddTasks, Step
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
from orgagent.change.proposal import Actor, AnyOperation, Evidence, Proposal
from orgagent.change.refs import Ref, ref
from orgagent.errors import ModelError, ModelUnavailable, OrgagentError, Refused
from orgagent.plan.events import Event
from orgagent.plan.forest import Forest
from orgagent.plan.milestones import is_real_milestone
from orgagent.plan.task import PlanFile, Task

__all__ = [
    "Actor",
    "AddDependency",
    "AddNote",
    "AddTasks",
    "AnyOperation",
    "Archive",
    "Context",
    "Event",
    "Evidence",
    "Finding",
    "Forest",
    "Merge",
    "ModelError",
    "ModelFailure",
    "ModelUnavailable",
    "Move",
    "OrgagentError",
    "Output",
    "PlanFile",
    "Proposal",
    "Ref",
    "RefreshCookies",
    "Refused",
    "Rename",
    "RenewId",
    "Reorder",
    "RepairEntry",
    "Restore",
    "RunOptions",
    "SetDate",
    "SetGoal",
    "SetPriority",
    "SetProperty",
    "SetState",
    "SetSummary",
    "SetTags",
    "SetTitle",
    "Severity",
    "ShiftDates",
    "Step",
    "Task",
    "evidence",
    "finding",
    "is_real_milestone",
    "propose",
    "ref",
]
