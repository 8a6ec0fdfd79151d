"""Which model to ask and within what limits, with defaults that depend on the kind of model."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

Size = Literal["small", "large"]

# As in "qwen3:4b" and "SmolLM2-135M". In "8x7b" and "30B-A3B" the last figure is not the whole.
_PARAMETERS = re.compile(r"(?<![\d.xa])(\d+(?:\.\d+)?)([bm])(?![a-z0-9])", re.IGNORECASE)
_SMALL_BILLIONS = 14  # a model with fewer parameters is small
_SERIAL_PROVIDERS = ("local", "ollama")


class Limits(NamedTuple):
    """How much one call may take."""

    context_tokens: int  # for the prompt
    reply_tokens: int  # thoughts count too
    timeout: float  # seconds, retries included
    concurrency: int


class ModelSettings(NamedTuple):
    """The user's choices. A limit that is None takes its default."""

    name: str  # PROVIDER/NAME
    folder: Path  # for downloaded models and their cached prompts
    replies: Path | None = None  # the folder of cached replies
    base_url: str | None = None
    key_command: str | None = None
    size: Size | None = None
    context_tokens: int | None = None
    reply_tokens: int | None = None
    timeout: float | None = None
    concurrency: int | None = None
    threads: int | None = None
    request_fields: Mapping[str, Any] = {}
    commands: Mapping[str, str] = {}

    @property
    def provider(self) -> str:
        """The part of the name before the first slash."""
        return self.name.partition("/")[0]

    @property
    def model(self) -> str:
        """The part of the name after the first slash."""
        return self.name.partition("/")[2]

    @property
    def is_small(self) -> bool:
        """Whether the model needs short, narrow questions."""
        if self.size:
            return self.size == "small"
        if stated := _PARAMETERS.search(self.model.rpartition("/")[2]):
            is_millions = stated[2].lower() == "m"
            return is_millions or float(stated[1]) < _SMALL_BILLIONS
        return self.provider in _SERIAL_PROVIDERS

    @property
    def limits(self) -> Limits:
        """The limits that the user has set, and the defaults for the others."""
        default = self._default_limits()
        return Limits(
            context_tokens=self.context_tokens or default.context_tokens,
            reply_tokens=self.reply_tokens or default.reply_tokens,
            timeout=self.timeout or default.timeout,
            concurrency=self.concurrency or default.concurrency,
        )

    def _default_limits(self) -> Limits:
        return Limits(
            context_tokens=4000 if self.is_small else 60_000,
            reply_tokens=1500 if self.provider == "local" else 4000,
            timeout=600,
            concurrency=1 if self.provider in _SERIAL_PROVIDERS else 4,
        )
