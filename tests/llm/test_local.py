"""The local model's process. ORGAGENT_TEST_GGUF names a model for the tests that need one."""

import os
import signal
import threading
from typing import Annotated, Literal

import msgspec
import pytest

from orgagent.errors import ModelError, ModelInterrupted, ModelUnavailable
from orgagent.llm.local import process
from orgagent.llm.local.backend import is_installed
from orgagent.llm.question import Example
from orgagent.workspace import user_dirs
from tests.llm.conftest import Colour, colour_of
from tests.support import EXAMPLE

GGUF = os.environ.get("ORGAGENT_TEST_GGUF")
EXAMPLES = [Example("grass", Colour("green")), Example("blood", Colour("red"))]

needs_extra = pytest.mark.skipif(not is_installed(), reason="llama-cpp-python is not installed")


@pytest.fixture(autouse=True)
def workers(monkeypatch):
    pool = process.WorkerPool()
    monkeypatch.setattr("orgagent.llm.local.backend.WORKERS", pool)
    yield pool
    pool._stop_worker()


@pytest.fixture
def local(model_named, config):
    if not GGUF:
        pytest.skip("ORGAGENT_TEST_GGUF names no model")
    config("model_threads = 1")
    return lambda: model_named(f"local/{GGUF}")


def test_the_missing_extra_is_named(model_named, monkeypatch):
    monkeypatch.setattr("orgagent.llm.local.backend.find_spec", lambda _: None)
    with pytest.raises(ModelUnavailable, match=r"install orgagent\[local\]"):
        colour_of(model_named("local/any.gguf"))


@needs_extra
def test_a_file_that_is_no_model_is_explained(model_named, write):
    with pytest.raises(ModelUnavailable, match="there is no model at"):
        colour_of(model_named("local/broken.gguf"))
    write("not a model", "broken.gguf")
    write("raise SystemExit('a file among the notes was run')", "msgspec.py")
    with pytest.raises(ModelUnavailable, match=r"cannot load .*broken\.gguf"):
        colour_of(model_named("local/broken.gguf"))


@needs_extra
def test_the_daemon_outlives_its_model(watch, write, home):
    # A small model is asked only where it has sentences to choose from.
    finished = (
        "* DONE Move\n** DONE Pack\nMaybe ten boxes. It came to 12 boxes. Back hurts.\n"
        "** DONE Drive\nOutcome: the piano stayed behind.\n"
    )
    plan = write(finished.replace("DONE", "TODO"))
    broken = write("not a model", "broken.gguf")
    daemon = watch(home, "--model", f"local/{broken}")
    plan.write_text(finished)
    daemon.expect("cannot load")
    assert "Summary:" in plan.read_text() and daemon.stop() == 0


@pytest.mark.real_model
def test_a_reply_keeps_to_any_schema(local):
    class Item(msgspec.Struct):
        kind: Literal['a "b"', "c\\d", "é"]
        count: Annotated[int, msgspec.Meta(ge=7, le=9)]
        is_ripe: bool
        name: Annotated[str, msgspec.Meta(min_length=3, max_length=900)]

    class Basket(msgspec.Struct):
        items: Annotated[list[Item], msgspec.Meta(min_length=1, max_length=40)]

    example = Example("two figs", Basket([Item("é", 2, True, "fig")]))
    basket = local().ask("List the fruit.", "one plum", Basket, lambda _: None, [example])
    assert "plum" in basket.items[0].name


@pytest.mark.real_model
def test_a_choice_is_the_same_from_a_saved_prefix(local, workers):
    def choose():
        examples = [Example("5 + 5", "10"), Example("1 + 1", "2")]
        return local().choose("Add the numbers.", "6 + 6", ["1", "2", "10", "12"], examples)

    first = choose()
    (saved,) = (user_dirs.cache_folder() / "models" / "prefixes").iterdir()
    inode = saved.stat().st_ino
    workers._stop_worker()
    second = choose()
    assert first.label == "12" and sum(first.probabilities.values()) == pytest.approx(1)
    assert second.probabilities == pytest.approx(first.probabilities, abs=1e-3)
    assert saved.stat().st_ino == inode and not saved.stat().st_mode & 0o077

    saved.write_bytes(saved.read_bytes()[:100_000])
    workers._stop_worker()
    assert choose().label == "12"


@pytest.mark.real_model
def test_a_worker_that_dies_or_hangs_costs_one_question(local, workers, config, monkeypatch):
    model = local()
    assert colour_of(model, "a ripe tomato", EXAMPLES) == "red"
    worker = workers._worker._process
    worker.send_signal(signal.SIGSTOP)
    config("model_threads = 1\nmodel_timeout = 0.3")
    with pytest.raises(ModelInterrupted, match="in time"):
        colour_of(local(), "a frog", EXAMPLES)
    assert worker.poll() is not None

    threading.Timer(0.2, lambda: workers._worker._process.kill()).start()
    with pytest.raises(ModelInterrupted, match="process ended"):
        colour_of(model, "a frog " * 500, EXAMPLES)

    monkeypatch.setattr(process, "IDLE_SECONDS", 0.5)
    assert colour_of(model, "a frog", EXAMPLES) == "green"
    workers._worker._process.wait(30)  # it is ended when idle


@pytest.mark.real_model
def test_a_string_that_the_grammar_has_cut_short_is_refused(local):
    class Story(msgspec.Struct):
        story: Annotated[str, msgspec.Meta(max_length=3)]

    example = Example("a cat", Story("Once upon a time there was a cat."))
    with pytest.raises(ModelError, match="length <= 3"):
        local().ask("Tell a story.", "a dog", Story, lambda _: None, [example])


@pytest.mark.real_model
def test_prune_spares_live_work_and_finds_what_is_dropped(local, cli, write):
    plan = write(EXAMPLE.read_text() + "** TODO Renew the van's permit\nwe sold the van\n")
    result = cli.json("prune", plan, "--model", f"local/{GGUF}", "--today", "2027-01-04")
    by_model = [each["title"] for each in result["proposals"] if each["actor"] == "model"]
    assert by_model == ["Renew the van's permit"]
