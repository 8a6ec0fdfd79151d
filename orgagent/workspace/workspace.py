"""Load Org files into trees of tasks (a forest), reading again only what has changed.

There are three levels of cache. A file whose stamp (a cheap version marker) is unchanged is not
read. A file whose text and options are unchanged is not parsed. A forest whose files are all
unchanged is used again, with the answers that it has worked out. A file with a `#+SETUPFILE` is
always read, since its stamp says nothing of the setup file.
"""

import os
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from orgagent.errors import OrgagentError, Refused
from orgagent.org.settings import MAX_SETUP_FILES, Defaults, Settings, keyword_lines
from orgagent.plan.archives import Location
from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Vocabulary
from orgagent.workspace.config import Config
from orgagent.workspace.discovery import find_files, is_plan_name
from orgagent.workspace.disk import DiskFile
from orgagent.workspace.document import Contents, Document
from orgagent.workspace.file_checks import check_name, check_text
from orgagent.workspace.org_options import OrgOptions, with_file_variables
from orgagent.workspace.user_dirs import expanded

_ARCHIVE_ENDINGS = (".org", "_archive", ".archive")
_FORESTS_KEPT = 3


class Snapshot(NamedTuple):
    """The plans under some paths at one moment, with an error for each that was left out."""

    forest: Forest
    unreadable: list[OrgagentError]


class Workspace:
    """Reads plan files and caches them. `document` opens a path, on disk or in Emacs."""

    def __init__(self, config: Config, document: Callable[[Path], Document] = DiskFile) -> None:
        self.config = config
        self.document = document
        self._parsed: dict[Path, PlanFile] = {}
        self._stamps: dict[Path, object] = {}
        self._options = OrgOptions(config)
        self._forests: dict[tuple[Path, ...], Forest] = {}  # by roots; the latest used is last
        is_task = None
        if config.task_match:
            from orgagent.plan.match import compile_match

            is_task = compile_match(config.task_match, datetime.now())
        self._vocabulary = Vocabulary(config.statuses, is_task)

    @property
    def extend_today_until(self) -> int:
        """The hour at which the user's day ends, by the files that were read last."""
        forests = list(self._forests.values())
        if not forests or not forests[-1].files:
            return self.config.org_defaults.extend_today_until
        first_file = next(iter(forests[-1].files.values()))
        return first_file.settings.defaults.extend_today_until

    def snapshot(self, roots: Sequence[Path]) -> Snapshot:
        """Read all the plans under the roots.

        A file that cannot be read is left out, unless it was named and there is no other.
        """
        self._options.refresh()
        files: list[PlanFile] = []
        unreadable: list[OrgagentError] = []
        paths = find_files(roots, unreadable.append)
        for path in paths:
            try:
                files.append(self.load(path))
            except OrgagentError as error:
                unreadable.append(error)
        if unreadable and not files and not set(roots).isdisjoint(paths):
            raise unreadable[0]
        return Snapshot(self._forest_of(roots, files), unreadable)

    def _forest_of(self, roots: Sequence[Path], files: list[PlanFile]) -> Forest:
        """The cached forest of these roots if it has just these files, or else a new one."""
        forest = self._forests.pop(tuple(roots), None)
        if not (forest and forest.holds(files)):
            forest = Forest(files, partial(self._open_archive, roots))
        recent = [*self._forests.items(), (tuple(roots), forest)]
        self._forests = dict(recent[-_FORESTS_KEPT:])
        return forest

    def load(self, path: Path, defaults: Defaults | None = None) -> PlanFile:
        """The parsed file at a path. `defaults` replaces the Org options that it would get."""
        document = self.document(path)
        defaults = defaults or self._options.for_path(path)
        stamp = document.stamp()
        if stamp is None or self._stamps.get(path) != (stamp, defaults):
            self._stamps.pop(path, None)
            check_name(path)
            file = self.parse(path, document.read(), defaults)
            if not file.settings.lines.get("SETUPFILE"):
                self._stamps[path] = stamp, defaults
        return self._parsed[path]

    def parse(self, path: Path, contents: Contents, defaults: Defaults | None = None) -> PlanFile:
        """Parse contents that the caller has read, unless they equal the cached file's."""
        defaults = with_file_variables(defaults or self._options.for_path(path), contents.text)
        cached = self._parsed.get(path)
        if cached and (cached.text, cached.settings.defaults) != (contents.text, defaults):
            cached = None
        if cached and not cached.settings.lines.get("SETUPFILE"):
            return cached
        check_text(path, contents.text)
        try:
            settings = Settings(contents.text, defaults, partial(_setup_lines, path))
        except Refused as error:
            raise Refused(error.cause, error.hint, path) from None
        if not cached or cached.settings.sources != settings.sources:
            self._stamps.pop(path, None)
            cached = self._parsed[path] = PlanFile(path, contents.text, settings, self._vocabulary)
        return cached

    def forget(self, path: Path) -> None:
        """Drop a file from the cache, so that the next `load` reads and parses it."""
        self._parsed.pop(path, None)
        self._stamps.pop(path, None)

    def _open_archive(
        self, roots: Sequence[Path], source: PlanFile, location: Location
    ) -> PlanFile:
        """The file that `source` archives to, if it may be used as an archive."""
        path = Path(os.path.realpath(location.path))
        if path == source.path:
            return source
        if not _is_allowed_archive(path, location, folders=[source.path.parent, *roots]):
            cause = f"the archive {path} is not an Org file inside the given paths"
            hint = "name its folder too, or set `archive_location` in the config"
            raise Refused(cause, hint, source.path)
        if _is_inside(path, roots) and is_plan_name(path.name):
            return self.load(path)  # it is a plan too, and can be read in only one way
        # Archived tasks carry the keywords of the file that they came from.
        defaults = source.settings.defaults._replace(keywords=source.settings.sequences)
        return self.load(path, defaults)


def _is_allowed_archive(real_path: Path, location: Location, folders: Sequence[Path]) -> bool:
    """Whether tasks may be archived to a file. A location from the user's own settings is trusted.

    The real path is judged, since a cloned folder can bring a link that gives an archive's name to
    any file at all.
    """
    is_org = real_path.name.lower().endswith(_ARCHIVE_ENDINGS)
    if location.trusted:
        return is_org or real_path.name == location.path.name
    return is_org and _is_inside(real_path, folders)


def _is_inside(path: Path, folders: Sequence[Path]) -> bool:
    return any(map(path.is_relative_to, folders))


def _setup_lines(
    including: Path, name: str, seen: set[Path] | None = None
) -> list[tuple[str, str]]:
    """The keyword lines of a local setup file, and of those that it includes.

    As in Org, one that cannot be read is skipped.
    """
    if seen is None:
        seen = {including}
    try:
        path = (including.parent / expanded(name.strip('"'))).resolve()
        if path in seen or len(seen) > MAX_SETUP_FILES:
            return []
        seen.add(path)
        check_name(path)
        text = DiskFile(path).read().text
    except (OrgagentError, RuntimeError, ValueError):
        return []
    lines = []
    for key, value in keyword_lines(text):
        if key == "SETUPFILE":
            lines += _setup_lines(path, value, seen)
        elif key != "TITLE":  # it would carry another file's text into our output
            lines.append((key, value))
    return lines
