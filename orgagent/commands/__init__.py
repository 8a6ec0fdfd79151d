"""The commands that the CLI, Emacs and agents share.

Each is a function `name(session, request) -> result` in the module of the same name. The request's
fields are its flags, and the function's docstring is its help. A module is imported only when its
command is wanted, which keeps start-up short.
"""

from collections.abc import Callable
from importlib import import_module
from itertools import chain
from keyword import iskeyword
from typing import Any, NamedTuple

from orgagent.agent.session import Session
from orgagent.commands.shared.base import Request, Result
from orgagent.errors import OrgagentError

# Every command, under its heading in `orgagent --help`.
SECTIONS: dict[str, tuple[str, ...]] = {
    "Start here": ("today", "next", "inbox", "week", "audit", "review", "undo"),
    "Ask": ("why", "tree", "horizons", "forecast", "drift"),
    "Keep short": ("compress", "restore", "prune"),
    "Plan": ("tell", "decompose", "report", "replan"),
    "Reorganise": ("tidy", "reorganize", "edit"),
    "Know-how": ("methods", "learn", "import", "skills", "run"),
    "Agents": ("init", "context", "claim", "diagnose"),
    "Look back": ("log", "redo"),
    "Set up": ("status", "doctor", "eval"),
}
NAMES = tuple(chain.from_iterable(SECTIONS.values()))


class Command(NamedTuple):
    """A command's function, and the type of request that it takes."""

    run: Callable[[Session, Any], Result]
    request: type[Request]


def load(name: str) -> Command:
    """Import the command with this name."""
    if name not in NAMES:
        raise OrgagentError(f"there is no command named {name!r}", "see `orgagent --help`")
    # Names that Python has taken, such as `import` and `next`, end in an underscore.
    module_name = f"{name}_" if iskeyword(name) else name
    module = import_module(f"orgagent.commands.{module_name}")
    function = getattr(module, f"{name}_", None) or getattr(module, name)
    return Command(function, function.__annotations__["request"])
