"""Apply operations through orgagent's commands, and have Emacs judge each."""

import io
import json
import os
import re
import shutil
import traceback
from collections import Counter
from contextlib import chdir, redirect_stderr, redirect_stdout
from datetime import datetime
from itertools import count
from pathlib import Path
from random import Random
from typing import NamedTuple
from unittest import mock

from orgagent.cli.main import run
from orgagent.workspace import user_dirs
from tests.meaning.choosing import choose
from tests.meaning.comparison import Comparison
from tests.meaning.emacs import Emacs, OrgCommand
from tests.meaning.facts import Meaning, lacks_mark
from tests.meaning.generator import generate
from tests.meaning.operations.archives import ArchiveAndRestore
from tests.meaning.operations.base import Change, Operation
from tests.meaning.workspace import Workspace, is_org, read_files, write_files

OPERATIONS_PER_WORKSPACE = 10
SHARE_UNDONE = 0.15


class Fault(NamedTuple):
    kind: str  # the aspect that differs, or what else went wrong
    description: str


class Result(NamedTuple):
    outcome: str  # "applied", "refused" or "unchanged"
    files: dict[str, bytes]
    faults: list[Fault]


class Failure(NamedTuple):
    seed: int
    workspace: Workspace  # as it was just before the operation
    operation: Operation
    faults: list[Fault]


class Output(NamedTuple):
    is_refusal: bool
    text: str


