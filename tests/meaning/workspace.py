"""A workspace as data, and on the disk."""

import json
from datetime import datetime
from pathlib import Path
from typing import NamedTuple


class Option(NamedTuple):
    variable: str
    lisp: str


class Workspace(NamedTuple):
    files: dict[str, bytes]
    options: list[Option]
    agenda: list[str]  # org-agenda-files: files or folders
    now: datetime

    def lisp_options(self, root: Path) -> str:
        agenda = " ".join(json.dumps(str(root / name)) for name in self.agenda)
        pairs = [f"({option.variable} . {option.lisp})" for option in self.options]
        return f"((org-agenda-files {agenda}) {' '.join(pairs)})"

    def __str__(self) -> str:
        lines = [f"now: {self.now}", f"org-agenda-files: {self.agenda}"]
        lines += [f"{option.variable}: {option.lisp}" for option in self.options]
        for name, content in self.files.items():
            lines += [f"--- {name}", content.decode(errors="backslashreplace").rstrip("\n")]
        return "\n".join(lines)


def is_org(name: str) -> bool:
    return name.endswith((".org", ".org_archive"))


def read_files(root: Path) -> dict[str, bytes]:
    paths = sorted(path for path in root.rglob("*") if path.is_file())
    return {str(path.relative_to(root)): path.read_bytes() for path in paths}


def write_files(root: Path, files: dict[str, bytes]) -> None:
    """Make the folder hold these files and no others."""
    present = read_files(root)
    for name in present.keys() - files.keys():
        (root / name).unlink()
    for name, content in files.items():
        if present.get(name) != content:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content)
