"""Write changes to documents and the journal, and take them back, under the journal's lock."""

import time
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from orgagent.change.draft import Revision
from orgagent.change.encoding_checks import (
    check_coding_kept,
    check_letters_kept,
    format_for_new_file,
)
from orgagent.change.journal import (
    EVENT_MEMORY,
    Cause,
    Intent,
    Item,
    Journal,
    JournalEntry,
    Kind,
    Record,
    stored_key,
)
from orgagent.change.patches import Patch, has_landed, make_patch, reverse
from orgagent.change.proposal import Proposal
from orgagent.errors import Busy, OrgagentError, Refused, Stale
from orgagent.org.hunks import apply_hunks
from orgagent.text.digest import digest
from orgagent.workspace.disk import DiskFile
from orgagent.workspace.document import EMACS_ANSWERS_WITHIN, Contents, Document
from orgagent.workspace.encoding import STRAY_BYTE, Format, encoded
from orgagent.workspace.file_checks import check_text
from orgagent.workspace.workspace import Workspace

__all__ = ["EVENT_MEMORY", "Writer"]

_UNSETTLED = "the next command will complete the change or roll it back"


class _HalfMade(OrgagentError):
    """Part of a change could not be rolled back, and the journal now holds that part."""


class _Write(NamedTuple):
    document: Document
    base: Contents
    patch: Patch


