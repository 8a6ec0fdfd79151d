"""Ask a model for an object of a given type.

A reply is decoded and put to the caller's check. If either fails, the model is told why and asked
once more. Only replies that pass are cached, and no error leaves here with the API key in it.
"""

import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

import msgspec

from orgagent.errors import ModelError, ModelUnavailable, OrgagentError
from orgagent.llm.api_keys import api_key
from orgagent.llm.providers import PROVIDERS, Answer, Question
from orgagent.llm.schema import schema_of
from orgagent.text.digest import digest
from orgagent.text.tokens import clip, count_tokens

Reply = TypeVar("Reply", bound=msgspec.Struct)

_REPAIRS = 1  # how often a model may correct a reply
_REPAIR_TOKENS = 250  # kept free in each prompt, for a refused reply and the reason
_ERROR_CHARACTERS = 400
_CACHE_NAME_LENGTH = 40
# Local models put their thoughts before the JSON, or a code fence round it.
_WRAPPED = re.compile(r"(?:.*</think>)?\s*(?:```\w*)?(.*?)(?:```)?\s*", re.DOTALL)


class ModelSettings(NamedTuple):
    """Which model to ask, where, and within what limits."""

    name: str  # PROVIDER/NAME
    base_url: str | None
    key_command: str | None
    context_tokens: int  # for the prompt
    reply_tokens: int
    timeout: float
    concurrency: int
    cache: Path | None  # the folder of cached replies


class Observer(Protocol):
    """The caller's means to count, limit and cancel calls."""

    cancelled: threading.Event

    def before_call(self, prompt_tokens: int) -> None:
        """May raise ModelUnavailable to stop the call."""

    def after_call(self, model: str, tokens_in: int, tokens_out: int) -> None:
        """Told of each answer, usable or not, with the tokens that the server counted."""

    def count(self, metric: str, label: str) -> None:
        """Add one to a metric."""


