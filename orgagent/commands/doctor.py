"""`doctor`: check each part of the set-up, and say how to fix what is wrong."""

import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, Literal, NamedTuple

import msgspec

from orgagent.agent.catalogue import catalogue
from orgagent.agent.session import Session
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import EXIT_ERROR, EXIT_OK, ChoosingModel, Result
from orgagent.errors import OrgagentError
from orgagent.plan.forest import Forest
from orgagent.plan.status import NO_TASKS, Status, named_status
from orgagent.text.words import counted
from orgagent.workspace import user_dirs
from orgagent.workspace.config import load_config
from orgagent.workspace.discovery import real_roots

_CheckState = Literal["ok", "note", "problem"]
_STYLES = {"ok": "green", "note": "yellow", "problem": "red"}

_OLDEST_EMACS = 28
_EMACS_TIMEOUT_SECONDS = 30
# Prints the major version and the packages that are missing, as `29 (epc)` or `29 nil`.
_ASK_EMACS = (
    '(progn (package-initialize) (princ (format "%s %s" emacs-major-version '
    '(seq-remove #\'locate-library \'("orgagent" "epc" "magit-section")))))'
)


class SetupCheck(msgspec.Struct):
    """One line of the report."""

    name: str  # the part of the set-up
    state: _CheckState
    text: str


class Checks(Result):
    """The report. Only a problem makes the command fail, and a note does not."""

    checks: list[SetupCheck]

    def show(self, out: Display, request: Any) -> None:
        for check in self.checks:
            state = (_STYLES[check.state], f"{check.state:8}")
            out.line(state, ("bold", f"{check.name:8}"), check.text)

    def exit_code(self, request: Any) -> int:
        if any(check.state == "problem" for check in self.checks):
            return EXIT_ERROR
        return EXIT_OK


class _Remark(NamedTuple):
    state: _CheckState
    text: str


def doctor(session: Session, request: ChoosingModel) -> Checks:
    """Check the config, the files, the model, the daemon and Emacs."""
    parts: dict[str, Callable[[], Iterator[_Remark]]] = {
        "config": _check_config,
        "files": lambda: _check_files(session, request.paths),
        "journal": lambda: _check_journal(session),
        "model": lambda: _check_model(session),
        "daemon": lambda: _check_daemon(session),
        "emacs": lambda: _check_emacs(session),
    }
    checks = []
    for name, check in parts.items():
        # One broken part must not hide the state of the others.
        try:
            remarks = list(check())
        except OrgagentError as error:
            remarks = [_Remark("problem", str(error))]
        checks += [SetupCheck(name, state, text) for state, text in remarks]
    return Checks(checks=checks)


def _check_config() -> Iterator[_Remark]:
    # The session has the defaults if the config is broken, so it is loaded again for its error.
    config = load_config()
    path = user_dirs.config_file()
    yield _Remark("ok", str(path) if path.exists() else f"the defaults; settings go in {path}")
    for setup in config.emacs_setups:
        files = counted(len(setup.files), "agenda file")
        keywords = "; ".join(setup.options.keywords)
        yield _Remark("ok", f"an Emacs with {files} has the keywords {keywords}")
    for problem in catalogue(config).problems:
        yield _Remark("problem", problem)


def _check_files(session: Session, named: tuple[str, ...]) -> Iterator[_Remark]:
    paths = named or session.config.known_paths
    if not paths:
        advice = 'put paths = ["~/org"] in the config'
        yield _Remark("note", f"none are set, so each command needs a path; {advice}")
        return
    forest, unreadable = session.read(real_roots(paths))
    tasks = sum(root.tasks_below for root in forest.roots)
    if tasks:
        yield _Remark("ok", f"{counted(len(forest.files), 'file')}, {counted(tasks, 'task')}")
    else:
        yield _Remark("note", NO_TASKS)
    if unknown := _unknown_keywords(forest, session.config.statuses):
        example = f'statuses = {{ {unknown[0]} = "waiting" }}'
        yield _Remark(
            "note",
            f"these keywords are taken for your own open work: {', '.join(unknown)}; "
            f"if one means something else, put a line such as {example} in the config",
        )
    for error in unreadable:
        yield _Remark("problem", str(error))


