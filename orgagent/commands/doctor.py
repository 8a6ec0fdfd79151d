"""`doctor`: check the set-up, and say how to mend it."""

import shutil
import subprocess
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import msgspec

from orgagent.agent.catalogue import catalogue
from orgagent.agent.session import Session
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import ChoosingModel, Result
from orgagent.errors import OrgagentError
from orgagent.plan.status import NO_TASKS
from orgagent.text.words import counted
from orgagent.workspace import user_dirs
from orgagent.workspace.config import load_config
from orgagent.workspace.discovery import real_roots

_OLDEST_EMACS = 28
_ASK_EMACS = (
    '(progn (package-initialize) (princ (format "%s %s" emacs-major-version '
    '(seq-remove #\'locate-library \'("orgagent" "epc" "magit-section")))))'
)


class SetupCheck(msgspec.Struct):
    name: str
    state: Literal["ok", "note", "problem"]
    text: str


class Checks(Result):
    checks: list[SetupCheck]

    def show(self, out: Display, request: Any) -> None:
        for check in self.checks:
            style = {"ok": "green", "note": "yellow", "problem": "red"}[check.state]
            out.line((style, f"{check.state:8}"), ("bold", f"{check.name:8}"), check.text)

    def exit_code(self, request: Any) -> int:
        return 2 if any(check.state == "problem" for check in self.checks) else 0


class _Ping(msgspec.Struct):
    answer: Annotated[Literal["ready"], msgspec.Meta(description="the word ready")]


def doctor(session: Session, request: ChoosingModel) -> Checks:
    """Check the config, the files, the model, the daemon and Emacs."""
    checks = []
    for name, look in (
        ("config", _config),
        ("files", _files),
        ("journal", _journal),
        ("model", _model),
        ("daemon", _daemon),
        ("emacs", _emacs),
    ):
        try:
            checks += [SetupCheck(name, state, text) for state, text in look(session, request)]
        except OrgagentError as error:
            checks.append(SetupCheck(name, "problem", str(error)))
    return Checks(checks=checks)


_Findings = Iterator[tuple[Literal["ok", "note", "problem"], str]]


def _config(session: Session, _: ChoosingModel) -> _Findings:
    path, config = user_dirs.config_file(), load_config()
    yield "ok", str(path) if path.exists() else f"the defaults; settings go in {path}"
    for setup in config.emacs_setups:
        files = counted(len(setup.files), "agenda file")
        yield "ok", f"an Emacs with {files} has the keywords {'; '.join(setup.options.keywords)}"
    yield from (("problem", problem) for problem in catalogue(config).problems)


def _files(session: Session, request: ChoosingModel) -> _Findings:
    if not (paths := request.paths or session.config.known_paths):
        yield (
            "note",
            'none are set, so each command needs a path; put paths = ["~/org"] in the config',
        )
        return
    forest, unreadable = session.read(real_roots(paths))
    tasks = sum(root.tasks_below for root in forest.roots)
    yield (
        ("ok", f"{counted(len(forest.files), 'file')}, {counted(tasks, 'task')}")
        if tasks
        else ("note", NO_TASKS)
    )
    yield from (("problem", str(error)) for error in unreadable)


def _journal(session: Session, _: ChoosingModel) -> _Findings:
    yield "ok", f"{counted(session.journal.verify(), 'record')}, chain intact"


def _model(session: Session, _: ChoosingModel) -> _Findings:
    if (model := session.model(cached=False)) is None:
        yield "ok", "none: the rules do the work, and nothing leaves this machine"
    else:
        model.ask("Say that you are ready.", "Are you ready?", _Ping, lambda _: None)
        yield "ok", f"{session.config.model} answers, and keeps to a schema"


def _daemon(session: Session, _: ChoosingModel) -> _Findings:
    if activity := session.daemon_activity():
        yield "ok", f"process {activity.pid} watches {counted(len(activity.paths), 'path')}"
    else:
        yield "note", "not running; `orgagent watch DIR` or (orgagent-mode 1) starts it"


def _emacs(session: Session, _: ChoosingModel) -> _Findings:
    if (activity := session.daemon_activity()) and activity.emacs_clients:
        yield "ok", "connected"
    elif not (program := shutil.which("emacs")):
        yield "note", "not on the PATH; everything but the Emacs package works without it"
    else:
        try:
            command = [program, "--batch", "--eval", _ASK_EMACS]
            said = subprocess.run(
                command, capture_output=True, text=True, timeout=30, check=True
            ).stdout
            version, missing = said.strip().splitlines()[-1].split(" ", 1)
        except (OSError, subprocess.SubprocessError, ValueError, IndexError):
            raise OrgagentError(
                "it does not run", "try `emacs --batch` in a shell", program
            ) from None
        if int(version) < _OLDEST_EMACS:
            yield "problem", f"version {version}; the package needs {_OLDEST_EMACS} or later"
        elif missing == "nil" or user_dirs.emacs_settings_file().exists():
            yield "ok", f"version {version}, not connected now; (orgagent-mode 1) connects it"
        else:
            yield (
                "note",
                f"version {version}; package.el lacks {missing.strip('()')}: use the README's use-package form",
            )
