"""The methods that the daemon offers over its socket, to Emacs and to the command line.

Each runs on its connection's thread and must not block. So it returns its result at once, or a
future of work on the event loop or on a thread of its own.
"""

from contextlib import suppress
from pathlib import Path

import msgspec

from orgagent import __version__, commands
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import Request, Result
from orgagent.commands.shared.changes import Changes
from orgagent.daemon.buffers import Update
from orgagent.daemon.daemon import ClientCall, Daemon
from orgagent.daemon.event_loop import in_thread
from orgagent.daemon.wire import PROTOCOL, Json, Method, Peer
from orgagent.errors import OrgagentError, Stale
from orgagent.org.hunks import Hunk
from orgagent.text.digest import digest
from orgagent.workspace.config import Config
from orgagent.workspace.emacs_setups import read_setup

_RECOUNT_AFTER = 0.5  # seconds after an edit, by which proposals may have lapsed


class Service:
    """The daemon's EPC methods. Each takes the caller and its message."""

    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._loop = daemon.loop
        self._watched = daemon.tracker.watched

    @property
    def methods(self) -> dict[str, Method]:
        """The methods by name."""
        for_emacs = [self.hello, self.sync, self.close, self.command, self.cancel]
        for_the_shell = [self.watch, self.answer, self.changed, self.activity, self.gptel]
        for_its_writes = [self.buffers, self.read, self.edit]
        return {method.__name__: method for method in (*for_emacs, *for_the_shell, *for_its_writes)}

    # For Emacs

    def hello(self, emacs: Peer, message: Json) -> object:
        """Take an Emacs's settings and agenda files. It calls this again when they change."""
        _check_protocol(message.get("protocol", 0))
        setup = read_setup(message["settings"])

        def connect() -> Json:
            self._daemon.connect_emacs(emacs, setup)
            return {
                "version": __version__,
                "waiting": self._daemon.count_waiting(),
                "model": self._daemon.config.model,
            }

        return self._loop.submit(connect)

    def sync(self, emacs: Peer, message: Json) -> object:
        """Take what has changed in a buffer. With `watch`, its file is watched while it is open."""
        update = msgspec.convert(message, Update)
        path = Path(update.file)
        is_in_step = self._daemon.buffers.update(emacs, update)

        def notice() -> None:
            client = self._daemon.clients.by_peer.get(emacs)
            if message.get("watch") and client and path not in client.paths:
                client.paths.append(path)
                self._daemon.update_watched_paths()
            self._watched.look_at(path, delay=0)
            self._loop.later("waiting", _RECOUNT_AFTER, self._daemon.count_waiting)

        self._loop.post(notice)
        return {"resend": not is_in_step, "watched": self._watched.covers(path)}

    def close(self, emacs: Peer, message: Json) -> None:
        """Forget a buffer that was killed."""
        path = Path(message["file"])
        self._daemon.buffers.close(emacs, path)

        def notice() -> None:
            self._watched.look_at(path, delay=0)
            client = self._daemon.clients.by_peer.get(emacs)
            if client and path in client.paths:
                client.paths.remove(path)
                self._daemon.update_watched_paths()

        self._loop.post(notice)

    def command(self, client: Peer, message: Json) -> object:
        """Run a command. With `text`, the reply also holds what the terminal would show."""
        command = commands.load(message["name"])
        try:
            request = msgspec.convert(message.get("request") or {}, command.request, strict=False)
        except msgspec.ValidationError as error:
            raise OrgagentError(f"bad request for {message['name']}: {error}") from None
        call = ClientCall(client, message.get("id"))
        config = request.configure(self._config_for(client, message.get("also") or []))
        session = self._daemon.session(config, request.today, call)
        session.progress = lambda text: _show_progress(call, text)
        session.for_program = bool(message.get("json"))

        def run() -> Json:
            result = command.run(session, request)
            if message.get("changes"):
                self._loop.post(self._daemon.count_waiting)
            return _reply(result, request, message)

        return in_thread(run)

    def _config_for(self, client: Peer, more_files: list[str]) -> Config:
        # A task's dependencies and links may lie in any watched file.
        watched = [str(root) for root in self._watched.existing_roots]
        paths = tuple(dict.fromkeys(watched + more_files))
        config = msgspec.structs.replace(self._daemon.config, paths=paths)
        return config.overridden(usual_setup=self._daemon.clients.setup_of(client))

    def cancel(self, client: Peer, message: Json) -> None:
        """Stop this client's commands, and the model work that events have set off."""
        self._daemon.cancel_calls(client, message.get("id"))
        self._daemon.cancel_unattended()

    # For the command line

    def watch(self, client: Peer, message: Json) -> object:
        """Add the paths of a second `orgagent watch`."""
        daemon = self._daemon
        paths = [Path(path) for path in message["paths"]]

        def add() -> Json:
            _check_flags(daemon.config, message["flags"])
            if daemon.standing:
                daemon.named_paths += paths
            else:
                daemon.clients.add(client).paths += paths
            daemon.update_watched_paths()
            return {"standing": daemon.standing, "description": daemon.description}

        return self._loop.submit(add)

    def answer(self, client: Peer, message: Json) -> object:
        """Run a command for the command line, if the answer would be the same as its own."""
        if message["reading"] != self._daemon.config.answer_key:
            return None
        for path in map(Path, message["request"]["paths"]):
            if not any(map(path.is_relative_to, self._watched.roots)):
                return None
        return self.command(client, message)

    def activity(self, client: Peer, message: Json) -> object:
        """Say what the daemon watches and has done."""
        return self._daemon.activity()

    def gptel(self, client: Peer, message: Json) -> object:
        """Pass a step of a request to gptel on to a connected Emacs."""
        return self._daemon.clients.call_gptel(None, message)

    def changed(self, client: Peer, message: Json) -> None:
        """Hear that a command may have changed what waits for review."""
        self._loop.post(self._daemon.count_waiting)

    # For the command line's writes. These three never wait for the event loop, which may itself be
    # waiting for the lock that the caller holds.

    def buffers(self, client: Peer, message: Json) -> object:
        """List the files that an Emacs has open."""
        files = [str(path) for path in self._daemon.buffers.paths()]
        return {"protocol": PROTOCOL, "files": files}

    def read(self, client: Peer, message: Json) -> object:
        """Give a buffer's text if it is unsaved. With `check`, only ask if it can be written."""
        document = self._daemon.document(Path(message["file"]))
        if message.get("check"):
            document.check_writable()
            return None
        contents = document.read()
        return contents if contents.unsaved else None

    def edit(self, client: Peer, message: Json) -> object:
        """Change a buffer, if it still holds the text that the change was made for."""

        def apply() -> None:
            document = self._daemon.document(Path(message["file"]))
            base = document.read()
            if digest(base.text) != message["digest"]:
                cause = "the buffer changed while orgagent was working"
                raise Stale(cause, "run the command again", document.path)
            document.apply(base, msgspec.convert(message["hunks"], list[Hunk]))
            self._loop.post(lambda: self._watched.look_at(document.path))

        return in_thread(apply)


