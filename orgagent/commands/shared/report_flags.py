"""Define the flags of `report`, the command that records a task as done, failed or blocked.

Both a person and an agent use them. An agent's report is handled in `claim`.
"""

from typing import Annotated

from orgagent.commands.shared.base import OneTask, flag
from orgagent.commands.shared.changes import ChangeRequest


class ReportRequest(ChangeRequest, frozen=True, kw_only=True):
    """What happened to the --task: at most one of three verdicts, and a note."""

    task: OneTask = None
    done: Annotated[bool, flag("It is done.")] = False
    failed: Annotated[bool, flag("An attempt failed.")] = False
    blocked: Annotated[bool, flag("It cannot go on for now.")] = False
    note: Annotated[str, flag("What happened.", "TEXT")] = ""
    agent: Annotated[
        str | None, flag("Report as this agent, whose --done must pass the task's check.", "NAME")
    ] = None
    bindings: Annotated[str | None, flag("With --agent, a TOML file of checks.", "FILE")] = None
