"""Read the literate half of each skill: ours, the user's, and those of installed packages."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast, get_args

from orgagent.api import Context, Output
from orgagent.change.proposal import AnyOperation
from orgagent.errors import OrgagentError
from orgagent.org.outline import Headline, Outline
from orgagent.org.settings import Defaults, Settings
from orgagent.plan.events import EventKind
from orgagent.workspace import user_dirs
from orgagent.workspace.config import Config
from orgagent.workspace.discovery import is_plan_name
from orgagent.workspace.disk import DiskFile

if TYPE_CHECKING:
    from orgagent.htn.rules import Rule

BUILT_IN = Path(__file__).parent.parent / "skills" / "literate"
ENTRY_POINTS = "orgagent.skills"
PROMPTED = "orgagent.skills.prompted"
RULED = "orgagent.skills.rule"
_TRIGGERS = ("manual", *(kind for kind in get_args(EventKind) if kind != "reopened"))


class Skill(NamedTuple):
    name: str
    purpose: str
    triggers: tuple[str, ...]
    match: str | None  # the tasks that it is for
    priority: int  # higher runs first
    whole_plan: bool  # given a task, it works on the plan that holds it
    reaches_plan: bool  # given a task, it may change the plan around it
    operations: frozenset[str]
    properties: tuple[str, ...]  # those that a prompt may set
    prompt: str
    file: Path
    module: str
    rule: "Rule | None" = None

    @property
    def run(self) -> Callable[[Context], Output]:
        return cast(Callable[[Context], Output], import_module(self.module).run)


class Catalogue(NamedTuple):
    skills: dict[str, Skill]  # by priority
    problems: list[str]  # a faulty skill stops no other


def catalogue(config: Config) -> Catalogue:
    """The user's files are read each time, so a skill works as soon as it is saved."""
    folder = skills_folder(config)
    sources = [
        *_installed(),
        *((path, PROMPTED) for path in sorted(folder.glob("*")) if is_plan_name(path.name)),
    ]
    found, problems = (
        {path.stem: built_in(path.stem) for path in sorted(BUILT_IN.glob("*.org"))},
        [],
    )
    for path, module in sources:
        try:
            if path.stem in found:
                raise OrgagentError(
                    f"there is already a skill named {path.stem}", "rename the file", path
                )
            found[path.stem] = _read(path, DiskFile(path).read().text, module)
        except OrgagentError as error:
            problems.append(f"skipped a skill: {error}")
    return Catalogue(dict(sorted(found.items(), key=lambda item: -item[1].priority)), problems)


def skills_folder(config: Config) -> Path:
    return user_dirs.config_file().parent / user_dirs.expanded(config.skills_folder or "skills")


@cache
def built_in(name: str) -> Skill:
    path = BUILT_IN / f"{name}.org"
    is_package = (BUILT_IN.parent / name).is_dir()
    module = f"orgagent.skills.{name}.skill" if is_package else f"orgagent.skills.{name}"
    return _read(path, path.read_text(encoding="utf-8"), module)


def find_skill(name: str, config: Config) -> Skill:
    if name.isidentifier() and (BUILT_IN / f"{name}.org").exists():
        return built_in(name)
    skills, problems = catalogue(config)
    if name not in skills:
        faulty = next((problem for problem in problems if f"/{name}.org:" in problem), None)
        raise OrgagentError(
            faulty or f"there is no skill named {name!r}", "" if faulty else "see `orgagent skills`"
        )
    return skills[name]


@cache
def _installed() -> list[tuple[Path, str]]:
    """An entry point names a module with a `run` function, beside an Org file of the entry point's name."""
    from importlib.metadata import entry_points
    from importlib.util import find_spec

    def located() -> Iterator[tuple[Path, str]]:
        for entry in entry_points(group=ENTRY_POINTS):
            with suppress(ImportError):
                if (spec := find_spec(entry.module)) and spec.origin:
                    yield Path(spec.origin).with_name(f"{entry.name}.org"), entry.module

    return list(located())


@lru_cache(maxsize=256)
def _read(path: Path, text: str, module: str) -> Skill:
    settings = Settings(text, Defaults(), lambda _: [])
    sections = {
        node.title.lower(): node
        for node in Outline(text, settings, Headline).nodes[1:]
        if node.level == 1
    }
    prompt = (
        text[node.start : node.subtree_end].partition("\n")[2].strip()
        if (node := sections.get("prompt"))
        else ""
    )

    def words(name: str, choices: tuple[str, ...] | None = None) -> tuple[str, ...]:
        found = tuple(" ".join(settings.lines.get(name, ())).replace(",", " ").split())
        if choices and (unknown := [word for word in found if word.lower() not in choices]):
            raise OrgagentError(
                f"#+{name} does not take {unknown[0]!r}", f"choose among {', '.join(choices)}", path
            )
        return tuple(word.lower() for word in found) if choices else found

    priority = settings.first("PRIORITY") or "0"
    if not re.fullmatch(r"-?\d{1,9}", priority):
        raise OrgagentError(
            f"#+PRIORITY is {priority!r}", "write a number; higher runs first", path
        )
    rule = None
    if (
        module == PROMPTED
        and not prompt
        and not sections.keys().isdisjoint(("steps", "operations"))
    ):
        from orgagent.htn.rules import read_rule

        module, rule = RULED, read_rule(path, text, import_module(PROMPTED).OFFERED)
    if not text or (module == PROMPTED and not (prompt and words("OPERATIONS"))):
        hint = "or, for a rule, a `* Steps` or `* Operations` section"
        raise OrgagentError(
            "a skill needs an #+OPERATIONS line and a `* Prompt` section", hint, path
        )
    offered = tuple(kind.name() for kind in get_args(AnyOperation))
    return Skill(
        name=path.stem,
        purpose=settings.first("TITLE") or "",
        triggers=words("TRIGGER", _TRIGGERS) or ("manual",),
        match=settings.first("MATCH"),
        priority=int(priority),
        whole_plan=settings.first("SCOPE") == "plan",
        reaches_plan=settings.first("SCOPE") == "around" or rule is not None,
        operations=frozenset(
            words(
                "OPERATIONS",
                tuple(import_module(module).OFFERED) if module == PROMPTED else offered,
            )
            or (("add-tasks", *dict(rule.operations)) if rule else ())
        ),
        properties=words("PROPERTIES"),
        prompt=prompt,
        file=path,
        module=module,
        rule=rule,
    )
