"""Start and stop the daemon, and hold its state: the parsed files, journal and clients."""

import os
import threading
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

from orgagent.agent.activity import DaemonActivity
from orgagent.agent.reactions import Reaction
from orgagent.agent.session import Session
from orgagent.change.journal import Journal
from orgagent.commands.render.display import Display
from orgagent.commands.shared.review_queue import read_queue
from orgagent.daemon import reports
from orgagent.daemon.buffers import Buffers
from orgagent.daemon.clients import Clients
from orgagent.daemon.event_loop import EventLoop
from orgagent.daemon.live_buffer import document_at
from orgagent.daemon.problems import Problems
from orgagent.daemon.tracker import Tracker
from orgagent.daemon.wire import Peer
from orgagent.errors import OrgagentError
from orgagent.text.words import counted
from orgagent.workspace import user_dirs
from orgagent.workspace.config import Config
from orgagent.workspace.document import Document
from orgagent.workspace.emacs_setups import EmacsSetup, save_setups
from orgagent.workspace.workspace import Workspace

_WAIT_FOR_FIRST_CLIENT = 20  # seconds
_WAIT_AFTER_LAST_CLIENT = 1
_CLEAN_UP_EVERY = timedelta(days=1)
_REPLIES_KEPT = timedelta(days=90)


class ClientCall(NamedTuple):
    """A command that a client has sent, by which it can be cancelled."""

    peer: Peer
    number: int | None


