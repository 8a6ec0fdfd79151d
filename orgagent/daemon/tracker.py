"""Follow the watched files, turn their changes into events, and have the skills react."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from orgagent.agent.reactions import Reaction, react
from orgagent.agent.session import Session
from orgagent.daemon import bulk_changes
from orgagent.daemon.buffers import Buffers
from orgagent.daemon.event_loop import Owner, in_thread
from orgagent.daemon.horizon_checks import LONGEST_PAUSE, HorizonChecks
from orgagent.daemon.watcher import FileEvent, Watcher
from orgagent.errors import Busy, Cancelled, OrgagentError, Stale
from orgagent.plan.events import Comparison, compare
from orgagent.plan.identity import marks_of
from orgagent.plan.task import PlanFile
from orgagent.text.digest import digest
from orgagent.text.words import counted
from orgagent.workspace import user_dirs
from orgagent.workspace.discovery import is_plan_name, is_searched_folder, plan_files_in, walk
from orgagent.workspace.file_checks import is_conflict_copy

DEBOUNCE = 0.1
_STILL_OPEN = 10  # seconds that a writer may keep a file open in silence before we read it anyway
_CUT_SHORT = 2  # to wait when a file has lost its end, as a half-written one has
_BEFORE_A_LOOK = 1
_RETRY = 2
_RESCAN = 60


class _News(NamedTuple):
    """A version of a file, and what has happened in it since the last one that was dealt with."""

    session: Session
    file: PlanFile
    comparison: Comparison

    @property
    def has_milestones(self) -> bool:
        return any(event.kind in ("milestone", "reopened") for event in self.comparison.events)


class Tracker:
    """All methods but `_work` run on the owner's thread."""

    def __init__(
        self,
        owner: Owner,
        buffers: Buffers,
        session: Callable[[], Session],
        report: Callable[[Sequence[Reaction]], None],
        warn: Callable[[str], None],
        reconfigure: Callable[[], None],
    ) -> None:
        self._owner, self._buffers, self._session = owner, buffers, session
        self._report, self._warn, self._reconfigure = report, warn, reconfigure
        self._watcher = Watcher(lambda event: owner.post(partial(self._on_file_event, event)))
        self._arrivals = bulk_changes.Arrivals()
        self._held: dict[Path, _News] = {}  # until we know whether they are part of a batch
        self._config_file = user_dirs.config_file()
        self.roots: list[Path] = []  # the named ones, and the files of the agenda folders
        self._named: list[Path] = []
        self._agenda_folders: list[Path] = []  # their subfolders do not count
        self.files: dict[
            Path, PlanFile | None
        ] = {}  # each as it was when its events were last dealt with
        self._folders: set[Path] = set()
        self._writing: set[Path] = set()
        self._reacting: set[Path] = set()
        self._doubted: dict[Path, PlanFile] = {}
        self._complaints: dict[Path | None, str] = {}
        self._clock = HorizonChecks(lambda reactions: owner.post(partial(report, reactions)))
        self._looking = self._look_again = False

    @property
    def existing_roots(self) -> list[Path]:
        return [root for root in self.roots if root.exists()]

    def set_roots(self, roots: Sequence[Path], agenda_folders: Sequence[Path]) -> None:
        self._named, self._agenda_folders = list(roots), list(agenda_folders)
        self.rescan()

    def covers(self, path: Path) -> bool:
        """Whether the file is watched, or will be once it is saved. Any thread may ask."""
        return path in self.files or path in self.roots or self._is_new_plan(path)

    def rescan(self) -> None:
        """Bring the watches and the list of files up to date, and look at anything that has changed unseen."""
        self._owner.later("rescan", _RESCAN, self.rescan)
        self._owner.later("config", DEBOUNCE, self._reconfigure)
        in_agenda = [file for folder in self._agenda_folders for file in plan_files_in(folder)]
        self.roots = list(dict.fromkeys(self._named + in_agenda))
        self._update_watches()
        found = list(walk(self.existing_roots))
        self._folders = {path for path, is_folder in found if is_folder}
        paths = [path for path, is_folder in found if not is_folder]
        for gone in self.files.keys() - set(paths):
            self._forget(gone)
        self.files = {path: self.files.get(path) for path in paths}
        self._update_watches()
        for path in paths:
            self.examine(path, unseen=True)
        self._owner.later("clock", _BEFORE_A_LOOK, self._look_at_the_clock)

    def _look_at_the_clock(self) -> None:
        def looked(work: "Future[float]") -> None:
            self._looking = False
            self._owner.later(
                "clock",
                _BEFORE_A_LOOK if self._look_again else LONGEST_PAUSE,
                self._look_at_the_clock,
            )
            with suppress(OrgagentError):  # reading the files reports the same
                if not self._look_again:
                    self._owner.later("clock", work.result(), self._look_at_the_clock)

        self._look_again = self._looking
        if not self._looking:
            self._looking = True
            work = in_thread(partial(self._clock.look, self._session(), self.existing_roots))
            work.add_done_callback(lambda done: self._owner.post(partial(looked, done)))

    def touched(self, path: Path, delay: float = DEBOUNCE) -> None:
        self._owner.later(path, delay, partial(self._settled, path))

    def stop(self) -> None:
        self._watcher.stop()

    def _update_watches(self) -> None:
        # Links lead out of the roots, and watchdog does not follow them.
        folders = self._folders | {root for root in self.roots if root.is_dir()}
        tops = {folder for folder in folders if folders.isdisjoint(folder.parents)}
        self._config_file = user_dirs.config_file().resolve()
        named = [self._config_file, *(root for root in self.roots if root not in folders)]
        singles = {path.parent for path in (*self.files, *named) if tops.isdisjoint(path.parents)}
        singles |= {folder for folder in self._agenda_folders if tops.isdisjoint(folder.parents)}
        self._watcher.files = frozenset([*self.files, *named])
        try:
            self._watcher.watch(
                [*((top, True) for top in tops), *((folder, False) for folder in singles)]
            )
        except OrgagentError as error:
            self.complain(None, error)

    def _on_file_event(self, event: FileEvent) -> None:
        if event.kind == "rescan":
            self._owner.later("rescan", DEBOUNCE, self.rescan)
        elif self._config_file in (event.path, event.destination):
            self._owner.later("config", DEBOUNCE, self._reconfigure)
        elif event.destination:
            if (
                event.destination not in self.files
                and event.path in self.files
                and not is_conflict_copy(event.destination)
            ):
                self._session().journal.rename_file(event.path, event.destination)
                for roots in (self.roots, self._named):
                    if event.path in roots:
                        roots[roots.index(event.path)] = event.destination
                self._watcher.files |= {event.destination}
            self.touched(event.path)
            self.touched(event.destination)
        elif event.kind == "writing":
            self._writing.add(event.path)
            self.touched(event.path, _STILL_OPEN)
        else:
            self._arrivals.note(event.path)
            self.touched(event.path)

    def _settled(self, path: Path) -> None:
        self._writing.discard(path)
        if not path.is_file():
            self._forget(path)
        elif self.covers(path):
            if path.parent in self._agenda_folders and path not in self.roots:
                self.roots = [*self.roots, path]
            self.files.setdefault(path, None)
            self.examine(path)

    def _is_new_plan(self, path: Path) -> bool:
        inside = path.parent in self._folders or (
            path.parent.parent in self._folders and is_searched_folder(path.parent.name)
        )
        inside |= path.parent in self._agenda_folders
        return inside and is_plan_name(path.name) and not path.is_symlink()

    def _forget(self, path: Path) -> None:
        self.files.pop(path, None)
        for notes in (self._doubted, self._held, self._complaints):
            notes.pop(path, None)
        self._session().workspace.forget(path)

    def examine(self, path: Path, unseen: bool = False) -> None:
        """With `unseen`, any change was made while nobody watched, and others may have come with it."""
        if path in self._reacting or path in self._writing or not self._buffers.is_settled(path):
            return
        try:
            self._examine(path, self._session(), unseen)
        except OrgagentError as error:
            self.complain(path, error)

    def _examine(self, path: Path, session: Session, unseen: bool) -> None:
        started = time.perf_counter()
        file, former = session.workspace.load(path), self.files[path]
        if file is former or (path in self._held and file is self._held[path].file):
            return
        self._held.pop(path, None)
        session.count("rereads")
        session.count("reread_seconds", amount=time.perf_counter() - started)
        if former and _looks_cut_short(former, file) and self._doubted.get(path) is not file:
            self._doubted[path] = file
            self.touched(path, _CUT_SHORT)
            return
        self._doubted.pop(path, None)
        seen, state = session.journal.seen_digest(path), _state_of(file)
        if seen == state:
            self.files[path] = file
            return
        # With other keywords the same text reads differently, and nothing has happened to the plan.
        comparable = seen is not None and seen.partition(" ")[0] == state.partition(" ")[0]
        marks = session.journal.seen_marks(path) if comparable else []
        if (
            seen is None and former and former.statuses == file.statuses
        ):  # the journal was deleted under us
            marks = list(marks_of(former.active).values())
        comparison = compare(marks, file.active)
        session.journal.rename_tasks(path, comparison.new_keys)
        news = _News(session, file, comparison)
        if not comparison.events:
            self._dealt_with(news)
        elif (unseen or self._arrivals.may_be_batch(path)) and not self._buffers.is_unsaved(path):
            if not self._held:
                self._owner.later("long batch", bulk_changes.LONGEST_BATCH, self._release)
            self._held[path] = news
            self._owner.later("batch", bulk_changes.QUIET, self._release)
        else:
            self._react(news)

    def _release(self) -> None:
        """React to what was held, unless git or a sync brought it: it was done elsewhere, or long ago."""
        if any(map(bulk_changes.git_is_busy, self._held)):
            self._owner.later("batch", bulk_changes.QUIET, self._release)
            return
        held, self._held = list(self._held.values()), {}
        in_bulk = sum(news.has_milestones for news in held) > bulk_changes.MOST_FILES
        passed_over = 0
        for news in held:
            if in_bulk or bulk_changes.came_from_git(news.file.path):
                passed_over += news.has_milestones
                self._dealt_with(news)
            else:
                self._react(news)
        if passed_over:
            self._warn(
                f"git or a sync changed milestones in {counted(passed_over, 'file')}, so nothing was run; "
                "`orgagent audit` catches up"
            )

    def _react(self, news: _News) -> None:
        self._reacting.add(news.file.path)
        work = in_thread(partial(self._work, news, list(self.roots)))
        work.add_done_callback(lambda done: self._owner.post(partial(self._reacted, news, done)))

    def _work(self, news: _News, roots: list[Path]) -> list[Reaction]:
        session, file, comparison = news
        roots = [root for root in roots if root.exists()]
        forest = session.read(roots).forest
        if forest.files.get(file.path) is not file:
            raise Stale("the file has changed again")
        # No model is paid for while the answer could not be written.
        if session.config.autonomy != "propose":
            session.workspace.document(file.path).check_writable()
        return react(
            session,
            roots,
            forest,
            [event for event in comparison.events if forest.is_active(event.task)],
        )

    def _reacted(self, news: _News, work: "Future[list[Reaction]]") -> None:
        path = news.file.path
        self._reacting.discard(path)
        try:
            self._report(work.result())
        except Stale:
            # With the same text it would fail the same way at once, as while Emacs holds an outdated buffer.
            self.touched(
                path, _RETRY if news.session.workspace.load(path) is news.file else DEBOUNCE
            )
            return
        except Busy as error:
            self.complain(path, OrgagentError(f"waiting: {error.cause}", file=error.file))
            self.touched(path, _RETRY)
            return
        except Cancelled:
            pass
        except OrgagentError as error:
            self.complain(path, error)
            return  # the event is still due: the next change or rescan tries again
        except Exception as error:
            self._warn(f"{path}: a skill failed: {error!r}")
        self._dealt_with(news)
        self.touched(path)

    def _dealt_with(self, news: _News) -> None:
        """Only now do the marks move on, so that an event survives a crash or a busy file."""
        session, file, comparison = news
        session.journal.record_seen(file.path, _state_of(file), comparison.marks)
        self._complaints.pop(file.path, None)
        self._owner.later("clock", _BEFORE_A_LOOK, self._look_at_the_clock)
        if file.path in self.files:
            self.files[file.path] = file

    def complain(self, path: Path | None, error: OrgagentError) -> None:
        """Say it once, however often and for however many files it happens."""
        said = str(error) in self._complaints.values()
        self._complaints[path] = str(error)
        if not said:
            self._warn(str(error))


def _state_of(file: PlanFile) -> str:
    return (
        f"{digest(*(name + status for name, status in file.statuses.items()))} {digest(file.text)}"
    )


def _looks_cut_short(former: PlanFile, file: PlanFile) -> bool:
    return len(file.text) < len(former.text) and former.nodes[-1].name not in (
        node.name for node in file.nodes[-20:]
    )
