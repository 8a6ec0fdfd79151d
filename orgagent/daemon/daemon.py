"""The daemon's state, and its life from start to stop."""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from pathlib import Path
from weakref import WeakValueDictionary

from orgagent.agent.reactions import Reaction
from orgagent.agent.session import Session
from orgagent.agent.status import DaemonActivity
from orgagent.change.journal import Journal
from orgagent.commands.render.display import Display
from orgagent.commands.review import ReviewRequest, standing_proposals
from orgagent.daemon import reports
from orgagent.daemon.buffers import Buffers
from orgagent.daemon.event_loop import Owner
from orgagent.daemon.tracker import Tracker
from orgagent.daemon.wire import Peer
from orgagent.errors import OrgagentError
from orgagent.text.words import counted
from orgagent.workspace import user_dirs
from orgagent.workspace.config import Config
from orgagent.workspace.emacs_setups import EmacsSetup, save_setups
from orgagent.workspace.workspace import Workspace

_FIRST_CLIENT_WITHIN = 20
_LINGER = 1
_REPLIES_KEPT = timedelta(days=90)


class Daemon:
    """A daemon with no roots of its own was started for Emacs, and ends with its last client."""

    def __init__(
        self,
        configure: Callable[[], Config],
        roots: Sequence[Path],
        say: Callable[[str], None],
        out: Callable[[], Display],
        roots_from_config: bool = False,
    ) -> None:
        self.configure = configure
        self.config = configure()
        self.standing = bool(roots)
        self.owner = Owner(lambda error: self.tracker.complain(None, error))
        self.buffers = Buffers()
        self.workspace = Workspace(self.config, self.buffers.document)
        self.journal = Journal(user_dirs.state_folder())
        self.tracker = Tracker(
            self.owner,
            self.buffers,
            self._unattended_session,
            self._report,
            self.warn,
            self._reload,
        )
        self.listeners: set[Peer] = set()  # the clients that want to hear what happens
        self.sessions: WeakValueDictionary[object, Session] = WeakValueDictionary()
        self._follows_config = roots_from_config or not roots
        self._roots: dict[object, list[Path]] = {} if roots_from_config else {None: list(roots)}
        self._say, self._display = say, out
        self._waiting = 0
        self.emacsen: dict[Peer, EmacsSetup] = {}  # in the order in which they connected
        self._counts: dict[str, dict[str, float]] = {}
        self._counting = threading.Lock()

    def run(self, on_ready: Callable[[], None]) -> None:
        try:
            try:
                self._unattended_session().write(
                    lambda _: None
                )  # recovers from an interrupted change
            except OrgagentError as error:
                self.tracker.complain(None, error)
            self.update_tracker()
            on_ready()
            self.owner.post(self._clean_up)
            self.owner.later("idle", _FIRST_CLIENT_WITHIN, self._stop_if_unused)
            self.owner.run()
        finally:
            self.owner.stopping.set()
            self.cancel_all()
            self.tracker.stop()
            self.journal.close()

    def _clean_up(self) -> None:
        self.owner.later("clean up", timedelta(days=1).total_seconds(), self._clean_up)
        user_dirs.drop_replies(datetime.now() - _REPLIES_KEPT)
        self.journal.drop_missing_files()

    def session(self, config: Config, today: date | None = None, key: object = None) -> Session:
        same = config.parsing == self.config.parsing
        workspace = self.workspace if same else Workspace(config, self.buffers.document)
        session = Session(config, workspace, today, on_owner=self.owner.call)
        session.daemon_activity, session.on_count = self.activity, self._count
        session.journal, session.warn = self.journal, self.warn
        self.sessions[key or object()] = session
        return session

    def _unattended_session(self) -> Session:
        session = self.session(self.config)
        session.patience, session.unattended = 0, True
        session.progress = lambda text: self.broadcast("progress", {"text": text})
        return session

    def _count(self, metric: str, label: str, amount: float) -> None:
        with self._counting:
            labels = self._counts.setdefault(metric, {})
            labels[label] = labels.get(label, 0) + amount

    def activity(self) -> DaemonActivity:
        with self._counting:
            counts = {metric: dict(labels) for metric, labels in self._counts.items()}
        return DaemonActivity(
            os.getpid(), list(map(str, self.tracker.roots)), len(self.emacsen), counts
        )

    def cancel_all(self) -> None:
        for session in list(self.sessions.values()):
            session.cancelled.set()

    def reconfigure(self) -> None:
        if (config := self.configure()) != self.config:
            self.session(
                config
            ).model()  # a wrong name is an error now, and not at the next milestone
            self.config, self.workspace = config, Workspace(config, self.buffers.document)

    def _reload(self) -> None:
        """Take up a changed config file. With a bad one, the settings stay as they were."""
        before = self.config
        try:
            self.reconfigure()
        except OrgagentError as error:
            raise OrgagentError(
                f"keeping the former settings: {error.cause}", error.hint, error.file
            ) from None
        if self.config != before:
            self.update_tracker()
            self._say(f"the config has changed; {self.description}\n")

    def set_roots(self, holder: object, roots: Sequence[Path] | None) -> None:
        """Set, or with None drop, the paths that one holder wants watched."""
        if roots is None:
            self._roots.pop(holder, None)
        else:
            self._roots[holder] = list(roots)
        self.update_tracker()

    def update_tracker(self) -> None:
        """Watch what was named to `watch`, and the agenda files of each connected Emacs.

        A daemon that was given no paths also watches the config's, and every agenda that is known.
        """
        names = [path for setup in self.emacsen.values() for path in setup.paths]
        roots = [root for roots in self._roots.values() for root in roots]
        if self._follows_config:
            roots += [Path(path).resolve() for path in self.config.paths]
            names += [path for setup in self.config.emacs_setups for path in setup.paths]
        folders = [path for path in map(Path, names) if path.is_dir()]
        files = [path for path in map(Path, names) if path not in folders]
        self.tracker.set_roots(roots + files, folders)

    def greet(self, emacs: Peer, setup: EmacsSetup) -> None:
        """Take the set-up of an Emacs that has connected, or whose options have changed."""
        withdrawn = [self.emacsen[emacs]] if emacs in self.emacsen else []
        self.listeners.add(emacs)
        self.emacsen[emacs] = setup
        save_setups(list(self.emacsen.values()), withdrawn)
        self.reconfigure()
        self.update_tracker()

    def roots_of(self, holder: object) -> list[Path]:
        return self._roots.get(holder, [])

    def disconnected(self, peer: Peer) -> None:
        for path in self.buffers.paths():
            self.buffers.close(peer, path)
        for key, session in list(self.sessions.items()):
            if isinstance(key, tuple) and key[0] is peer:
                session.cancelled.set()
        if peer in self.listeners:
            self.listeners.discard(peer)
            self.emacsen.pop(peer, None)
            self._roots.pop((peer, "buffers"), None)
            self.set_roots(peer, None)
            self.owner.later("idle", _LINGER, self._stop_if_unused)

    def _stop_if_unused(self) -> None:
        if not self.standing and not self.listeners:
            self.owner.stop()

    @property
    def description(self) -> str:
        files = [file for file in self.tracker.files.values() if file]
        tasks = counted(sum(file.root.tasks_below for file in files), "task")
        model = f"model {self.config.model}" if self.config.model else "no model"
        return f"watching {counted(len(self.tracker.files), 'file')}, {tasks}; {model}; autonomy {self.config.autonomy}"

    def broadcast(self, method: str, message: dict[str, object]) -> None:
        for peer in list(self.listeners):
            with suppress(OrgagentError):
                peer.tell(method, message)

    def count_waiting(self) -> int:
        """How many proposals wait for review. Clients hear when that changes."""
        count = len(standing_proposals(self.session(self.config), ReviewRequest())[0])
        if count != self._waiting:
            self._waiting = count
            self.broadcast("waiting", {"count": count})
        return count

    def warn(self, message: str) -> None:
        out = self._display()
        out.line(("red", message))
        self._say(out.text)
        self.broadcast("report", {"headline": message, "text": message + "\n", "rows": out.rows})

    def _report(self, reactions: Sequence[Reaction]) -> None:
        waiting, now = self.count_waiting(), datetime.now()
        self.broadcast("progress", {"text": None})
        for reaction in reactions:
            task = reaction.event.task
            with suppress(OrgagentError):  # what was written above it has moved it
                task = self.workspace.load(task.file.path).keyed(task.key) or task
            own, plain = self._display(), Display(task.file.path.parent)
            for out in (own, plain):
                reports.show_reaction(out, reaction, task, now, waiting)
            self._say(own.text)
            self.broadcast(
                "report",
                {"headline": reports.headline(reaction), "text": plain.text, "rows": plain.rows},
            )
