"""Read the config's `[work]` table, the settings of the command `orgagent work`.

These are the programs that carry out tasks (workers), those that verify them (checks), and limits.
The user binds each command to a name, and a plan holds only the names.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import msgspec

from orgagent.errors import OrgagentError
from orgagent.workspace.user_dirs import expanded

DEFAULT_CHECK = "default"  # the name of the check for tasks with no VERIFY

_Count = Annotated[int, msgspec.Meta(gt=0)]
_Seconds = Annotated[float, msgspec.Meta(gt=0)]
_Command = Annotated[str, msgspec.Meta(pattern=r"\A\s*[^\s\0][^\0]*\Z")]
_Name = Annotated[str, msgspec.Meta(pattern=r"\A[^\s,]+\Z")]


class Check(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A command that tests a condition, in the long form with its options."""

    run: _Command
    seconds: _Seconds | None = None  # about how long it takes
    read_only: bool = True
    directory: str | None = None  # where it runs, if not with the others


class WorkSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The `[work]` table of the config, which a file of bindings and flags can override."""

    workers: dict[_Name, _Command] = {}
    checks: dict[_Name, _Command | Check] = {}
    directory: str | None = None  # where they run
    jobs: _Count = 1
    attempts: _Count = 3  # of one worker at one task
    max_attempts: _Count = 10  # that a task may ask for
    budget: Annotated[int, msgspec.Meta(ge=400)] = 2000  # tokens of one context or reply
    claim_seconds: _Seconds = 1800
    step_seconds: _Seconds = 1800
    max_output: _Count = 2**20
    max_steps: _Count = 1000
    max_seconds: _Seconds | None = None
    max_tokens: _Count | None = None

    def check(self, name: str) -> Check | None:
        """The check that is bound to a name, whichever form it was written in."""
        bound = self.checks.get(name)
        return Check(bound) if isinstance(bound, str) else bound

    def overridden(
        self,
        file: str | None = None,
        workers: Sequence[str] = (),
        checks: Sequence[str] = (),
        **flags: object,
    ) -> "WorkSettings":
        """With a file of bindings, and then the command line, on top."""
        command_line = {name: value for name, value in flags.items() if value is not None}
        command_line["workers"] = _parse_bindings(workers)
        command_line["checks"] = _parse_bindings(checks)
        settings = self
        if file:
            settings = settings._merged(_read_bindings_file(Path(file)), file)
        return settings._merged(command_line, file=None)

    def _merged(self, values: dict[str, object], file: str | None) -> "WorkSettings":
        """A copy with these values, checked. Workers and checks add to those that it has."""
        try:
            new = msgspec.convert(values, WorkSettings)
        except msgspec.ValidationError as error:
            hint = "the settings are listed in docs/agents.md"
            raise OrgagentError(f"bad setting: {error}", hint, file) from None
        changed = {name: getattr(new, name) for name in values}
        changed["workers"] = self.workers | new.workers
        changed["checks"] = self.checks | new.checks
        return msgspec.structs.replace(self, **changed)


def _parse_bindings(bindings: Sequence[str]) -> dict[str, str]:
    """The commands by name, from arguments of the form NAME=COMMAND."""
    commands = {}
    for binding in bindings:
        name, _, command = binding.partition("=")
        is_one_word = name.replace(",", " ").split() == [name]
        if not is_one_word or not command.strip():
            hint = "write NAME=COMMAND, with one word for the name"
            raise OrgagentError(f"{binding!r} binds nothing", hint)
        commands[name] = command
    return commands


def _read_bindings_file(path: Path) -> dict[str, object]:
    try:
        values: dict[str, object] = msgspec.toml.decode(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise OrgagentError(f"cannot read the bindings: {error.strerror}", file=path) from None
    except (UnicodeDecodeError, msgspec.DecodeError) as error:
        raise OrgagentError(f"the bindings are not TOML in UTF-8: {error}", file=path) from None
    table = values.get("work")
    if isinstance(table, dict) and len(values) == 1:
        values = table  # written as in the config
    # The commands run in the file's own folder, or in one that is given relative to it.
    directory = expanded(str(values.get("directory", "")))
    values["directory"] = str(path.resolve().parent / directory)
    return values
