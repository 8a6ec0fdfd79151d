"""One POST with retries, under an overall deadline, that can be cancelled."""

import asyncio
import random
import threading
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache
from ipaddress import ip_address
from ssl import SSLContext
from typing import Any

import httpx
import msgspec

from orgagent.errors import Cancelled, ModelError, ModelUnavailable

ATTEMPTS = 4
FIRST_PAUSE = 0.25
MAX_REPLY_BYTES = 4 * 2**20

_NEVER_RETRIED = (b"insufficient_quota", b"enforced_spend_limit_reached")
_HINTS = {
    401: "check the API key",
    403: "check the API key",
    404: "check the model's name and --base-url",
}


def post(
    url: str, headers: dict[str, str], body: Any, deadline: float, cancelled: threading.Event
) -> Any:
    # httpx times each read alone, so only a task that we can cancel bounds a reply that drips.
    async def race() -> Any:
        request = asyncio.create_task(_with_retries(url, headers, body, deadline))
        while not request.done():
            await asyncio.wait([request], timeout=0.05)
            if cancelled.is_set():
                raise Cancelled("cancelled")
            if time.monotonic() > deadline and not request.done():
                raise ModelUnavailable(
                    "the model did not answer in time", "raise `model_timeout` in the config"
                )
        return request.result()

    return asyncio.run(race())


async def _with_retries(url: str, headers: dict[str, str], body: Any, deadline: float) -> Any:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL as error:
        raise ModelUnavailable(f"the base URL is invalid: {error}") from None
    timeout = httpx.Timeout(None, connect=5)
    # Notes meant for a local model must not go to a proxy.
    async with httpx.AsyncClient(
        timeout=timeout, verify=_certificates(), trust_env=not _is_loopback(address.host)
    ) as client:
        attempt = 0
        while True:
            pause = FIRST_PAUSE * 2**attempt * random.uniform(0.5, 1)
            attempt += 1
            try:
                response, content = await _send(client, url, headers, body)
            except httpx.HTTPError as error:
                cause = (
                    f"cannot reach the model at {address.netloc.decode()} ({type(error).__name__})"
                )
                failure: ModelError = ModelUnavailable(
                    cause, "check --base-url and that the server is up"
                )
                again = isinstance(
                    error, httpx.NetworkError | httpx.TimeoutException | httpx.RemoteProtocolError
                )
            else:
                if response.is_success:
                    return _json(content)
                failure, again = _failure(response, content), _worth_retrying(response, content)
                pause = _asked_pause(response.headers) or pause
            if not again or attempt == ATTEMPTS or time.monotonic() + pause > deadline:
                raise failure
            await asyncio.sleep(pause)


async def _send(
    client: httpx.AsyncClient, url: str, headers: dict[str, str], body: Any
) -> tuple[httpx.Response, bytes]:
    content = bytearray()
    async with client.stream("POST", url, headers=headers, json=body) as response:
        async for chunk in response.aiter_bytes():
            content += chunk
            if len(content) > MAX_REPLY_BYTES:
                raise ModelError(f"the reply is over the limit of {MAX_REPLY_BYTES >> 20} MB")
    return response, bytes(content)


@cache
def _certificates() -> SSLContext:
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


def _worth_retrying(response: httpx.Response, content: bytes) -> bool:
    if any(sign in content for sign in _NEVER_RETRIED):
        return False
    advice = response.headers.get("x-should-retry")
    return advice == "true" or (
        advice != "false" and (response.status_code in (408, 409, 429) or response.is_server_error)
    )


def _asked_pause(headers: httpx.Headers) -> float | None:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None


def _failure(response: httpx.Response, content: bytes) -> ModelError:
    message = content.decode(errors="replace")
    with suppress(ModelError, KeyError, TypeError):
        error = _json(content)["error"]
        message = str(error if isinstance(error, str) else error["message"])
    cause = f"the model's server answered {response.status_code}: {' '.join(message.split())}"
    if response.status_code in (400, 413):  # about this request alone
        return ModelError(
            cause, "lower `context_tokens` in the config" if "context" in message else ""
        )
    return ModelUnavailable(cause, _HINTS.get(response.status_code, ""))
