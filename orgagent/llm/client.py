"""Ask a model for an object of a given type."""

import os
import re
import shlex
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

import msgspec

from orgagent.errors import ModelError, ModelUnavailable, OrgagentError
from orgagent.llm.providers import PROVIDERS, Answer, Question
from orgagent.llm.schema import schema_of
from orgagent.text.digest import digest
from orgagent.text.tokens import clip, count_tokens

Reply = TypeVar("Reply", bound=msgspec.Struct)

REPAIRS = 1
_REPAIR_TOKENS = 250
_LONGEST_ERROR = 400
_WRAPPED = re.compile(r"(?:.*</think>)?\s*(?:```\w*)?(.*?)(?:```)?\s*", re.DOTALL)


class ModelSettings(NamedTuple):
    name: str  # PROVIDER/NAME
    base_url: str | None
    key_command: str | None
    context_tokens: int  # for the prompt
    reply_tokens: int
    timeout: float
    concurrency: int
    cache: Path | None


class Observer(Protocol):
    cancelled: threading.Event

    def before_call(self, prompt_tokens: int) -> None:
        """May raise ModelUnavailable to stop the call."""

    def after_call(self, model: str, tokens_in: int, tokens_out: int) -> None: ...

    def count(self, metric: str, label: str) -> None: ...