class Writer:
    def __init__(self, workspace: Workspace, journal: Journal) -> None:
        self.workspace = workspace
        self.journal = journal
        self.recovered: str | None = None  # what `recover` did

    def commit(
        self,
        revisions: Sequence[Revision],
        proposals: Sequence[Proposal],
        cause: Cause,
        now: datetime,
    ) -> JournalEntry:
        """Write the revisions in the order given, as one change."""
        writes = []
        for revision, base in zip(revisions, self.bases(revisions), strict=True):
            check_text(
                revision.after.path, revision.after.text
            )  # or it could not be read again, even by undo
            patch = make_patch(
                base.text, revision.after, revision.hunks, base.format, created=not base.version
            )
            writes.append(_Write(self.workspace.document(revision.before.path), base, patch))
        identities = self.journal.identities()
        items = tuple(_item(proposal, stored_key(proposal, identities)) for proposal in proposals)
        memories = [
            (p.task.file, p.task.key, name, value)
            for p in proposals
            for name, value in p.remember.items()
        ]
        if cause.task:
            memories.append((cause.file, cause.task, EVENT_MEMORY, ""))
        record = Record(now, cause, items, tuple(write.patch.file for write in writes))
        return self._write(Intent("apply", None, record, (), tuple(memories)), writes)

    def bases(self, revisions: Sequence[Revision]) -> list[Contents]:
        """What each revision's file holds now. A new file takes the format of its source."""
        bases = [self.workspace.document(revision.before.path).read() for revision in revisions]
        for revision, base in zip(revisions, bases, strict=True):
            if base.text != revision.before.text:
                raise Stale(
                    "the file changed while orgagent was working",
                    "run the command again",
                    revision.before.path,
                )
        read = {revision.before.path: base for revision, base in zip(revisions, bases, strict=True)}
        for revision in reversed(revisions):  # sources first, since a new file may feed another
            path = revision.before.path
            sources = dict.fromkeys(task.file.path for task in revision.arrivals)
            formats = {source: self._format_of(source, read) for source in sources}
            if not read[path].version:
                feeding = next(iter(formats.values()), Format())
                format = format_for_new_file(revision.after.text, feeding)
                read[path] = read[path]._replace(format=format)
            check_coding_kept(revision)
            for task in revision.arrivals:
                check_letters_kept(task, formats[task.file.path], read[path].format, path)
        return list(read.values())

    def _format_of(self, path: Path, read: dict[Path, Contents]) -> Format:
        return (read.get(path) or self.workspace.document(path).read()).format

    def revert(self, entry: JournalEntry, kind: Kind, now: datetime) -> JournalEntry:
        """Take back what an entry wrote. In one file, `take back` passes over edited lines."""
        patches = self.journal.patches(entry.id)
        if not patches:
            raise Refused(f"the text of change {entry.change} is no longer in the journal")
        if len(patches) != len(entry.record.files):
            raise self.journal.damaged(f"some of the text of entry {entry.id} is missing")
        partly = kind == "take back" and len(patches) == 1
        # Backwards, each source gets its text before the destination gives it up.
        writes = [self._reversal(patch, partly) for patch in reversed(patches)]
        record = msgspec.structs.replace(
            entry.record, time=now, files=tuple(patch.file for patch in patches)
        )
        return self._write(Intent(kind, entry.change, record), writes)

    def recover(self) -> str | None:
        """Complete or roll back a change that was interrupted, and say which."""
        if not (intent := self.journal.stored_intent()):
            return None
        what = (
            f"an interrupted {intent.record.cause.text if intent.kind == 'apply' else intent.kind}"
        )
        try:
            for patch in intent.patches:
                DiskFile(Path(patch.file)).put_back()
            if self.journal.is_logged(intent):
                self.journal.store_intent(None)
                self.recovered = f"completed {what}"
            else:
                entry = self._settle(intent, self._progress_of(intent))
                self.recovered = f"completed {what}" if entry else f"rolled back {what}"
        except _HalfMade as error:
            self.recovered = f"{what} met later edits, and {error}"
        except OrgagentError as error:
            kind = (
                Stale if isinstance(error, Stale) else OrgagentError
            )  # only that is worth waiting out
            raise kind(
                f"{what} is not settled yet: {error.cause}", error.hint, error.file
            ) from None
        return self.recovered

    def _reversal(self, patch: Patch, partly: bool = False) -> _Write:
        document, base = self._read(patch)
        if not base.version and patch.after != digest(""):
            raise Refused("the file is gone", "put it back first", patch.file)
        file = self.workspace.parse(document.path, base)
        hunks = reverse(patch, file, partly)
        after = file.with_text(apply_hunks(base.text, hunks))
        back = make_patch(base.text, after, hunks, base.format, created=not base.version)
        return _Write(document, base, msgspec.structs.replace(back, removes=patch.created))

    def _write(self, intent: Intent, writes: list[_Write]) -> JournalEntry:
        for document, base, patch in writes:
            document.check_writable()
            _check_can_hold(document, base, "".join(hunk.new for hunk in patch.hunks))
            _check_saved(document, base, among=len(writes))
        patches = tuple(write.patch for write in writes)
        live = not all(isinstance(write.document, DiskFile) for write in writes)
        intent = msgspec.structs.replace(
            intent, patches=patches, follows=self.journal.last_hash(), through_emacs=live
        )
        self.journal.store_intent(intent)
        for count, write in enumerate(writes):
            try:
                _carry_out(write)
            except OrgagentError as error:
                return self._after_failure(intent, count, error)
        try:
            return self._finish(intent)
        except OrgagentError as error:
            raise OrgagentError(error.cause, f"{error.hint}; {_UNSETTLED}", error.file) from None

    def _after_failure(self, intent: Intent, count: int, error: OrgagentError) -> JournalEntry:
        failed = intent.patches[count]
        try:
            # The step may have had its effect, as when Emacs made the edit and its answer was lost.
            landed = [True] * count + [digest(self._read(failed)[1].text) == failed.after]
            entry = self._settle(intent, landed + [False] * (len(intent.patches) - len(landed)))
        except OrgagentError as second:
            then = second if isinstance(second, _HalfMade) else _UNSETTLED
            raise OrgagentError(error.cause, f"{error.hint}; {then}", error.file) from None
        if not entry:
            raise error
        return entry

    def _finish(self, intent: Intent) -> JournalEntry:
        entry = self.journal.append(intent)
        self.journal.store_intent(None)
        return entry

    def _settle(self, intent: Intent, landed: Sequence[bool | None]) -> JournalEntry | None:
        """Journal the change if all of it was written, and else roll it back."""
        for patch in intent.patches:
            DiskFile(Path(patch.file)).clean_up(partial(_is_version_of, patch))
        states = [
            (patch, state)
            for patch, state in zip(intent.patches, landed, strict=True)
            if patch.hunks
        ]
        if all(state for _, state in states):
            for patch in intent.patches:
                _remove_if_emptied(patch)
            return self._finish(intent)
        left = [(patch, state) for patch, state in states if state is not False]
        # A file that may have given up text, and cannot be given it back, stops us: two copies
        # beat none.
        while left and left[-1][1]:
            try:
                reversal = self._reversal(left[-1][0])
            except Refused:
                break
            _carry_out(reversal)
            left.pop()
        for patch in intent.patches:
            if patch.created:
                DiskFile(Path(patch.file)).remove_if_empty()
        if left:
            patches = tuple(patch for patch, _ in left)
            record = msgspec.structs.replace(
                intent.record, files=tuple(patch.file for patch in patches)
            )
            entry = self._finish(msgspec.structs.replace(intent, record=record, patches=patches))
            hint = (
                "nothing is lost, but moved text may be in both places: see `orgagent log --diff`"
            )
            raise _HalfMade(f"change {entry.change} may be only half made", hint)
        self.journal.store_intent(None)
        return None

    def _progress_of(self, intent: Intent) -> list[bool | None]:
        """For each file, whether it was written; None where there is no telling."""

        def landed(patch: Patch) -> bool | None:
            document, contents = self._read(patch)
            _check_saved(document, contents, among=len(intent.patches))
            return (
                has_landed(patch, contents.text)
                if contents.version or patch.created or patch.removes
                else None
            )

        if intent.through_emacs and not all(list(map(landed, intent.patches))):
            time.sleep(
                EMACS_ANSWERS_WITHIN + 1
            )  # an edit that is still on its way outlives the process that sent it
        return list(map(landed, intent.patches))

    def _read(self, patch: Patch) -> tuple[Document, Contents]:
        document = self.workspace.document(Path(patch.file))
        return document, _as_written(document, patch)


