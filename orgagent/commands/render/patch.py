"""The patch that `--diff` prints, which `git apply` or `patch -p1` can apply.

The patch is in each file's own encoding and line endings. It is returned as a string, in which
bytes that are not UTF-8 are carried as surrogates.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from orgagent.change.draft import Revision
from orgagent.org.hunks import diff
from orgagent.org.unified_diff import unified
from orgagent.workspace.document import Contents
from orgagent.workspace.encoding import Format, encoded


def patch_of(revisions: Sequence[Revision], bases: Sequence[Contents]) -> str:
    """One patch for all the revisions. `bases` holds what each of their files has now."""
    top = _top_folder(revisions)
    pieces = []
    for revision, base in zip(revisions, bases, strict=True):
        name = revision.before.path.relative_to(top)
        old_name = f"a/{name}" if base.version else "/dev/null"
        # The tabs end the names, which may hold spaces.
        pieces.append(f"--- {old_name}\t\n+++ b/{name}\t\n")
        pieces.append(_hunks_of(revision, base))
    return "".join(pieces)


def _top_folder(revisions: Sequence[Revision]) -> Path:
    """Where the patch applies: the current folder, if all the files are under it."""
    folders = [revision.before.path.parent for revision in revisions]
    if all(folder.is_relative_to(Path.cwd()) for folder in folders):
        return Path.cwd()
    return Path(os.path.commonpath(folders))


def _hunks_of(revision: Revision, base: Contents) -> str:
    file_format = base.format
    if file_format.newline == "\r" or file_format.encoding.startswith("utf-16"):
        file_format = Format()  # a patch has no way to show these

    def as_stored(text: str) -> str:
        return encoded(text, file_format, revision.before.path).decode(errors="surrogateescape")

    new = as_stored(revision.after.text)
    hunks = revision.hunks
    if not base.version:  # the file is new
        return unified("", new, hunks)
    old = as_stored(revision.before.text)
    if file_format.encoding == "utf-8-sig" and hunks[0].start == 0 and not hunks[0].old:
        hunks = list(diff(old, new))  # the byte-order mark has moved to a new first line
    return unified(old, new, hunks)