class Trial:
    """Works in a folder of its own, and counts the outcomes by operation."""

    def __init__(self, emacs: Emacs, folder: Path):
        self.emacs = emacs
        self.folder = folder
        self.root = folder / "org"
        self.counts: Counter[tuple[str, str]] = Counter()

    def run_seed(self, seed: int) -> Failure | None:
        """Apply operations to one workspace, each to the result of the last, until one fails."""
        random = Random(seed)
        workspace = generate(random)
        self.open(workspace)
        for step in range(OPERATIONS_PER_WORKSPACE):
            workspace = workspace._replace(files=self._marked(workspace.files, step))
            operation = choose(random, self.emacs.meaning(workspace.files), 900 + step)
            if not operation:
                break
            result = self.apply(workspace, operation)
            self.counts[type(operation).__name__, result.outcome] += 1
            is_two_commands = isinstance(operation, ArchiveAndRestore)
            is_one_change = result.outcome == "applied" and not is_two_commands
            if is_one_change and not result.faults and random.random() < SHARE_UNDONE:
                result = self.undo(workspace)
            if result.faults:
                return Failure(seed, workspace, operation, result.faults)
            workspace = workspace._replace(files=result.files)
        return None

    def open(self, workspace: Workspace) -> None:
        """Start afresh, with orgagent told what a connected Emacs would tell it."""
        shutil.rmtree(self.folder, ignore_errors=True)
        (self.root / "sub").mkdir(parents=True)
        write_files(self.root, workspace.files)
        told = self.emacs.open(self.root, workspace)
        with self._environment():
            path = user_dirs.emacs_settings_file()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(told))

    def apply(self, workspace: Workspace, operation: Operation) -> Result:
        before = self.emacs.meaning(workspace.files)
        calls = operation.calls(before)
        try:
            outputs = [self._orgagent(workspace, *call, ".", "--apply") for call in calls]
        except Exception:
            return Result("applied", workspace.files, [Fault("crash", traceback.format_exc())])
        files = read_files(self.root)
        said = "".join(output.text for output in outputs)
        is_refusal = any(output.is_refusal for output in outputs)
        if files == workspace.files and is_refusal:
            faults = [] if said.strip() else [Fault("refusal", "it gave no reason")]
            return Result("refused", files, faults)
        faults = self.judge(workspace.files, files, before, operation)
        return Result("unchanged" if files == workspace.files else "applied", files, faults)

    def undo(self, workspace: Workspace) -> Result:
        """Take back the last change, which must give the same bytes."""
        output = self._orgagent(workspace, "undo")
        files = read_files(self.root)
        self.counts["Undo", "refused" if output.is_refusal else "applied"] += 1
        names = _differing(workspace.files, files)
        faults = [Fault("undo", f"undo left {name} changed: {output.text}") for name in names]
        return Result("applied", files, faults)

    def _marked(self, files: dict[str, bytes], step: int) -> dict[str, bytes]:
        """Give headings such as "Archive" a property by which they are known wherever they move."""
        numbers = count()
        meaning = self.emacs.meaning(files)
        while unmarked := list(filter(lacks_mark, meaning.entries)):
            marks = {key: ("MARK", f"{step}-{next(numbers)}") for key in unmarked}
            commands = [
                OrgCommand("property", key, meaning.get(key, "file"), marks[key]) for key in marks
            ]
            meaning = self._after_commands(files, commands)
            files = read_files(self.root)
        return files

    def judge(
        self, old: dict[str, bytes], new: dict[str, bytes], before: Meaning, operation: Operation
    ) -> list[Fault]:
        """What is wrong with the new files, which are on the disk, as a result of the operation."""
        after = self.emacs.meaning(new)
        changed = _differing(old, new)
        if others := [name for name in changed if not is_org(name)]:
            return [Fault("other files", f"it changed {others}")]
        change = Change(before, after, changed)
        declared = operation.declare(change)
        made = {name: _preamble(new[name]) for name in declared.new_files if name in new}
        by_org = None
        try:
            if declared.commands:
                by_org = self._after_commands(old | made, declared.commands)
            counting = Change(by_org or before, after, changed).changed("cookies")
            recounted = (
                self._recounted(old, before, counting),
                self._recounted(new, after, counting),
            )
        except _OrgRefusesError as complaint:
            return [Fault("Org refuses", f"Org refuses to do this: {complaint}")] if changed else []
        finally:
            write_files(self.root, new)
        differences = Comparison(declared, before, after, by_org, *recounted).differences()
        return [Fault(difference.fact.aspect, str(difference)) for difference in differences]

    def _recounted(self, files: dict[str, bytes], meaning: Meaning, subjects: list[str]) -> Meaning:
        """What the files mean once Org has counted the cookies of these subjects."""
        names = sorted({meaning.get(key, "file") for key in subjects if key in meaning.subjects})
        if not names:
            return meaning
        return self._after_commands(files, [OrgCommand("recount", name, name) for name in names])

    def _after_commands(self, files: dict[str, bytes], commands: list[OrgCommand]) -> Meaning:
        write_files(self.root, files)
        if complaint := self.emacs.run(commands):
            raise _OrgRefusesError(complaint)
        return self.emacs.meaning(read_files(self.root))

    def _environment(self):
        folders = {
            f"XDG_{name}_HOME": str(self.folder / name.lower())
            for name in ("CONFIG", "STATE", "CACHE")
        }
        return mock.patch.dict(os.environ, folders, HOME=str(self.folder / "home"))

    def _orgagent(self, workspace: Workspace, *arguments: str) -> Output:
        stream = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)
        with (
            self._environment(),
            chdir(self.root),
            mock.patch("orgagent.agent.session.datetime", _stopped_at(workspace.now)),
            redirect_stdout(stream),
            redirect_stderr(stream),
        ):
            code = run(arguments)
        return Output(code != 0, stream.buffer.getvalue().decode(errors="backslashreplace"))


def _differing(old: dict[str, bytes], new: dict[str, bytes]) -> set[str]:
    return {name for name in old | new if old.get(name) != new.get(name)}


def _preamble(content: bytes) -> bytes:
    """The settings that we gave a new file, less one that would act on the move that makes it."""
    preamble = re.split(rb"^\*+ ", content, maxsplit=1, flags=re.MULTILINE)[0]
    return re.sub(rb"#\+STARTUP: logrefile\r?\n", b"", preamble)


def _stopped_at(moment: datetime) -> type[datetime]:
    class Stopped(datetime):
        @classmethod
        def now(cls, tz=None):
            return moment

    return Stopped


class _OrgRefusesError(Exception):
    pass
