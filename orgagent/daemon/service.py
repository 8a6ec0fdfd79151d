"""The methods that the daemon offers over its socket."""

import fcntl
import shutil
import socket
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from orgagent import __version__, commands
from orgagent.commands.render.display import Display
from orgagent.commands.shared.changes import Changes
from orgagent.daemon.buffers import Update
from orgagent.daemon.daemon import Daemon
from orgagent.daemon.event_loop import in_thread
from orgagent.daemon.wire import PROTOCOL, Json, Method, Peer
from orgagent.errors import OrgagentError, Stale
from orgagent.org.hunks import Hunk
from orgagent.text.digest import digest
from orgagent.workspace import user_dirs
from orgagent.workspace.document import Contents
from orgagent.workspace.emacs_setups import read_setup


class Service:
    def __init__(self, daemon: Daemon) -> None:
        self.daemon = daemon
        self.owner = daemon.owner

    @property
    def methods(self) -> dict[str, Method]:
        for_emacs = self.hello, self.sync, self.close, self.command, self.cancel
        for_the_shell = (
            self.watch,
            self.answer,
            self.buffers,
            self.read,
            self.edit,
            self.changed,
            self.activity,
        )
        return {method.__name__: method for method in (*for_emacs, *for_the_shell)}

    # For Emacs

    def hello(self, emacs: Peer, message: Json) -> object:
        """Take an Emacs's settings and paths. It calls this again when they change."""
        if message.get("protocol") != PROTOCOL:
            older = (
                "the Emacs package"
                if message.get("protocol", 0) < PROTOCOL
                else "the orgagent program, and restart its daemon"
            )
            raise OrgagentError(
                f"the Emacs package and the daemon ({__version__}) do not match", f"upgrade {older}"
            )
        setup = read_setup(message["settings"])

        def greet() -> Json:
            self.daemon.greet(emacs, setup)
            return {
                "version": __version__,
                "waiting": self.daemon.count_waiting(),
                "model": self.daemon.config.model,
            }

        return self.owner.submit(greet)

    def sync(self, emacs: Peer, message: Json) -> object:
        update = msgspec.convert(message, Update)
        path = Path(update.file)
        in_step = self.daemon.buffers.update(emacs, update)

        def notice() -> None:
            held = self.daemon.roots_of((emacs, "buffers"))
            if message.get("watch") and path not in held and emacs in self.daemon.listeners:
                self.daemon.set_roots((emacs, "buffers"), [*held, path])
            self.daemon.tracker.touched(path, 0)
            self.owner.later("waiting", 0.5, self.daemon.count_waiting)

        self.owner.post(notice)
        return {"resend": not in_step, "watched": self.daemon.tracker.covers(path)}

    def close(self, emacs: Peer, message: Json) -> None:
        path = Path(message["file"])
        self.daemon.buffers.close(emacs, path)

        def notice() -> None:
            self.daemon.tracker.touched(path, 0)
            if path in (held := self.daemon.roots_of((emacs, "buffers"))):
                self.daemon.set_roots(
                    (emacs, "buffers"), [other for other in held if other != path]
                )

        self.owner.post(notice)

    def command(self, client: Peer, message: Json) -> object:
        """Run a command. With `text`, the reply also holds what the terminal would show."""
        command = commands.load(message["name"])
        try:
            request = msgspec.convert(message.get("request") or {}, command.request, strict=False)
        except msgspec.ValidationError as error:
            raise OrgagentError(f"bad request for {message['name']}: {error}") from None
        config = self.daemon.config.overridden(usual_setup=self.daemon.emacsen.get(client))
        # A task's dependencies and links may lie in any watched file.
        known = tuple(map(str, self.daemon.tracker.existing_roots))
        config = msgspec.structs.replace(
            config, paths=tuple(dict.fromkeys(known + tuple(message.get("also") or ())))
        )
        session = self.daemon.session(
            request.configure(config), request.today, (client, message.get("id"))
        )
        session.progress = lambda text: _tell(
            client, "progress", {"id": message.get("id"), "text": text}
        )

        session.for_program = bool(message.get("json"))

        def run() -> Json:
            result = command.run(session, request)
            if message.get("changes"):
                self.owner.post(self.daemon.count_waiting)
            if not message.get("text"):
                return {"value": result}
            out = Display(Path(message["base"]) if message.get("base") else None)
            if message["text"] == "findings" and isinstance(result, Changes):
                result.show_findings(out, everything=False)
            else:
                result.show(out, request)
            return {
                "value": None if message["text"] is True else result,
                "rows": out.rows,
                "warnings": result.warnings,
            }

        return in_thread(run)

    def cancel(self, client: Peer, message: Json) -> None:
        """Stop this client's commands, and the model work that events have set off."""
        for key, session in list(self.daemon.sessions.items()):
            if session.unattended or (
                isinstance(key, tuple) and key[0] is client and message.get("id") in (None, key[1])
            ):
                session.cancelled.set()

    # For the command line

    def watch(self, client: Peer, message: Json) -> object:
        def add() -> Json:
            daemon = self.daemon
            for name, value in message["flags"].items():
                if value != msgspec.json.decode(msgspec.json.encode(getattr(daemon.config, name))):
                    cause = f"a daemon is already running with another {name.removesuffix('_flag')}"
                    raise OrgagentError(cause, "stop it, or leave the flag out")
            holder = None if daemon.standing else client
            if not daemon.standing:
                daemon.listeners.add(client)
            daemon.set_roots(holder, [*daemon.roots_of(holder), *map(Path, message["paths"])])
            return {"standing": daemon.standing, "description": daemon.description}

        return self.owner.submit(add)

    def answer(self, client: Peer, message: Json) -> object:
        paths, roots = map(Path, message["request"]["paths"]), self.daemon.tracker.roots
        watched = all(any(map(path.is_relative_to, roots)) for path in paths)
        return (
            self.command(client, message)
            if watched and message["reading"] == self.daemon.config.reading
            else None
        )

    # These three never wait for the owner, which may be waiting for the lock that the caller holds.

    def buffers(self, client: Peer, message: Json) -> object:
        return {"protocol": PROTOCOL, "files": [str(path) for path in self.daemon.buffers.paths()]}

    def read(self, client: Peer, message: Json) -> object:
        document = self.daemon.buffers.document(Path(message["file"]))
        if message.get("check"):
            document.check_writable()
            return None
        contents = document.read()
        return contents if contents.unsaved else None

    def edit(self, client: Peer, message: Json) -> object:
        def apply() -> None:
            document = self.daemon.buffers.document(Path(message["file"]))
            base: Contents = document.read()
            if digest(base.text) != message["digest"]:
                raise Stale(
                    "the buffer changed while orgagent was working",
                    "run the command again",
                    document.path,
                )
            document.apply(base, msgspec.convert(message["hunks"], list[Hunk]))
            self.owner.post(lambda: self.daemon.tracker.touched(document.path))

        return in_thread(apply)

    def activity(self, client: Peer, message: Json) -> object:
        return self.daemon.activity()

    def changed(self, client: Peer, message: Json) -> None:
        self.owner.post(self.daemon.count_waiting)


