"""Refuse a change after which Emacs might decode a file differently, and so garble its text."""

from pathlib import Path

from orgagent.change.draft import Revision
from orgagent.errors import Refused
from orgagent.plan.task import Task
from orgagent.workspace.encoding import STRAY_BYTE, Format, encoding_named_in

_DECLARE = "name its encoding in a first line such as `# -*- coding: latin-1 -*-`"


def format_for_new_file(text: str, source: Format) -> Format:
    """What the new file's own `coding:` line says, or else the format of the file that feeds it."""
    if source.encoding.startswith(("utf-8-sig", "utf-16")):  # a byte-order mark comes first
        return source
    if named := encoding_named_in(text):
        return Format(named, source.newline, declared=True)
    return source._replace(declared=False)


def check_coding_kept(revision: Revision) -> None:
    """Emacs reads a `coding:` line only at either end, so a move can hide one or bring one up."""
    before, after = revision.before, revision.after
    if before.text and encoding_named_in(before.text) != encoding_named_in(after.text):
        cause = "refused: this would change which `coding:` line Emacs reads"
        raise Refused(cause, "put the right one on the first line", before.path)


def check_letters_kept(task: Task, source: Format, target: Format, path: Path) -> None:
    """Refuse to move an entry to the file at `path`, unless it must read the same there."""
    text = task.text
    if text.isascii():
        return
    refusal = f'"{task.name}" cannot be moved to {path.name}'
    if source.declared and (stray := STRAY_BYTE.search(text)):
        same_encoding = source.encoding.removesuffix("-sig") == target.encoding.removesuffix("-sig")
        if not (target.declared and same_encoding):
            byte = ord(stray[0]) & 0xFF
            cause = f"{refusal}: it holds the byte {byte:#x}, which is not {source.encoding}"
            line = task.line + text.count("\n", 0, stray.start())
            raise Refused(cause, "type that letter again", task.file.path, line)
    if source.is_guessed and target.is_guessed and _bytes(text, source) == _bytes(text, target):
        return
    for format, file in ((source, task.file.path), (target, path)):
        if format.is_guessed and not _emacs_agrees(text, format):
            cause = f"{refusal}: {file.name} is not UTF-8, and {format.encoding} is only a guess"
            raise Refused(cause, _DECLARE, task.file.path, task.line)


def _bytes(text: str, format: Format) -> bytes:
    return text.encode(format.encoding, "replace")


def _emacs_agrees(text: str, guess: Format) -> bool:
    """Emacs's own guess is Latin-1. Both are wrong for UTF-8 with a stray byte in it."""
    data = _bytes(text, guess)
    return data.decode("latin-1") == text and data.decode("utf-8", "ignore").isascii()
