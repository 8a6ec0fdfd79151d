"""One long-lived Emacs, which says what a workspace means and runs Org's own commands in it."""

import json
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from tests.meaning.facts import Meaning
from tests.meaning.workspace import Workspace, is_org
from tests.support import ROOT

LISP = ("meaning-report.el", "meaning-commands.el", "meaning-server.el")


class OrgCommand(NamedTuple):
    """A call of `meaning-do-NAME` with point on the subject."""

    name: str
    subject: str
    file: str
    arguments: tuple = ()


class EmacsError(Exception):
    """Org could not make sense of the files."""


class Emacs:
    def __init__(self, program: str, scratch: Path):
        # Compiled, the report takes half the time.
        sources = [shutil.copy(Path(__file__).with_name(name), scratch) for name in LISP]
        start = [program, "-Q", "--batch", "--eval", "(setq load-no-native t)", "-L", scratch]
        start += ["-l", ROOT / "tests/emacs/packages.el"]
        subprocess.run(
            [*start, "-f", "batch-byte-compile", *sources], check=True, capture_output=True
        )
        self._known: dict[frozenset, Meaning] = {}
        self.log = scratch / "emacs.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*start, "-l", "meaning-server", "-f", "meaning-serve"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def open(self, root: Path, workspace: Workspace) -> dict:
        """Take on the workspace's options, and return what our Emacs package says of them."""
        return self._call(
            "meaning-open", str(root), str(workspace.now), workspace.lisp_options(root)
        )

    def meaning(self, files: dict[str, bytes]) -> Meaning:
        """What the files mean. They must be on the disk."""
        key = frozenset(files.items())
        if key not in self._known:
            facts = self._call("meaning-report", sorted(filter(is_org, files)))
            self._known[key] = Meaning.from_facts(facts)
        return self._known[key]

    def run(self, commands: list[OrgCommand]) -> str | None:
        """Run the commands and save. Return Org's complaint, if it has one."""
        calls = [[each.name, each.subject, each.file, *each.arguments] for each in commands]
        return self._call("meaning-run", calls)

    def _call(self, *call):
        self.process.stdin.write(json.dumps(call).encode() + b"\n")
        self.process.stdin.flush()
        line = self.process.stdout.readline()
        assert line, self.log.read_text()[-2000:]
        answer = json.loads(line.decode(errors="backslashreplace"))
        if "error" in answer:
            raise EmacsError(answer["error"])
        return answer["value"]
