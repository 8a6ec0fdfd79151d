import json
import os
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from orgagent.cli.main import run
from tests.support import EXAMPLE, ORGAGENT, Watch
from tests.support.model_server import ModelServer

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test has its own config, journal and cache, and starts in an empty folder."""
    (tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    for name in ("CONFIG", "STATE", "CACHE"):
        monkeypatch.setenv(f"XDG_{name}_HOME", str(tmp_path / name.lower()))
    for name in (
        "ORGAGENT_CONFIG",
        "ORGAGENT_MODEL",
        "ORGAGENT_BASE_URL",
        "OPENAI_API_KEY",
        "ANTHROPIC_API_KEY",
        "OLLAMA_API_KEY",
        "OLLAMA_HOST",
        "HF_TOKEN",
        "HF_ENDPOINT",
    ):
        monkeypatch.delenv(name, raising=False)
    # Emacs and shells look the program up by name.
    monkeypatch.setenv("PATH", str(Path(ORGAGENT).parent), prepend=os.pathsep)
    (tmp_path / "org").mkdir()
    monkeypatch.chdir(tmp_path / "org")
    return tmp_path / "org"


class Run(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsysbinary):
    class Cli:
        def __call__(self, *arguments, code=0):
            status = run(list(map(str, arguments)))
            out, err = (
                stream.decode(errors="surrogateescape") for stream in capsysbinary.readouterr()
            )
            assert code in (None, status), out + err
            return Run(status, out, err)

        def json(self, *arguments, code=0):
            return json.loads(self(*arguments, "--json", code=code).out)

    return Cli()


@pytest.fixture
def write(home):
    def write(text, name="plan.org"):
        path = home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode())
        return path

    return write


@pytest.fixture
def launch(write):
    return write(EXAMPLE.read_bytes(), "launch.org")


@pytest.fixture
def config(tmp_path):
    def config(text):
        (tmp_path / "config" / "orgagent").mkdir(parents=True, exist_ok=True)
        (tmp_path / "config" / "orgagent" / "config.toml").write_text(dedent(text))

    return config


@pytest.fixture
def watch(tmp_path):
    started = []

    def watch(*arguments):
        started.append(Watch(tmp_path / f"watch-{len(started)}.log", *arguments))
        return started[-1]

    yield watch
    for each in started:
        each.process.kill()
        each.process.wait()
        assert "Traceback" not in each.output, each.output


@pytest.fixture
def server():
    with ModelServer() as running:
        yield running


@pytest.fixture
def real_model():
    """The flags for a real llama.cpp server."""
    if not (url := os.environ.get("ORGAGENT_TEST_MODEL_URL")):
        pytest.skip("ORGAGENT_TEST_MODEL_URL names no model server")
    return "--model", "openai/small", "--base-url", url


def pytest_collection_modifyitems(items):
    for item in items:
        if "real_model" in item.fixturenames:
            item.add_marker("real_model")


def pytest_terminal_summary(terminalreporter):
    """Show the figures that tests have measured."""
    for report in terminalreporter.stats.get("passed", []):
        for name, value in report.user_properties:
            terminalreporter.write_line(f"{report.nodeid.partition('::')[2]}: {name} = {value}")
