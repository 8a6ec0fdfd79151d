"""The daemon's socket, which only this user can reach, and the lock that keeps it to one daemon."""

import fcntl
import shutil
import socket
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from orgagent.daemon.daemon import Daemon
from orgagent.daemon.service import Service
from orgagent.daemon.wire import Peer
from orgagent.workspace import user_dirs


@contextmanager
def sole_socket() -> Iterator[socket.socket | None]:
    """A listening socket, or None if another daemon is running. The lock file holds its path."""
    user_dirs.private_folder(user_dirs.state_folder())
    with user_dirs.daemon_file().open("a+") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            yield None
            return
        lock.seek(0)
        _remove_dead_socket(lock.read())
        # The state folder's path may be too long for a socket. `mkdtemp` gives mode 0700.
        folder = Path(tempfile.mkdtemp(prefix="orgagent-", dir=user_dirs.runtime_folder()))
        address = folder / "socket"
        try:
            with socket.socket(socket.AF_UNIX) as listener:
                listener.bind(str(address))
                address.chmod(0o600)
                listener.listen()
                lock.truncate(0)
                lock.write(str(address))
                lock.flush()
                yield listener
        finally:
            lock.truncate(0)
            shutil.rmtree(folder, ignore_errors=True)


def _remove_dead_socket(address: str) -> None:
    """Remove what a killed daemon has left."""
    if address:
        with suppress(OSError):
            Path(address).unlink()
            Path(address).parent.rmdir()


def serve(daemon: Daemon, listener: socket.socket) -> None:
    """Accept connections in the background, with a thread for each."""
    methods = Service(daemon).methods

    def talk(peer: Peer) -> None:
        peer.run()
        daemon.loop.post(lambda: daemon.disconnect(peer))

    def accept() -> None:
        with suppress(OSError):  # the socket is closed when the daemon stops
            while True:
                connection, _ = listener.accept()
                peer = Peer(connection, methods)
                threading.Thread(target=talk, args=(peer,), daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
