"""Proposed changes as commands report them: their fields in a result, and their printed lines."""

from collections import Counter
from collections.abc import Sequence

import msgspec

from orgagent.change.proposal import AnyOperation, Evidence, Proposal
from orgagent.commands.render.display import Display, Part
from orgagent.text.words import counted

_PROPOSALS_SHOWN = 12
_PREVIEW_LINES_SHOWN = 24


class Offer(msgspec.Struct, kw_only=True):
    """The public fields of a `Proposal`."""

    action: str
    file: str
    line: int
    title: str
    reason: str
    evidence: tuple[Evidence, ...]
    safe: bool  # it only adds information or keeps the books, so it needs no review
    guess: bool  # only a review applies it
    skill: str
    actor: str  # who decided on it: a rule, a model or the user
    model: str | None
    operations: tuple[AnyOperation, ...]

    @property
    def parts(self) -> list[Part]:
        """One line on what it does, to which task, and why."""
        parts: list[Part] = [("bold", self.action), f' "{self.title}": {self.reason}']
        if self.model:
            parts.append(("dim", f"  by {self.model}"))
        return parts

    @property
    def preview(self) -> list[str]:
        """The words that it would add, where its reason does not give them."""
        lines: list[str] = []
        for operation in self.operations:
            lines += operation.preview
        return lines


def offer(proposal: Proposal) -> Offer:
    """Copy a proposal's public fields for a result."""
    fields = {name: getattr(proposal, name) for name in Offer.__struct_fields__ if name != "file"}
    return Offer(file=proposal.task.file, **fields)


def show_offers(out: Display, offers: Sequence[Offer], everything: bool) -> None:
    """List the proposals or the first few, with those that need review first."""
    ranked = sorted(offers, key=lambda proposal: proposal.safe)
    shown = ranked if everything else ranked[:_PROPOSALS_SHOWN]
    preview_lines = 0
    for proposal in shown:
        out.line(out.place(proposal.file, proposal.line), *proposal.parts)
        if everything or preview_lines < _PREVIEW_LINES_SHOWN:
            for text in proposal.preview:
                out.line("    ", ("green", text))
                preview_lines += 1
    if hidden := len(ranked) - len(shown):
        out.line(("dim", f"and {hidden:,} more: --all shows them"))


def count_offers(offers: Sequence[Offer]) -> str:
    """As "3 changes", or for more than are listed, "40 changes in 2 files (30 sort, 10 merge)"."""
    changes = counted(len(offers), "change")
    if len(offers) <= _PROPOSALS_SHOWN:
        return changes
    files = counted(len({proposal.file for proposal in offers}), "file")
    by_action = Counter(proposal.action for proposal in offers)
    actions = ", ".join(f"{count:,} {action}" for action, count in by_action.most_common())
    return f"{changes} in {files} ({actions})"
