"""Define and print the result of `review`: the proposals accepted, rejected and still waiting."""

from typing import Any

from orgagent.agent.audit_reports import AuditReport
from orgagent.commands.render.display import Display
from orgagent.commands.render.queued_proposals import QueuedProposal, show_queue
from orgagent.commands.shared.base import Result
from orgagent.text.words import counted


class Review(Result):
    """What was decided just now, and what still waits."""

    proposals: list[QueuedProposal]
    accepted: list[QueuedProposal] = []
    rejected: list[QueuedProposal] = []
    change: int | None = None  # the journal's number for the accepted proposals
    undo: str | None = None  # the command that takes it back
    more: int = 0  # waiting, but beyond --limit
    audits: list[AuditReport] = []  # what was found at the latest milestones

    def show(self, out: Display, request: Any) -> None:
        for each in self.accepted:
            out.line(out.place(each.file, each.line), ("green", "accepted "), *each.parts)
        for each in self.rejected:
            out.line(out.place(each.file, each.line), ("red", "rejected "), *each.parts)
        if not (self.accepted or self.rejected):
            show_queue(out, self.proposals)
        for audit in self.audits:
            out.gap()
            out.line(("bold", f"{audit.skill.capitalize()}, on {audit.cause}"))
            for finding in audit.findings:
                place = out.place(finding.file, finding.line)
                out.line(place, ("cyan", finding.title), f": {finding.message}")
        out.gap()
        self._show_last_line(out)

    def _show_last_line(self, out: Display) -> None:
        parts = ["Nothing to review."]
        if self.proposals:
            waiting = counted(len(self.proposals) + self.more, "proposal")
            parts = [f"{waiting} to review: --accept N, --reject N, --accept-all."]
        if self.undo:
            parts.append(f" Take it back: {self.undo}")
        out.line(*parts)
