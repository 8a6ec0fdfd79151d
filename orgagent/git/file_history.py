"""Work out from git history the dates of each headline that an Org file now has.

Any commits that are new since the last run are read first.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date

from orgagent.git.entries import split_entries
from orgagent.git.ledger import EntryRecord, Ledger, load_ledger, save_ledger, title_digest
from orgagent.git.replay import Replay
from orgagent.git.repository import Repository
from orgagent.git.versions import Version, versions_of, versions_since
from orgagent.org.outline import lazy
from orgagent.plan.git_dates import NO_DATES, DeletedTask, GitDates
from orgagent.plan.task import PlanFile, Task
from orgagent.text.digest import digest

_RULES = "3"  # raise it when a replay would give other records, so that old ledgers are dropped


class FileHistory:
    """The history of a file as it is now, with any changes that are not committed."""

    def __init__(self, file: PlanFile, ledger: Ledger) -> None:
        self.file = file
        self.ledger = ledger
        self.first_day = ledger.first_day

    @lazy
    def numbers(self) -> dict[Task, int]:
        """The number of each headline's record. Inline tasks have records too, but no headlines."""
        numbers = {}
        preamble, *entries = split_entries(self.file.text)
        start = len(preamble)
        for entry, number in zip(entries, self.ledger.order, strict=False):
            task = self.file.at(start)
            if task.start == start and task.level:
                numbers[task] = number
            start += len(entry) + 1
        return numbers

    def dates(self, task: Task) -> GitDates:
        """The dates of one of its headlines."""
        number = self.numbers.get(task)
        return NO_DATES if number is None else self._dates(self.ledger.records[number])

    def _dates(self, record: EntryRecord) -> GitDates:
        return GitDates(
            added=record.added,
            touched=record.touched,
            keyword_since=record.keyword_since,
            closed=record.closed,
            closed_since=record.closed_since,
            postponed=record.postponed,
            is_as_imported=record.touched is not None and record.touched == self.first_day,
        )

    def archived(self, task: Task) -> GitDates | None:
        """The dates of a task in an archive, if just one task of its title has left this file."""
        records = self._departed.get(title_digest(task), [])
        if len(records) != 1:
            return None
        (record,) = records
        assert record.departure
        dates = self._dates(record)
        if task.is_closed and record.state == "open" and record.departure.fate != "cleared":
            return dates._replace(closed=record.departure.day)  # its archive is not in git
        return dates

    def deleted(self, files: Sequence[PlanFile]) -> Iterator[DeletedTask]:
        """The single tasks that have left it and are in none of the other files."""
        if not self._departed:
            return
        elsewhere: set[str] = set()
        for file in files:
            if file is not self.file:
                elsewhere |= self._departed.keys() & file.derived(_task_titles)
        by_number = {number: task for task, number in self.numbers.items()}
        for title, records in self._departed.items():
            for record in records:
                departure = record.departure
                assert departure
                if title in elsewhere or not departure.counts:
                    continue
                above = (by_number[each] for each in departure.ancestors if each in by_number)
                parent = next(above, self.file.root)
                if ended := _end_of(record):
                    yield DeletedTask(parent, record.added, ended, record.state == "closed")

    @lazy
    def _departed(self) -> dict[str, list[EntryRecord]]:
        by_title = defaultdict(list)
        for record in self.ledger.records:
            if record.departure:
                by_title[record.departure.title].append(record)
        return by_title


def _end_of(record: EntryRecord) -> date | None:
    """When a task that has left the file stopped being work to do, if a commit shows that."""
    assert record.departure
    if record.state == "closed":
        return record.closed
    return record.departure.day if record.departure.fate in ("deleted", "archived") else None


def _task_titles(file: PlanFile) -> set[str]:
    return {title_digest(task) for task in file.nodes if task.status}


def read_histories(
    repository: Repository, head: str, known: Mapping[PlanFile, FileHistory | None]
) -> dict[PlanFile, FileHistory | None]:
    """The history of each file up to a commit; None for one that was never committed.

    `known` has the history of each up to some other commit, which is kept if it still holds.
    """
    roots = repository.roots(head)
    ledgers = {}
    files = {file.path.relative_to(repository.top).as_posix(): file for file in known}
    for name, file in files.items():
        ledgers[name] = load_ledger(file.path, _basis(file, roots))
    unread = _unread_versions(repository, head, ledgers)

    histories: dict[PlanFile, FileHistory | None] = {}
    with repository.blobs() as blobs:
        for name, file in files.items():
            ledger = ledgers[name]
            earlier = known[file]
            is_unchanged = earlier and earlier.ledger.head == ledger.head and not unread.get(name)
            replay = Replay(ledger, file, blobs)
            replay.add_versions(unread.get(name, []))
            if ledger.head != head:
                ledger.head = head
                save_ledger(file.path, ledger)
            if earlier and is_unchanged:
                earlier.ledger.head = head
                histories[file] = earlier
            elif ledger.blob:
                replay.add_uncommitted(file.text)
                histories[file] = FileHistory(file, ledger)
            else:
                histories[file] = None
    return histories


def _basis(file: PlanFile, roots: str) -> str:
    keywords = [f"{name} {word.done}" for name, word in file.settings.keywords.items()]
    has_task_match = file.vocabulary.is_task is not None
    return digest(_RULES, roots, *keywords, str(file.statuses), str(has_task_match))


def _unread_versions(
    repository: Repository, head: str, ledgers: dict[str, Ledger]
) -> dict[str, list[Version]]:
    """The versions that each ledger lacks. One that cannot be carried on is replaced."""
    by_head = defaultdict(list)
    for name, ledger in ledgers.items():
        if ledger.head != head:
            by_head[ledger.head].append(name)
    unread: dict[str, list[Version]] = {}
    afresh = []
    for earlier, names in by_head.items():
        if earlier:
            unread |= versions_since(repository, names, earlier, head)
        afresh += [name for name in names if name not in unread]
    for name in afresh:
        ledgers[name] = Ledger(ledgers[name].basis)
    if afresh:
        unread |= versions_of(repository, afresh, head)
    return unread
