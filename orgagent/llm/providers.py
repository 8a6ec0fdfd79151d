"""Each provider's request and reply."""

from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from orgagent.llm.schema import Schema, with_bounds_described

Json = dict[str, Any]


class Question(NamedTuple):
    model: str
    base_url: str
    system: str  # the part that never changes, first so that providers' caches hit
    messages: list[dict[str, str]]
    schema: Schema
    reply_tokens: int
    context_tokens: int


class Answer(NamedTuple):
    text: str
    problem: str  # why the text must not be used; empty after a clean stop
    tokens_in: int
    tokens_out: int


class Provider(NamedTuple):
    base_url: str
    key_variable: str
    path: str
    headers: Callable[[str], dict[str, str]]
    body: Callable[[Question], Json]
    answer: Callable[[Json], Answer]


_CUT_OFF = "the reply was cut off at the token limit; raise `reply_tokens` in the config"


def _bearer(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"} if key else {}


def _openai_body(question: Question) -> Json:
    # Reasoning models at OpenAI reject `max_tokens`, and some other servers ignore its successor.
    official = urlsplit(question.base_url).hostname == "api.openai.com"
    limit = (
        {"max_completion_tokens": question.reply_tokens, "store": False}
        if official
        else {"max_tokens": question.reply_tokens}
    )
    return {
        "model": question.model,
        "messages": [{"role": "system", "content": question.system}, *question.messages],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "reply", "strict": True, "schema": question.schema},
        },
        **limit,
    }


def _openai_answer(reply: Json) -> Answer:
    choice, usage = reply["choices"][0], reply.get("usage") or {}
    message, stop = choice["message"], choice.get("finish_reason")
    if message.get("refusal"):
        problem = f"the model refused: {message['refusal']}"
    else:
        problem = {"stop": "", "length": _CUT_OFF}.get(stop, f"the reply ended with {stop}")
    return Answer(
        message.get("content") or "",
        problem,
        usage.get("prompt_tokens", 0),
        usage.get("completion_tokens", 0),
    )


def _anthropic_headers(key: str) -> dict[str, str]:
    return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})


def _anthropic_body(question: Question) -> Json:
    return {
        "model": question.model,
        "max_tokens": question.reply_tokens,
        "system": [
            {"type": "text", "text": question.system, "cache_control": {"type": "ephemeral"}}
        ],
        "messages": question.messages,
        "output_config": {
            "format": {"type": "json_schema", "schema": with_bounds_described(question.schema)}
        },
    }


def _anthropic_answer(reply: Json) -> Answer:
    stop, usage = reply["stop_reason"], reply.get("usage") or {}
    problems = {"end_turn": "", "max_tokens": _CUT_OFF, "refusal": "the model refused"}
    text = "".join(block["text"] for block in reply["content"] if block["type"] == "text")
    read = sum(
        usage.get(name) or 0
        for name in ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    )
    return Answer(
        text,
        problems.get(stop, f"the reply ended with {stop}"),
        read,
        usage.get("output_tokens", 0),
    )


def _ollama_body(question: Question) -> Json:
    # Left to itself, Ollama drops the start of a long prompt and tells only its log.
    return {
        "model": question.model,
        "messages": [{"role": "system", "content": question.system}, *question.messages],
        "format": question.schema,
        "stream": False,
        "truncate": False,
        "shift": False,
        "options": {
            "num_ctx": question.context_tokens + question.reply_tokens,
            "num_predict": question.reply_tokens,
        },
    }


def _ollama_answer(reply: Json) -> Answer:
    stop = reply.get("done_reason")
    problem = {"stop": "", "length": _CUT_OFF}.get(stop or "", f"the reply ended with {stop}")
    return Answer(
        reply["message"]["content"],
        problem,
        reply.get("prompt_eval_count", 0),
        reply.get("eval_count", 0),
    )


PROVIDERS = {
    "openai": Provider(
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        "/chat/completions",
        _bearer,
        _openai_body,
        _openai_answer,
    ),
    "anthropic": Provider(
        "https://api.anthropic.com",
        "ANTHROPIC_API_KEY",
        "/v1/messages",
        _anthropic_headers,
        _anthropic_body,
        _anthropic_answer,
    ),
    "ollama": Provider(
        "http://127.0.0.1:11434",
        "OLLAMA_API_KEY",
        "/api/chat",
        _bearer,
        _ollama_body,
        _ollama_answer,
    ),
}
