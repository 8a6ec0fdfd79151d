"""Turn changes to the watched files into events, and have the skills react to them.

The journal's record of a file moves on only when its events have been dealt with. So an event
survives a crash or a busy file, and is tried again.
"""

import time
from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Protocol

from orgagent.agent.reactions import Reaction, react
from orgagent.agent.session import Session
from orgagent.daemon.buffers import Buffers
from orgagent.daemon.bulk_changes import RecentWrites
from orgagent.daemon.event_loop import EventLoop
from orgagent.daemon.file_versions import FileVersion, looks_cut_short, new_version
from orgagent.daemon.held_changes import HeldChanges
from orgagent.daemon.horizon_checks import HorizonChecks
from orgagent.daemon.periodic_checks import Check, PeriodicChecks
from orgagent.daemon.problems import Problems
from orgagent.daemon.watched_files import DEBOUNCE, WatchedFiles
from orgagent.errors import Busy, Cancelled, OrgagentError, Stale
from orgagent.plan.task import PlanFile
from orgagent.text.words import counted

# In seconds.
_WAIT_FOR_THE_END = 2  # of a file that looks half written
_RETRY_AFTER = 2


class TrackerHost(Protocol):
    """What the tracker needs of the daemon."""

    loop: EventLoop
    buffers: Buffers
    problems: Problems

    def unattended_session(self) -> Session:
        """A session for work that nobody has asked for."""

    def report(self, reactions: Sequence[Reaction]) -> None:
        """Tell the user what was done."""

    def reload_config(self) -> None:
        """Take up a config file that may have changed."""


class Tracker:
    """Listens to the watched files. All its methods run on the event loop's thread."""

    def __init__(self, daemon: TrackerHost) -> None:
        self._daemon = daemon
        self._loop = daemon.loop
        self.watched = WatchedFiles(self._loop, self, daemon.problems)
        self.versions: dict[Path, PlanFile] = {}  # each file as its events were last dealt with

        self._recent_writes = RecentWrites()
        self._held = HeldChanges(self._loop, self._on_release)
        self._reacting: set[Path] = set()
        self._cut_short: dict[Path, PlanFile] = {}  # versions that have had their wait

        self._horizons = HorizonChecks(lambda done: self._loop.post(partial(daemon.report, done)))
        self.periodic_checks = PeriodicChecks(self._loop, self._horizon_check)

    def _horizon_check(self) -> Check:
        session = self._daemon.unattended_session()
        return partial(self._horizons.look, session, self.watched.existing_roots)

    # As a FileListener

    def file_written(self, path: Path) -> None:
        self._recent_writes.note(path)

    def file_renamed(self, old: Path, new: Path) -> None:
        self._daemon.unattended_session().journal.rename_file(old, new)

    def file_gone(self, path: Path) -> None:
        for by_path in (self.versions, self._cut_short, self._held.versions):
            by_path.pop(path, None)
        self._daemon.problems.clear(path)
        self._daemon.unattended_session().workspace.forget(path)

    def config_changed(self) -> None:
        self._daemon.reload_config()

    def file_settled(self, path: Path, unseen: bool) -> None:
        if path in self._reacting or not self._daemon.buffers.is_settled(path):
            return
        try:
            self._examine(path, unseen)
        except OrgagentError as error:
            self._daemon.problems.report(error, path)

    # From a new version to its events

    def _examine(self, path: Path, unseen: bool) -> None:
        session = self._daemon.unattended_session()
        file = self._read_if_changed(session, path)
        if file is None or self._awaits_its_end(file):
            return
        version = new_version(session, file, self.versions.get(path))
        if version is None:
            self.versions[path] = file
        elif not version.comparison.events:
            self._finish(version)
        elif self._may_be_part_of_batch(path, unseen):
            self._held.hold(version)
        else:
            self._start_reaction(version)

    def _read_if_changed(self, session: Session, path: Path) -> PlanFile | None:
        started = time.perf_counter()
        file = session.workspace.load(path)
        held = self._held.versions.get(path)
        if file is self.versions.get(path) or (held and file is held.file):
            return None
        self._held.versions.pop(path, None)
        session.count("rereads")
        session.count("reread_seconds", amount=time.perf_counter() - started)
        return file

    def _awaits_its_end(self, file: PlanFile) -> bool:
        """Give a file that looks half written one more look, a little later."""
        former = self.versions.get(file.path)
        has_waited = self._cut_short.pop(file.path, None) is file
        if has_waited or not former or not looks_cut_short(former, file):
            return False
        self._cut_short[file.path] = file
        self.watched.look_at(file.path, _WAIT_FOR_THE_END)
        return True

    def _may_be_part_of_batch(self, path: Path, unseen: bool) -> bool:
        if self._daemon.buffers.unsaved_copies(path):
            return False  # the user has typed it
        return unseen or self._recent_writes.may_be_batch(path)

    def _on_release(self, news: list[FileVersion], from_elsewhere: list[FileVersion]) -> None:
        for version in news:
            self._start_reaction(version)
        for version in from_elsewhere:
            self._finish(version)
        if passed_over := sum(version.has_milestones for version in from_elsewhere):
            self._daemon.problems.warn(
                f"git or a sync changed milestones in {counted(passed_over, 'file')}, "
                "so nothing was run; `orgagent audit` catches up"
            )

    # From events to the reaction

    def _start_reaction(self, version: FileVersion) -> None:
        self._reacting.add(version.file.path)
        work = partial(_react_to, version, self.watched.existing_roots)
        self._loop.in_background(work, partial(self._end_reaction, version))

    def _end_reaction(self, version: FileVersion, outcome: "Future[list[Reaction]]") -> None:
        path = version.file.path
        problems = self._daemon.problems
        self._reacting.discard(path)
        try:
            self._daemon.report(outcome.result())
        except Stale:
            # The same text would fail the same way at once, as while Emacs has an outdated buffer.
            is_unchanged = version.session.workspace.load(path) is version.file
            self.watched.look_at(path, _RETRY_AFTER if is_unchanged else DEBOUNCE)
            return
        except Busy as error:
            problems.report(OrgagentError(f"waiting: {error.cause}", file=error.file), path)
            self.watched.look_at(path, _RETRY_AFTER)
            return
        except Cancelled:
            pass
        except OrgagentError as error:
            problems.report(error, path)
            return  # the event is still due: the next change or rescan tries again
        except Exception as error:
            problems.warn(f"{path}: a skill failed: {error!r}")
        self._finish(version)
        self.watched.look_at(path)

    def _finish(self, version: FileVersion) -> None:
        path = version.file.path
        version.record()
        self._daemon.problems.clear(path)
        self.periodic_checks.run_soon()
        if path in self.watched.files:
            self.versions[path] = version.file


def _react_to(version: FileVersion, roots: list[Path]) -> list[Reaction]:
    """Run the skills on a version's events. This has a thread of its own."""
    session, file = version.session, version.file
    forest = session.read(roots).forest
    if forest.files.get(file.path) is not file:
        raise Stale("the file has changed again")
    # No model is paid for while the answer could not be written.
    if session.config.autonomy != "propose":
        session.workspace.document(file.path).check_writable()
    events = [event for event in version.comparison.events if forest.is_active(event.task)]
    return react(session, roots, forest, events)