def _unknown_keywords(forest: Forest, configured: Mapping[str, Status]) -> list[str]:
    """The keywords of open tasks whose names tell us nothing."""
    used = {task.keyword for task in forest if task.keyword and task.is_open}
    return sorted(keyword for keyword in used if not named_status(keyword, configured))


def _check_journal(session: Session) -> Iterator[_Remark]:
    records = session.journal.verify()
    yield _Remark("ok", f"{counted(records, 'record')}, chain intact")


# The smallest reply that shows whether a model keeps to a schema. A docstring would be sent too.
class _Ping(msgspec.Struct):
    answer: Annotated[Literal["ready"], msgspec.Meta(description="the word ready")]


def _check_model(session: Session) -> Iterator[_Remark]:
    model = session.model(cached=False)
    if model is None:
        yield _Remark("ok", "none: the rules do the work, and nothing leaves this machine")
        yield from _available_models(session)
        return
    name = session.config.model
    if model.needs_download:
        yield _Remark("note", f"{name} will be downloaded on its first use")
        return
    model.ask("Say that you are ready.", "Are you ready?", _Ping, lambda _: None)
    size = "small" if model.is_small else "large"
    room = f"it counts as {size}, with {model.settings.limits.context_tokens:,} tokens a prompt"
    yield _Remark("ok", f"{name} answers, and keeps to a schema; {room}")


def _available_models(session: Session) -> Iterator[_Remark]:
    """Each model that is at hand, with the line of the config that switches it on."""
    from orgagent.llm.available import available_models

    settings = session.config.model_settings("local")
    for offer in available_models(settings, session.call_emacs):
        yield _Remark("note", f'{offer.description}; put in the config: model = "{offer.name}"')


def _check_daemon(session: Session) -> Iterator[_Remark]:
    if activity := session.daemon_activity():
        paths = counted(len(activity.paths), "path")
        yield _Remark("ok", f"process {activity.pid} watches {paths}")
    else:
        yield _Remark("note", "not running; `orgagent watch DIR` or (orgagent-mode 1) starts it")


def _check_emacs(session: Session) -> Iterator[_Remark]:
    activity = session.daemon_activity()
    if activity and activity.emacs_clients:
        yield _Remark("ok", "connected")
        return
    program = shutil.which("emacs")
    if not program:
        yield _Remark("note", "not on the PATH; everything but the Emacs package works without it")
        return

    version, missing = _ask_emacs(program)
    # An Emacs that has connected before has the packages, even if package.el does not know them.
    has_connected = user_dirs.emacs_settings_file().exists()
    if version < _OLDEST_EMACS:
        yield _Remark("problem", f"version {version}; the package needs {_OLDEST_EMACS} or later")
    elif missing and not has_connected:
        advice = "docs/emacs.md says how to install the package in this version"
        yield _Remark("note", f"version {version}; package.el lacks {missing}: {advice}")
    else:
        yield _Remark("ok", f"version {version}, not connected now; (orgagent-mode 1) connects it")


class _EmacsInstall(NamedTuple):
    version: int
    missing_packages: str  # separated by spaces


def _ask_emacs(program: str) -> _EmacsInstall:
    command = [program, "--batch", "--eval", _ASK_EMACS]
    try:
        finished = subprocess.run(
            command, capture_output=True, text=True, timeout=_EMACS_TIMEOUT_SECONDS, check=True
        )
        last_line = finished.stdout.strip().splitlines()[-1]
        version, missing = last_line.split(" ", 1)
        return _EmacsInstall(int(version), "" if missing == "nil" else missing.strip("()"))
    except (OSError, subprocess.SubprocessError, ValueError, IndexError):
        raise OrgagentError("it does not run", "try `emacs --batch` in a shell", program) from None
