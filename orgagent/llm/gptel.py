"""Ask the model that the user has set up in gptel, through a connected Emacs.

Emacs starts the request and is then asked whether it has ended. So no call waits inside Emacs, and
no key ever leaves it. The other half is elisp/orgagent-gptel.el.
"""

import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from functools import cached_property
from http import HTTPStatus
from typing import Any

import msgspec

from orgagent.errors import ModelError, ModelInterrupted, ModelUnavailable, OrgagentError
from orgagent.llm.question import CUT_OFF, POLL_SECONDS, Answer, Backend, Call, Question
from orgagent.llm.settings import SMALL_CONTEXT_TOKENS, ModelSettings
from orgagent.llm.statuses import error_for_status, is_passing
from orgagent.text.tokens import count_tokens

# Calls `orgagent--on-gptel` with a message.
CallEmacs = Callable[[dict[str, Any]], "Future[Any]"]

NO_EMACS = "gptel needs a connected Emacs"
NO_EMACS_HINT = "turn on `orgagent-mode` there, or name another model"
_DESCRIBE_SECONDS = 30  # it may have to load gptel
_ASK_EVERY_SECONDS = 0.2
_RETRY_PAUSES = (1, 4, 15)  # seconds; gptel does not pass on what the server asks for
_CUT_OFF_REASONS = ("length", "max_tokens")


class GptelSetup(msgspec.Struct):
    """What gptel would use now."""

    backend: str
    model: str
    url: str = ""
    is_ollama: bool = False


class _Outcome(msgspec.Struct):
    text: str = ""
    stop: str = ""  # why the model stopped, in its provider's words
    status: int = 0  # 0 if the server was not reached
    error: str | None = None


def gptel_setup(call_emacs: CallEmacs | None) -> GptelSetup:
    """Ask Emacs for gptel's backend and model."""
    if call_emacs is None:
        raise ModelUnavailable(NO_EMACS, NO_EMACS_HINT)
    try:
        with _as_unavailable():
            reply = call_emacs({"action": "describe"}).result(_DESCRIBE_SECONDS)
    except TimeoutError:
        raise ModelUnavailable("Emacs did not answer in time") from None
    return msgspec.convert(reply, GptelSetup)


class GptelBackend(Backend):
    """The backend of `--model gptel`."""

    def __init__(self, settings: ModelSettings, call_emacs: CallEmacs | None) -> None:
        super().__init__(settings)
        self._call_emacs = call_emacs

    @cached_property
    def _setup(self) -> GptelSetup:
        return gptel_setup(self._call_emacs)

    def resolved_settings(self) -> ModelSettings:
        try:
            setup = self._setup
        except ModelUnavailable:
            return self.settings  # the first question reports it
        if not setup.is_ollama:
            return self.settings._replace(name=f"openai/{setup.model}", base_url=setup.url)
        # gptel leaves Ollama at its default context, and Ollama cuts a longer prompt in silence.
        context_tokens = self.settings.context_tokens or SMALL_CONTEXT_TOKENS
        return self.settings._replace(name=f"ollama/{setup.model}", context_tokens=context_tokens)

    def describe(self, question: Question) -> str:
        shown = msgspec.json.format(msgspec.json.encode(self._request(question)).decode())
        return f"gptel, to {self._setup.model} at {self._setup.backend}\n{shown}"

    def answer(self, question: Question, call: Call) -> Answer:
        outcome = self._exchange(question, call)
        for pause in _RETRY_PAUSES:
            if outcome.error is None or not is_passing(outcome.status, outcome.error):
                break
            call.pause(pause)
            outcome = self._exchange(question, call)
        if outcome.error is not None:
            raise _error_for(outcome.status, outcome.error)
        problem = CUT_OFF if outcome.stop.lower() in _CUT_OFF_REASONS else ""
        return Answer(outcome.text, problem, question.tokens, count_tokens(outcome.text))

    def _request(self, question: Question) -> dict[str, Any]:
        request: dict[str, Any] = {
            "system": question.system,
            "turns": [message["content"] for message in (*question.examples, *question.messages)],
        }
        if self.settings.reply_tokens:
            request["max_tokens"] = self.settings.reply_tokens
        # Hosted servers differ on these two, and their models do well without them.
        if self.resolved_settings().is_self_hosted:
            request["schema"] = msgspec.json.encode(question.schema).decode()
            request["temperature"] = 0
        return request

    def _exchange(self, question: Question, call: Call) -> _Outcome:
        """Have Emacs send one request, and wait for its end."""
        name = {"id": uuid.uuid4().hex}
        try:
            self._ask_emacs({"action": "start", **name, **self._request(question)}, call)
            while not (outcome := self._ask_emacs({"action": "poll", **name}, call)):
                call.pause(_ASK_EVERY_SECONDS)
            return msgspec.convert(outcome, _Outcome)
        finally:
            assert self._call_emacs
            with suppress(OrgagentError):
                self._call_emacs({"action": "end", **name})

    def _ask_emacs(self, message: dict[str, Any], call: Call) -> Any:
        """Emacs's reply. It may take a while, as when the user is asked for a passphrase."""
        assert self._call_emacs
        call.check()
        with _as_unavailable():
            reply = self._call_emacs(message)
        while not wait([reply], POLL_SECONDS).done:
            call.check()
        with _as_unavailable():
            return reply.result()


@contextmanager
def _as_unavailable() -> Iterator[None]:
    """An error in Emacs, or on the way there, is no reason for a command to fail."""
    try:
        yield
    except OrgagentError as error:
        raise ModelUnavailable(error.cause, error.hint) from None


def _error_for(status: int, message: str) -> ModelError:
    if not status:
        return ModelUnavailable(f"gptel cannot reach its server: {message}")
    if status == HTTPStatus.OK:
        return ModelInterrupted(f"gptel's server failed: {message}")
    return error_for_status(status, message, is_passing(status, message))
