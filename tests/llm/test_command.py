"""A model behind a command, played by small programs."""

import json
import os
import sys
from textwrap import dedent

import pytest

from orgagent.errors import ModelError, ModelInterrupted, ModelUnavailable, OrgagentError
from tests.llm.conftest import colour_of
from tests.support.model_server import Http

RECORDER = """
    import json, os, sys
    seen = dict(prompt=sys.stdin.read(), folder=os.getcwd(), files=os.listdir(), words=sys.argv[1:])
    seen["environment"] = dict(os.environ)
    json.dump(seen, open(os.environ["SEEN"], "w"))
    print('Here it is:\\n```json\\n{"colour": "red"}\\n```\\nI hope that {this} helps.')
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Put a Python program on the PATH. The result reads what it has recorded."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setenv("SEEN", str(tmp_path / "seen"))

    def install(name, source):
        (folder / name).write_text(f"#!{sys.executable}\n{dedent(source)}")
        (folder / name).chmod(0o700)
        return lambda: json.loads((tmp_path / "seen").read_text())

    return install


def test_a_bound_command_reads_the_prompt_in_an_empty_folder(model_named, install, config, write):
    write("* TODO A plan in the current folder")
    config("""[model_commands]\nmine = "MOOD=calm mine 'two words'" """)
    recorded = install("mine", RECORDER)
    assert colour_of(model_named("command/mine"), "une pêche; $(date)") == "red"
    seen = recorded()
    assert "Name the colour." in seen["prompt"] and "une pêche; $(date)" in seen["prompt"]
    assert seen["words"] == ["two words"] and seen["environment"]["MOOD"] == "calm"
    assert seen["files"] == [] and not os.path.lexists(seen["folder"])


@pytest.mark.parametrize(
    ("name", "switches"),
    [
        ("claude", ["-p", "--tools  --strict-mcp-config", "--safe-mode"]),
        ("codex", ["exec", "--sandbox read-only", "--disable shell_tool", "--ignore-user-config"]),
        ("llm", ["--no-log"]),
    ],
)
def test_the_shipped_bindings_switch_tools_off(model_named, install, name, switches):
    recorded = install(name, RECORDER)
    assert colour_of(model_named(f"command/{name}")) == "red"
    assert all(switch in " ".join(recorded()["words"]) for switch in switches)


def test_a_plan_cannot_mention_a_file_to_an_agent(model_named, install):
    recorded = install("claude", RECORDER)
    colour_of(model_named("command/claude"), '@/a @~/b @../c @"d e" :@home: me@example.org/x')
    assert '@ /a @ ~/b @ ../c @ "d e" :@home: me@example.org/x' in recorded()["prompt"]


def test_a_failure_is_told_in_the_commands_own_words(model_named, install):
    install("llm", "raise SystemExit('Error: no key found')")
    with pytest.raises(ModelInterrupted, match="status 1: Error: no key found"):
        colour_of(model_named("command/llm"))


def test_a_command_that_hangs_is_ended(model_named, install, config):
    config("model_timeout = 0.3")
    install("llm", "import time; time.sleep(600)")
    with pytest.raises(ModelInterrupted, match="in time"):
        colour_of(model_named("command/llm"))


def test_a_command_that_never_stops_printing_is_ended(model_named, install):
    install("llm", "while True: print('y' * 1000)")
    with pytest.raises(ModelError, match="far more than a reply"):
        colour_of(model_named("command/llm"))


def test_a_missing_command_or_binding_is_named(model_named, install, config):
    with pytest.raises(ModelUnavailable, match="cannot run `codex`"):
        colour_of(model_named("command/codex"))
    with pytest.raises(OrgagentError, match="choose among claude, codex, llm"):
        model_named("command/other")
    config('[model_commands]\nempty = ""')
    with pytest.raises(OrgagentError, match="cannot read the command"):
        model_named("command/empty")


def test_doctor_prints_the_line_for_each_model_at_hand(cli, install, server, monkeypatch):
    install("claude", "raise SystemExit('it must not be run')")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-secret")
    monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{server.server_port}")
    models = [{"name": "nomic-embed-text"}, {"name": "qwen3:4b"}]
    server.pages["/api/tags"] = Http(200, {"models": models})
    shown = cli("doctor").out
    lines = [line.partition("config: ")[2] for line in shown.splitlines() if "model = " in line]
    names = ["command/claude", "anthropic/claude-sonnet-5", "ollama/qwen3:4b", "local"]
    assert lines == [f'model = "{name}"' for name in names]
    assert "sk-secret" not in shown and not server.requests
