"""Write a checked change to files or Emacs buffers, record it in the journal, and undo it.

All of this happens under the journal's lock. A change may span several files, and the process may
die between any two steps. So the writer first stores an `Intent`, a record of every patch that it
is about to write. It then writes the files in order, appends the journal entry, and clears the
intent. Whoever finds an intent completes the change if every file was written, and otherwise rolls
it back. Destinations are written first and rolled back last, so moved text is always in at least
one file.
"""

import time
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from orgagent.change.draft import Revision
from orgagent.change.file_formats import read_as_written, with_checked_formats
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
from orgagent.workspace.encoding import STRAY_BYTE, encoded
from orgagent.workspace.file_checks import check_text
from orgagent.workspace.workspace import Workspace

__all__ = ["EVENT_MEMORY", "Writer"]

_UNSETTLED = "the next command will complete the change or roll it back"
_IN_BOTH_PLACES = "nothing is lost, but moved text may be in both places: see `orgagent log --diff`"


class _HalfMade(OrgagentError):
    """Part of a change could not be rolled back, and the journal now holds that part."""


class _Write(NamedTuple):
    """A patch, with the document and the version of it that the patch applies to."""

    document: Document
    base: Contents
    patch: Patch


class _Progress(NamedTuple):
    patch: Patch
    written: bool | None  # None where there is no telling


class Writer:
    """The only code that changes the user's Org files."""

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
            after = revision.after
            check_text(after.path, after.text)  # or it could not be read again, even by undo
            is_new = not base.version
            patch = make_patch(base.text, after, revision.hunks, base.format, created=is_new)
            writes.append(_Write(self.workspace.document(revision.before.path), base, patch))

        identities = self.journal.identities()
        items = []
        memories = []
        for proposal in proposals:
            items.append(_item(proposal, stored_key(proposal, identities)))
            for name, value in proposal.remember.items():
                memories.append((proposal.task.file, proposal.task.key, name, value))
        if cause.task:
            memories.append((cause.file, cause.task, EVENT_MEMORY, ""))
        record = Record(now, cause, tuple(items), _files(write.patch for write in writes))
        return self._write(Intent("apply", None, record, (), tuple(memories)), writes)

    def bases(self, revisions: Sequence[Revision]) -> list[Contents]:
        """What each revision's file holds now. A new file takes the format of its source."""
        bases = [self.workspace.document(revision.before.path).read() for revision in revisions]
        for revision, base in zip(revisions, bases, strict=True):
            if base.text != revision.before.text:
                cause = "the file changed while orgagent was working"
                raise Stale(cause, "run the command again", revision.before.path)
        return with_checked_formats(self.workspace, revisions, bases)

    def revert(self, entry: JournalEntry, kind: Kind, now: datetime) -> JournalEntry:
        """Take back what an entry wrote. In one file, `take back` passes over edited lines."""
        patches = self.journal.patches(entry.id)
        if not patches:
            cause = f"the text of change {entry.change} is no longer in the journal"
            hint = "unless you ran `log --forget`, it is damaged: move the journal away"
            raise Refused(cause, hint)
        if len(patches) != len(entry.record.files):
            raise self.journal.damaged(f"some of the text of entry {entry.id} is missing")
        partly = kind == "take back" and len(patches) == 1
        # Backwards, each source gets its text before the destination gives it up.
        writes = [self._reversal(patch, partly) for patch in reversed(patches)]
        record = msgspec.structs.replace(entry.record, time=now, files=_files(patches))
        return self._write(Intent(kind, entry.change, record), writes)

    def recover(self) -> str | None:
        """Complete or roll back a change that was interrupted, and say which."""
        intent = self.journal.stored_intent()
        if not intent:
            return None
        action = intent.record.cause.text if intent.kind == "apply" else intent.kind
        what = f"an interrupted {action}"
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
            # Only `Stale` is worth waiting out.
            kind = Stale if isinstance(error, Stale) else OrgagentError
            cause = f"{what} is not settled yet: {error.cause}"
            raise kind(cause, error.hint, error.file) from None
        return self.recovered

    def _reversal(self, patch: Patch, partly: bool = False) -> _Write:
        """Work out the write that undoes a patch in the file as it is now."""
        document, base = self._read(patch)
        if not base.version and patch.after != digest(""):
            raise Refused("the file is gone", "put it back first", patch.file)
        file = self.workspace.parse(document.path, base)
        hunks = reverse(patch, file, partly)
        after = file.with_text(apply_hunks(base.text, hunks))
        back = make_patch(base.text, after, hunks, base.format, created=not base.version)
        return _Write(document, base, msgspec.structs.replace(back, removes=patch.created))

    def _write(self, intent: Intent, writes: list[_Write]) -> JournalEntry:
        """Check every document, store the intent, and only then write."""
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
        """Settle a change whose first `count` files were written before the error."""
        failed = intent.patches[count]
        try:
            # The step may have had its effect, as when Emacs made the edit and its answer was lost.
            _, contents = self._read(failed)
            landed = [index < count for index in range(len(intent.patches))]
            landed[count] = digest(contents.text) == failed.after
            entry = self._settle(intent, landed)
        except OrgagentError as second:
            then = second if isinstance(second, _HalfMade) else _UNSETTLED
            raise OrgagentError(error.cause, f"{error.hint}; {then}", error.file) from None
        if not entry:
            raise error
        return entry

    def _finish(self, intent: Intent) -> JournalEntry:
        """Append the entry before clearing the intent, so that one of them always exists."""
        entry = self.journal.append(intent)
        self.journal.store_intent(None)
        return entry

    def _settle(self, intent: Intent, landed: Sequence[bool | None]) -> JournalEntry | None:
        """Journal the change if all of it was written, and else roll it back."""
        for patch in intent.patches:
            DiskFile(Path(patch.file)).clean_up(partial(_is_version_of, patch))
        progress = []
        for patch, written in zip(intent.patches, landed, strict=True):
            if patch.hunks:
                progress.append(_Progress(patch, written))
        if all(each.written for each in progress):
            for patch in intent.patches:
                _remove_if_emptied(patch)
            return self._finish(intent)

        left = self._roll_back(progress)
        for patch in intent.patches:
            if patch.created:
                DiskFile(Path(patch.file)).remove_if_empty()
        if left:
            record = msgspec.structs.replace(intent.record, files=_files(left))
            entry = self._finish(msgspec.structs.replace(intent, record=record, patches=left))
            raise _HalfMade(f"change {entry.change} may be only half made", _IN_BOTH_PLACES)
        self.journal.store_intent(None)
        return None

    def _roll_back(self, progress: Sequence[_Progress]) -> tuple[Patch, ...]:
        """Undo what was written, the last first, and return the patches that have to stay.

        It stops at a file that may have given up text and cannot be given it back, since two
        copies of that text are better than none.
        """
        left = [each for each in progress if each.written is not False]
        while left and left[-1].written:
            try:
                reversal = self._reversal(left[-1].patch)
            except Refused:
                break
            _carry_out(reversal)
            left.pop()
        return tuple(each.patch for each in left)

    def _progress_of(self, intent: Intent) -> list[bool | None]:
        """For each file, whether it was written; None where there is no telling."""

        def landed(patch: Patch) -> bool | None:
            document, contents = self._read(patch)
            _check_saved(document, contents, among=len(intent.patches))
            if contents.version or patch.created or patch.removes:
                return has_landed(patch, contents.text)
            return None  # someone else has removed the file

        if intent.through_emacs and not all(list(map(landed, intent.patches))):
            # An edit that is still on its way outlives the process that sent it.
            time.sleep(EMACS_ANSWERS_WITHIN + 1)
        return list(map(landed, intent.patches))

    def _read(self, patch: Patch) -> tuple[Document, Contents]:
        document = self.workspace.document(Path(patch.file))
        return document, read_as_written(document, patch)


