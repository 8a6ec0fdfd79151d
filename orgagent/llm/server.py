"""Ask a model that is behind an HTTP server."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import msgspec

from orgagent.errors import ModelError, RequestRefused
from orgagent.llm.api_keys import api_key
from orgagent.llm.dialects import Dialect
from orgagent.llm.providers import PROVIDERS, Json, Target
from orgagent.llm.question import CUT_OFF, Answer, Backend, Call, Question
from orgagent.llm.settings import THINKING_TOKENS, ModelSettings

_RESENDS = 2
_OLLAMA_PORT = 11434

# What this process has learnt of each server, by the URL, the model and the first form tried.
_dialects: dict[tuple[str, str, Dialect], Dialect] = {}


class ServerBackend(Backend):
    """OpenAI and the servers that copy its API, Anthropic, and Ollama."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self._provider = PROVIDERS[settings.provider]
        self._url = _endpoint(settings)
        self._first_dialect = self._expected_dialect()

    def describe(self, question: Question) -> str:
        request = msgspec.json.encode(self._body(question, self._first_dialect)).decode()
        return f"POST {self._url}\n{msgspec.json.format(request)}"

    def prepare(self, call: Call) -> None:
        self._key()  # its command may wait for a passphrase

    def answer(self, question: Question, call: Call) -> Answer:
        try:
            answer = self._negotiate(question, call)
        except ModelError as error:
            raise type(error)(self._redacted(error.cause), error.hint) from None
        return answer._replace(problem=self._redacted(answer.problem))

    def _negotiate(self, question: Question, call: Call) -> Answer:
        """Send the question until the server takes its form, and remember the form that it took."""
        known_as = (self._url, self.settings.model, self._first_dialect)
        dialect = _dialects.get(known_as, self._first_dialect)
        resends_left = _RESENDS
        tokens_in = 0
        tokens_out = 0
        while True:
            try:
                answer = self._send(question, dialect, call)
            except RequestRefused as refusal:
                plainer = dialect.after_refusal(refusal.cause)
                if plainer is None:
                    raise
                dialect = plainer
                continue
            _dialects[known_as] = dialect
            tokens_in += answer.tokens_in
            tokens_out += answer.tokens_out
            needs_room = self._needs_room_to_think(answer, dialect)
            if not resends_left or not (needs_room or answer.is_worth_resending):
                return answer._replace(tokens_in=tokens_in, tokens_out=tokens_out)
            resends_left -= 1
            if needs_room:
                dialect = dialect._replace(reply_tokens=THINKING_TOKENS)

    def _needs_room_to_think(self, answer: Answer, dialect: Dialect) -> bool:
        """Whether thoughts have used up the low limit with which Ollama starts."""
        if self.settings.provider != "ollama" or self.settings.reply_tokens:
            return False
        return answer.problem == CUT_OFF and dialect.reply_tokens < THINKING_TOKENS

    def _send(self, question: Question, dialect: Dialect, call: Call) -> Answer:
        # httpx is slow to import, and a cached reply does not need it.
        from orgagent.llm.transport import post

        headers = self._provider.headers(self._key())
        if self._is_azure and self._key():
            headers["api-key"] = self._key()
        document = post(self._url, headers=headers, body=self._body(question, dialect), call=call)
        return self._read_answer(document)

    @property
    def _is_azure(self) -> bool:
        return "api-version=" in self._url or ".azure.com/" in self._url

    @property
    def _is_openai(self) -> bool:
        return self._url.startswith(PROVIDERS["openai"].base_url)

    def _expected_dialect(self) -> Dialect:
        """The form to try first. The makers' own reasoning models refuse any temperature."""
        dialect = Dialect(self.settings.limits.reply_tokens)
        if self._is_openai or self._is_azure:
            # Their models also refuse `max_tokens`, while some other servers ignore its successor.
            return dialect._replace(limit_field="max_completion_tokens", has_temperature=False)
        return dialect._replace(has_temperature=self.settings.provider != "anthropic")

    def _body(self, question: Question, dialect: Dialect) -> Json:
        body = self._provider.body(question, Target(self.settings, dialect))
        if self._is_openai:
            body["store"] = False
        return _merged(body, msgspec.to_builtins(self.settings.request_fields))

    def _read_answer(self, document: object) -> Answer:
        """Pick the answer out of a server's JSON, which may have any shape and any types."""
        try:
            unchecked = self._provider.answer(msgspec.convert(document, dict))
            return msgspec.convert(tuple(unchecked), Answer)
        except (LookupError, TypeError, AttributeError, msgspec.ValidationError):
            raise ModelError(
                "the server's answer is not a chat reply", "check the provider and --base-url"
            ) from None

    def _key(self) -> str:
        return api_key(self.settings.key_command, self._provider.key_variable)

    def _redacted(self, message: str) -> str:
        """A server's words without the key, which some quote back."""
        with suppress(ModelError):
            if key := self._key():
                return message.replace(key, "[key]")
        return message


def _endpoint(settings: ModelSettings) -> str:
    """The URL to post to. A query, such as Azure's `?api-version=`, stays at its end."""
    provider = PROVIDERS[settings.provider]
    default = ollama_url() if settings.provider == "ollama" else provider.base_url
    base_url, mark, query = (settings.base_url or default).partition("?")
    base_url = base_url.rstrip("/").removesuffix(provider.path)
    if settings.provider != "openai":  # the others' paths start at the server's root
        base_url = base_url.removesuffix("/v1")
    return base_url + provider.path + mark + query


def ollama_url() -> str:
    """Where Ollama listens. As for Ollama itself, OLLAMA_HOST may lack a scheme, host or port."""
    stated = os.environ.get("OLLAMA_HOST", "").strip(" \"'")
    if "://" in stated:
        return stated.replace("//0.0.0.0", "//127.0.0.1").rstrip("/")
    try:
        address = urlsplit(f"//{stated}")
        port = address.port or _OLLAMA_PORT
    except ValueError:
        return f"http://{stated}"  # which the transport reports
    host = address.hostname or "127.0.0.1"
    if host in ("0.0.0.0", "::"):  # it listens everywhere
        host = "127.0.0.1"
    if ":" in host:
        host = f"[{host}]"
    return f"http://{host}:{port}{address.path.rstrip('/')}"


def _merged(body: Json, fields: Mapping[str, Any]) -> Json:
    """A request with the user's fields, which go into its tables rather than replace them."""
    merged = dict(body)
    for name, value in fields.items():
        if isinstance(value, dict) and isinstance(body.get(name), dict):
            value = _merged(body[name], value)
        merged[name] = value
    return merged
