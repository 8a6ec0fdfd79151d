"""Choose the encoding and line endings for writing or undoing a change, so no text is garbled."""

from collections.abc import Sequence
from pathlib import Path

from orgagent.change.draft import Revision
from orgagent.change.encoding_checks import (
    check_coding_kept,
    check_letters_kept,
    format_for_new_file,
)
from orgagent.change.patches import Patch
from orgagent.text.digest import digest
from orgagent.workspace.disk import DiskFile
from orgagent.workspace.document import Contents, Document
from orgagent.workspace.encoding import Format
from orgagent.workspace.workspace import Workspace


def with_checked_formats(
    workspace: Workspace, revisions: Sequence[Revision], bases: Sequence[Contents]
) -> list[Contents]:
    """Give each new file the format of its source, and refuse a move that would garble text.

    `bases` holds what each revision's file contains now.
    """
    by_path = {revision.before.path: base for revision, base in zip(revisions, bases, strict=True)}
    for revision in reversed(revisions):  # sources first, since a new file may feed another
        path = revision.before.path
        source_formats: dict[Path, Format] = {}
        for source in dict.fromkeys(task.file.path for task in revision.arrivals):
            contents = by_path.get(source) or workspace.document(source).read()
            source_formats[source] = contents.format
        if not by_path[path].version:
            first_source = next(iter(source_formats.values()), Format())
            format = format_for_new_file(revision.after.text, first_source)
            by_path[path] = by_path[path]._replace(format=format)

        check_coding_kept(revision)
        for task in revision.arrivals:
            check_letters_kept(task, source_formats[task.file.path], by_path[path].format, path)
    return list(by_path.values())


def read_as_written(document: Document, patch: Patch) -> Contents:
    """Read in the patch's format where our change hid it, as by moving the only accent away."""
    contents = document.read()
    if not contents.version:
        return contents._replace(format=patch.format)
    if contents.format == patch.format or not isinstance(document, DiskFile):
        return contents
    data = contents.format.encode(contents.text)
    try:
        text = patch.format.decode(data)
        if digest(text) == patch.after:
            return contents._replace(text=text, format=patch.format)
        # With other text in the file, the guess may be another too.
        shows_no_encoding = data.isascii() and not contents.format.declared
        if patch.format.is_guessed and (contents.format.is_guessed or shows_no_encoding):
            format = contents.format._replace(encoding=patch.format.encoding)
            return contents._replace(text=format.decode(data), format=format)
    except UnicodeError:
        pass
    return contents
