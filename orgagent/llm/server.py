"""Ask a model that is behind an HTTP server."""

from contextlib import suppress

import msgspec

from orgagent.errors import ModelError
from orgagent.llm.api_keys import api_key
from orgagent.llm.providers import PROVIDERS, Json, Target
from orgagent.llm.question import Answer, Call, Question
from orgagent.llm.settings import ModelSettings


class ServerBackend:
    """OpenAI and the servers that copy its API, Anthropic, and Ollama."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._provider = PROVIDERS[settings.provider]
        base_url = (settings.base_url or self._provider.base_url).rstrip("/")
        if settings.provider != "openai":  # the others' paths start at the server's root
            base_url = base_url.removesuffix("/v1")
        self._url = base_url + self._provider.path
        self._target = Target(settings.model, base_url, settings.limits)

    def describe(self, question: Question) -> str:
        request = msgspec.json.encode(self._body(question)).decode()
        return f"POST {self._url}\n{msgspec.json.format(request)}"

    def prepare(self, call: Call) -> None:
        self._key()  # its command may wait for a passphrase

    def answer(self, question: Question, call: Call) -> Answer:
        # httpx is slow to import, and a cached reply does not need it.
        from orgagent.llm.transport import post

        headers = self._provider.headers(self._key())
        try:
            document = post(self._url, headers=headers, body=self._body(question), call=call)
        except ModelError as error:
            raise type(error)(self._redacted(error.cause), error.hint) from None
        answer = self._read_answer(document)
        return answer._replace(problem=self._redacted(answer.problem))

    def _body(self, question: Question) -> Json:
        return self._provider.body(question, self._target)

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
        return api_key(self._settings.key_command, self._provider.key_variable)

    def _redacted(self, message: str) -> str:
        """A server's words without the key, which some quote back."""
        with suppress(ModelError):
            if key := self._key():
                return message.replace(key, "[key]")
        return message
