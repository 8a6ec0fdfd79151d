"""Servers that differ in their details, the defaults for each, and trouble that passes."""

import json
from pathlib import Path

import pytest

from orgagent.errors import ModelError, ModelInterrupted, ModelUnavailable
from orgagent.llm.question import Example
from orgagent.llm.server import ollama_url
from orgagent.llm.settings import ModelSettings
from tests.llm.conftest import RED, Colour, colour_of
from tests.support.model_server import Http, anthropic_reply, ollama_reply, openai_reply


@pytest.fixture
def served(model_named, server):
    def served(*script, provider="openai", query=""):
        server.script = list(script)
        _, name, _, url = server.flags(provider)
        return model_named(name, url + query)

    return served


def refusing(condition, message):
    return lambda body: Http(400, {"error": {"message": message}}) if condition(body) else RED


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        (lambda body: "max_tokens" in body, "'max_tokens' is unsupported: 'max_completion_tokens'"),
        (lambda body: "temperature" in body, "'temperature' does not support 0 with this model"),
        (lambda body: "temperature" in body, "invalid request"),
        (
            lambda body: body["response_format"]["type"] == "json_schema",
            "This response_format type is unavailable now",
        ),
        (lambda body: "response_format" in body, "response_format is not supported"),
        (lambda body: body["max_tokens"] > 8192, "the valid range of max_tokens is [1, 8192]"),
    ],
)
def test_the_form_that_a_server_takes_is_learnt_once(served, server, condition, message):
    assert colour_of(served(refusing(condition, message))) == "red"
    sent = len(server.requests)
    assert colour_of(served(refusing(condition, message))) == "red"
    assert sent > 1 and len(server.requests) == sent + 1


def test_a_server_that_refuses_every_form_is_given_up(served, server):
    words = "temperature max_completion_tokens response_format"
    with pytest.raises(ModelError, match="400"):
        colour_of(served(refusing(lambda _: True, words)))
    assert len(server.requests) == 6


