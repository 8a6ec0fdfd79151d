"""Translate a question into each provider's request, and its response into an answer.

To add a provider, write its `body` and `answer` functions and list them in PROVIDERS.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from orgagent.llm.dialects import Dialect
from orgagent.llm.question import CUT_OFF, Answer, Message, Question
from orgagent.llm.schema import with_bounds_described
from orgagent.llm.settings import ModelSettings

Json = dict[str, Any]


class Target(NamedTuple):
    """The model that a request is for, and the form that its server takes."""

    settings: ModelSettings
    dialect: Dialect


class Provider(NamedTuple):
    """How to speak to one kind of server."""

    base_url: str  # the default
    key_variable: str  # where in the environment the API key is
    path: str
    headers: Callable[[str], dict[str, str]]  # from the key, which may be empty
    body: Callable[[Question, Target], Json]
    answer: Callable[[Json], Answer]


def _problem(stop_reason: object, *, clean: str, cut_off: str) -> str:
    """What is wrong with a reply, given the provider's words for a clean stop and for a cut."""
    if stop_reason == clean:
        return ""
    if stop_reason == cut_off:
        return CUT_OFF
    return f"the reply ended with {stop_reason}"


def _bearer(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"} if key else {}


def _with_system_message(question: Question) -> list[Message]:
    return [*question.prefix, *question.messages]


def _openai_body(question: Question, target: Target) -> Json:
    dialect = target.dialect
    body: Json = {
        "model": target.settings.model,
        "messages": _with_system_message(question),
        dialect.limit_field: dialect.reply_tokens,
    }
    if dialect.reply_format != "text":
        body["response_format"] = {"type": dialect.reply_format}
    if dialect.reply_format == "json_schema":
        schema = {"name": "reply", "strict": True, "schema": question.schema}
        body["response_format"]["json_schema"] = schema
    if dialect.has_temperature:
        body["temperature"] = 0
    return body


def _openai_answer(reply: Json) -> Answer:
    choice = reply["choices"][0]
    message = choice["message"]
    usage = reply.get("usage") or {}
    if message.get("refusal"):
        problem = f"the model refused: {message['refusal']}"
    else:
        problem = _problem(choice.get("finish_reason"), clean="stop", cut_off="length")
    # With some models, LM Studio takes the whole reply for thoughts.
    text = message.get("content") or message.get("reasoning_content") or ""
    return Answer(
        text=text,
        problem=problem,
        tokens_in=usage.get("prompt_tokens", 0),
        tokens_out=usage.get("completion_tokens", 0),
        is_worth_resending=choice.get("finish_reason") == "error",  # behind OpenRouter
    )


def _anthropic_headers(key: str) -> dict[str, str]:
    headers = {"anthropic-version": "2023-06-01"}
    if key:
        headers["x-api-key"] = key
    return headers


def _anthropic_body(question: Question, target: Target) -> Json:
    system = {"type": "text", "text": question.system, "cache_control": {"type": "ephemeral"}}
    schema = with_bounds_described(question.schema)
    return {
        "model": target.settings.model,
        "max_tokens": target.dialect.reply_tokens,
        "system": [system],
        "messages": [*question.examples, *question.messages],
        "output_config": {"format": {"type": "json_schema", "schema": schema}},
    }


def _anthropic_answer(reply: Json) -> Answer:
    usage = reply.get("usage") or {}
    if reply["stop_reason"] == "refusal":
        problem = "the model refused"
    else:
        problem = _problem(reply["stop_reason"], clean="end_turn", cut_off="max_tokens")
    # Cached tokens are counted apart from the rest of the prompt.
    tokens_in = 0
    for name in ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"):
        tokens_in += usage.get(name) or 0
    return Answer(
        text="".join(block["text"] for block in reply["content"] if block["type"] == "text"),
        problem=problem,
        tokens_in=tokens_in,
        tokens_out=usage.get("output_tokens", 0),
        is_worth_resending=reply["stop_reason"] == "schema_enforcement_failed",
    )


def _ollama_body(question: Question, target: Target) -> Json:
    settings, dialect = target
    options = {
        "num_ctx": settings.limits.context_tokens + dialect.reply_tokens,
        "num_predict": dialect.reply_tokens,
    }
    if dialect.has_temperature:
        options["temperature"] = 0
    body: Json = {
        "model": settings.model,
        "messages": _with_system_message(question),
        "format": question.schema,
        "stream": False,
        # Left to itself, Ollama drops the start of a long prompt and tells only its log.
        "truncate": False,
        "shift": False,
        "options": options,
    }
    if settings.is_small:  # it gets many narrow questions, and would think for minutes on each
        body["think"] = False
    return body


def _ollama_answer(reply: Json) -> Answer:
    return Answer(
        text=reply["message"]["content"],
        problem=_problem(reply.get("done_reason"), clean="stop", cut_off="length"),
        tokens_in=reply.get("prompt_eval_count", 0),
        tokens_out=reply.get("eval_count", 0),
    )


PROVIDERS = {
    "openai": Provider(
        base_url="https://api.openai.com/v1",
        key_variable="OPENAI_API_KEY",
        path="/chat/completions",
        headers=_bearer,
        body=_openai_body,
        answer=_openai_answer,
    ),
    "anthropic": Provider(
        base_url="https://api.anthropic.com",
        key_variable="ANTHROPIC_API_KEY",
        path="/v1/messages",
        headers=_anthropic_headers,
        body=_anthropic_body,
        answer=_anthropic_answer,
    ),
    "ollama": Provider(
        base_url="http://127.0.0.1:11434",
        key_variable="OLLAMA_API_KEY",
        path="/api/chat",
        headers=_bearer,
        body=_ollama_body,
        answer=_ollama_answer,
    ),
}
