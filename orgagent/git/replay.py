"""Go through a file's commits to find when each task was added, changed or closed.

The dates go into the file's cached record (`ledger`). Wrongly counting a task as closed does more
harm than missing one. So a task does not count as closed on a day if it came with an import, was
only moved or reformatted, or was cleared out with many others.
"""

from collections.abc import Sequence
from datetime import date

from orgagent.git.entries import EntryReader, level_of, split_entries, state_of
from orgagent.git.ledger import Departure, EntryRecord, Fate, Ledger, title_digest
from orgagent.git.matching import Comparison
from orgagent.git.neighbours import Neighbours
from orgagent.git.repository import BlobReader
from orgagent.git.versions import Version
from orgagent.plan.status import named_status
from orgagent.plan.task import PlanFile, Task

# So many open tasks can be deleted in one commit, or appear in it as done, and still be real work.
_MOST_AT_ONCE = 10
_FEW = 2  # so many can, even if they are most of the plan
_FEWEST_IN_BULK = 20  # edits to more entries than this, if they are most, are a reformatting
_FINISHED_MARKS = ("[X]", "[x]", "✓", "✔", "✅")


class Replay:
    """Carries a ledger forward from its last version."""

    def __init__(self, ledger: Ledger, present: PlanFile, blobs: BlobReader) -> None:
        self._ledger = ledger
        self._blobs = blobs
        self._reader = EntryReader(present, ledger.keywords)
        last = self._reader.text_of(blobs.read(ledger.blob)) if ledger.blob else None
        self._preamble, *self._entries = split_entries(last or "")
        self._departed: dict[str, int] = {}  # the latest task of each title that has left
        for number, record in enumerate(ledger.records):
            if record.departure:
                self._departed[record.departure.title] = number

    def add_versions(self, versions: Sequence[Version]) -> None:
        """Apply some commits, oldest first. A version that cannot be read is passed over."""
        contents = self._blobs.read_each([version.change.blob for version in versions])
        for version, data in zip(versions, contents, strict=True):
            text = self._reader.text_of(data)
            if text is not None:
                self._add_version(version, text)

    def _add_version(self, version: Version, text: str) -> None:
        self._apply(text, version.commit.day, Neighbours(version, self._blobs, self._reader))
        if not self._ledger.blob:
            self._ledger.first_day = version.commit.day
        self._ledger.last_day = version.commit.day
        self._ledger.blob = version.change.blob

    def add_uncommitted(self, text: str) -> None:
        """Apply the file as it is now. Nothing tells on which day its changes were made."""
        was_open = [record for record in self._ledger.records if record.state == "open"]
        self._apply(text.replace("\r\n", "\n"), None, Neighbours(None, self._blobs, self._reader))
        for record in was_open:
            if record.state == "closed":
                record.closed_since = self._ledger.last_day

    def _apply(self, text: str, day: date | None, neighbours: Neighbours) -> None:
        preamble, *entries = split_entries(text)
        if preamble != self._preamble:
            self._reader.note_declarations(preamble)
        changes = Comparison(self._entries, entries, self._reader)
        changes.pair_surely()
        self._note_transfers(changes, day, neighbours)
        changes.pair_by_guess()

        old_order = self._ledger.order
        order = [0] * len(entries)
        for block in changes.unchanged:
            order[block.dest_start : block.dest_end] = old_order[block.src_start : block.src_end]
        is_import = self._is_import(changes, neighbours)
        self._note_deletions(changes, day, neighbours)
        is_reformatting = len(changes.pairs) > max(_FEWEST_IN_BULK, len(entries) / 2)
        for new, old in changes.pairs.items():
            order[new] = old_order[old]
            record = self._ledger.records[order[new]]
            _note_edit(record, changes.old[old], changes.new[new], day, is_reformatting)
            if is_import and _is_unannounced(new, changes):
                record.added = record.closed = None
        for new, task in changes.arrived.items():
            number = self._returned(task, day)
            if number is None:
                number = len(self._ledger.records)
                is_old = is_import or _was_closed_before(task, changes, neighbours)
                self._ledger.records.append(self._new_record(task, day, is_old))
            order[new] = number
        self._ledger.order = order
        self._preamble = preamble
        self._entries = entries

    def _record_at(self, position: int) -> EntryRecord:
        """The record of an entry of the version before the one that is being applied."""
        return self._ledger.records[self._ledger.order[position]]

    def _count(self, *states: str) -> int:
        records = self._ledger.records
        return sum(1 for number in self._ledger.order if records[number].state in states)

    def _is_import(self, changes: Comparison, neighbours: Neighbours) -> bool:
        """Whether the tasks that are first seen as closed were closed at some unknown time."""
        if not self._ledger.blob or neighbours.are_too_many:
            return True
        unannounced = sum(1 for task in changes.arrived.values() if task.is_closed)
        unannounced += sum(1 for new in changes.pairs if _is_unannounced(new, changes))
        if unannounced <= _FEW:
            return unannounced > 0 and not self._entries
        return unannounced > min(_MOST_AT_ONCE, self._count("open", "closed"))

    def _new_record(self, task: Task, day: date | None, is_old: bool) -> EntryRecord:
        record = EntryRecord(state_of(task), touched=day, keyword_since=day)
        if task.is_open and self._entries:
            record.added = day
        elif task.is_closed and not is_old:
            record.added = record.closed = day
        return record

    def _returned(self, task: Task, day: date | None) -> int | None:
        """Take back the departure of a task that is here again, and give its number."""
        if not (task.status and self._departed):
            return None
        title = title_digest(task)
        number = self._departed.get(title)
        if number is None:
            return None
        record = self._ledger.records[number]
        if record.state == "closed" and task.is_open:
            return None  # the same job is to be done again
        del self._departed[title]
        assert record.departure
        if record.state == "open" and task.is_closed and record.departure.fate != "moved":
            record.closed = record.keyword_since = record.touched = day
        record.state = state_of(task)
        record.departure = None
        return number

    def _note_transfers(self, changes: Comparison, day: date | None, others: Neighbours) -> None:
        """Settle the open tasks that went into another file, before guesses can claim them."""
        for old, task in list(changes.gone.items()):
            transfer = others.destination(task) if task.is_open else None
            if not transfer:
                continue
            del changes.gone[old]
            if transfer.task.is_closed:
                record = self._record_at(old)
                record.state = "closed"
                record.closed = transfer.task.day("CLOSED") or day
            self._depart(old, task, day, "archived" if transfer.is_archived else "moved")

    def _note_deletions(self, changes: Comparison, day: date | None, others: Neighbours) -> None:
        deleted = sum(1 for task in changes.gone.values() if task.is_open)
        is_clear_out = others.are_too_many
        if deleted > _FEW:
            is_clear_out |= deleted > min(_MOST_AT_ONCE, self._count("open") / 2)
        for old, task in changes.gone.items():
            if not task.status:
                continue
            fate: Fate = "cleared" if is_clear_out else "deleted"
            if task.is_closed:
                record = self._record_at(old)
                record.closed = task.day("CLOSED") or record.closed
            elif not is_clear_out and task.name in changes.new_text:
                fate = "moved"  # it has become an item of a list, or a line of text
            self._depart(old, task, day, fate)

    def _depart(self, position: int, task: Task, day: date | None, fate: Fate) -> None:
        title = title_digest(task)
        counts = not (task.repeats or self._has_subtasks(position))
        departure = Departure(day, fate, title, self._ancestors(position), counts)
        self._record_at(position).departure = departure
        self._departed[title] = self._ledger.order[position]

    def _has_subtasks(self, position: int) -> bool:
        level = level_of(self._entries[position])
        for below in range(position + 1, len(self._entries)):
            if level_of(self._entries[below]) <= level:
                break
            if self._record_at(below).state != "heading":
                return True
        return False

    def _ancestors(self, position: int) -> list[int]:
        ancestors = []
        stars = "*" * level_of(self._entries[position])
        while position and len(stars) > 1:
            position -= 1
            entry = self._entries[position]
            if not entry.startswith(stars):
                ancestors.append(self._ledger.order[position])
                stars = "*" * level_of(entry)
            if entry.startswith(f"{stars} ") and (known := self._record_at(position).departure):
                return ancestors + known.ancestors  # so that clearing a long list is not quadratic
        return ancestors


