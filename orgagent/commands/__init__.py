"""The commands that the CLI, Emacs and agents share.

Each is a function `name(session, request) -> result`. The request's fields are its flags, and the function's
docstring is its help.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from orgagent.agent.session import Session
from orgagent.commands.shared.base import Request, Result
from orgagent.errors import OrgagentError

# By help section: each command, and the module that holds it.
SECTIONS = {
    "Start here": {"next": "next", "audit": "skills", "review": "review", "undo": "history"},
    "Ask": {
        "why": "why",
        "tree": "tree",
        "horizons": "horizons",
        "forecast": "forecast",
        "drift": "drift",
    },
    "Keep short": {"compress": "skills", "restore": "skills", "prune": "skills"},
    "Plan": {"decompose": "decompose", "report": "editing", "replan": "replan"},
    "Reorganise": {"tidy": "tidy", "reorganize": "skills", "edit": "editing"},
    "Know-how": {
        "methods": "methods",
        "learn": "methods",
        "import": "import_",
        "skills": "skills",
        "run": "skills",
    },
    "Agents": {"context": "context", "claim": "claim", "diagnose": "diagnose"},
    "Look back": {"log": "history", "redo": "history"},
    "Set up": {"status": "status", "doctor": "doctor", "eval": "eval"},
}
MODULES = {name: module for section in SECTIONS.values() for name, module in section.items()}


class Command(NamedTuple):
    run: Callable[[Session, Any], Result]
    request: type[Request]


def load(name: str) -> Command:
    if name not in MODULES:
        raise OrgagentError(f"there is no command named {name!r}", "see `orgagent --help`")
    module = import_module(f"orgagent.commands.{MODULES[name]}")
    function = getattr(module, f"{name}_", None) or getattr(module, name)
    return Command(function, function.__annotations__["request"])
