"""Store the agenda files and Org options that each connected Emacs has reported.

A user may run several configurations, such as a plain Emacs beside their usual one. The options of
each apply to its own agenda files, so one configuration never replaces another's.
"""

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints

import msgspec

from orgagent.org.settings import Defaults
from orgagent.workspace import user_dirs
from orgagent.workspace.discovery import plan_files_in

_ORGS_OWN_KEYWORDS = ("TODO DONE",)
_MOST_KEPT = 8


class EmacsSetup(NamedTuple):
    """What one Emacs has told of its agenda files and Org options."""

    paths: tuple[str, ...]  # as in org-agenda-files: files, and folders without their subfolders
    init_file: str  # empty for an Emacs that was started without one
    options: Defaults

    @property
    def is_plain(self) -> bool:
        """Whether it shows no sign of being set up for Org: no agenda, and Org's own keywords."""
        return not self.paths and self.options.keywords == _ORGS_OWN_KEYWORDS

    @property
    def folders(self) -> list[Path]:
        """The entries of `org-agenda-files` that are folders."""
        return [path for path in map(Path, self.paths) if path.is_dir()]

    @property
    def files(self) -> list[Path]:
        """The agenda files that exist now."""
        files = [path for path in map(Path, self.paths) if path.is_file()]
        for folder in self.folders:
            files += plan_files_in(folder)
        return files


def read_setup(fields: Mapping[str, Any]) -> EmacsSetup:
    """A set-up from the JSON object that Emacs sends, which is also how it is stored."""
    paths = tuple(os.path.realpath(path) for path in fields.get("paths") or ())
    return EmacsSetup(paths, fields.get("init_file") or "", Defaults(**valid_options(fields)))


def valid_options(values: Mapping[str, Any]) -> dict[str, Any]:
    """Those values that are Org options of ours, and of the right type."""
    valid = {}
    for name, kind in _option_types().items():
        if name in values:
            with suppress(msgspec.ValidationError):
                valid[name] = msgspec.convert(values[name], kind)
    return valid


@cache
def _option_types() -> dict[str, Any]:
    return get_type_hints(Defaults)


def load_setups() -> tuple[EmacsSetup, ...]:
    """The stored set-ups. Where two have the same agenda file, the first speaks for it."""
    try:
        data = user_dirs.emacs_settings_file().read_bytes()
        stored = msgspec.json.decode(data, type=list[dict[str, Any]] | dict[str, Any])
    except (OSError, msgspec.MsgspecError):
        return ()
    if isinstance(stored, dict):  # a single set-up, as earlier versions stored it
        return (read_setup(stored),)
    return tuple(map(read_setup, stored))


def save_setups(connected: Sequence[EmacsSetup], withdrawn: Collection[EmacsSetup]) -> None:
    """Store the set-ups of the connected Emacs instances, before those that they do not replace."""
    setups = list(dict.fromkeys(connected))
    for old in load_setups():
        if old not in withdrawn and not any(_replaces(new, old) for new in connected):
            setups.append(old)
    stored = [
        {"paths": setup.paths, "init_file": setup.init_file, **setup.options._asdict()}
        for setup in setups[:_MOST_KEPT]
    ]
    path = user_dirs.emacs_settings_file()
    temporary = user_dirs.private_folder(path.parent) / f"{path.name}.{os.getpid()}"
    temporary.write_bytes(msgspec.json.encode(stored))
    temporary.replace(path)


def _replaces(new: EmacsSetup, old: EmacsSetup) -> bool:
    """Whether `new` is the same Emacs, started again."""
    if new == old or old.is_plain:
        return True
    if new.init_file or old.init_file:
        return new.init_file == old.init_file
    if old.paths:
        return set(old.paths) <= set(new.paths)
    return not new.is_plain


def main_setup(setups: Sequence[EmacsSetup]) -> EmacsSetup | None:
    """The set-up that speaks for files in no agenda: the one most likely to be the user's own."""
    return max(setups, key=_signs_of_use, default=None)


def _signs_of_use(setup: EmacsSetup) -> list[bool]:
    """A sort key, with the strongest sign first."""
    return [bool(setup.init_file), bool(setup.paths), not setup.is_plain]
