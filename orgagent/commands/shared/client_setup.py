"""Generate the configuration that connects Claude Code and Codex to a plan.

It can be printed or added to a project.
Files that exist keep all that they hold. An entry of ours that is already there is left alone.
"""

import json
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from orgagent.errors import OrgagentError

SERVER = "orgagent"

_HEADING = "## Working from the plan"
INSTRUCTIONS = f"""\
{_HEADING}

The plan behind the `{SERVER}` MCP tools is your memory. Do not edit its file by hand.

1. Call `context` with no task first, and again whenever you have lost track.
2. If the plan lacks tasks, `add_tasks`: small ones, with `after` where order matters.
3. Call `next_task`, do that task alone, and `report` it done, failed or blocked. Repeat.
   If the reply asks you for a summary or a verdict, answer it for the plan's owner.
4. When you find more work, `add_tasks` with `found_in`. When you decide or learn something
   that later tasks need, `report` it as a fact.
5. When the owner changes the goal, `restructure` with the change `goal` and all of its new
   text. Then cancel the tasks that are no longer wanted, and add the new ones.
"""


class SetupFile(NamedTuple):
    """A file with the text that it is to have."""

    path: Path
    before: bytes | None  # None if it is new
    text: str


def setup_files(folder: Path, command: list[str], step_seconds: float) -> list[SetupFile]:
    """The files of a project that must change. Nothing is written."""
    editors: dict[str, Callable[[str], str]] = {
        ".mcp.json": lambda text: _with_claude_server(text, command),
        ".codex/config.toml": lambda text: _with_codex_server(text, command, step_seconds),
        "AGENTS.md": lambda text: _with_section(text, _HEADING, INSTRUCTIONS),
        # Claude Code reads this file, and imports what an `@` names.
        "CLAUDE.md": _with_import_of_instructions,
    }
    files: list[SetupFile] = []
    for name, edit in editors.items():
        path = (folder / name).resolve()
        if any(path == earlier.path for earlier in files):
            continue  # CLAUDE.md is often a link to AGENTS.md
        try:
            data = path.read_bytes() if path.exists() else None
            before = (data or b"").decode()
            after = edit(before)
        except (OSError, ValueError) as error:
            hint = "fix it, or leave out --setup"
            raise OrgagentError(f"cannot add to this file: {error}", hint, path) from None
        if after != before:
            files.append(SetupFile(path, data, after))
    return files


def _with_claude_server(text: str, command: list[str]) -> str:
    document = json.loads(text or "{}")
    servers = document.setdefault("mcpServers", {}) if isinstance(document, dict) else None
    if not isinstance(servers, dict):
        raise ValueError("it has no table of servers")
    if SERVER in servers:
        _require_same_plan(servers[SERVER], command)
        return text
    servers[SERVER] = {"type": "stdio", "command": command[0], "args": command[1:]}
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def _with_codex_server(text: str, command: list[str], step_seconds: float) -> str:
    servers = tomllib.loads(text).get("mcp_servers", {})
    if isinstance(servers, dict) and SERVER in servers:
        _require_same_plan(servers[SERVER], command)
        return text
    # A JSON string is a TOML string too. By default Codex gives a call, and so a check, 60 seconds.
    table = (
        f"[mcp_servers.{SERVER}]\n"
        f"command = {json.dumps(command[0], ensure_ascii=False)}\n"
        f"args = {json.dumps(command[1:], ensure_ascii=False)}\n"
        f"tool_timeout_sec = {step_seconds:.0f}\n"
    )
    extended = _appended(text, table)
    tomllib.loads(extended)  # an inline table of servers cannot be extended
    return extended


def _require_same_plan(entry: object, command: list[str]) -> None:
    if not isinstance(entry, dict) or command[-1] not in entry.get("args", ()):
        raise ValueError(f"its server named {SERVER} serves another plan")


def _with_import_of_instructions(text: str) -> str:
    if _HEADING in text:
        return text
    return _with_section(text, "@AGENTS.md", "@AGENTS.md\n")


def _with_section(text: str, mark: str, section: str) -> str:
    return text if mark in text else _appended(text, section)


def _appended(text: str, section: str) -> str:
    if not text:
        return section
    return text.removesuffix("\n") + "\n\n" + section
