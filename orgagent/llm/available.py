"""List the models that the user can use, without querying or downloading any of them."""

import os
import shutil
from collections.abc import Iterator
from typing import NamedTuple

import httpx
import msgspec

from orgagent.errors import ModelUnavailable
from orgagent.llm.command import SHIPPED_COMMANDS
from orgagent.llm.gptel import CallEmacs, gptel_setup
from orgagent.llm.local.backend import INSTALL, is_installed
from orgagent.llm.local.sources import DEFAULT_MODEL, DEFAULT_MODEL_SIZE
from orgagent.llm.providers import PROVIDERS
from orgagent.llm.server import ollama_url
from orgagent.llm.settings import ModelSettings
from orgagent.llm.transport import is_loopback

_SUGGESTED = ("anthropic/claude-sonnet-5", "openai/gpt-6-luna")
_OLLAMA_SECONDS = 2
_MOST_OLLAMA_MODELS = 3


class ModelOffer(NamedTuple):
    """A model that could be used."""

    name: str  # as `--model` takes it
    description: str


class _OllamaModel(msgspec.Struct):
    name: str


class _OllamaModels(msgspec.Struct):
    models: list[_OllamaModel]


def available_models(settings: ModelSettings, call_emacs: CallEmacs | None) -> Iterator[ModelOffer]:
    """The models that need no more set-up, and last the local one, which anyone can have."""
    yield from _from_gptel(call_emacs)
    for name in settings.commands:
        yield ModelOffer(f"command/{name}", f"the config binds the command {name}")
    for name in SHIPPED_COMMANDS:
        if name not in settings.commands and shutil.which(name):
            yield ModelOffer(f"command/{name}", f"`{name}` is installed")
    for name in _SUGGESTED:
        variable = PROVIDERS[name.partition("/")[0]].key_variable
        if os.environ.get(variable):
            yield ModelOffer(name, f"{variable} is set")
    yield from _from_ollama()
    yield ModelOffer("local", _about_local(settings))


def _from_gptel(call_emacs: CallEmacs | None) -> Iterator[ModelOffer]:
    try:
        setup = gptel_setup(call_emacs)
    except ModelUnavailable:
        return
    yield ModelOffer("gptel", f"gptel in Emacs has {setup.model} at {setup.backend}")


def _from_ollama() -> Iterator[ModelOffer]:
    if not (os.environ.get("OLLAMA_HOST") or shutil.which("ollama")):
        return
    try:
        url = httpx.URL(f"{ollama_url()}/api/tags")
        response = httpx.get(url, timeout=_OLLAMA_SECONDS, trust_env=not is_loopback(url.host))
        models = msgspec.json.decode(response.content, type=_OllamaModels).models
    except (httpx.HTTPError, httpx.InvalidURL, msgspec.MsgspecError):
        return
    chat_models = [model.name for model in models if "embed" not in model.name]
    for name in chat_models[:_MOST_OLLAMA_MODELS]:  # it lists the newest first
        yield ModelOffer(f"ollama/{name}", f"Ollama has {name}")


def _about_local(settings: ModelSettings) -> str:
    if not is_installed():
        return f"a model on this machine downloads {DEFAULT_MODEL_SIZE}; first {INSTALL}"
    if DEFAULT_MODEL.file_in(settings.folder).is_file():
        return "the local model is downloaded"
    return f"a model on this machine downloads {DEFAULT_MODEL_SIZE} on its first use"
