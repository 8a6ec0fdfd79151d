"""`doctor` says what is wrong with a set-up."""

import shutil

from tests.support.model_server import Http


def states(cli, *arguments, code=0):
    return {
        check["name"]: (check["state"], check["text"])
        for check in cli.json("doctor", *arguments, code=code)["checks"]
    }


def test_a_sound_set_up_has_no_problem(cli, launch, server, watch, home):
    server.script = [{"answer": "ready"}]
    watch(home)
    found = states(cli, home, *server.flags())
    assert [found[name][0] for name in ("config", "files", "journal", "model", "daemon")] == [
        "ok"
    ] * 5


def test_an_emacs_that_lacks_packages_is_sent_to_the_page_for_every_version(cli, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: name if name == "emacs" else None)
    monkeypatch.setattr("orgagent.commands.doctor._ask_emacs", lambda _: (28, "epc"))
    assert "lacks epc: docs/emacs.md" in states(cli)["emacs"][1]


def test_each_problem_comes_with_its_remedy(cli, config, server, monkeypatch):
    config('modle = "x"')
    server.script = [Http(401, {"error": {"message": "no"}})]
    monkeypatch.setattr(shutil, "which", lambda _: None)
    found = states(cli, *server.flags(), code=2)
    assert "did you mean `model`?" in found["config"][1]
    assert "check the API key" in found["model"][1]
    assert "orgagent watch" in found["daemon"][1] and "not on the PATH" in found["emacs"][1]
