"""Downloads of the local model, from a hub on loopback."""

import hashlib
import json
import math
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from orgagent.errors import Cancelled, ModelUnavailable, OrgagentError
from orgagent.llm.local.hub import download
from orgagent.llm.local.sources import DEFAULT_MODEL, HubModel, source_of
from orgagent.llm.question import Call

WEIGHTS = bytes(range(256)) * 4000
FILES = ["README.md", "m-F16.gguf", "m-Q4_K_M.gguf", "m-Q8_0.gguf", "a-mmproj-Q4_K_M.gguf"]


class Hub(BaseHTTPRequestHandler):
    """Like the real one, it states a file's size and checksum as it redirects to its storage."""

    def log_message(self, *_):
        pass

    def start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        hub = self.server
        if self.path == "/api/models/owner/repo":
            self.start(200, {})
            self.wfile.write(json.dumps({"siblings": [{"rfilename": f} for f in FILES]}).encode())
        elif self.path.startswith("/owner/repo/resolve/main/"):
            hub.chosen = self.path.rpartition("/")[2]
            stated = {"x-linked-size": len(hub.weights), "x-linked-etag": f'"{hub.checksum}"'}
            self.start(302, {"location": "/storage", **stated})
        elif self.path == "/storage":
            self.send_weights()
        else:
            self.start(404, {})

    do_HEAD = do_GET

    def send_weights(self):
        hub = self.server
        wanted = self.headers["range"] if hub.has_ranges else None
        start = int(wanted.removeprefix("bytes=").removesuffix("-")) if wanted else 0
        self.start(206 if wanted else 200, {"content-length": len(hub.weights) - start})
        if self.command == "GET":
            hub.starts.append(start)
            self.wfile.write(hub.weights[start : hub.breaks_at])


@pytest.fixture
def hub(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.weights = WEIGHTS
        hub.checksum = hashlib.sha256(WEIGHTS).hexdigest()
        hub.has_ranges = True
        hub.breaks_at = None
        hub.starts = []
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        monkeypatch.delenv("HF_TOKEN", raising=False)
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        yield hub
        hub.shutdown()


@pytest.fixture
def fetch(hub, told, tmp_path):
    def fetch(name="owner/repo", cancelled=None):
        model = source_of(name)
        call = Call(math.inf, cancelled or threading.Event(), told.append, told.append)
        download(model, model.file_in(tmp_path), call)
        return model.file_in(tmp_path).read_bytes()

    return fetch


def test_a_download_says_what_and_how_large_and_shows_progress(fetch, hub, told):
    assert fetch() == fetch() == WEIGHTS
    assert told[0].startswith("downloading m-Q4_K_M.gguf (1.0 MB) from owner/repo")
    assert "100% of 1.0 MB" in told[-2] and hub.starts == [0]


@pytest.mark.parametrize("has_ranges", [True, False])
def test_a_broken_download_resumes(fetch, hub, told, tmp_path, has_ranges):
    hub.breaks_at = 300_000
    with pytest.raises(ModelUnavailable, match="goes on where this one stopped"):
        fetch()
    assert not list(tmp_path.rglob("*.gguf"))
    hub.breaks_at = None
    hub.has_ranges = has_ranges
    assert fetch() == WEIGHTS
    assert hub.starts[-1] == (300_000 if has_ranges else 0)
    assert any("resuming with 0.7 MB to go" in text for text in told)


def test_a_new_version_does_not_resume_the_old_one(fetch, hub, tmp_path):
    hub.breaks_at = 300_000
    with pytest.raises(ModelUnavailable):
        fetch()
    hub.breaks_at = None
    hub.weights = WEIGHTS[::-1]
    hub.checksum = hashlib.sha256(hub.weights).hexdigest()
    assert fetch() == hub.weights and not list(tmp_path.rglob("*.part"))


def test_a_damaged_download_is_deleted(fetch, hub, tmp_path):
    hub.weights = WEIGHTS[::-1]
    with pytest.raises(ModelUnavailable, match="damaged"):
        fetch()
    assert [path.suffix for path in (tmp_path / "owner/repo").iterdir()] == [".lock"]


def test_a_download_can_be_cancelled(fetch):
    cancelled = threading.Event()
    cancelled.set()
    with pytest.raises(Cancelled):
        fetch(cancelled=cancelled)


@pytest.mark.parametrize("choice", ["q8_0", "m-Q8_0.gguf"])
def test_a_file_of_a_repository_can_be_chosen(fetch, hub, choice):
    fetch(f"owner/repo:{choice}")
    assert hub.chosen == "m-Q8_0.gguf"


def test_a_wrong_name_is_explained(fetch):
    with pytest.raises(ModelUnavailable, match="404; check its name"):
        fetch("owner/other")
    with pytest.raises(ModelUnavailable, match=r"choose among m-F16\.gguf"):
        fetch("owner/repo:Q2")
    with pytest.raises(OrgagentError, match="local/OWNER/REPO"):
        fetch("../up")


def test_a_name_is_a_file_or_a_repository(home):
    assert source_of("") == DEFAULT_MODEL
    assert source_of("models/mine.gguf") == home / "models/mine.gguf"
    assert source_of("owner/repo") == HubModel("owner/repo", "")


def test_nothing_is_downloaded_to_show_a_prompt_or_for_doctor(cli, hub, launch):
    shown = cli("decompose", launch, "--goal", "Hold a fair", "--model", "local", "--show-prompt")
    assert "Hold a fair" in shown.out
    assert "hub answered" not in shown.err + cli("doctor", "--model", "local", code=None).out