def _item(proposal: Proposal, key: str) -> Item:
    return Item(
        action=proposal.action,
        file=proposal.task.file,
        line=proposal.line,
        title=proposal.title,
        reason=proposal.reason,
        skill=proposal.skill,
        actor=proposal.actor,
        model=proposal.model,
        task=proposal.task.key,
        key=key,
    )


def _check_can_hold(document: Document, base: Contents, text: str) -> None:
    encoded(text, base.format, document.path)
    if not isinstance(document, DiskFile) and STRAY_BYTE.search(text):
        cause = "text with a stray byte cannot be sent to Emacs"
        raise Refused(cause, "close the buffer and try again", document.path)


def _check_saved(document: Document, contents: Contents, among: int) -> None:
    if contents.unsaved and among > 1:
        raise Busy(
            "a change to several files waits until each is saved",
            "save it and try again",
            document.path,
        )


def _carry_out(write: _Write) -> None:
    document, base, patch = write
    if patch.hunks:
        document.apply(base, patch.hunks)
    _remove_if_emptied(patch)


def _remove_if_emptied(patch: Patch) -> None:
    if patch.removes:
        DiskFile(Path(patch.file)).remove_if_empty()


def _is_version_of(patch: Patch, data: bytes) -> bool:
    try:
        return digest(patch.format.decode(data)) in (patch.before, patch.after)
    except UnicodeError:
        return False


def _as_written(document: Document, patch: Patch) -> Contents:
    """Read in the patch's format where our change hid it, as by moving the only accent away."""
    contents = document.read()
    if not contents.version:
        return contents._replace(format=patch.format)
    if contents.format == patch.format or not isinstance(document, DiskFile):
        return contents
    data = contents.format.encode(contents.text)
    try:
        if digest(text := patch.format.decode(data)) == patch.after:
            return contents._replace(text=text, format=patch.format)
        # With other text in the file, the guess may be another too.
        if patch.format.is_guessed and (contents.format.is_guessed or _is_plain(data, contents)):
            format = contents.format._replace(encoding=patch.format.encoding)
            return contents._replace(text=format.decode(data), format=format)
    except UnicodeError:
        pass
    return contents


def _is_plain(data: bytes, contents: Contents) -> bool:
    return data.isascii() and not contents.format.declared
