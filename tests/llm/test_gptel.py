"""The model of gptel.

ORGAGENT_TEST_GPTEL names a folder with the real gptel, and compat for Emacs 28.
"""

import os
from concurrent.futures import Future
from pathlib import Path

import pytest

from orgagent.llm.gptel import GptelBackend
from orgagent.llm.settings import ModelSettings
from tests.emacs.test_emacs import LOAD, each_emacs
from tests.support import emacs
from tests.support.model_server import Http

GPTEL = os.environ.get("ORGAGENT_TEST_GPTEL")


def run_ert(name, *flags, program=None):
    suite = Path(__file__).with_name("through-gptel.el")
    selector = f"(ert-run-tests-batch-and-exit '{name})"
    emacs(*LOAD, *flags, "-l", suite, "--eval", selector, program=program)


@pytest.mark.skipif(not GPTEL, reason="ORGAGENT_TEST_GPTEL names no gptel")
@each_emacs
@pytest.mark.parametrize("curl", ["yes", "no"])
def test_gptel_answers_with_its_tools_and_context_off(program, curl, server, monkeypatch):
    monkeypatch.setenv("MODEL_HOST", f"127.0.0.1:{server.server_port}")
    monkeypatch.setenv("USE_CURL", curl)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    ready = {"answer": "ready"}
    server.script = [
        Http(429, {"error": {"message": "slow down", "type": "rate_limit"}}),
        "",
        ready,
        ready,
        Http(401, {"error": {"message": "clé refusée 🔑", "type": "auth"}}),
        Http(200, "never " * 100, drip=1),
    ]
    run_ert("gptel-answers", "-L", GPTEL, program=program)
    assert len(server.requests) == 6
    assert server.headers[0]["authorization"] == "Bearer key-from-emacs"
    assert "secret diary" not in server.sent and "tools" not in server.requests[0]
    roles = [message["role"] for message in server.requests[2]["messages"]]
    assert roles == ["system", "user", "assistant", "user"]


@pytest.mark.parametrize(("is_ollama", "context_tokens"), [(True, 4000), (False, 60_000)])
def test_the_limits_are_those_of_gptels_model(is_ollama, context_tokens):
    setup = Future()
    setup.set_result(
        {"backend": "B", "model": "llama:70b", "url": "//example.org", "is_ollama": is_ollama}
    )
    backend = GptelBackend(ModelSettings("gptel", Path()), lambda _: setup)
    assert backend.resolved_settings().limits.context_tokens == context_tokens


def test_an_emacs_without_gptel_says_so():
    run_ert("gptel-is-missing")


def test_without_emacs_the_rules_go_on(cli, launch):
    warnings = cli.json("decompose", launch, "--goal", "Hold a fair", "--model", "gptel", code=None)
    assert "gptel needs a connected Emacs" in str(warnings)
