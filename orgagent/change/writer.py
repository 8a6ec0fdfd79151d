"""Write changes to documents and to the journal, and take them back. Callers hold the journal's lock."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import msgspec

from orgagent.change.draft import Revision
from orgagent.change.journal import Cause, Entry, Intent, Item, Journal, Kind, Record
from orgagent.change.patches import Patch, make_patch, reverse
from orgagent.change.proposal import Proposal
from orgagent.digest import digest
from orgagent.errors import Busy, OrgagentError, Refused, Stale
from orgagent.org.hunks import apply_hunks, inverted
from orgagent.workspace.disk import DiskFile
from orgagent.workspace.document import Contents, Document, Format, encoded
from orgagent.workspace.workspace import Workspace

EVENT_MEMORY = "event"


class _Write(NamedTuple):
    document: Document
    base: Contents
    patch: Patch


class Writer:
    def __init__(self, workspace: Workspace, journal: Journal) -> None:
        self.workspace = workspace
        self.journal = journal

    def commit(
        self, revisions: Sequence[Revision], proposals: Sequence[Proposal], cause: Cause, now: datetime
    ) -> Entry:
        writes = []
        for revision, base in zip(revisions, self.bases(revisions), strict=True):
            patch = make_patch(base.text, revision.after, revision.hunks, base.format, created=not base.version)
            writes.append(_Write(self.workspace.document(revision.before.path), base, patch))
        items = tuple(
            Item(p.action, p.task.file, p.line, p.title, p.reason, p.skill, p.actor, p.model, p.task.key, p.key)
            for p in proposals
        )
        memories = [(p.task.file, p.task.key, name, value) for p in proposals for name, value in p.remember.items()]
        if cause.task:
            memories.append((cause.file, cause.task, EVENT_MEMORY, ""))
        record = Record(now, cause, items, tuple(write.patch.file for write in writes))
        return self._write(Intent("apply", None, record, (), tuple(memories)), writes)

    def bases(self, revisions: Sequence[Revision]) -> list[Contents]:
        """What each revision's file holds now. A new file takes the format of the one that feeds it."""
        bases = [self.workspace.document(revision.before.path).read() for revision in revisions]
        for revision, base in zip(revisions, bases, strict=True):
            if base.text != revision.before.text:
                raise Stale(
                    "the file changed while orgagent was working", "run the command again", revision.before.path
                )
        usual = next((base.format for base in bases if base.version), Format())
        return [base if base.version else base._replace(format=usual) for base in bases]

    def revert(self, entry: Entry, kind: Kind, now: datetime) -> Entry:
        """Take back what an entry wrote. A `take back` in one file passes over lines that were edited since."""
        patches = self.journal.patches(entry.id)
        if not patches:
            raise Refused(f"the text of change {entry.change} is no longer in the journal")
        writes = []
        for patch in patches:
            document = self.workspace.document(Path(patch.file))
            base = _as_written(document, patch)
            if not base.version and patch.after != digest(""):
                raise Refused("the file is gone", "put it back first", patch.file)
            file = self.workspace.parse(document.path, base)
            hunks = reverse(patch, file, partly=kind == "take back" and len(patches) == 1)
            after = file.with_text(apply_hunks(base.text, hunks))
            writes.append(_Write(document, base, make_patch(base.text, after, hunks, base.format, not base.version)))
        record = msgspec.structs.replace(entry.record, time=now, files=tuple(patch.file for patch in patches))
        result = self._write(Intent(kind, entry.change, record, ()), writes)
        for patch in patches:
            if patch.created:
                DiskFile(Path(patch.file)).remove_if_empty()
        return result

    def recover(self) -> None:
        """Finish the record of an interrupted change if all its files were written, and else roll it back."""
        if intent := self.journal.interrupted():
            written = [patch for patch in intent.patches if self._is_written(patch)]
            if len(written) == len(intent.patches):
                self.journal.append(intent)
            else:
                self._roll_back(written, intent.patches)

    def _write(self, intent: Intent, writes: list[_Write]) -> Entry:
        for document, base, patch in writes:
            document.check_writable()
            encoded("".join(hunk.new for hunk in patch.hunks), base.format, document.path)
            if base.unsaved and len(writes) > 1:
                raise Busy("a move between files waits until both are saved", "save it and try again", document.path)
        # A destination goes before its source, so that moved text is never in neither.
        writes.sort(key=lambda write: sum(len(hunk.old) - len(hunk.new) for hunk in write.patch.hunks))
        intent = msgspec.structs.replace(intent, patches=tuple(write.patch for write in writes))
        self.journal.intend(intent)
        for count, (document, base, patch) in enumerate(writes):
            try:
                if patch.hunks:
                    document.apply(base, patch.hunks)
            except OrgagentError:
                self._roll_back(intent.patches[:count], intent.patches)
                raise
        return self.journal.append(intent)

    def _is_written(self, patch: Patch) -> bool:
        return self._digest(patch) == patch.after

    def _digest(self, patch: Patch) -> str:
        return digest(_as_written(self.workspace.document(Path(patch.file)), patch).text)

    def _roll_back(self, written: Sequence[Patch], patches: Sequence[Patch]) -> None:
        # Unless each other file is just as it was, one of them may have given up its text. Two copies beat none.
        if all(self._digest(patch) == patch.before for patch in patches if patch not in written):
            for patch in reversed(written):
                document = self.workspace.document(Path(patch.file))
                base = _as_written(document, patch)
                if digest(base.text) != patch.after:
                    break
                document.apply(base, inverted(patch.hunks))
                if patch.created:
                    DiskFile(document.path).remove_if_empty()
        self.journal.intend(None)


def _as_written(document: Document, patch: Patch) -> Contents:
    """Read in the patch's format where our change hid it, as by moving away the only accented letter."""
    contents = document.read()
    if not contents.version:
        return contents._replace(format=patch.format)
    if contents.format == patch.format or not isinstance(document, DiskFile):
        return contents
    data = contents.format.encode(contents.text)
    try:
        if digest(text := patch.format.decode(data)) == patch.after:
            return contents._replace(text=text, format=patch.format)
    except UnicodeError:
        return contents
    if data.isascii() and not patch.format.encoding.startswith(("utf-8-", "utf-16")):
        return contents._replace(format=contents.format._replace(encoding=patch.format.encoding))
    return contents
