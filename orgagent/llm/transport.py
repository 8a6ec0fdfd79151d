"""Send one POST to a model's server, with retries, an overall deadline and cancellation.

httpx times each read alone, so a server that sends a byte now and then would never time out. The
request therefore runs as an asyncio task, which is dropped when the deadline passes.
"""

import asyncio
import random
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

from orgagent.errors import ModelError, ModelUnavailable
from orgagent.llm.question import POLL_SECONDS, Call

_ATTEMPTS = 4
_FIRST_PAUSE_SECONDS = 0.25
_CONNECT_SECONDS = 5
_MAX_REPLY_MEGABYTES = 4

# These come with status 429, but no pause cures them.
_OUT_OF_CREDIT = (b"insufficient_quota", b"enforced_spend_limit_reached")
_TRANSIENT_ERRORS = (httpx.NetworkError, httpx.TimeoutException, httpx.RemoteProtocolError)
_TRANSIENT_STATUSES = (
    HTTPStatus.REQUEST_TIMEOUT,
    HTTPStatus.CONFLICT,
    HTTPStatus.TOO_MANY_REQUESTS,
)
# These are about one request, so another may fare better.
_BAD_REQUEST_STATUSES = (HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
_HINTS: dict[int, str] = {
    HTTPStatus.UNAUTHORIZED: "check the API key",
    HTTPStatus.FORBIDDEN: "check the API key",
    HTTPStatus.NOT_FOUND: "check the model's name and --base-url",
}


class _FailedRequest(NamedTuple):
    error: ModelError
    is_transient: bool
    retry_after: float | None = None  # the seconds that the server asked for


def post(url: str, *, headers: dict[str, str], body: Any, call: Call) -> Any:
    """Send JSON and return the decoded response."""

    async def supervise() -> Any:
        request = asyncio.create_task(_with_retries(url, headers, body, call.deadline))
        while not request.done():
            call.check()
            await asyncio.wait([request], timeout=POLL_SECONDS)
        return request.result()

    return asyncio.run(supervise())


async def _with_retries(url: str, headers: dict[str, str], body: Any, deadline: float) -> Any:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL as error:
        raise ModelUnavailable(f"the base URL is invalid: {error}") from None
    client = httpx.AsyncClient(
        timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
        verify=_certificates(),
        trust_env=not _is_loopback(address.host),  # notes for a local model must not go to a proxy
    )
    async with client:
        attempts = 0
        while True:
            outcome = await _try_once(client, address, headers, body)
            if isinstance(outcome, bytes):
                return _json(outcome)
            pause = outcome.retry_after or _backoff(attempts)
            attempts += 1
            is_too_late = time.monotonic() + pause > deadline
            if not outcome.is_transient or attempts == _ATTEMPTS or is_too_late:
                raise outcome.error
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
    except httpx.HTTPError as error:
        unreachable = ModelUnavailable(
            f"cannot reach the model at {address.netloc.decode()} ({type(error).__name__})",
            "check --base-url and that the server is up",
        )
        return _FailedRequest(unreachable, is_transient=isinstance(error, _TRANSIENT_ERRORS))
    if response.is_success:
        return content
    return _FailedRequest(
        _error_for(response, content),
        is_transient=_is_transient(response, content),
        retry_after=_retry_after(response.headers),
    )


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


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def _json(content: bytes) -> Any:
    try:
        return msgspec.json.decode(content)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        raise ModelUnavailable("the server's answer is not JSON", "check --base-url") from None


def _is_transient(response: httpx.Response, content: bytes) -> bool:
    """Whether the same request may succeed later. The server's own advice outranks the status."""
    if any(sign in content for sign in _OUT_OF_CREDIT):
        return False
    advice = response.headers.get("x-should-retry")
    if advice in ("true", "false"):
        return bool(advice == "true")
    return response.status_code in _TRANSIENT_STATUSES or response.is_server_error


def _retry_after(headers: httpx.Headers) -> float | None:
    """The seconds that a server asks us to wait, given in milliseconds, seconds or as a date."""
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None


def _error_for(response: httpx.Response, content: bytes) -> ModelError:
    """The error for a failed response, in the server's own words."""
    message = content.decode(errors="replace")
    with suppress(ModelError, KeyError, TypeError):
        error = _json(content)["error"]
        message = str(error if isinstance(error, str) else error["message"])
    cause = f"the model's server answered {response.status_code}: {' '.join(message.split())}"
    if response.status_code in _BAD_REQUEST_STATUSES:
        hint = "lower `context_tokens` in the config" if "context" in message else ""
        return ModelError(cause, hint)
    return ModelUnavailable(cause, _HINTS.get(response.status_code, ""))