class Model:
    """One run's use of a model. Once the server has proved unavailable, the run does not wait for it again."""

    def __init__(self, settings: ModelSettings, observer: Observer, dry_run: bool = False) -> None:
        provider, _, self._model = settings.name.partition("/")
        if provider not in PROVIDERS or not self._model:
            raise OrgagentError(
                f"unknown model {settings.name!r}",
                f"write PROVIDER/NAME, with one of {', '.join(PROVIDERS)}",
            )
        self.settings = settings
        self.unsent: list[str] | None = (
            [] if dry_run else None
        )  # the requests that a dry run would have made
        self._provider = PROVIDERS[provider]
        self._observer = observer
        base_url = (settings.base_url or self._provider.base_url).rstrip("/")
        self._base_url = base_url if provider == "openai" else base_url.removesuffix("/v1")
        self._unavailable: ModelUnavailable | None = None
        self._key_lock = threading.Lock()

    def room(self, instructions: str, reply: type[msgspec.Struct]) -> int:
        """How many tokens of text may go with these instructions."""
        return (
            self.settings.context_tokens
            - count_tokens(_system(instructions, reply))
            - _REPAIR_TOKENS
        )

    def ask(
        self, instructions: str, text: str, reply: type[Reply], check: Callable[[Reply], None]
    ) -> Reply:
        """`check` raises ModelError with a reason, which the model is shown when it is asked to try again."""
        if count_tokens(text) > self.room(instructions, reply):
            raise ModelError("the prompt does not fit", "raise `context_tokens` in the config")
        limits = self.settings.reply_tokens, self.settings.context_tokens
        messages = [{"role": "user", "content": text}]
        question = Question(
            self._model,
            self._base_url,
            _system(instructions, reply),
            messages,
            schema_of(reply),
            *limits,
        )
        request = msgspec.json.encode(self._provider.body(question)).decode()
        if self.unsent is not None:
            self.unsent.append(
                f"POST {self._base_url}{self._provider.path}\n{msgspec.json.format(request)}"
            )
            raise ModelUnavailable("the prompt was only shown")
        cached = self.settings.cache and self.settings.cache / digest(
            self._base_url, request, length=40
        )
        if cached:
            with suppress(OSError, ModelError):
                check(result := _parsed(cached.read_text(encoding="utf-8"), reply))
                return result
        result = self._ask_with_repairs(question, reply, check)
        if cached:
            with suppress(OSError):
                cached.write_bytes(msgspec.json.encode(result))
        return result

    def _ask_with_repairs(
        self, question: Question, reply: type[Reply], check: Callable[[Reply], None]
    ) -> Reply:
        repairs = REPAIRS
        while True:
            answer, outcome = self._call(question), "malformed"
            try:
                result, outcome = _parsed(answer.text, reply), "refused"
                check(result)
                outcome = "accepted"
                return result
            except ModelError as error:
                if not repairs:
                    raise ModelError(self._redacted(error.cause)) from None
                repairs -= 1
                question.messages.append(
                    {"role": "assistant", "content": clip(answer.text, _REPAIR_TOKENS // 2) or "{}"}
                )
                advice = f"That reply was refused: {clip(error.cause, _REPAIR_TOKENS // 3)}. Answer again."
                question.messages.append({"role": "user", "content": advice})
            finally:
                self._observer.count("model_replies", outcome)

    def _call(self, question: Question) -> Answer:
        from orgagent.llm.transport import post

        with _slots(self.settings.concurrency):
            if self._unavailable:
                raise self._unavailable
            try:
                self._observer.before_call(
                    count_tokens(question.system + question.messages[0]["content"])
                )
                url, headers = (
                    self._base_url + self._provider.path,
                    self._provider.headers(self._key()),
                )
                deadline = time.monotonic() + self.settings.timeout
                answer = self._read(
                    post(
                        url,
                        headers,
                        self._provider.body(question),
                        deadline,
                        self._observer.cancelled,
                    )
                )
                self._observer.after_call(self.settings.name, answer.tokens_in, answer.tokens_out)
                if answer.problem:
                    self._observer.count("model_replies", "malformed")
                    raise ModelError(answer.problem)
            except ModelError as error:
                safe = type(error)(self._redacted(error.cause), error.hint)
                if isinstance(safe, ModelUnavailable):
                    self._unavailable = safe
                raise safe from None
        return answer

    def _read(self, document: object) -> Answer:
        try:
            return msgspec.convert(
                tuple(self._provider.answer(msgspec.convert(document, dict))), Answer
            )
        except (LookupError, TypeError, AttributeError, msgspec.ValidationError):
            raise ModelError(
                "the server's answer is not a chat reply", "check the provider and --base-url"
            ) from None

    def _key(self) -> str:
        with self._key_lock:
            command = self.settings.key_command
            key = (
                _key_from(command)
                if command
                else os.environ.get(self._provider.key_variable, "").strip()
            )
        if not (key.isascii() and key.isprintable()):
            raise ModelUnavailable("the API key holds characters that no key has", "copy it again")
        return key

    def _redacted(self, message: str) -> str:
        with suppress(ModelError):
            message = message.replace(self._key() or "\0", "[key]")
        return message[:_LONGEST_ERROR]


def _system(instructions: str, reply: type[msgspec.Struct]) -> str:
    # Local servers enforce the schema without showing it to the model.
    schema = msgspec.json.encode(schema_of(reply)).decode()
    return f"{instructions}\n\nReply with one JSON object of this schema:\n{schema}"


def _parsed(text: str, reply: type[Reply]) -> Reply:
    unwrapped = _WRAPPED.fullmatch(text.strip())
    for candidate in (text, unwrapped[1] if unwrapped else text):
        try:
            return msgspec.json.decode(candidate, type=reply)
        except msgspec.ValidationError as error:
            raise ModelError(f"the reply does not fit the schema: {error}") from None
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            continue
    raise ModelError("the reply is not JSON")


@cache
def _slots(concurrency: int) -> threading.Semaphore:
    return threading.Semaphore(concurrency)


@cache
def _key_from(command: str) -> str:
    """The first line that the command prints, as `pass show` gives it."""
    try:
        done = subprocess.run(
            shlex.split(command),
            capture_output=True,
            text=True,
            timeout=120,
            check=True,
            stdin=subprocess.DEVNULL,
        )
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        raise ModelUnavailable(
            f"`key_command` failed ({type(error).__name__})", "try it in a shell"
        ) from None
    return done.stdout.partition("\n")[0].strip()