def _check_protocol(theirs: int) -> None:
    if theirs == PROTOCOL:
        return
    cause = f"the Emacs package and the daemon ({__version__}) do not match"
    if theirs < PROTOCOL:
        raise OrgagentError(cause, "upgrade the Emacs package")
    raise OrgagentError(cause, "upgrade the orgagent program, and restart its daemon")


def _check_flags(config: Config, flags: Json) -> None:
    for name, value in flags.items():
        ours = msgspec.json.decode(msgspec.json.encode(getattr(config, name)))
        if value != ours:
            cause = f"a daemon is already running with another {name.removesuffix('_flag')}"
            raise OrgagentError(cause, "stop it, or leave the flag out")


def _reply(result: Result, request: Request, message: Json) -> Json:
    """The result as its caller wants it.

    Without `text`, that is the value. With true it is the rows of text, with "findings" the value
    and the rows of its findings, and with any other word the value and all its rows.
    """
    wanted = message.get("text")
    if not wanted:
        return {"value": result}
    base = message.get("base")
    out = Display(Path(base) if base else None)
    if wanted == "findings" and isinstance(result, Changes):
        result.show_beside_review(out)
    else:
        result.show(out, request)
    value = None if wanted is True else result
    return {"value": value, "rows": out.rows, "warnings": result.warnings}


def _show_progress(call: ClientCall, text: str) -> None:
    with suppress(OrgagentError):
        call.peer.tell("progress", {"id": call.number, "text": text})
