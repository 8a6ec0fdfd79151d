"""The commands that a user has bound to names, and the limits of a run. A plan only names them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import msgspec

from orgagent.errors import OrgagentError
from orgagent.workspace.user_dirs import expanded

_Count = Annotated[int, msgspec.Meta(gt=0)]
_Seconds = Annotated[float, msgspec.Meta(gt=0)]
_Command = Annotated[str, msgspec.Meta(pattern=r"\A\s*[^\s\0][^\0]*\Z")]
_Name = Annotated[str, msgspec.Meta(pattern=r"\A[^\s,]+\Z")]


class Check(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    run: _Command
    seconds: _Seconds | None = None  # about how long it takes
    read_only: bool = True


class WorkSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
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
        given = {"workers": _pairs(workers), "checks": _pairs(checks)}
        given_too = {name: value for name, value in flags.items() if value is not None}
        settings = self._merged(_read(Path(file)), file) if file else self
        return settings._merged(given | given_too, None)

    def _merged(self, values: dict[str, object], file: str | None) -> "WorkSettings":
        try:
            new = msgspec.convert(values, WorkSettings)
        except msgspec.ValidationError as error:
            raise OrgagentError(
                f"bad setting: {error}", "the settings are listed in docs/agents.md", file
            ) from None
        changed = {name: getattr(new, name) for name in values}
        changed |= {"workers": self.workers | new.workers, "checks": self.checks | new.checks}
        return msgspec.structs.replace(self, **changed)


def _pairs(bindings: Sequence[str]) -> dict[str, str]:
    pairs = {}
    for binding in bindings:
        name, _, command = binding.partition("=")
        if not command.strip() or name.replace(",", " ").split() != [name]:
            raise OrgagentError(
                f"{binding!r} binds nothing", "write NAME=COMMAND, with one word for the name"
            )
        pairs[name] = command
    return pairs


def _read(path: Path) -> dict[str, object]:
    try:
        values: dict[str, object] = msgspec.toml.decode(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise OrgagentError(f"cannot read the bindings: {error.strerror}", file=path) from None
    except (UnicodeDecodeError, msgspec.DecodeError) as error:
        raise OrgagentError(f"the bindings are not TOML in UTF-8: {error}", file=path) from None
    return values | {
        "directory": str(path.resolve().parent / expanded(str(values.get("directory", ""))))
    }
