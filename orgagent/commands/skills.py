"""The commands that run one skill by hand."""

from typing import Annotated, Any, ClassVar

import msgspec

from orgagent.agent.catalogue import catalogue, skills_folder
from orgagent.agent.session import Session
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import Request, Result, flag
from orgagent.commands.shared.changes import ChangeRequest, Changes, ModelRequest, run_by_hand
from orgagent.errors import OrgagentError


class CompressRequest(ModelRequest, frozen=True, kw_only=True):
    archive: Annotated[
        bool, flag("Also move the finished tasks to the file's archive location.")
    ] = False


def audit(session: Session, request: ModelRequest) -> Changes:
    """Review a plan: what is blocked, overdue or untidy."""
    return run_by_hand(session, request, "audit")


def compress(session: Session, request: CompressRequest) -> Changes:
    """Summarise finished work into its parent."""
    return run_by_hand(session, request, "compress")


def prune(session: Session, request: ModelRequest) -> Changes:
    """Cancel dead branches, with the reason."""
    return run_by_hand(session, request, "prune")


def restore(session: Session, request: ChangeRequest) -> Changes:
    """Bring back what `compress --archive` moved."""
    return run_by_hand(session, request, "restore")


class ReorganizeRequest(ModelRequest, frozen=True, kw_only=True):
    by: Annotated[str | None, flag("Group by tag, status, horizon or a property.", "WHAT")] = None
    instruction: Annotated[str | None, flag("Let the model group them as this says.", "TEXT")] = (
        None
    )


def reorganize(session: Session, request: ReorganizeRequest) -> Changes:
    """Regroup tasks by a property, or as a model is told."""
    if bool(request.by) == bool(request.instruction):
        raise OrgagentError("say how to group", "give one of --by and --instruction")
    if request.instruction and not session.config.model:
        raise OrgagentError("--instruction needs a model", "add --model PROVIDER/NAME, or use --by")
    return run_by_hand(session, request, "reorganize")


class RunRequest(ModelRequest, frozen=True, kw_only=True):
    arguments: ClassVar[tuple[str, ...]] = ("skill",)
    skill: str


def run(session: Session, request: RunRequest) -> Changes:
    """Run any skill, such as one of your own."""
    return run_by_hand(session, request, request.skill)


class SkillInfo(msgspec.Struct):
    name: str
    purpose: str
    triggers: tuple[str, ...]
    match: str | None
    priority: int
    operations: list[str]
    file: str


class Skills(Result):
    skills: list[SkillInfo]
    folder: str

    def show(self, out: Display, request: Any) -> None:
        width = max(len(skill.name) for skill in self.skills) + 2
        for skill in self.skills:
            when = ", ".join(skill.triggers) + (f" for {skill.match}" if skill.match else "")
            out.line(("bold", f"{skill.name:{width}}"), skill.purpose, ("dim", f"  ({when})"))
        out.gap()
        out.line(f"Your own go in {self.folder}")


def skills(session: Session, request: Request) -> Skills:
    """List the skills, and what sets each off."""
    found, problems = catalogue(session.config)
    described = [
        SkillInfo(
            s.name, s.purpose, s.triggers, s.match, s.priority, sorted(s.operations), str(s.file)
        )
        for s in found.values()
    ]
    return Skills(skills=described, folder=str(skills_folder(session.config)), warnings=problems)
