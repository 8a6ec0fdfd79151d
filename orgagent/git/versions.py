"""List the committed versions of some files, back through their renames.

Only first parents are followed, so that the versions form one line, each made from the one before.
What was done on a branch counts when it was merged.
"""

from collections import defaultdict
from collections.abc import Collection
from datetime import date
from typing import NamedTuple

from orgagent.git.repository import Repository

# Each of the `--no-` options and the encoding overrides something that a config can set.
_LOG = (
    *("log", "--first-parent", "-m", "--root", "--full-diff", "--find-renames", "-l1000"),
    *("--raw", "-z", "--format=%H %ad", "--date=short", "--encoding=UTF-8", "--no-abbrev"),
    *("--no-show-signature", "--no-ext-diff", "--no-textconv", "--no-follow", "--no-color"),
    *("--no-notes", "--ignore-submodules", "--diff-merges=first-parent"),
)
_ORG_ENDINGS = (".org", "_archive", ".archive")
_REGULAR_FILE = "100"  # how its mode begins
_MOST_RENAMES = 100


class FileChange(NamedTuple):
    """What one commit did to one file. The paths are from the top of the working tree."""

    path: str
    old_path: str
    blob: str  # empty if it was deleted
    old_blob: str  # empty if it is new


class Commit(NamedTuple):
    """A commit, with what it did to Org files and their archives."""

    name: str
    day: date | None  # where its author was
    changes: list[FileChange]


class Version(NamedTuple):
    """A file as one commit left it."""

    commit: Commit
    change: FileChange


def versions_of(
    repository: Repository, paths: Collection[str], head: str
) -> dict[str, list[Version]]:
    """All the versions of each file, oldest first."""
    found = {}
    for path, touching in _log(repository, paths, head).items():
        versions = _under_one_name(path, touching)
        for _ in range(_MOST_RENAMES):
            if not versions or versions[0].change.old_path == versions[0].change.path:
                break
            commit, change = versions[0]
            earlier = _log(repository, [change.old_path], f"{commit.name}^")[change.old_path]
            if not (older := _under_one_name(change.old_path, earlier)):
                break
            versions = older + versions
        found[path] = versions
    return found


def versions_since(
    repository: Repository, paths: Collection[str], earlier: str, head: str
) -> dict[str, list[Version]]:
    """The versions after an earlier commit. A file that was renamed meanwhile is left out."""
    if not repository.continues(earlier, head):
        return {}
    found = {}
    for path, touching in _log(repository, paths, f"{earlier}..{head}").items():
        if all(change.path == change.old_path for _, change in touching):
            found[path] = _under_one_name(path, touching)
    return found


def _under_one_name(path: str, newest_first: list[Version]) -> list[Version]:
    """The versions since the file got this name, oldest first."""
    versions = []
    for version in newest_first:
        change = version.change
        if change.path != path:
            break  # an earlier file of this name was renamed away
        if change.blob:
            versions.append(version)
        if change.old_path != path:
            break
    return versions[::-1]


def _log(repository: Repository, paths: Collection[str], commits: str) -> dict[str, list[Version]]:
    """The changes to each path, newest first. One walk serves them all."""
    touching = defaultdict(list)
    for commit in _commits(repository.output(*_LOG, commits, "--", *paths), paths):
        for change in commit.changes:
            for path in {change.path, change.old_path}:
                touching[path].append(Version(commit, change))
    return {path: touching[path] for path in paths}


def _commits(log: str, paths: Collection[str]) -> list[Commit]:
    """Parse the log. A commit's line is followed by a line and one or two paths for each file."""
    wanted = set(paths)
    commits: list[Commit] = []
    fields = iter(log.split("\0")[:-1])
    for field in fields:
        line = field.strip()
        if not line.startswith(":"):
            name, _, day = line.partition(" ")
            commits.append(Commit(name, _day(day), []))
            continue
        old_mode, mode, old_blob, blob, status = line[1:].split()
        old_path = path = next(fields)
        if status.startswith("R"):
            path = next(fields)
        if path in wanted or old_path in wanted or path.lower().endswith(_ORG_ENDINGS):
            blob = blob if mode.startswith(_REGULAR_FILE) else ""
            old_blob = old_blob if old_mode.startswith(_REGULAR_FILE) else ""
            commits[-1].changes.append(FileChange(path, old_path, blob, old_blob))
    return commits


def _day(text: str) -> date | None:
    try:
        return date.fromisoformat(text)
    except ValueError:
        return None
