"""The one way from proposals to a preview, a patch, the review queue or the files."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec

from orgagent.agent.catalogue import find_skill
from orgagent.agent.runner import Outcome, run_skill
from orgagent.agent.session import Session
from orgagent.api import Finding
from orgagent.change.journal import Cause
from orgagent.change.writer import Writer
from orgagent.commands.render.display import Display
from orgagent.commands.render.proposals import Offer, offer, patch_of
from orgagent.commands.shared.base import (
    BaseUrl,
    ModelName,
    Result,
    Selecting,
    Selection,
    flag,
    select,
)
from orgagent.commands.shared.current_project import undo_command
from orgagent.errors import OrgagentError
from orgagent.skills.audit.headings import HEADINGS
from orgagent.text.words import counted

_FINDINGS_PER_RULE = 4
_PROPOSALS = 12
_LINES_OF_TEXT = 24


Feedback = Annotated[
    tuple[str, ...], flag('Revise the proposal, as in "fewer steps". It can be repeated.', "TEXT")
]


class ChangeRequest(Selecting, frozen=True, kw_only=True):
    apply: Annotated[bool, flag("Write the changes. Without it, they are only shown.")] = False
    diff: Annotated[bool, flag("Print the changes as a patch.")] = False
    check: Annotated[bool, flag("Write nothing, and exit with 1 if something would change.")] = (
        False
    )
    all: Annotated[bool, flag("Show everything, and not the first few of each kind.")] = False
    again: Annotated[bool, flag("Also offer what you have rejected, undone or deleted.")] = False
    queue: Annotated[bool, flag("Leave the proposals for `orgagent review`.")] = False
    only_findings: int = 0  # for an editor: at most this many findings, and no proposals


class ModelRequest(ChangeRequest, frozen=True, kw_only=True):
    model: ModelName = None
    base_url: BaseUrl = None
    show_prompt: Annotated[
        bool, flag("Print what would be sent to the model, and send nothing.")
    ] = False


class Changes(Result):
    findings: list[Finding] = []
    proposals: list[Offer] = []
    refused: list[str] = []
    rejected_before: int = 0
    applied: bool = False
    change: int | None = None  # its number in the journal
    undo: str | None = None  # the command that takes it back
    diff: str | None = None
    prompts: list[str] = []
    model_calls: int = 0
    model_tokens: int = 0

    def show(self, out: Display, request: Any) -> None:
        if getattr(request, "show_prompt", False):
            for line in (
                "\n\n".join(self.prompts).split("\n")
                if self.prompts
                else ["Nothing would be sent."]
            ):
                out.line(line)
        elif self.diff is not None:
            out.patch(self.diff)
        else:
            self.show_findings(out, request.all)
            self._show_proposals(out, request.all)
            out.gap()
            out.line(self._closing(request))

    def exit_code(self, request: Any) -> int:
        return (
            2
            if self.refused and (request.apply or not self.proposals)
            else 1
            if request.check and self.proposals
            else 0
        )

    def show_findings(self, out: Display, everything: bool) -> None:
        by_rule: dict[str, list[Finding]] = defaultdict(list)
        for finding in self.findings:
            by_rule[finding.rule].append(finding)
        most = _FINDINGS_PER_RULE if len(by_rule) < 5 else _FINDINGS_PER_RULE // 2
        for rule, findings in by_rule.items():
            shown = (
                findings
                if everything or len(self.findings) <= 2 * _PROPOSALS
                else findings[: most * (1 + (rule == "verdict"))]
            )
            count = (
                f"{len(shown)} of {len(findings):,}; --all shows the rest"
                if len(shown) < len(findings)
                else len(findings)
            )
            out.line(("bold", HEADINGS.get(rule, rule)), ("dim", f" ({count})"))
            for finding in shown:
                out.line(
                    out.place(finding.file, finding.line),
                    ("cyan", finding.title),
                    f": {finding.message}",
                )

    def _show_proposals(self, out: Display, everything: bool) -> None:
        out.gap()
        ranked = sorted(self.proposals, key=lambda proposal: proposal.safe)
        lines = 0
        for proposal in ranked if everything else ranked[:_PROPOSALS]:
            out.line(out.place(proposal.file, proposal.line), *proposal.parts)
            for text in proposal.preview if everything or lines < _LINES_OF_TEXT else ():
                out.line("    ", ("green", text))
                lines += 1
        if not everything and len(ranked) > _PROPOSALS:
            out.line(("dim", f"and {len(ranked) - _PROPOSALS:,} more: --all shows them"))

    def _closing(self, request: ChangeRequest) -> str:
        changes = counted(len(self.proposals), "change")
        if len(self.proposals) > _PROPOSALS:
            kinds = Counter(proposal.action for proposal in self.proposals).most_common()
            files = counted(len({proposal.file for proposal in self.proposals}), "file")
            changes += (
                f" in {files} ({', '.join(f'{count:,} {action}' for action, count in kinds)})"
            )
        if self.applied:
            text = f"Applied {changes}. Take it back: {self.undo}"
        elif not self.proposals:
            text = "Nothing to change."
        else:
            text = (
                f"{changes} to review: orgagent review"
                if request.queue
                else f"{changes} proposed: --diff shows, --apply writes."
            )
        if self.rejected_before:
            text += (
                f" Left out {self.rejected_before} that you rejected or undid: --again offers them."
            )
        return text + (
            f" Used {counted(self.model_tokens, 'token')} in {counted(self.model_calls, 'call')}."
            if self.model_calls
            else ""
        )


def run_by_hand(
    session: Session,
    request: ChangeRequest,
    skill_name: str,
    more: Mapping[str, Any] = {},
    may_be_new: Sequence[str] = (),
) -> Changes:
    skill = find_skill(skill_name, session.config)
    options = msgspec.structs.asdict(request) | dict(more)
    if options.get("show_prompt") and not session.config.model:
        raise OrgagentError(
            "no model is named, so nothing would be sent", "add --model PROVIDER/NAME"
        )
    selection = select(session, request, may_be_new)
    options["matches"] = selection.matches
    scope = [task.plan for task in selection.scope] if skill.whole_plan else selection.scope
    outcome = run_skill(session, skill, selection.forest, scope, options=options)
    if options.get("show_prompt"):
        return Changes(prompts=outcome.prompts, warnings=selection.warnings)
    if request.only_findings:
        return Changes(findings=outcome.findings[: request.only_findings])
    if (matches := selection.matches) and skill_name != "reorganize":
        files = selection.forest.files
        outcome.findings = [
            item for item in outcome.findings if matches(files[Path(item.file)].at_line(item.line))
        ]
        outcome.proposals = [
            item
            for item in outcome.proposals
            if matches(files[Path(item.task.file)].at_line(item.line))
        ]
    return carry_out(session, request, selection, outcome, Cause(skill_name))


def carry_out(
    session: Session, request: ChangeRequest, selection: Selection, outcome: Outcome, cause: Cause
) -> Changes:
    if request.apply and (request.check or request.queue):
        raise OrgagentError(
            f"--apply and --{'check' if request.check else 'queue'} contradict each other",
            "give one of them",
        )
    result = Changes(
        findings=outcome.findings,
        rejected_before=outcome.rejected,
        model_calls=session.tally["model_calls", ""],
        model_tokens=sum(session.counts("model_tokens").values()),
    )
    # To try a rule's note, the gate must read its whole file again. That can wait until more than its words is wanted.
    wanted = request.apply or request.diff or request.check or request.queue
    tried = [
        each for each in outcome.proposals if wanted or not (each.safe and each.actor == "rule")
    ]
    if request.diff or not request.apply:
        screened = session.screen(selection.forest, tried)
    if request.diff:
        bases = (
            Writer(session.workspace, session.journal).bases(screened.revisions)
            if screened.revisions
            else []
        )
        result.diff = patch_of(screened.revisions, bases)
    if request.apply:
        screened, entry = session.apply(selection.roots, outcome.proposals, cause, reviewed=True)
        result.applied, result.change = bool(entry), entry.change if entry else None
        result.undo = entry and undo_command(session, entry)
    elif request.queue:
        session.journal.queue(screened.passed, cause, selection.roots)
    dropped = set(map(id, tried)) - set(map(id, screened.passed if screened.revisions else ()))
    result.proposals = [
        offer(proposal) for proposal in outcome.proposals if id(proposal) not in dropped
    ]
    result.refused = [str(error) for _, error in screened.refused]
    result.warnings = selection.warnings + outcome.warnings + result.refused
    return result
