"""`skills`: list the built-in skills and the user's own."""

from typing import Any

import msgspec

from orgagent.agent.catalogue import Skill, catalogue, skills_folder
from orgagent.agent.session import Session
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import Request, Result


class SkillInfo(msgspec.Struct):
    """What a skill declares about itself."""

    name: str
    purpose: str
    triggers: tuple[str, ...]  # the events that make the daemon run it
    match: str | None  # the Org match that a headline must fit
    priority: int
    operations: list[str]  # the only operations that it may propose
    file: str


class Skills(Result):
    """Every skill, and the folder in which the user's own belong."""

    skills: list[SkillInfo]
    folder: str

    def show(self, out: Display, request: Any) -> None:
        width = max(len(skill.name) for skill in self.skills) + 2
        for skill in self.skills:
            when = ", ".join(skill.triggers)
            if skill.match:
                when += f" for {skill.match}"
            out.line(("bold", f"{skill.name:{width}}"), skill.purpose, ("dim", f"  ({when})"))
        out.gap()
        out.line(f"Your own go in {self.folder}")


class SkillsRequest(Request, frozen=True, kw_only=True):
    """`skills` has no flags of its own."""

    reads_plans = False


def skills(session: Session, request: SkillsRequest) -> Skills:
    """List the skills, and what sets each off."""
    found = catalogue(session.config)
    return Skills(
        skills=[_describe(skill) for skill in found.skills.values()],
        folder=str(skills_folder(session.config)),
        warnings=found.problems,
    )


def _describe(skill: Skill) -> SkillInfo:
    return SkillInfo(
        name=skill.name,
        purpose=skill.purpose,
        triggers=skill.triggers,
        match=skill.match,
        priority=skill.priority,
        operations=sorted(skill.operations),
        file=str(skill.file),
    )
