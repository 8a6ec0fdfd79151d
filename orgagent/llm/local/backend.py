"""The backend of `--model local`."""

import os
from importlib.util import find_spec
from pathlib import Path

import msgspec

from orgagent.errors import ModelUnavailable
from orgagent.llm.local.messages import WorkerRequest, WorkerSettings
from orgagent.llm.local.process import WORKERS
from orgagent.llm.question import Answer, Call, Question
from orgagent.llm.settings import ModelSettings

INSTALL = "pip install 'orgagent[local]'"


def is_installed() -> bool:
    """Whether the extra `local` is."""
    return find_spec("llama_cpp") is not None


class LocalBackend:
    """A GGUF model, from a file or a hub."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._file = Path(settings.model).expanduser().absolute()

    def describe(self, question: Question) -> str:
        request = {
            "messages": [*question.prefix, *question.messages],
            "reply": question.labels or question.schema,
        }
        shown = msgspec.json.format(msgspec.json.encode(request).decode())
        return f"{self._settings.name}, on this machine\n{shown}"

    def prepare(self, call: Call) -> None:
        if not is_installed():
            raise ModelUnavailable("a local model needs llama-cpp-python", INSTALL)
        if not self._file.is_file():
            raise ModelUnavailable(f"there is no model at {self._file}")

    def answer(self, question: Question, call: Call) -> Answer:
        limits = self._settings.limits
        worker = WorkerSettings(
            model_file=str(self._file),
            prefix_folder=str(self._settings.folder / "prefixes"),
            window=limits.context_tokens + limits.reply_tokens,
            threads=self._settings.threads or _default_threads(),
        )
        return WORKERS.answer(worker, WorkerRequest(question, limits.reply_tokens), call)


def _default_threads() -> int:
    """Half the processors, since each core usually counts twice; but both of only two."""
    processors = os.cpu_count() or 1
    return max(processors // 2, min(processors, 2))
