"""EPC as we speak it: one JSON string each way, errors included. Every workaround for the library is here."""

import logging
import queue
import re
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import msgspec
from epc.handler import EPCCallManager, EPCHandler, encode_string

from orgagent import errors
from orgagent.errors import Busy, OrgagentError

PROTOCOL = 1
MAX_FRAME = 0xFFFFFF  # six hex digits; past it the stream is garbled without a word
_MOST_UNREAD = 10_000

Json = dict[str, Any]
# A method returns its result, or a future of it. It runs on the connection's thread and must not block.
Method = Callable[["Peer", Json], Any]

_log = logging.getLogger("orgagent")


class Peer(EPCHandler):  # type: ignore[misc]
    """The other end of a connection. `run` reads from it until it closes."""

    logger = logging.Logger("epc", logging.CRITICAL)  # its debug lines would hold the user's text
    debugger = log_traceback = None

    def __init__(self, connection: socket.socket, methods: dict[str, Method]) -> None:
        self.server = self
        self.connection = connection
        self.rfile = connection.makefile("rb")
        self.callmanager = EPCCallManager()
        self._methods = methods
        # One writing thread: frames never interleave, and a peer that has stopped reading blocks nobody else.
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self.closed = threading.Event()

    def run(self) -> None:
        threading.Thread(target=self._write_frames, daemon=True).start()
        try:
            with suppress(OSError, ValueError):
                self.handle()
        finally:
            self.closed.set()
            self._outbox.put(None)
            self.close()
            self.rfile.close()
            self.connection.close()
            for uid in list(self.callmanager.callbacks):
                with suppress(Exception):
                    self.callmanager.handle_epc_error(uid, "the connection closed")

    def close(self) -> None:
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)

    def tell(self, method: str, message: object) -> "Future[Any]":
        """Call a method without waiting for it."""
        future: Future[Any] = Future()

        def returned(reply: str) -> None:
            document = msgspec.json.decode(reply)
            if error := document.get("error"):
                kind = getattr(errors, error.get("kind", ""), OrgagentError)
                future.set_exception(kind(error["message"]))
            else:
                future.set_result(document.get("result"))

        def failed(error: Exception) -> None:
            future.set_exception(Busy(f"the other side did not answer ({error})", "try again"))

        self.call(method, [_encode(message)], callback=returned, errback=failed)
        if self.closed.is_set() and not future.done():
            raise Busy("the connection is closed", "try again")
        return future

    def ask(self, method: str, message: object, timeout: float) -> Any:
        try:
            return self.tell(method, message).result(timeout)
        except TimeoutError:
            raise Busy("the other side did not answer in time", "try again") from None

    def _send(self, *message: Any) -> None:
        # sexpdata is slow on long strings, and our frames have only these few shapes.
        kind, uid, *rest = message
        sexp = (
            f"({kind} {uid or 'nil'} {rest[0]} ({_quoted(rest[1][0])}))"
            if kind == "call"
            else f"({kind} {uid or 'nil'} {_quoted(str(rest[0]))})"
        )
        self._outbox.put(encode_string(sexp))
        if (
            self._outbox.qsize() > _MOST_UNREAD
        ):  # as from an Emacs that was suspended for days; it connects again
            self.close()

    def _write_frames(self) -> None:
        with suppress(OSError):
            while frame := self._outbox.get():
                self.connection.sendall(frame)

    def _handle_methods(self, uid: int) -> list[object]:
        return ["return", uid, " ".join(self._methods)]

    def _handle_call(self, uid: int, name: Any, arguments: list[str]) -> None:
        def reply(outcome: Callable[[], object]) -> None:
            try:
                text = _encode({"result": outcome()})
            except OrgagentError as error:
                text = _encode({"error": {"kind": type(error).__name__, "message": str(error)}})
            except Exception as error:
                _log.exception("%s failed", name)
                text = _encode({"error": {"message": f"internal error in {name}: {error!r}"}})
            self._send("return", uid, text)

        started: Future[Any] = Future()
        try:
            if str(name) not in self._methods:
                raise OrgagentError(
                    f"there is no method {name}", "upgrade both halves of orgagent to one version"
                )
            result = self._methods[str(name)](self, msgspec.json.decode(arguments[0]))
            if isinstance(result, Future):
                started = result
            else:
                started.set_result(result)
        except Exception as error:
            started.set_exception(error)
        started.add_done_callback(lambda done: reply(done.result))


def _encode(message: object) -> str:
    # Emacs 28 cannot read \u0000 in JSON, so NUL travels as its picture. Text to be written is refused earlier.
    text = msgspec.json.encode(message).decode()
    if len(_quoted(text).encode()) > MAX_FRAME - 200:
        raise OrgagentError(
            f"the message is over the limit of {MAX_FRAME + 1 >> 20} MB", "ask about fewer tasks"
        )
    return (
        re.sub(r"\\(?:u0000|.)", lambda escape: "\u2400" if len(escape[0]) > 2 else escape[0], text)
        if "\\u0000" in text
        else text
    )


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
