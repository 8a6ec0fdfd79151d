"""Read the literate half of each skill."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, cast

from orgagent.api import Context, Output
from orgagent.errors import OrgagentError
from orgagent.org.outline import Headline, Outline
from orgagent.org.settings import Defaults, Settings
from orgagent.workspace.disk import DiskFile

BUILT_IN = Path(__file__).parent.parent / "skills" / "literate"


class Skill(NamedTuple):
    name: str
    purpose: str
    triggers: tuple[str, ...]
    priority: int  # higher runs first
    whole_plan: bool  # given a task, it works on the plan that holds it
    operations: frozenset[str]
    prompt: str
    file: Path

    @property
    def run(self) -> Callable[[Context], Output]:
        return cast(Callable[[Context], Output], import_module(f"orgagent.skills.{self.name}").run)


@cache
def skills() -> dict[str, Skill]:
    found = [read_skill(path) for path in sorted(BUILT_IN.glob("*.org"))]
    return {skill.name: skill for skill in sorted(found, key=lambda skill: -skill.priority)}


def find_skill(name: str) -> Skill:
    if name not in skills():
        raise OrgagentError(f"there is no skill named {name!r}", f"choose one of {', '.join(skills())}")
    return skills()[name]


def read_skill(path: Path) -> Skill:
    text = DiskFile(path).read().text
    settings = Settings(text, Defaults(), lambda _: [])
    prompt = next((node.body for node in Outline(text, settings, Headline).nodes if node.title == "Prompt"), "")
    return Skill(
        name=path.stem,
        purpose=settings.first("TITLE") or "",
        triggers=tuple((settings.first("TRIGGER") or "manual").split()),
        priority=int(settings.first("PRIORITY") or 0),
        whole_plan=settings.first("SCOPE") == "plan",
        operations=frozenset((settings.first("OPERATIONS") or "").split()),
        prompt=prompt.strip(),
        file=path,
    )
