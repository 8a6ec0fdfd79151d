"""Each provider's request rules and documented errors, played by a server on loopback."""

import json

import pytest

from tests.support.model_server import (
    Http,
    ModelServer,
    anthropic_reply,
    ollama_reply,
    openai_reply,
)

PLAN = "* DONE Move house\n** DONE Pack the books\nOutcome: twelve boxes.\n** DONE Drive the van\n"
GOOD = {"summary": "We did pack the books and drive the van."}
TEXT = '{"summary": "We did pack the books and drive the van."}'
PROVIDERS = ["openai", "anthropic", "ollama"]


@pytest.fixture
def ask(cli, write, server, config):
    def ask(*script, provider="openai"):
        if provider == "ollama":
            config('model_size = "large"')  # a small model is not asked to word a summary
        server.script = list(script)
        result = cli.json("compress", write(PLAN), *server.flags(provider))
        (proposal,) = result["proposals"]
        return proposal["actor"], " ".join(result["warnings"])

    return ask


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_reply_is_used_counted_and_cached(cli, ask, server, provider):
    assert ask(GOOD, provider=provider) == ("model", "")
    assert ask(GOOD, provider=provider) == ("model", "")
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "wrapped", ["<think>hm {}</think>\nTEXT", "hm</think>TEXT", "```json\nTEXT\n```"]
)
def test_thoughts_and_fences_are_stripped(ask, wrapped):
    assert ask(wrapped.replace("TEXT", TEXT)) == ("model", "")


@pytest.mark.parametrize(
    ("provider", "reply", "told"),
    [
        ("openai", openai_reply(TEXT, "length"), "cut off"),
        ("openai", openai_reply(TEXT, "content_filter"), "content_filter"),
        ("openai", openai_reply(None, refusal="no"), "refused"),
        ("anthropic", anthropic_reply(TEXT, "max_tokens"), "cut off"),
        ("anthropic", anthropic_reply(TEXT, "refusal"), "refused"),
        ("anthropic", anthropic_reply(TEXT, "model_context_window_exceeded"), "window_exceeded"),
        ("ollama", ollama_reply(TEXT, "length"), "cut off"),
        ("openai", {"choices": []}, "not a chat reply"),
        ("ollama", "<html>", "not JSON"),
    ],
)
def test_only_a_clean_stop_is_accepted(ask, provider, reply, told):
    actor, warning = ask(Http(200, reply), provider=provider)
    assert actor == "rule" and told in warning


@pytest.mark.parametrize(
    ("provider", "error"),
    [
        ("openai", Http(429, {"error": {"message": "slow down"}}, {"retry-after-ms": "10"})),
        ("openai", Http(408)),
        ("anthropic", Http(529, {"error": {"type": "overloaded_error", "message": "Overloaded"}})),
        ("ollama", Http(503, {"error": "loading"})),
    ],
)
def test_passing_errors_are_retried(ask, provider, error):
    assert ask(error, GOOD, provider=provider) == ("model", "")


@pytest.mark.parametrize(
    ("provider", "error", "told"),
    [
        (
            "openai",
            Http(429, {"error": {"type": "insufficient_quota", "message": "pay"}}),
            "429: pay",
        ),
        (
            "openai",
            Http(400, {"error": {"message": "exceeds the context size"}}),
            "lower `context_tokens`",
        ),
        ("openai", Http(500, "", {"x-should-retry": "false"}), "500"),
        ("openai", Http(429, "", {"retry-after": "9999"}), "429"),
        (
            "anthropic",
            Http(429, {"error": {"message": "enforced_spend_limit_reached"}}),
            "spend_limit",
        ),
        ("anthropic", Http(401, {"error": {"message": "invalid x-api-key"}}), "check the API key"),
        ("ollama", Http(404, {"error": "model 'test' not found"}), "check the model's name"),
    ],
)
def test_lasting_errors_are_not(ask, server, provider, error, told):
    actor, warning = ask(error, GOOD, provider=provider)
    assert actor == "rule" and told in warning and len(server.requests) == 1


def test_a_dripping_reply_meets_the_deadline(ask, config):
    config("model_timeout = 0.3")
    assert "did not answer in time" in ask(Http(200, openai_reply(TEXT), drip=0.2))[1]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_an_invalid_reply_gets_one_repair_with_the_reason(ask, server, provider):
    assert ask({"wrong": 1}, provider=provider)[0] == "rule"
    assert len(server.requests) == 2 and "missing required field `summary`" in server.sent
    assert ask("", GOOD, provider=provider) == ("model", "")


def test_a_server_that_is_down_is_tried_for_one_question_only(cli, write):
    with ModelServer() as stopped:
        flags = stopped.flags()
    plan = write(PLAN * 3)
    result = cli.json("compress", plan, *flags, "--apply")
    assert len(result["warnings"]) == 1 and "cannot reach the model" in result["warnings"][0]
    assert plan.read_text().count("Pack the books: twelve boxes.") == 3


def test_loopback_never_goes_through_a_proxy(ask, monkeypatch):
    with ModelServer() as proxy:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.flags("ollama")[-1])
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        assert ask(GOOD) == ("model", "")
        assert not proxy.requests


def test_keys_reach_the_server_and_nothing_else(cli, write, server, config, monkeypatch, tmp_path):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-from-env")
    server.script = [Http(401, {"error": {"message": "bad key sk-from-env"}}), GOOD]
    run = cli("compress", write(PLAN), *server.flags("anthropic"), "--apply")
    config('key_command = "printf sk-from-command\\\\\\\\nsecond-line"')
    shown = cli("compress", write(PLAN, "b.org"), *server.flags(), "--show-prompt").out
    cli("compress", "b.org", *server.flags(), "--apply")
    assert server.headers[0]["x-api-key"] == "sk-from-env"
    assert server.headers[1]["authorization"] == "Bearer sk-from-command"
    stored = b"".join(
        path.read_bytes() for path in tmp_path.glob("[cs][at]*/**/*") if path.is_file()
    )
    assert (
        "sk-from" not in run.out + run.err + shown
        and b"sk-from" not in stored
        and b"Move house" in stored
    )


def test_show_prompt_prints_exactly_what_would_be_sent(cli, ask, write, server):
    (shown,) = cli.json("compress", write(PLAN), *server.flags(), "--show-prompt")["prompts"]
    assert not server.requests
    ask(GOOD)
    assert json.loads(shown.partition("\n")[2]) == server.requests[0]


def test_calls_run_together_up_to_the_limit(cli, write, server, config):
    config("model_concurrency = 3")
    server.script, server.delay = [GOOD], 0.2
    result = cli.json(
        "compress",
        write("".join(PLAN.replace("house", name) for name in "abcdefg")),
        *server.flags(),
    )
    assert (server.most_active, result["model_calls"], result["model_tokens"]) == (3, 7, 7 * 120)


def test_the_daemon_keeps_to_its_daily_cap(watch, write, server, config, home):
    config("daily_tokens = 10")
    # A milestone with only titles gets no summary, so no model would be asked.
    finished = PLAN + "Outcome: it took two trips, and the piano stayed behind.\n"
    plan = write(finished.replace("DONE", "TODO"))
    daemon = watch(home, *server.flags())
    plan.write_text(finished)
    daemon.expect("today's tokens are used up")
    assert not server.requests and "Summary:" in plan.read_text()