def _is_unannounced(new: int, changes: Comparison) -> bool:
    """Whether a paired entry is now closed, and was not clearly an open task before."""
    old = changes.old[changes.pairs[new]]
    if not changes.new[new].is_closed or old.is_closed:
        return False
    return not old.is_open or new in changes.by_place


def _was_closed_before(task: Task, changes: Comparison, neighbours: Neighbours) -> bool:
    """Whether a new closed entry was a ticked item of a list before, or closed in another file."""
    if not task.is_closed:
        return False
    if task.name in changes.old_text and f"[ ] {task.name}" not in changes.old_text:
        return True
    origin = neighbours.origin(task)
    return origin is not None and not origin.task.is_open


def _note_edit(
    record: EntryRecord,
    old: Task,
    new: Task,
    day: date | None,
    is_reformatting: bool,
) -> None:
    """Note what became of an entry that both versions have."""
    if new.keyword != old.keyword:
        record.keyword_since = record.touched = day
    elif not is_reformatting and new.users_text != old.users_text:
        record.touched = day
    if day and new.is_open and _is_put_off(old, new) and day not in record.postponed:
        record.postponed += (day,)

    before = record.state
    record.state = state_of(new)
    if record.state == before:
        return
    record.closed = None
    if before == "heading" and new.is_open:
        record.added = day
    elif before == "open" and new.is_closed:
        record.closed = day
    elif new.is_closed and not _is_marked_finished(old):
        record.added = record.closed = day


def _is_marked_finished(heading: Task) -> bool:
    """Whether a plain heading said it in other words: by a tick, or by an undeclared keyword."""
    if any(mark in heading.heading for mark in _FINISHED_MARKS):
        return True
    first_word = heading.name.partition(" ")[0].rstrip(":")
    return named_status(first_word, {}) in ("done", "cancelled")


def _is_put_off(old: Task, new: Task) -> bool:
    if not old.is_open or not old.planning or new.repeats:
        return False
    for name in ("SCHEDULED", "DEADLINE"):
        before = old.day(name)
        after = new.day(name)
        if before and after and after > before:
            return True
    return False
