"""Have a running daemon answer a command, since it has read the files already."""

from typing import get_type_hints

import msgspec

from orgagent import commands
from orgagent.commands.shared.base import Request, Result
from orgagent.daemon.client import connect
from orgagent.errors import OrgagentError
from orgagent.workspace.config import Config
from orgagent.workspace.discovery import real_roots

_TIMEOUT_SECONDS = 2  # a busy daemon is no reason to wait


def ask_daemon(
    address: str, name: str, request: Request, config: Config, for_program: bool
) -> Result | None:
    """The daemon's result for a command, or None if the caller must run the command itself.

    That is so where the daemon does not watch these paths, reads them by other settings, or has no
    answer in time.
    """
    daemon = connect(address)
    if daemon is None:
        return None
    try:
        roots = real_roots(request.paths or config.known_paths)
        question = {
            "name": name,
            "request": msgspec.structs.replace(request, paths=tuple(map(str, roots))),
            "json": for_program,
            "reading": config.answer_key,
        }
        reply = daemon.ask("answer", question, _TIMEOUT_SECONDS)
    except OrgagentError:
        return None  # running it here gives the same error, with its paths as the user wrote them
    finally:
        daemon.close()
    if not reply:
        return None
    result_type = get_type_hints(commands.load(name).run)["return"]
    result: Result = msgspec.convert(reply["value"], result_type)
    return result
