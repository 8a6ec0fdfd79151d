"""`init`: start a plan, and set it up for coding agents to use. It writes without --apply."""

import shlex
import sys
import sysconfig
from pathlib import Path
from typing import Annotated, Any

from orgagent.agent.session import Session
from orgagent.api import AddTasks, Step, propose, ref
from orgagent.change.journal import Cause
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import Request, Result, flag
from orgagent.commands.shared.client_setup import INSTRUCTIONS, SERVER, SetupFile, setup_files
from orgagent.errors import OrgagentError
from orgagent.plan.goals import as_written, has_had_title
from orgagent.work.grants import Grant, grant_for, record_grant
from orgagent.work.renames import remember_outline
from orgagent.workspace.discovery import is_plan_name
from orgagent.workspace.work_settings import Check

_DEFAULT_FILE = "plan.org"


class InitRequest(Request, frozen=True, kw_only=True):
    """The flags of `init`. Its one path is the plan, which may be new."""

    goal: Annotated[
        str | None, flag("What is to be achieved, and under which constraints.", "TEXT")
    ] = None
    check: Annotated[
        str | None, flag("A command that must pass before any task is closed.", "COMMAND")
    ] = None
    setup: Annotated[
        bool, flag("Write the set-up for Claude Code and Codex, and AGENTS.md, beside the plan.")
    ] = False


class Initialised(Result):
    """The plan that agents were given, and how they reach it."""

    file: str
    check: str | None
    command: list[str]  # starts its MCP server
    instructions: str  # for AGENTS.md
    written: list[str]  # the files that --setup changed

    def show(self, out: Display, request: Any) -> None:
        out.line(f"Agents may now work on {self.file}.")
        if self.check:
            out.line(f"A task is done when this passes in its folder: {self.check}")
        else:
            out.line("There is no check, so an agent's word closes a task. --check adds one.")
        out.gap()
        if request.setup:
            out.line(f"Wrote {', '.join(self.written) or 'nothing: it was set up already'}.")
            out.line("Start Claude Code or Codex in that folder, and let it trust the project.")
            return
        out.line("Connect your agent with one of these, or run this again with --setup:")
        for client in ("claude", "codex"):
            out.line(f"  {client} mcp add {SERVER} -- {shlex.join(self.command)}")
        out.gap()
        out.line("Add this to AGENTS.md or CLAUDE.md:")
        out.gap()
        for line in self.instructions.splitlines():
            out.line(line)


def init(session: Session, request: InitRequest) -> Initialised:
    """Start a plan for a coding agent, or give it one that exists."""
    path = _plan_path(request)
    goal = (request.goal or "").strip()
    if not goal and not path.exists():
        raise OrgagentError("a new plan needs a goal", "give --goal TEXT")
    if request.check is not None and not request.check.strip():
        raise OrgagentError("--check is empty", "give a command, or leave it out")
    command = [*_program(), "mcp", str(path)]
    # These are worked out first, so that nothing is written if one of them cannot be.
    files = []
    if request.setup:
        files = setup_files(path.parent, command, session.config.work.step_seconds)

    earlier = grant_for(session.journal, path) if path.exists() else None
    if goal:
        _add_goal(session, path, goal)
    grant = earlier or Grant()
    if request.check:
        grant = Grant(Check(request.check, directory=str(path.parent)))
    remember_outline(session, session.read([path]).forest.files[path])
    record_grant(session.journal, path, grant)
    for file in files:
        _write(session, file)
    return Initialised(
        file=str(path),
        check=grant.check.run if grant.check else None,
        command=command,
        instructions=INSTRUCTIONS,
        written=[str(file.path) for file in files],
    )


def _plan_path(request: InitRequest) -> Path:
    paths = request.paths or (_DEFAULT_FILE,)
    path = Path(paths[0]).resolve()
    if len(paths) > 1 or path.is_dir() or not is_plan_name(path.name):
        raise OrgagentError("a plan is one Org file", f"name one, such as {_DEFAULT_FILE}")
    return path


def _program() -> list[str]:
    """This installation's command, in full, since a client may start it with another PATH."""
    script = Path(sysconfig.get_path("scripts")) / "orgagent"
    return [str(script)] if script.exists() else [sys.executable, "-m", "orgagent"]


def _add_goal(session: Session, path: Path, goal: str) -> None:
    """Add the goal as a headline tagged `plan`, unless the file has it already, or once had it."""
    title, notes = as_written(goal)
    root = session.read([path]).forest.files[path].root
    if any(has_had_title(child, title) for child in root.children):
        return
    step = Step(title, notes=notes, tags=("plan",), heading=True)
    proposal = propose("add", root, title, [AddTasks(ref(root), (step,))], actor="user")
    screened, _ = session.apply([path], [proposal], Cause("init"), reviewed=True)
    for _, error in screened.refused:
        raise error


def _write(session: Session, file: SetupFile) -> None:
    from orgagent.workspace.atomic_write import replace

    try:
        with session.journal.locked():
            replace(file.path, file.before, file.text.encode(), last_check=lambda: None)
    except OSError as error:
        raise OrgagentError(f"cannot write this file: {error.strerror}", file=file.path) from None
