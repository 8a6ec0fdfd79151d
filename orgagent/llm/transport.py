"""Send one POST to a model's server, with retries, an overall deadline and cancellation.

httpx times each read alone, so a server that sends a byte now and then would never time out. The
request therefore runs as an asyncio task, which is dropped when the deadline passes.
"""

import asyncio
import random
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache
from http import HTTPStatus
from ipaddress import ip_address
from ssl import SSLContext
from typing import Any, NamedTuple

import httpx
import msgspec

from orgagent.errors import ModelError, ModelInterrupted, ModelUnavailable
from orgagent.llm.question import POLL_SECONDS, Call
from orgagent.llm.statuses import error_for_status, is_passing

_ATTEMPTS = 4
_ATTEMPTS_WHEN_LIMITED = 7  # a rate limit takes longer to pass than a fault
_ANNOUNCED_PAUSE_SECONDS = 2
_ERROR_STATUS = re.compile(r"[45]\d\d")
_FIRST_PAUSE_SECONDS = 0.25
_CONNECT_SECONDS = 5
_MAX_REPLY_MEGABYTES = 4

_TRANSIENT_ERRORS = (httpx.NetworkError, httpx.TimeoutException, httpx.RemoteProtocolError)
_BROKEN_OFF = (httpx.ReadError, httpx.WriteError, httpx.RemoteProtocolError)


class _FailedRequest(NamedTuple):
    error: ModelError
    most_attempts: int
    retry_after: float | None = None  # the seconds that the server asked for


def post(url: str, *, headers: dict[str, str], body: Any, call: Call) -> Any:
    """Send JSON and return the decoded response."""

    async def supervise() -> Any:
        request = asyncio.create_task(_with_retries(url, headers, body, call))
        while not request.done():
            call.check()
            await asyncio.wait([request], timeout=POLL_SECONDS)
        return request.result()

    return asyncio.run(supervise())


async def _with_retries(url: str, headers: dict[str, str], body: Any, call: Call) -> Any:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL as error:
        raise ModelUnavailable(f"the base URL is invalid: {error}") from None
    client = httpx.AsyncClient(
        timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
        verify=_certificates(),
        trust_env=not is_loopback(address.host),  # notes for a local model must not go to a proxy
    )
    async with client:
        attempts = 0
        while True:
            outcome = await _try_once(client, address, headers, body)
            if isinstance(outcome, bytes):
                return _json(outcome)
            pause = outcome.retry_after or _backoff(attempts)
            attempts += 1
            is_too_late = time.monotonic() + pause > call.deadline
            if attempts >= outcome.most_attempts or is_too_late:
                raise outcome.error
            if pause >= _ANNOUNCED_PAUSE_SECONDS:
                call.progress(f"the model's server is busy; trying again in {pause:.0f} s")
            await asyncio.sleep(pause)


def _backoff(earlier_pauses: int) -> float:
    """A pause that doubles each time, with jitter so that parallel calls spread out."""
    longest: float = _FIRST_PAUSE_SECONDS * 2**earlier_pauses
    return random.uniform(longest / 2, longest)


async def _try_once(
    client: httpx.AsyncClient, address: httpx.URL, headers: dict[str, str], body: Any
) -> bytes | _FailedRequest:
    """The content of a successful response, or else what went wrong."""
    try:
        async with client.stream("POST", address, headers=headers, json=body) as response:
            content = await _read_limited(response)
    except _BROKEN_OFF as error:
        cause = f"the model's server broke off ({type(error).__name__})"
        return _FailedRequest(ModelInterrupted(cause), _ATTEMPTS)
    except httpx.HTTPError as error:
        unreachable = ModelUnavailable(
            f"cannot reach the model at {address.netloc.decode()} ({type(error).__name__})",
            "check --base-url and that the server is up",
        )
        return _FailedRequest(unreachable, _ATTEMPTS if isinstance(error, _TRANSIENT_ERRORS) else 1)
    status = _status_of(response, content)
    if httpx.codes.is_success(status):
        return content
    is_transient = _is_transient(status, response.headers, content)
    failure = error_for_status(status, _message_in(content), is_transient)
    if not is_transient:
        return _FailedRequest(failure, most_attempts=1)
    attempts = _ATTEMPTS_WHEN_LIMITED if status == HTTPStatus.TOO_MANY_REQUESTS else _ATTEMPTS
    return _FailedRequest(failure, attempts, _retry_after(response.headers))


async def _read_limited(response: httpx.Response) -> bytes:
    content = bytearray()
    async for chunk in response.aiter_bytes():
        content += chunk
        if len(content) > _MAX_REPLY_MEGABYTES * 2**20:
            raise ModelError(f"the reply is over the limit of {_MAX_REPLY_MEGABYTES} MB")
    return bytes(content)


@cache
def _certificates() -> SSLContext:
    """The trusted certificates, loaded once and not for each call."""
    return httpx.create_ssl_context()


def is_loopback(host: str) -> bool:
    """Whether a host is this machine."""
    try:
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def _json(content: bytes) -> Any:
    try:
        return msgspec.json.decode(content)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        raise ModelUnavailable("the server's answer is not JSON", "check --base-url") from None


def _status_of(response: httpx.Response, content: bytes) -> int:
    """A response's status. OpenRouter sends 200 at once, and then may put an error in the body."""
    if not response.is_success:
        return response.status_code
    document = _json(content)
    error = document.get("error") if isinstance(document, dict) else None
    if not error:
        return response.status_code
    code = str(error.get("code")) if isinstance(error, dict) else ""
    return int(code) if _ERROR_STATUS.fullmatch(code) else HTTPStatus.BAD_GATEWAY


def _is_transient(status: int, headers: httpx.Headers, content: bytes) -> bool:
    """Whether the same request may succeed later. The server's own advice outranks the status."""
    advice = headers.get("x-should-retry")
    if advice == "false":
        return False
    if advice == "true":
        status = HTTPStatus.SERVICE_UNAVAILABLE
    return is_passing(status, content.decode(errors="replace"))


def _retry_after(headers: httpx.Headers) -> float | None:
    """The seconds that a server asks us to wait, given in milliseconds, seconds or as a date."""
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None


def _message_in(content: bytes) -> str:
    """The server's own words in a failed response."""
    with suppress(ModelError, KeyError, TypeError):
        error = _json(content)["error"]
        return str(error if isinstance(error, str) else error["message"])
    return content.decode(errors="replace")
