"""Proposals as results show them."""

import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from orgagent.change.draft import Revision
from orgagent.change.proposal import AnyOperation, Evidence, Proposal
from orgagent.commands.render.display import Part
from orgagent.org.hunks import diff
from orgagent.org.unified_diff import unified
from orgagent.workspace.document import Contents
from orgagent.workspace.encoding import Format, encoded


class Offer(msgspec.Struct, kw_only=True):
    action: str
    file: str
    line: int
    title: str
    reason: str
    evidence: tuple[Evidence, ...]
    safe: bool
    skill: str
    actor: str
    model: str | None
    operations: tuple[AnyOperation, ...]

    @property
    def parts(self) -> list[Part]:
        return [
            ("bold", self.action),
            f' "{self.title}": {self.reason}',
            ("dim", f"  by {self.model}" if self.model else ""),
        ]

    @property
    def preview(self) -> list[str]:
        """The words that it would add, where its reason does not give them."""
        return [line for operation in self.operations for line in operation.preview]


def offer(proposal: Proposal) -> Offer:
    shared = {name: getattr(proposal, name) for name in Offer.__struct_fields__ if name != "file"}
    return Offer(file=proposal.task.file, **shared)


def patch_of(revisions: Sequence[Revision], bases: Sequence[Contents]) -> str:
    """A patch in the files' own bytes, which are carried as surrogates where they are not UTF-8."""
    folders = [revision.before.path.parent for revision in revisions]
    inside = all(folder.is_relative_to(Path.cwd()) for folder in folders)
    top = Path.cwd() if inside else Path(os.path.commonpath(folders))
    pieces = []
    for revision, base in zip(revisions, bases, strict=True):
        path = revision.before.path
        spelling = base.format
        if spelling.newline == "\r" or spelling.encoding.startswith("utf-16"):
            spelling = Format()  # a patch has no way to show these
        old, new = (
            encoded(file.text, spelling, path).decode(errors="surrogateescape")
            for file in revision[:2]
        )
        hunks = revision.hunks
        if (
            spelling.encoding == "utf-8-sig"
            and base.version
            and hunks[0].start == 0
            and not hunks[0].old
        ):
            hunks = list(diff(old, new))  # the byte-order mark has moved to a new first line
        name = path.relative_to(top)
        pieces.append(f"--- {f'a/{name}' if base.version else '/dev/null'}\t\n+++ b/{name}\t\n")
        pieces.append(unified(old if base.version else "", new, hunks))
    return "".join(pieces)
