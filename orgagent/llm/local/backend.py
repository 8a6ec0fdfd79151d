"""The backend of `--model local`: answer prompts with a GGUF model that runs on this machine."""

import os
from importlib.util import find_spec

import msgspec

from orgagent.errors import ModelUnavailable
from orgagent.llm.local.messages import WorkerRequest, WorkerSettings
from orgagent.llm.local.process import WORKERS
from orgagent.llm.local.sources import HubModel, source_of
from orgagent.llm.question import Answer, Backend, Call, Question
from orgagent.llm.settings import ModelSettings

INSTALL = 'install orgagent[local]; in a clone, run `pipx install --force ".[mcp,plot,local]"`'


def is_installed() -> bool:
    """Whether the extra `local` is."""
    return find_spec("llama_cpp") is not None


class LocalBackend(Backend):
    """A GGUF model, from a file or a hub."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self._source = source_of(settings.model)
        if isinstance(self._source, HubModel):
            self._file = self._source.file_in(settings.folder)
        else:
            self._file = self._source

    @property
    def needs_download(self) -> bool:
        return is_installed() and isinstance(self._source, HubModel) and not self._file.is_file()

    def describe(self, question: Question) -> str:
        request = {
            "messages": [*question.prefix, *question.messages],
            "reply": question.labels or question.schema,
        }
        shown = msgspec.json.format(msgspec.json.encode(request).decode())
        return f"{self._file}, on this machine\n{shown}"

    def prepare(self, call: Call) -> None:
        if not is_installed():
            raise ModelUnavailable("a local model needs llama-cpp-python", INSTALL)
        if self._file.is_file():
            return
        if not isinstance(self._source, HubModel):
            raise ModelUnavailable(f"there is no model at {self._file}")
        from orgagent.llm.local.hub import download  # httpx is slow to import

        download(self._source, self._file, call)

    def answer(self, question: Question, call: Call) -> Answer:
        limits = self.settings.limits
        worker = WorkerSettings(
            model_file=str(self._file),
            prefix_folder=str(self.settings.folder / "prefixes"),
            window=limits.context_tokens + limits.reply_tokens,
            threads=self.settings.threads or _default_threads(),
        )
        return WORKERS.answer(worker, WorkerRequest(question, limits.reply_tokens), call)


def _default_threads() -> int:
    """Half the processors, since each core usually counts twice; but both of only two."""
    processors = os.cpu_count() or 1
    return max(processors // 2, min(processors, 2))
