"""Print the proposed changes that wait for the user's review.

They are listed one under another. Those that are alternatives to each other are shown in columns.
"""

from collections.abc import Sequence
from itertools import zip_longest
from textwrap import wrap
from typing import NamedTuple

import msgspec

from orgagent.change.proposal import AnyOperation
from orgagent.change.refs import Ref
from orgagent.commands.render.actions import action_phrase
from orgagent.commands.render.display import Display, Part
from orgagent.commands.render.explanation import show_sentences
from orgagent.commands.render.proposals import Offer
from orgagent.org.inert import width
from orgagent.plan.explanation import Account, Citation, Fact, plan_sentences

_INDENT = "    "
_MOST_COLUMNS = 3
_TABLE_WIDTH = 100
_SEPARATOR = " | "


class QueuedProposal(Offer, kw_only=True):
    """A proposal in the review queue."""

    id: int  # the number that --accept and --reject take
    plan: str  # the title of the plan that its task is in
    cause: str
    wording: str = ""  # its action for a sentence, with {} in place of the task
    files: list[str] = []  # of the tasks that it changes
    diff: str | None
    revisable: bool  # a model made it, and can make it again with feedback
    rivals: tuple[int, ...] = ()  # the other proposals for the same task
    source: str = ""  # where it has rivals: the file of its skill, and its model

    @property
    def account(self) -> Account:
        """Why it was proposed, as `why --proposal` tells it."""
        here = Citation(self.file, self.line)
        action = action_phrase(self.action, f'"{self.title}"')
        author = self.model or self.skill or self.actor
        support = [Fact(item.text, Citation(item.file, item.line)) for item in self.evidence]
        advice = f"`orgagent review --accept {self.id}` applies it, and --reject {self.id} drops it"
        return Account(
            Fact(f"orgagent proposes to {action}", here),
            Fact(self.reason, here, author),
            support,
            closure=Fact(advice, here),
        )

    def show(self, out: Display) -> None:
        """Write its reason, its evidence, and its diff or else the words that it would add."""
        out.line(out.place(self.file, self.line), ("yellow", f"#{self.id} "), *self.parts)
        if self.rivals:
            others = ", ".join(f"#{number}" for number in self.rivals)
            out.line(_INDENT, ("dim", f"from {out.name(self.source)}; it competes with {others}"))
        sentences = plan_sentences(self.account, "paragraph")
        show_sentences(out, [each for each in sentences if each.move == "support"], _INDENT)
        if self.diff is not None:
            out.diff(self.diff, _INDENT)
        elif not self.safe:
            for text in self.preview:
                out.line(_INDENT, ("green", text))


def show_queue(out: Display, proposals: list[QueuedProposal]) -> None:
    """Write each proposal once: beside its rivals, if any of them are in the list."""
    unshown = {proposal.id: proposal for proposal in proposals}
    for proposal in proposals:
        if proposal.id not in unshown:
            continue
        del unshown[proposal.id]
        rivals = [unshown.pop(number) for number in proposal.rivals if number in unshown]
        if rivals:
            _show_side_by_side(out, [proposal, *rivals])
        else:
            proposal.show(out)


class _Cell(NamedTuple):
    style: str
    text: str


def _show_side_by_side(out: Display, rivals: list[QueuedProposal]) -> None:
    first = rivals[0]
    heading = f'{len(rivals)} proposals compete for "{first.title}"'
    out.line(out.place(first.file, first.line), ("bold", heading))
    for start in range(0, len(rivals), _MOST_COLUMNS):
        _show_table(out, rivals[start : start + _MOST_COLUMNS])
        out.gap()


def _show_table(out: Display, proposals: list[QueuedProposal]) -> None:
    column_width = _TABLE_WIDTH // len(proposals) - len(_SEPARATOR)
    columns = [_column(out, proposal, column_width) for proposal in proposals]
    for row in zip_longest(*columns, fillvalue=_Cell("", "")):
        parts: list[Part] = []
        for style, text in row:
            padding = " " * (column_width - width(text))
            parts += [("dim", _SEPARATOR), (style, text), padding]
        out.line(*parts)


def _column(out: Display, proposal: QueuedProposal, column_width: int) -> list[_Cell]:
    """The proposal's heading and its changes, wrapped into one cell for each line."""
    paragraphs = [
        _Cell("yellow", f"#{proposal.id} {proposal.action}"),
        _Cell("dim", out.name(proposal.source)),
        _Cell("", proposal.reason),
    ]
    for line in _changes(proposal):
        paragraphs.append(_Cell("red" if line.startswith("-") else "green", line))
    cells = []
    for style, text in paragraphs:
        cells += [_Cell(style, line) for line in wrap(text, column_width)]
    return cells


def _changes(proposal: QueuedProposal) -> Sequence[str]:
    if proposal.diff:
        return proposal.diff.splitlines()
    lines: list[str] = []
    for operation in proposal.operations:
        lines += operation.preview or [_describe(operation)]
    return lines


def _describe(operation: AnyOperation) -> str:
    """An operation that has no preview, as its name and its arguments other than tasks."""
    arguments = []
    for value in msgspec.structs.astuple(operation):
        if not value or isinstance(value, Ref):
            continue
        if isinstance(value, tuple):
            arguments.append(" ".join(map(str, value)))
        else:
            arguments.append(str(value))
    return f"{operation.name()}: {', '.join(arguments)}"
