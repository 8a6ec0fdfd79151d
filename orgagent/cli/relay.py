"""Let a running daemon answer a question, since it has read the files already."""

from typing import get_type_hints

import msgspec

from orgagent import commands
from orgagent.commands.shared.base import Request, Result
from orgagent.daemon.client import connect
from orgagent.errors import OrgagentError
from orgagent.workspace.config import Config
from orgagent.workspace.discovery import real_roots

_PATIENCE = 2  # seconds; a busy daemon is no reason to wait


def relayed(
    address: str, name: str, request: Request, config: Config, for_program: bool
) -> Result | None:
    """None where the daemon does not watch these paths, reads them by other settings, or has no answer."""
    if (daemon := connect(address)) is None:
        return None
    try:
        paths = tuple(map(str, real_roots(request.paths or config.known_paths)))
        question = {
            "name": name,
            "request": msgspec.structs.replace(request, paths=paths),
            "json": for_program,
        }
        reply = daemon.ask("answer", question | {"reading": config.reading}, _PATIENCE)
    except OrgagentError:
        return None  # asking here gives the same error, with its paths as the user wrote them
    finally:
        daemon.close()
    result: Result | None = reply and msgspec.convert(
        reply["value"], get_type_hints(commands.load(name).run)["return"]
    )
    return result