def _tell(peer: Peer, method: str, message: Json) -> None:
    with suppress(OrgagentError):
        peer.tell(method, message)


@contextmanager
def sole_socket() -> Iterator[socket.socket | None]:
    """A listening socket that only this user can reach, or None if another daemon is running."""
    user_dirs.private_folder(user_dirs.state_folder())
    with user_dirs.daemon_file().open("a+") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            yield None
            return
        lock.seek(0)
        with suppress(OSError):  # what a killed daemon left
            if left := lock.read():
                Path(left).unlink()
                Path(left).parent.rmdir()
        # The state folder's path may be too long for a socket. `mkdtemp` gives mode 0700.
        folder = Path(tempfile.mkdtemp(prefix="orgagent-", dir=user_dirs.runtime_folder()))
        try:
            with socket.socket(socket.AF_UNIX) as listener:
                listener.bind(str(folder / "socket"))
                (folder / "socket").chmod(0o600)
                listener.listen()
                lock.truncate(0)
                lock.write(str(folder / "socket"))
                lock.flush()
                yield listener
        finally:
            lock.truncate(0)
            shutil.rmtree(folder, ignore_errors=True)


def serve(daemon: Daemon, listener: socket.socket) -> None:
    """Accept connections in the background, with a thread for each."""
    methods = Service(daemon).methods

    def talk(peer: Peer) -> None:
        peer.run()
        daemon.owner.post(lambda: daemon.disconnected(peer))

    def accept() -> None:
        with suppress(OSError):
            while True:
                threading.Thread(
                    target=talk, args=(Peer(listener.accept()[0], methods),), daemon=True
                ).start()

    threading.Thread(target=accept, daemon=True).start()
