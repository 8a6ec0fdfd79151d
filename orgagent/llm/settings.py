"""Which model to ask and within what limits, with defaults that depend on the kind of model."""

import re
from collections.abc import Mapping
from ipaddress import ip_address
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit

Size = Literal["small", "large"]

THINKING_TOKENS = 25_000  # what OpenAI advises leaving for a reply and its thoughts
PLAIN_TOKENS = 4000  # a limit on replies that every server takes
SMALL_CONTEXT_TOKENS = 4000  # a prompt that every model and server takes

# As in "qwen3:4b" and "SmolLM2-135M". In "8x7b" and "30B-A3B" the last figure is not the whole.
_PARAMETERS = re.compile(r"(?i)(?<![\d.])(?<!\dx)(?<!-a)(\d+(?:\.\d+)?)([bm])(?![a-z0-9])")
_SMALL_BILLIONS = 14  # a model with fewer parameters is small
# These run only at their makers', so a server of the user's own is a proxy for them.
_HOSTED_ONLY = re.compile(r"(?i)claude|gemini|grok|gpt-\d|\bo\d\b|deepseek-(chat|reasoner)")


class Limits(NamedTuple):
    """How much one call may take."""

    context_tokens: int  # for the prompt
    reply_tokens: int  # thoughts count too
    timeout: float  # seconds, retries included
    concurrency: int


_HOSTED = Limits(context_tokens=60_000, reply_tokens=THINKING_TOKENS, timeout=600, concurrency=4)
# It serves one request at a time, so a second call would spend its time waiting.
_SELF_HOSTED = _HOSTED._replace(context_tokens=16_000, concurrency=1)
# These set memory aside for the whole reply. Ollama gets more once a model shows that it thinks.
_REPLY_TOKENS = {"local": 1500, "ollama": PLAIN_TOKENS}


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
        return self.provider in ("local", "ollama")

    @property
    def is_self_hosted(self) -> bool:
        """Whether the model runs on this machine or its network, and so is probably slow."""
        if self.provider in ("local", "ollama"):
            return True
        if self.provider != "openai" or _HOSTED_ONLY.search(self.model):
            return False
        return _is_nearby(self.base_url or "")

    @property
    def limits(self) -> Limits:
        """The limits that the user has set, and the defaults for the others."""
        default = _SELF_HOSTED if self.is_self_hosted else _HOSTED
        context_tokens = SMALL_CONTEXT_TOKENS if self.is_small else default.context_tokens
        reply_tokens = _REPLY_TOKENS.get(self.provider, default.reply_tokens)
        return Limits(
            context_tokens=self.context_tokens or context_tokens,
            reply_tokens=self.reply_tokens or reply_tokens,
            timeout=self.timeout or default.timeout,
            concurrency=self.concurrency or default.concurrency,
        )


def _is_nearby(url: str) -> bool:
    """Whether a server is on this machine or a private network."""
    try:
        host = urlsplit(url).hostname
    except ValueError:
        return False
    if not host:
        return False
    try:
        return not ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".localhost", ".local", ".lan", ".internal"))
