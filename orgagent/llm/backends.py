"""Choose the backend that a model's name asks for."""

from orgagent.errors import OrgagentError
from orgagent.llm.command import CommandBackend
from orgagent.llm.gptel import CallEmacs, GptelBackend
from orgagent.llm.local.backend import LocalBackend
from orgagent.llm.providers import PROVIDERS
from orgagent.llm.question import Backend
from orgagent.llm.server import ServerBackend
from orgagent.llm.settings import ModelSettings


def backend_for(settings: ModelSettings, call_emacs: CallEmacs | None) -> Backend:
    """The backend for a model. Nothing is started or sent yet."""
    if settings.provider == "local":
        return LocalBackend(settings)
    if settings.name == "gptel":
        return GptelBackend(settings, call_emacs)
    if settings.provider == "command":
        return CommandBackend(settings)
    if settings.provider in PROVIDERS and settings.model:
        return ServerBackend(settings)
    raise OrgagentError(
        f"unknown model {settings.name!r}",
        f"write local, gptel, or PROVIDER/NAME with one of {', '.join(PROVIDERS)}, command",
    )