class Model:
    """One run's use of a model.

    Once the server has proved unavailable, the run does not wait for it again.
    """

    def __init__(self, settings: ModelSettings, observer: Observer, dry_run: bool = False) -> None:
        provider, _, self._model = settings.name.partition("/")
        if provider not in PROVIDERS or not self._model:
            raise OrgagentError(
                f"unknown model {settings.name!r}",
                f"write PROVIDER/NAME, with one of {', '.join(PROVIDERS)}",
            )
        self.settings = settings
        # In a dry run, the requests that would have been made.
        self.unsent: list[str] | None = [] if dry_run else None
        self._provider = PROVIDERS[provider]
        self._observer = observer
        self._base_url = (settings.base_url or self._provider.base_url).rstrip("/")
        if provider != "openai":  # the others' paths start at the server's root
            self._base_url = self._base_url.removesuffix("/v1")
        self._url = self._base_url + self._provider.path
        self._unavailable: ModelUnavailable | None = None

    def room(self, instructions: str, reply: type[msgspec.Struct]) -> int:
        """How many tokens of text may go with these instructions."""
        used = count_tokens(_system_prompt(instructions, reply)) + _REPAIR_TOKENS
        return self.settings.context_tokens - used

    def ask(
        self, instructions: str, text: str, reply: type[Reply], check: Callable[[Reply], None]
    ) -> Reply:
        """Get a reply of the given type that passes `check`, from the cache or the model.

        `check` raises ModelError with a reason, which the model is shown when it tries again.
        """
        if count_tokens(text) > self.room(instructions, reply):
            raise ModelError("the prompt does not fit", "raise `context_tokens` in the config")
        question = Question(
            model=self._model,
            base_url=self._base_url,
            system=_system_prompt(instructions, reply),
            messages=[{"role": "user", "content": text}],
            schema=schema_of(reply),
            reply_tokens=self.settings.reply_tokens,
            context_tokens=self.settings.context_tokens,
        )
        request = msgspec.json.encode(self._provider.body(question)).decode()
        if self.unsent is not None:
            self.unsent.append(f"POST {self._url}\n{msgspec.json.format(request)}")
            raise ModelUnavailable("the prompt was only shown")
        if self.settings.cache is None:
            return self._ask_with_repairs(question, reply, check)
        cached = self.settings.cache / digest(self._base_url, request, length=_CACHE_NAME_LENGTH)
        # A cached reply is checked again, since the check may depend on more than the prompt.
        with suppress(OSError, ModelError):
            result = _parsed(cached.read_text(encoding="utf-8"), reply)
            check(result)
            return result
        result = self._ask_with_repairs(question, reply, check)
        with suppress(OSError):
            cached.write_bytes(msgspec.json.encode(result))
        return result

    def _ask_with_repairs(
        self, question: Question, reply: type[Reply], check: Callable[[Reply], None]
    ) -> Reply:
        repairs_left = _REPAIRS
        while True:
            answer = self._call(question)
            try:
                return self._validated(answer, reply, check)
            except ModelError as error:
                if not repairs_left:
                    raise ModelError(self._redacted(error.cause)) from None
                repairs_left -= 1
                question.messages.extend(_repair_messages(answer, error))

    def _validated(
        self, answer: Answer, reply: type[Reply], check: Callable[[Reply], None]
    ) -> Reply:
        """Decode and check an answer, and count how far it got."""
        outcome = "malformed"
        try:
            result = _parsed(answer.text, reply)
            outcome = "refused"
            check(result)
            outcome = "accepted"
            return result
        finally:
            self._observer.count("model_replies", outcome)

    def _call(self, question: Question) -> Answer:
        """Make one call, when there is a free slot for it."""
        with _slots(self.settings.concurrency):
            if self._unavailable:
                raise self._unavailable
            try:
                return self._exchange(question)
            except ModelError as error:
                redacted = type(error)(self._redacted(error.cause), error.hint)
                if isinstance(redacted, ModelUnavailable):
                    self._unavailable = redacted
                raise redacted from None

    def _exchange(self, question: Question) -> Answer:
        # httpx is slow to import, and a cached reply does not need it.
        from orgagent.llm.transport import post

        self._observer.before_call(count_tokens(question.system + question.messages[0]["content"]))
        document = post(
            self._url,
            headers=self._provider.headers(self._key()),
            body=self._provider.body(question),
            deadline=time.monotonic() + self.settings.timeout,
            cancelled=self._observer.cancelled,
        )
        answer = self._read_answer(document)
        self._observer.after_call(self.settings.name, answer.tokens_in, answer.tokens_out)
        if answer.problem:
            self._observer.count("model_replies", "malformed")
            raise ModelError(answer.problem)
        return answer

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
        """A server's words without the key, which some quote back, and of a readable length."""
        with suppress(ModelError):
            if key := self._key():
                message = message.replace(key, "[key]")
        return message[:_ERROR_CHARACTERS]


def _system_prompt(instructions: str, reply: type[msgspec.Struct]) -> str:
    # Local servers enforce the schema without showing it to the model.
    schema = msgspec.json.encode(schema_of(reply)).decode()
    return f"{instructions}\n\nReply with one JSON object of this schema:\n{schema}"


def _repair_messages(refused: Answer, error: ModelError) -> list[dict[str, str]]:
    """The two messages that show a model its mistake, within the tokens kept free for them."""
    quoted = clip(refused.text, _REPAIR_TOKENS // 2) or "{}"
    reason = clip(error.cause, _REPAIR_TOKENS // 3)
    return [
        {"role": "assistant", "content": quoted},
        {"role": "user", "content": f"That reply was refused: {reason}. Answer again."},
    ]


def _parsed(text: str, reply: type[Reply]) -> Reply:
    """Decode a reply as it stands, or else with its thoughts and fence stripped."""
    candidates = [text]
    if wrapped := _WRAPPED.fullmatch(text.strip()):
        candidates.append(wrapped[1])
    for candidate in candidates:
        try:
            return msgspec.json.decode(candidate, type=reply)
        except msgspec.ValidationError as error:
            raise ModelError(f"the reply does not fit the schema: {error}") from None
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            continue
    raise ModelError("the reply is not JSON")


@cache
def _slots(concurrency: int) -> threading.Semaphore:
    """The limit on calls at once, which all runs in this process share."""
    return threading.Semaphore(concurrency)