class Daemon:
    """Holds what all sessions share: the parsed files, the journal and the clients.

    A daemon with no roots of its own was started for Emacs, and ends with its last client.
    """

    def __init__(
        self,
        configure: Callable[[], Config],
        roots: Sequence[Path],
        say: Callable[[str], None],
        out: Callable[[], Display],
        roots_from_config: bool = False,
        progress: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._configure = configure
        self._say = say
        self._progress = progress
        self._new_display = out
        self.config = configure()
        self.standing = bool(roots)  # it stays when no client is left
        self._watches_config_paths = roots_from_config or not roots
        self.named_paths = [] if roots_from_config else list(roots)

        self.problems = Problems(self.warn)
        self.loop = EventLoop(self.problems.report)
        self.buffers = Buffers()
        self.clients = Clients()
        self.workspace = Workspace(self.config, self.document)
        self.journal = Journal(user_dirs.state_folder())
        self.tracker = Tracker(self)

        self._sessions: WeakValueDictionary[Hashable, Session] = WeakValueDictionary()
        self._proposals_waiting = 0
        self._counts: dict[str, dict[str, float]] = {}
        self._counts_lock = threading.Lock()

    # Start and stop

    def run(self, on_ready: Callable[[], None]) -> None:
        """Serve until stopped. `on_ready` is called once the files have been read."""
        try:
            try:
                self.unattended_session().recover()
            except OrgagentError as error:
                self.problems.report(error)
            self.update_watched_paths()
            on_ready()
            self.loop.post(self._clean_up)
            self.loop.later("idle", _WAIT_FOR_FIRST_CLIENT, self._stop_if_unused)
            self.loop.run()
        finally:
            self.loop.stopping.set()
            for session in list(self._sessions.values()):
                session.cancelled.set()
            self.tracker.watched.stop()
            self.journal.close()

    def stop(self) -> None:
        """Stop once the write in hand is finished. This is safe in a signal handler."""
        self.loop.stop()

    def _stop_if_unused(self) -> None:
        if not self.standing and not self.clients.by_peer:
            self.stop()

    def _clean_up(self) -> None:
        self.loop.later("clean up", _CLEAN_UP_EVERY.total_seconds(), self._clean_up)
        user_dirs.drop_replies(datetime.now() - _REPLIES_KEPT)
        self.journal.drop_missing_files()

    # Sessions

    def document(self, path: Path) -> Document:
        """The way to read and write a file, which goes through Emacs where that has it open."""
        return document_at(self.buffers, path)

    def session(
        self, config: Config, today: date | None = None, call: ClientCall | None = None
    ) -> Session:
        """A session that shares the daemon's parsed files, unless it reads them differently."""
        workspace = self.workspace
        if config.parse_key != self.config.parse_key:
            workspace = Workspace(config, self.document)
        session = Session(
            config,
            workspace,
            today,
            on_loop=self.loop.call,
            warn=self.warn,
            daemon_activity=self.activity,
            call_emacs=partial(self.clients.call_gptel, call.peer if call else None),
            on_count=self._count,
        )
        session.journal = self.journal
        self._sessions[call or object()] = session
        return session

    def unattended_session(self) -> Session:
        """A session for work that nobody has asked for. It waits for no file."""
        session = self.session(self.config)
        session.patience = 0
        session.unattended = True
        session.progress = self._show_progress
        return session

    def _show_progress(self, text: str) -> None:
        """Show what unattended work is doing. An empty text says that it has ended."""
        self._progress(text)
        self.clients.broadcast("progress", {"text": text or None})

    def cancel_calls(self, peer: Peer, number: int | None = None) -> None:
        """Stop one command of a client, or with no number all of them."""
        for call, session in list(self._sessions.items()):
            if isinstance(call, ClientCall) and call.peer is peer and number in (None, call.number):
                session.cancelled.set()

    def cancel_unattended(self) -> None:
        """Stop the work that events have set off."""
        for session in list(self._sessions.values()):
            if session.unattended:
                session.cancelled.set()

    # Settings, paths and clients

    def _reconfigure(self) -> bool:
        """Read the settings again, and say whether they have changed."""
        config = self._configure()
        if config == self.config:
            return False
        self.session(config).model()  # a wrong name is an error now, and not at a milestone
        self.config = config
        self.workspace = Workspace(config, self.document)
        return True

    def reload_config(self) -> None:
        """Take up a changed config file. With a bad one, the settings stay as they were."""
        try:
            has_changed = self._reconfigure()
        except OrgagentError as error:
            cause = f"keeping the former settings: {error.cause}"
            raise OrgagentError(cause, error.hint, error.file) from None
        if has_changed:
            self.update_watched_paths()
            self._say(f"the config has changed; {self.description}\n")

    def update_watched_paths(self) -> None:
        """Watch what was named to `watch`, and the agenda files of each connected Emacs.

        A daemon that was given no paths also watches the config's, and every agenda that is known.
        """
        named = self.named_paths + self.clients.paths
        setups = self.clients.setups
        if self._watches_config_paths:
            named += [Path(path).resolve() for path in self.config.paths]
            setups += self.config.emacs_setups
        agenda_folders = []
        for setup in setups:
            for path in map(Path, setup.paths):
                if path.is_dir():
                    agenda_folders.append(path)
                else:
                    named.append(path)
        self.tracker.watched.set_roots(named, agenda_folders)
        self.tracker.periodic_checks.run_soon()

    def connect_emacs(self, peer: Peer, setup: EmacsSetup) -> None:
        """Take the set-up of an Emacs that has connected, or whose options have changed."""
        client = self.clients.add(peer)
        withdrawn = [client.setup] if client.setup else []
        client.setup = setup
        save_setups(self.clients.setups, withdrawn)
        self._reconfigure()
        self.update_watched_paths()

    def disconnect(self, peer: Peer) -> None:
        """Let go of all that a closed connection held."""
        for path in self.buffers.paths():
            self.buffers.close(peer, path)
        self.cancel_calls(peer)
        if self.clients.by_peer.pop(peer, None):
            self.update_watched_paths()
            self.loop.later("idle", _WAIT_AFTER_LAST_CLIENT, self._stop_if_unused)

    # Telling the user

    @property
    def description(self) -> str:
        """One line on what is watched, and how."""
        files = counted(len(self.tracker.watched.files), "file")
        task_count = sum(file.root.tasks_below for file in self.tracker.versions.values())
        tasks = counted(task_count, "task")
        model = f"model {self.config.model}" if self.config.model else "no model"
        return f"watching {files}, {tasks}; {model}; autonomy {self.config.autonomy}"

    def _count(self, metric: str, label: str, amount: float) -> None:
        with self._counts_lock:
            labels = self._counts.setdefault(metric, {})
            labels[label] = labels.get(label, 0) + amount

    def activity(self) -> DaemonActivity:
        """What the daemon watches and has done. Any thread may ask."""
        with self._counts_lock:
            counts = {metric: dict(labels) for metric, labels in self._counts.items()}
        return DaemonActivity(
            pid=os.getpid(),
            paths=[str(root) for root in self.tracker.watched.roots],
            emacs_clients=len(self.clients.setups),
            counts=counts,
        )

    def count_waiting(self) -> int:
        """How many proposals wait for review. Clients hear when that changes."""
        waiting = read_queue(self.session(self.config)).items
        if len(waiting) != self._proposals_waiting:
            self._proposals_waiting = len(waiting)
            self.clients.broadcast("waiting", {"count": len(waiting)})
        return len(waiting)

    def warn(self, message: str) -> None:
        """Show a message at the daemon's terminal and in each client."""
        out = self._new_display()
        out.line(("red", message))
        self._say(out.text)
        report = {"headline": message, "text": message + "\n", "rows": out.rows}
        self.clients.broadcast("report", dict(report))

    def report(self, reactions: Sequence[Reaction]) -> None:
        """Show what was done on some events, at the daemon's terminal and in each client."""
        waiting = self.count_waiting()
        now = datetime.now()
        self._show_progress("")
        for reaction in reactions:
            task = reaction.event.task
            with suppress(OrgagentError):  # what was written above it has moved it
                task = self.workspace.load(task.file.path).keyed(task.key) or task
            for_terminal = self._new_display()
            for_clients = Display(task.file.path.parent)
            for out in (for_terminal, for_clients):
                reports.show_reaction(out, reaction, task, now, waiting)
            self._say(for_terminal.text)
            headline = reports.headline(reaction)
            self.clients.broadcast(
                "report", {"headline": headline, "text": for_clients.text, "rows": for_clients.rows}
            )
