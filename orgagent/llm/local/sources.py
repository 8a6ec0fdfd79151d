"""Read what follows `local/` in a model's name: a file, or a repository on a hub."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from orgagent.errors import OrgagentError

_HUB_MODEL = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?::(\w[\w./-]*))?")


class HubModel(NamedTuple):
    """A model on a hub."""

    repository: str  # OWNER/REPO
    choice: str  # a file's name or a part of it, such as Q8_0; empty for the usual one

    def file_in(self, folder: Path) -> Path:
        """Where it is kept. The hub need not be asked for this, so a model works offline."""
        name = self.choice.removesuffix(".gguf").replace("/", "--") or "default"
        return folder / self.repository / f"{name}.gguf"


DEFAULT_MODEL = HubModel(
    "ibm-granite/granite-3.3-2b-instruct-GGUF", "granite-3.3-2b-instruct-Q4_K_M.gguf"
)
DEFAULT_MODEL_SIZE = "1.5 GB"


def source_of(name: str) -> Path | HubModel:
    """Where a model comes from. An empty name means the default."""
    if not name:
        return DEFAULT_MODEL
    path = Path(os.path.expanduser(name)).absolute()  # noqa: PTH111  # Path.expanduser raises
    if path.is_file() or (name.endswith(".gguf") and ":" not in name):
        return path
    if found := _HUB_MODEL.fullmatch(name):
        return HubModel(found[1], found[2] or "")
    raise OrgagentError(
        f"unknown model 'local/{name}'", "write local, local/FILE.gguf or local/OWNER/REPO"
    )
