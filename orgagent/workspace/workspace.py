"""Turns paths into a forest, reading again only what has changed."""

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
    forest: Forest
    unreadable: list[OrgagentError]


class Workspace:
    def __init__(self, config: Config, document: Callable[[Path], Document] = DiskFile) -> None:
        self.config = config
        self.document = document
        self._parsed: dict[Path, PlanFile] = {}
        self._stamps: dict[Path, object] = {}
        self._options = OrgOptions(config)
        self._forests: dict[
            tuple[Path, ...], Forest
        ] = {}  # for the answers that they have worked out
        is_task = None
        if config.task_match:
            from orgagent.plan.match import compile_match

            is_task = compile_match(config.task_match, datetime.now())
        self._vocabulary = Vocabulary(config.statuses, is_task)

    @property
    def extend_today_until(self) -> int:
        """The hour at which the user's day ends, by the files that were read last."""
        latest = next(reversed(self._forests.values()), None)
        first_file = next(iter(latest.files.values()), None) if latest else None
        options = first_file.settings.defaults if first_file else self.config.org_defaults
        return options.extend_today_until

    def snapshot(self, roots: Sequence[Path]) -> Snapshot:
        """A file that cannot be read is passed over, unless it was named and there is no other."""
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
        forest = self._forests.pop(tuple(roots), None)
        if not (forest and forest.holds(files)):
            forest = Forest(files, partial(self._open_archive, roots))
        self._forests = dict(list(self._forests.items())[1 - _FORESTS_KEPT :]) | {
            tuple(roots): forest
        }
        return Snapshot(forest, unreadable)

    def load(self, path: Path, defaults: Defaults | None = None) -> PlanFile:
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
        defaults = with_file_variables(defaults or self._options.for_path(path), contents.text)
        known = self._parsed.get(path)
        if known and (known.text, known.settings.defaults) != (contents.text, defaults):
            known = None
        if known and not known.settings.lines.get("SETUPFILE"):
            return known
        check_text(path, contents.text)
        try:
            settings = Settings(contents.text, defaults, partial(_setup_lines, path))
        except Refused as error:
            raise Refused(error.cause, error.hint, path) from None
        if not known or known.settings.sources != settings.sources:
            self._stamps.pop(path, None)
            known = self._parsed[path] = PlanFile(path, contents.text, settings, self._vocabulary)
        return known

    def forget(self, path: Path) -> None:
        self._parsed.pop(path, None)
        self._stamps.pop(path, None)

    def _open_archive(
        self, roots: Sequence[Path], source: PlanFile, location: Location
    ) -> PlanFile:
        path = Path(os.path.realpath(location.path))
        if path == source.path:
            return source
        folders = [source.path.parent, *roots]
        is_org, inside = (
            path.name.lower().endswith(_ARCHIVE_ENDINGS),
            any(map(path.is_relative_to, folders)),
        )
        # A cloned folder can bring a link that gives an archive's name to any file at all.
        if not (
            (is_org and inside)
            or (location.trusted and (is_org or path.name == location.path.name))
        ):
            hint = "name its folder too, or set `archive_location` in the config"
            raise Refused(
                f"the archive {path} is not an Org file inside the given paths", hint, source.path
            )
        if any(map(path.is_relative_to, roots)) and is_plan_name(path.name):
            return self.load(path)  # it is a plan too, and can be read in only one way
        # Archived tasks carry the keywords of the file that they came from.
        return self.load(
            path, source.settings.defaults._replace(keywords=source.settings.sequences)
        )


def _setup_lines(
    including: Path, name: str, seen: set[Path] | None = None
) -> list[tuple[str, str]]:
    """The keyword lines of a local setup file. Org, too, goes on without one that it cannot read."""
    seen = seen or {including}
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
