"""Which Org options apply to a file.

In rising order: the config, the Emacs whose agenda has the file, `.dir-locals.el`, and the file's
local variables. `Settings` then adds the file's `#+` lines.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from orgagent.org.file_variables import variable_values
from orgagent.org.settings import Defaults
from orgagent.workspace.config import Config
from orgagent.workspace.emacs_setups import valid_options

_DIR_LOCALS = (".dir-locals.el", ".dir-locals-2.el")
_MODES = ("nil", "text-mode", "outline-mode", "org-mode")  # the later override the earlier
_LONGEST = 2**20

# Org reads these when the mode starts, which is before Emacs sets any local variable.
_NEVER_LOCAL = {"keywords", "type_keywords", "tag_alist", "tag_persistent_alist"}
_NOT_FROM_EMACS = {"local", "in_agenda", "capture_headings", "capture_targets", "log_drawer"}
_LOGGING = {"log_done", "log_repeat", "log_redeadline", "log_reschedule", "log_refile"}
_LISTS = {"tags_exclude_from_inheritance", "export_exclude_tags"}


class OrgOptions:
    """Finds each file's options, and remembers what it has read of each folder."""

    def __init__(self, config: Config) -> None:
        self._usual = config.org_defaults
        self._by_agenda_path: dict[Path, Defaults] = {}
        for setup in reversed(config.emacs_setups):
            options = config.with_flags(setup.options)._replace(in_agenda=True)
            self._by_agenda_path |= dict.fromkeys(map(Path, setup.paths), options)
        self._dir_locals: dict[Path, _DirLocals | None] = {}

    def refresh(self) -> None:
        """Look for `.dir-locals.el` afresh."""
        self._dir_locals = {}

    def for_path(self, path: Path) -> Defaults:
        """The options for a file, before its own text is read."""
        folder = path.parent
        by_path = self._by_agenda_path
        options = by_path.get(path) or by_path.get(folder) or self._usual
        if dir_locals := self._nearest_dir_locals(folder):
            return _with_variables(options, dir_locals.variables_for(path))
        return options

    def _nearest_dir_locals(self, folder: Path) -> "_DirLocals | None":
        """As in Emacs, only the nearest folder that has any counts."""
        if folder not in self._dir_locals:
            files = [folder / name for name in _DIR_LOCALS if _is_small_file(folder / name)]
            if files:
                self._dir_locals[folder] = _DirLocals(folder, files)
            elif folder.parent == folder:
                self._dir_locals[folder] = None
            else:
                self._dir_locals[folder] = self._nearest_dir_locals(folder.parent)
        return self._dir_locals[folder]


def with_file_variables(options: Defaults, text: str) -> Defaults:
    """The options with the local variables of a file's text on top."""
    written = variable_values(text)
    variables = {name: _read_lisp(written[name]) for name in written if name.startswith("org-")}
    return _with_variables(options, variables) if variables else options


class _DirLocals:
    """The entries of one folder's `.dir-locals.el` files. Nothing in them is evaluated."""

    def __init__(self, folder: Path, files: list[Path]) -> None:
        self._folder = folder
        self._entries: list[Any] = []
        for file in files:
            entries = _read_lisp(file.read_text(encoding="utf-8-sig", errors="replace"))
            if isinstance(entries, list):
                self._entries += entries

    def variables_for(self, path: Path) -> dict[str, Any]:
        return _variables_in(self._entries, path.relative_to(self._folder).as_posix())


def _variables_in(entries: list[Any], relative: str) -> dict[str, Any]:
    """What the entries of a `.dir-locals.el` set for the file at this path below it."""
    by_mode: dict[str, dict[str, Any]] = {mode: {} for mode in _MODES}
    by_folder = {}
    for key, value in _pairs(entries):
        if type(key) is str:  # a subfolder; symbols are a subclass
            if relative.startswith(key):
                by_folder[key] = _variables_in(value, relative.removeprefix(key).lstrip("/"))
            continue
        mode = str(key or "nil")
        variables = {str(name): each for name, each in _pairs(value)}
        if mode in by_mode and (variables.get("subdirs", True) or "/" not in relative):
            by_mode[mode] |= variables

    found: dict[str, Any] = {}
    for variables in (*by_mode.values(), *(by_folder[key] for key in sorted(by_folder, key=len))):
        found |= variables
    return found


def _pairs(alist: Any) -> Iterator[tuple[Any, Any]]:
    """The keys and values of an association list."""
    if not isinstance(alist, list):
        return
    for entry in alist:
        if isinstance(entry, list) and entry:
            is_dotted = len(entry) == 3 and str(entry[1]) == "."
            yield entry[0], entry[2] if is_dotted else entry[1:]


def _read_lisp(text: str) -> Any:
    """The first form, with nil as an empty list; None if there is none."""
    import sexpdata

    try:
        return next(iter(sexpdata.parse(text)), None)
    except Exception:  # its errors have no common class
        return None


def _is_small_file(path: Path) -> bool:
    try:
        return path.is_file() and path.stat().st_size < _LONGEST
    except OSError:
        return False


def _with_variables(options: Defaults, variables: Mapping[str, Any]) -> Defaults:
    """Put some local variables on top of the options, passing over any that are invalid."""
    values = {}
    for variable, value in variables.items():
        name = variable.removeprefix("org-").replace("-", "_")
        if variable == "org-log-into-drawer":
            drawer = "LOGBOOK" if value is True else _plain(value)
            values["log_drawer"] = drawer or ""
        elif variable.startswith("org-") and name not in _NEVER_LOCAL | _NOT_FROM_EMACS:
            values[name] = _option_value(name, value)
    valid = valid_options(values)
    if not valid:
        return options
    return options._replace(**valid, local=options.local.union(valid))


def _option_value(name: str, value: Any) -> Any:
    """A Lisp value in the form that `Defaults` has for that option."""
    is_nil = value == []
    if name in _LOGGING:
        level = "note" if str(value) == "note" else "time"
        return "" if is_nil else level
    if is_nil and name not in _LISTS:
        return False
    if name == "provide_todo_statistics" and isinstance(value, list) and isinstance(value[0], str):
        return [_plain(value)]
    return _plain(value)


def _plain(value: Any) -> Any:
    """With strings in place of symbols."""
    if isinstance(value, list):
        return [_plain(each) for each in value]
    return str(value) if isinstance(value, str) else value
