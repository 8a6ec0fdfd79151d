"""Download a GGUF model from a Hugging Face hub.

The bytes go to a partial file, which is named after the hub's version of the model. A later try
goes on from its end. It takes the model's name only once its size and checksum are the hub's.
"""

import fcntl
import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import httpx
import msgspec

from orgagent.errors import ModelUnavailable
from orgagent.llm.local.sources import HubModel
from orgagent.llm.question import Call
from orgagent.llm.transport import is_loopback
from orgagent.text.digest import digest

_ATTEMPTS = 4
_STALL_SECONDS = 30
_LOCK_POLL_SECONDS = 0.5
_USUAL_QUANTISATIONS = ("q4_k_m", "q4", "q5", "q6", "q8")  # the best for a CPU first
# An image encoder, or one part of a model that is split.
_NO_WHOLE_MODEL = re.compile(r"mmproj|-\d{5}-of-\d{5}")
_SHA_256 = re.compile(r"[0-9a-f]{64}")
_NOT_THERE = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)


class _ListedFile(msgspec.Struct):
    rfilename: str


class _Listing(msgspec.Struct):
    siblings: list[_ListedFile]


class _RemoteFile(NamedTuple):
    path: str  # on the hub
    size: int
    version: str  # for a large file, its SHA-256


def download(model: HubModel, target: Path, call: Call) -> None:
    """Fetch a model, unless another process does so meanwhile."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with _sole_download(target, call), _client() as client:
            if not target.exists():
                _download(client, model, target, call)
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        hint = "check its name; a gated model needs HF_TOKEN" if status in _NOT_THERE else ""
        cause = f"cannot download {model.repository}: the hub answered {status}"
        raise ModelUnavailable(cause, hint) from None
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, msgspec.MsgspecError) as error:
        cause = f"cannot download {model.repository} ({type(error).__name__})"
        raise ModelUnavailable(cause, "the next try goes on where this one stopped") from None
    except OSError as error:
        raise ModelUnavailable(f"cannot store the model at {target}: {error.strerror}") from None


def _client() -> httpx.Client:
    hub = httpx.URL(os.environ.get("HF_ENDPOINT") or "https://huggingface.co")
    headers = {"Accept-Encoding": "identity"}  # so that sizes and ranges are the file's own
    if token := os.environ.get("HF_TOKEN"):
        headers["Authorization"] = f"Bearer {token}"  # httpx drops it on a redirect to another host
    return httpx.Client(
        base_url=hub,
        headers=headers,
        timeout=_STALL_SECONDS,
        follow_redirects=True,
        trust_env=not is_loopback(hub.host),
    )


@contextmanager
def _sole_download(target: Path, call: Call) -> Iterator[None]:
    with target.with_suffix(".lock").open("w") as lock:
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                call.progress("waiting for another download of the model")
                call.pause(_LOCK_POLL_SECONDS)
        yield


def _download(client: httpx.Client, model: HubModel, target: Path, call: Call) -> None:
    name = model.choice if model.choice.endswith(".gguf") else _choose_file(client, model)
    remote = _describe(client, f"{model.repository}/resolve/main/{quote(name)}")
    partial = target.with_suffix(f".{digest(remote.version, str(remote.size))}.part")
    for older in set(target.parent.glob(f"{target.stem}.*.part")) - {partial}:
        older.unlink()
    partial.touch()
    missing = remote.size - partial.stat().st_size
    if shutil.disk_usage(target.parent).free < missing:
        raise ModelUnavailable(f"the model needs {_size(missing)} more in {target.parent}")
    notice = f"downloading {name} ({_size(remote.size)}) from {model.repository}"
    notice += f" at {client.base_url.host} into {target.parent}"
    if missing < remote.size:
        notice += f"; resuming with {_size(missing)} to go"
    call.notify(notice)

    for attempts_left in reversed(range(_ATTEMPTS)):
        try:
            _fetch_the_rest(client, remote, partial, call)
            break
        except httpx.TransportError:
            if not attempts_left:
                raise
    call.progress("checking the model")
    if not _is_intact(partial, remote):
        partial.unlink()
        raise ModelUnavailable(f"the download of {name} is damaged, and was deleted", "try again")
    partial.replace(target)


def _choose_file(client: httpx.Client, model: HubModel) -> str:
    """The file that the user's choice names, or else the usual one for a CPU."""
    response = client.get(f"api/models/{model.repository}").raise_for_status()
    listed = msgspec.json.decode(response.content, type=_Listing).siblings
    names = sorted(file.rfilename for file in listed if file.rfilename.endswith(".gguf"))
    whole = [name for name in names if not _NO_WHOLE_MODEL.search(name)]
    if not whole:
        cause = f"{model.repository} has no model in one GGUF file"
        raise ModelUnavailable(cause, "name a repository that has, often ending in -GGUF")
    wanted = [model.choice.lower()] if model.choice else [*_USUAL_QUANTISATIONS, ".gguf"]
    for part in wanted:
        for name in whole:
            if part in name.lower():
                return name
    cause = f"{model.repository} has no file for {model.choice}"
    raise ModelUnavailable(cause, f"choose among {', '.join(whole)}")


def _describe(client: httpx.Client, path: str) -> _RemoteFile:
    """The size and version of a file. The hub states them as it redirects to its storage."""
    response = client.head(path).raise_for_status()
    stated = httpx.Headers()
    for step in (*response.history, response):
        stated.update(step.headers)
    size = int(stated.get("x-linked-size") or stated.get("content-length", ""))
    version = stated.get("x-linked-etag") or stated.get("etag", "")
    return _RemoteFile(path, size, version.removeprefix("W/").strip('"'))


def _fetch_the_rest(client: httpx.Client, remote: _RemoteFile, partial: Path, call: Call) -> None:
    start = partial.stat().st_size
    if start >= remote.size:
        return
    headers = {"Range": f"bytes={start}-"} if start else {}
    with client.stream("GET", remote.path, headers=headers) as response:
        response.raise_for_status()
        is_the_rest = response.status_code == HTTPStatus.PARTIAL_CONTENT
        shown_percent = None
        with partial.open("ab" if is_the_rest else "wb") as file:
            for chunk in response.iter_bytes():
                call.check()
                file.write(chunk)
                if file.tell() > remote.size:
                    return  # the check will refuse it
                percent = 100 * file.tell() // remote.size
                if percent != shown_percent:
                    call.progress(f"downloading the model: {percent}% of {_size(remote.size)}")
                    shown_percent = percent


def _is_intact(partial: Path, remote: _RemoteFile) -> bool:
    if partial.stat().st_size != remote.size:
        return False
    if not _SHA_256.fullmatch(remote.version):
        return True
    with partial.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == remote.version


def _size(count: int) -> str:
    if count >= 1e9:
        return f"{count / 1e9:.1f} GB"
    return f"{count / 1e6:.1f} MB"