def test_azure_keeps_its_query_and_gets_its_own_header(served, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    assert colour_of(served(RED, query="/?api-version=2025-04-01")) == "red"
    assert server.paths == ["/v1/chat/completions?api-version=2025-04-01"]
    assert server.headers[0]["api-key"] == "key"
    assert not server.requests[0].keys() & {"max_tokens", "temperature"}


@pytest.mark.parametrize("name", ["openai/gpt-5", "anthropic/claude-sonnet-5"])
def test_the_makers_get_room_to_think_and_no_temperature(model_named, name):
    model = model_named(name, dry_run=True)
    with pytest.raises(ModelUnavailable, match="only shown"):
        colour_of(model)
    body = json.loads(model.unsent[0].partition("\n")[2])
    assert body.get("max_completion_tokens", body.get("max_tokens")) == 25_000
    assert "temperature" not in body


def test_other_servers_get_temperature_0(served, server):
    colour_of(served(RED))
    colour_of(served(RED, provider="ollama"))
    assert server.requests[0]["temperature"] == server.requests[1]["options"]["temperature"] == 0


@pytest.mark.parametrize(
    ("provider", "first"),
    [
        ("openai", {"error": {"code": 429, "message": "rate-limited upstream"}}),
        ("openai", {"error": {"message": "the provider failed"}}),
        ("openai", openai_reply("", "error")),
        ("anthropic", anthropic_reply("{", "schema_enforcement_failed")),
    ],
)
def test_a_failure_with_status_200_is_sent_again(served, server, provider, first):
    assert colour_of(served(Http(200, first), RED, provider=provider)) == "red"
    assert server.requests[0] == server.requests[1]


def test_a_lasting_error_with_status_200_is_told_in_its_own_words(served):
    with pytest.raises(ModelUnavailable, match="402: Insufficient credits"):
        colour_of(served(Http(200, {"error": {"code": 402, "message": "Insufficient credits"}})))


def test_a_reply_may_come_as_thoughts(served):
    reply = openai_reply("", reasoning_content=json.dumps(RED))
    assert colour_of(served(Http(200, reply))) == "red"


def test_ollama_gets_more_room_once_a_model_has_thought_past_its_limit(served, server):
    def thinking(body):
        is_enough = body["options"]["num_predict"] > 20_000
        return RED if is_enough else Http(200, ollama_reply("", "length"))

    model = served(thinking, provider="ollama")
    assert colour_of(model) == colour_of(model, "a rose") == "red"
    assert [body["options"]["num_predict"] for body in server.requests] == [4000, 25_000, 25_000]


@pytest.mark.parametrize(
    ("stated", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":8000", "http://127.0.0.1:8000"),
        ("box.lan", "http://box.lan:11434"),
        ("[::1]:99", "http://[::1]:99"),
        ("https://example.org/ollama/", "https://example.org/ollama"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, stated, url):
    monkeypatch.setenv("OLLAMA_HOST", stated)
    assert ollama_url() == url


def test_ollama_is_reached_at_ollama_host(model_named, server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{server.server_port}")
    server.script = [RED]
    assert colour_of(model_named("ollama/test")) == "red"


def test_the_config_adds_fields_for_its_own_provider(served, server, config):
    config('model = "ollama/x"\n[model_request]\nthink = true\noptions = { temperature = 0.6 }')
    colour_of(served(RED, provider="ollama"))
    colour_of(served(RED))
    ollama, other = server.requests
    assert ollama["think"] is True and ollama["options"]["temperature"] == 0.6
    assert "num_ctx" in ollama["options"] and "think" not in other


@pytest.mark.parametrize(
    "trouble",
    [Http(429, "", {"retry-after": "9999"}), Http(200, openai_reply("{}"), drip=1)],
    ids=["rate limit", "time-out"],
)
def test_one_interruption_costs_one_question(served, server, config, trouble):
    config("model_timeout = 2")
    model = served(trouble, RED)
    with pytest.raises(ModelInterrupted):
        colour_of(model)
    assert colour_of(model) == "red"


def test_only_three_interruptions_in_a_row_end_the_run(served, server):
    limited = Http(429, "", {"retry-after": "9999"})
    model = served(limited, limited, RED, limited)
    outcomes = []
    for _ in range(8):
        try:
            outcomes.append(colour_of(model))
        except ModelUnavailable:
            outcomes.append(None)
    assert outcomes[2] == "red" and len(server.requests) == 6


@pytest.mark.parametrize("provider", ["openai", "anthropic", "ollama"])
def test_examples_come_as_turns_before_the_question(served, server, provider):
    colour_of(served(RED, provider=provider), examples=[Example("grass", Colour("green"))])
    contents = [message["content"] for message in server.requests[0]["messages"][-3:]]
    assert contents == ["grass", '{"colour": "green"}', "a tomato"]


def test_a_choice_is_an_enum_for_a_server(served, server):
    model = served({"answer": "no"})
    choice = model.choose("Is it?", "Well?", ["yes", "no"], [Example("So?", "yes")])
    assert choice == ("no", {"yes": 0, "no": 1})
    assert server.requests[0]["messages"][2]["content"] == '{"answer": "yes"}'


@pytest.mark.parametrize(
    ("name", "url", "is_small", "context_tokens", "concurrency"),
    [
        ("local", None, True, 4000, 1),
        ("local/Qwen3-30B-A3B-Q4_K_M.gguf", None, False, 16_000, 1),
        ("ollama/qwen3", None, True, 4000, 1),
        ("ollama/gemma3n:e4b", None, True, 4000, 1),
        ("ollama/gpt-oss:120b", None, False, 16_000, 1),
        ("openai/SmolLM2-135M", "http://localhost:8080/v1", True, 4000, 1),
        ("openai/anything", "http://[::1]:8080/v1", False, 16_000, 1),
        ("openai/anything", "http://192.168.1.9:8080/v1", False, 16_000, 1),
        ("openai/gpt-5", "http://localhost:4000", False, 60_000, 4),
        ("openai/mistralai/mixtral-8x7b", "https://openrouter.ai/api/v1", False, 60_000, 4),
        ("openai/meta-llama/llama-3.2-3b", "https://openrouter.ai/api/v1", True, 4000, 4),
        ("anthropic/claude-sonnet-5", None, False, 60_000, 4),
        ("command/claude", None, False, 60_000, 4),
    ],
)
def test_the_defaults_follow_the_kind_of_model(name, url, is_small, context_tokens, concurrency):
    settings = ModelSettings(name, Path(), base_url=url)
    assert settings.is_small == is_small
    assert settings.limits.context_tokens == context_tokens
    assert settings.limits.concurrency == concurrency
    assert settings._replace(size="small").limits.context_tokens == 4000
