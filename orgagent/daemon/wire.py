"""The daemon's protocol: EPC (Emacs RPC) with one JSON string each way, errors included.

EPC's own encoding changes some values in silence, and python-epc has no lock on writing and no
limit on a frame. Every workaround for the library is here.

A frame holds 16 MB. A longer reply goes ahead in calls of the method `piece`, and the reply itself
then only gives the key under which those pieces came.
"""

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
_MAX_FRAME_MB = 16
_ROOM_FOR_THE_ENVELOPE = 200  # bytes
_PIECE_LENGTH = 2**20  # characters; they fit in a frame however they are escaped
_MOST_UNREAD = 10_000  # frames
_ESCAPED_NUL = "\\u0000"
_JSON_ESCAPE = re.compile(r"\\(?:u0000|.)")

Json = dict[str, Any]
# A method returns its result, or a future of it. It must not block the connection's thread.
Method = Callable[["Peer", Json], Any]

_log = logging.getLogger("orgagent")


class Peer(EPCHandler):  # type: ignore[misc]
    """The other end of a connection. `run` reads from it until it closes."""

    # The library's debug lines would hold the user's text.
    logger = logging.Logger("epc", logging.CRITICAL)
    debugger = log_traceback = None

    def __init__(self, connection: socket.socket, methods: dict[str, Method]) -> None:
        self.server = self
        self.connection = connection
        self.rfile = connection.makefile("rb")
        self.callmanager = EPCCallManager()
        self._methods = methods | {"piece": Peer._keep_piece}
        self._pieces: dict[int, list[str]] = {}  # of long replies, by their keys
        # One thread writes: frames never interleave, and a peer that stops reading blocks nobody.
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self.closed = threading.Event()

    def run(self) -> None:
        """Serve until the connection closes, and then fail each call that is under way."""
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
        """End the connection, from any thread."""
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)

    def tell(self, method: str, message: object) -> "Future[Any]":
        """Call a method without waiting for it."""
        future: Future[Any] = Future()

        def returned(reply: str) -> None:
            document = msgspec.json.decode(reply)
            if "pieces" in document:
                document = msgspec.json.decode("".join(self._pieces.pop(document["pieces"])))
            if error := document.get("error"):
                kind = getattr(errors, error.get("kind", ""), OrgagentError)
                future.set_exception(kind(error["message"]))
            else:
                future.set_result(document.get("result"))

        def failed(error: Exception) -> None:
            future.set_exception(Busy(f"the other side did not answer ({error})", "try again"))

        text = _encode(message)
        if not _fits_in_frame(text):
            cause = f"the message is over the limit of {_MAX_FRAME_MB} MB"
            raise OrgagentError(cause, "ask about fewer tasks")
        self.call(method, [text], callback=returned, errback=failed)
        if self.closed.is_set() and not future.done():
            raise Busy("the connection is closed", "try again")
        return future

    def ask(self, method: str, message: object, timeout: float) -> Any:
        """Call a method, and wait so many seconds for its result."""
        try:
            return self.tell(method, message).result(timeout)
        except TimeoutError:
            raise Busy("the other side did not answer in time", "try again") from None

    def _send(self, *message: Any) -> None:
        # sexpdata is slow on long strings, and our frames have only these two shapes.
        kind, uid, *rest = message
        if kind == "call":
            method, (argument,) = rest
            body = f"{method} ({_quoted(argument)})"
        else:
            body = _quoted(str(rest[0]))
        self._outbox.put(encode_string(f"({kind} {uid or 'nil'} {body})"))
        # As with an Emacs that was suspended for days. It connects again when it wakes.
        if self._outbox.qsize() > _MOST_UNREAD:
            self.close()

    def _write_frames(self) -> None:
        with suppress(OSError):
            while frame := self._outbox.get():
                self.connection.sendall(frame)

    def _handle_methods(self, uid: int) -> list[object]:
        return ["return", uid, " ".join(self._methods)]

    def _handle_call(self, uid: int, name: Any, arguments: list[str]) -> None:
        outcome: Future[Any] = Future()
        try:
            result = self._run_method(str(name), arguments[0])
        except Exception as error:
            outcome.set_exception(error)
        else:
            if isinstance(result, Future):
                outcome = result
            else:
                outcome.set_result(result)
        outcome.add_done_callback(lambda done: self._send_reply(uid, _reply(str(name), done)))

    def _send_reply(self, uid: int, reply: str) -> None:
        if not _fits_in_frame(reply):
            with suppress(Busy):  # the caller has gone
                for start in range(0, len(reply), _PIECE_LENGTH):
                    self.tell("piece", {"key": uid, "text": reply[start : start + _PIECE_LENGTH]})
            reply = _encode({"pieces": uid})
        self._send("return", uid, reply)

    def _keep_piece(self, message: Json) -> None:
        self._pieces.setdefault(message["key"], []).append(message["text"])

    def _run_method(self, name: str, argument: str) -> Any:
        if name not in self._methods:
            hint = "upgrade both halves of orgagent to one version"
            raise OrgagentError(f"there is no method {name}", hint)
        return self._methods[name](self, msgspec.json.decode(argument))


def _reply(method: str, outcome: "Future[Any]") -> str:
    try:
        return _encode({"result": outcome.result()})
    except OrgagentError as error:
        fields = {"kind": type(error).__name__, "message": str(error), "cause": error.cause}
        return _encode({"error": fields})
    except Exception as error:
        _log.exception("%s failed", method)
        return _encode({"error": {"message": f"internal error in {method}: {error!r}"}})


def _encode(message: object) -> str:
    text = msgspec.json.encode(message).decode()
    if _ESCAPED_NUL in text:
        # Emacs 28 cannot read it, so it travels as its picture. Text to write is refused earlier.
        return _JSON_ESCAPE.sub(_without_nul, text)
    return text


def _fits_in_frame(text: str) -> bool:
    return len(_quoted(text).encode()) <= MAX_FRAME - _ROOM_FOR_THE_ENVELOPE


def _without_nul(escape: re.Match[str]) -> str:
    return "\u2400" if escape[0] == _ESCAPED_NUL else escape[0]


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
