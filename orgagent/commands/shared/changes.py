"""The flags, result type and handling of proposed edits for all commands that change files.

A command gets its findings and proposed edits as an `Outcome`, either by running a skill with
`run_by_hand` or by building one itself. `carry_out` then checks the edits and turns them into a
preview, a patch, entries in the review queue, or changes to the files.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec

from orgagent.agent.catalogue import find_skill
from orgagent.agent.runner import Outcome, run_skill
from orgagent.agent.session import Session
from orgagent.api import Finding, Proposal, Task
from orgagent.change.draft import Revision
from orgagent.change.journal import Cause
from orgagent.change.writer import Writer
from orgagent.commands.render.display import Display
from orgagent.commands.render.findings import show_findings
from orgagent.commands.render.patch import patch_of
from orgagent.commands.render.proposals import Offer, count_offers, offer, show_offers
from orgagent.commands.shared.base import (
    EXIT_ERROR,
    EXIT_OK,
    EXIT_WOULD_CHANGE,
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
from orgagent.plan.forest import Forest
from orgagent.skills.audit.headings import GUESSED
from orgagent.text.words import counted

_MOST_FILES_TRIED = 10  # for a preview

Feedback = Annotated[
    tuple[str, ...], flag('Revise the proposal, as in "fewer steps". It can be repeated.', "TEXT")
]


class ChangeRequest(Selecting, frozen=True, kw_only=True):
    """The flags of every command that can change a file."""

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
    """The flags of a command that can change a file and can ask a model."""

    model: ModelName = None
    base_url: BaseUrl = None
    show_prompt: Annotated[
        bool, flag("Print what would be sent to the model, and send nothing.")
    ] = False


class Changes(Result):
    """What a command found, what it proposes, and whether that was written."""

    findings: list[Finding] = []
    proposals: list[Offer] = []
    refused: list[str] = []  # the gate's reason for each proposal that it refused
    rejected_before: int = 0  # proposals left out because the user has turned them down
    left_for_review: int = 0  # guesses, which --apply does not write but queues
    applied: bool = False
    change: int | None = None  # its number in the journal
    undo: str | None = None  # the command that takes it back
    diff: str | None = None
    prompts: list[str] = []  # for --show-prompt
    model_calls: int = 0
    model_tokens: int = 0

    def show(self, out: Display, request: Any) -> None:
        if getattr(request, "show_prompt", False):
            text = "\n\n".join(self.prompts) if self.prompts else "Nothing would be sent."
            for line in text.split("\n"):
                out.line(line)
        elif self.diff is not None:
            out.patch(self.diff)
        else:
            self.show_findings(out, request.all)
            out.gap()
            show_offers(out, self.proposals, request.all)
            out.gap()
            self.show_outcome(out, request)

    def exit_code(self, request: Any) -> int:
        if self.refused and (request.apply or not self.proposals):
            return EXIT_ERROR
        # A guess would not change the file, even with --apply.
        if request.check and not all(each.guess for each in self.proposals):
            return EXIT_WOULD_CHANGE
        return EXIT_OK

    def show_findings(self, out: Display, everything: bool) -> None:
        """Write the findings without the proposals."""
        show_findings(out, self.findings, everything)

    def show_beside_review(self, out: Display) -> None:
        """Write the findings for an editor, which lists the queued proposals above them."""
        self.show_findings(out, everything=False)

    def show_outcome(self, out: Display, request: ChangeRequest) -> None:
        """Say what became of the proposals, and what the user can do next."""
        changes = count_offers(self.proposals)
        if self.applied:
            text = f"Applied {changes}. Take it back: {self.undo}"
        elif not self.proposals:
            text = "Nothing was changed." if self.left_for_review else "Nothing to change."
        elif request.queue:
            text = f"{changes} to review: orgagent review"
        elif any(each.guess for each in self.proposals):
            text = (
                f"{counted(len(self.proposals), 'change')} proposed. "
                "To decide each with one key, add --queue and run `orgagent review`."
            )
        else:
            text = f"{changes} proposed: --diff shows, --apply writes."
        out.line(text)
        self.show_remarks(out)

    def show_remarks(self, out: Display) -> None:
        """Say what was left out or spent, a line each, so that a command can be copied."""
        if self.left_for_review:
            guesses = counted(self.left_for_review, "guess", "es")
            out.line(f"Left {guesses} for you to decide: orgagent review")
        if left_out := self.rejected_before:
            out.line(f"Left out {left_out} that you rejected or undid: --again offers them.")
        if self.model_calls:
            tokens = counted(self.model_tokens, "token")
            out.line(f"Used {tokens} in {counted(self.model_calls, 'call')}.")


def run_by_hand(
    session: Session,
    request: ChangeRequest,
    skill_name: str,
    more: Mapping[str, Any] = {},
    may_be_new: Sequence[str] = (),
    complete: Callable[[Forest, Sequence[Task], Outcome], None] | None = None,
) -> Changes:
    """Run a skill on the request's files, and carry out what it proposes.

    The skill's options are the request's fields and `more`. `may_be_new` is as for `select`.
    `complete` may add to the outcome what only the command knows.
    """
    skill = find_skill(skill_name, session.config)
    show_prompt = isinstance(request, ModelRequest) and request.show_prompt
    if show_prompt and not session.config.model:
        problem = "no model is named, so nothing would be sent"
        raise OrgagentError(problem, "add --model PROVIDER/NAME")

    selection = select(session, request, may_be_new)
    scope = selection.scope
    if skill.whole_plan:
        scope = [task.plan for task in scope]
    options = {**msgspec.structs.asdict(request), **more, "matches": selection.matches}
    outcome = run_skill(session, skill, selection.forest, scope, options=options)
    drop_overruled(outcome)
    if complete:
        complete(selection.forest, scope, outcome)

    if show_prompt:
        return Changes(prompts=outcome.prompts, warnings=selection.warnings)
    if request.only_findings:
        from orgagent.agent.audit_reports import plugin_findings

        findings = [*plugin_findings(session, selection.forest, scope), *outcome.findings]
        return Changes(findings=findings[: request.only_findings])
    # `reorganize` applies --match itself, to the tasks that it groups and not to their parent.
    if selection.matches and skill_name != "reorganize":
        _keep_matching(outcome, selection.forest, selection.matches)
    return carry_out(session, request, selection, outcome, Cause(skill_name))


def drop_overruled(outcome: Outcome) -> None:
    """Drop the findings behind the guesses that the user has rejected: the guess was wrong."""
    overruled = set()
    for proposal in outcome.rejected_proposals:
        if proposal.guess:
            overruled.add((proposal.task.file, proposal.line))
        if proposal.guess and proposal.actor == "rule":
            overruled.update((cited.file, cited.line) for cited in proposal.evidence)
    outcome.findings = [
        each
        for each in outcome.findings
        if each.rule not in GUESSED or (each.file, each.line) not in overruled
    ]


def drop_minor_guesses(outcome: Outcome) -> None:
    """Nobody should be asked to decide about a finding that they were not shown."""
    minor = {(each.file, each.line) for each in outcome.findings if each.minor}
    shown = {(each.file, each.line) for each in outcome.findings if not each.minor}
    unshown = minor - shown
    outcome.proposals = [
        each
        for each in outcome.proposals
        if not (each.guess and each.actor == "rule" and (each.task.file, each.line) in unshown)
    ]


def _keep_matching(outcome: Outcome, forest: Forest, matches: Callable[[Task], bool]) -> None:
    """Drop the findings and proposals whose headline does not fit --match."""

    def fits(file: str, line: int) -> bool:
        return matches(forest.files[Path(file)].at_line(line))

    outcome.findings = [each for each in outcome.findings if fits(each.file, each.line)]
    outcome.proposals = [each for each in outcome.proposals if fits(each.task.file, each.line)]


def carry_out(
    session: Session, request: ChangeRequest, selection: Selection, outcome: Outcome, cause: Cause
) -> Changes:
    """Put the proposals through the gate, then preview, queue or apply them as the flags say."""
    if request.apply and (request.check or request.queue):
        other = "--check" if request.check else "--queue"
        raise OrgagentError(f"--apply and {other} contradict each other", "give one of them")
    result = Changes(
        findings=outcome.findings,
        rejected_before=outcome.rejected,
        model_calls=session.tally["model_calls", ""],
        model_tokens=sum(session.counts("model_tokens").values()),
    )
    proposals = outcome.proposals
    if request.queue:
        from orgagent.agent.reactions import can_wait

        # `review` would drop the others unseen, so they must not be announced as waiting.
        proposals = list(filter(can_wait, proposals))
    # --apply is consent to what the rules are sure of, and --diff shows what it would write.
    # A guess needs a person to have read it.
    guesses = [each for each in proposals if each.guess]
    if guesses and (request.apply or (request.diff and not request.queue)):
        proposals = [each for each in proposals if not each.guess]
        result.left_for_review = len(guesses)
        if request.apply:
            session.journal.queue(guesses, cause, selection.roots)
        else:
            left_out = counted(len(guesses), "guess", "es")
            outcome.warnings.append(f"the patch leaves out {left_out}: add --queue to see all")
    to_screen = _needing_the_gate(request, proposals)

    if request.diff or not request.apply:  # `apply` screens again, under the write lock
        screened = session.screen(selection.forest, to_screen)
    if request.diff:
        result.diff = _patch(session, screened.revisions)
    if request.queue:
        session.journal.queue(screened.passed, cause, selection.roots)
    if request.apply:
        screened, entry = session.apply(selection.roots, proposals, cause, reviewed=True)
        if entry:
            result.applied = True
            result.change = entry.change
            result.undo = undo_command(session, entry)

    # Proposals that pass but together change nothing are not worth showing either.
    dropped = set(map(id, to_screen))
    if screened.revisions:
        dropped -= set(map(id, screened.passed))
    result.proposals = [offer(each) for each in proposals if id(each) not in dropped]
    result.refused = [str(error) for _, error in screened.refused]
    result.warnings = selection.warnings + outcome.warnings + result.refused
    return result


def _needing_the_gate(request: ChangeRequest, proposals: list[Proposal]) -> list[Proposal]:
    """The proposals that must be tried before they are shown.

    To try one, the gate reads its whole file again. For a rule's safe note or guess that can wait
    until more than its words is wanted, and so it can for its other proposals past many files.
    """
    if request.apply or request.diff or request.check or request.queue:
        return proposals
    files: set[str] = set()
    needing = []
    for proposal in proposals:
        is_certain = not (proposal.safe or proposal.guess)
        if is_certain and len(files) < _MOST_FILES_TRIED:
            files.add(proposal.task.file)
        if proposal.actor != "rule" or (is_certain and proposal.task.file in files):
            needing.append(proposal)
    return needing


def _patch(session: Session, revisions: Sequence[Revision]) -> str:
    if not revisions:
        return ""
    return patch_of(revisions, Writer(session.workspace, session.journal).bases(revisions))