def _files(patches: Iterable[Patch]) -> tuple[str, ...]:
    return tuple(patch.file for patch in patches)


def _item(proposal: Proposal, key: str) -> Item:
    """What the journal keeps of a proposal."""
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
    """Refuse text that the file's encoding, or the connection to Emacs, cannot carry."""
    encoded(text, base.format, document.path)
    if not isinstance(document, DiskFile) and STRAY_BYTE.search(text):
        cause = "text with a stray byte cannot be sent to Emacs"
        raise Refused(cause, "close the buffer and try again", document.path)


def _check_saved(document: Document, contents: Contents, among: int) -> None:
    """Unsaved text would be lost with Emacs, while the other files kept their half of a move."""
    if contents.unsaved and among > 1:
        cause = "a change to several files waits until each is saved"
        raise Busy(cause, "save it and try again", document.path)


def _carry_out(write: _Write) -> None:
    document, base, patch = write
    if patch.hunks:
        document.apply(base, patch.hunks)
    _remove_if_emptied(patch)


def _remove_if_emptied(patch: Patch) -> None:
    if patch.removes:
        DiskFile(Path(patch.file)).remove_if_empty()


def _is_version_of(patch: Patch, data: bytes) -> bool:
    """Whether some bytes are the file as it was just before or after the patch."""
    try:
        return digest(patch.format.decode(data)) in (patch.before, patch.after)
    except UnicodeError:
        return False
