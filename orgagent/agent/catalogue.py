"""Find the skills, and read the Org file of each: ours, the user's, and installed packages'.

A skill's Org file says when it runs and what it may do. Its code is a module that is known here
only by name, and imported when it is needed. So the core depends on no skill.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, Protocol, cast, get_args

from orgagent.api import AnyOperation, Context, Output, Task
from orgagent.errors import OrgagentError
from orgagent.org.outline import Headline, Outline
from orgagent.org.settings import Defaults, Settings
from orgagent.plan.events import EventKind
from orgagent.workspace import user_dirs
from orgagent.workspace.config import Config
from orgagent.workspace.discovery import is_plan_name
from orgagent.workspace.disk import DiskFile

BUILT_IN = Path(__file__).parent.parent / "skills" / "literate"
ENTRY_POINTS = "orgagent.skills"
# The modules that run a skill which has no code of its own.
PROMPT_MODULE = "orgagent.skills.prompted"
RULE_MODULE = "orgagent.skills.rule"

_TRIGGERS = ("manual", *(kind for kind in get_args(EventKind) if kind != "reopened"))
_OPERATIONS = tuple(kind.name() for kind in get_args(AnyOperation))
_RULE_SECTIONS = ("steps", "operations")


class LoadedRule(Protocol):
    """A skill that is a condition and what to do when it holds. `RULE_MODULE.load` makes one."""

    @property
    def operations(self) -> Sequence[str]:
        """The names of the operations that it uses."""

    def subjects(self, context: Context, triggers: Sequence[str], match: str) -> list[Task]:
        """Return the tasks in scope for which the condition must be evaluated."""

    def run(self, context: Context) -> Output:
        """Apply the rule to each task of the scope."""


class Skill(NamedTuple):
    """What a skill's Org file declares, and where its code is."""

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
    rule: LoadedRule | None = None

    @property
    def is_built_in(self) -> bool:
        """Whether it comes with orgagent."""
        return self.file.parent == BUILT_IN

    @property
    def is_plugin(self) -> bool:
        """Whether it is another package's Python code."""
        return not self.is_built_in and self.module not in (PROMPT_MODULE, RULE_MODULE)

    @property
    def run(self) -> Callable[[Context], Output]:
        """Its code, which is imported on first use."""
        if self.rule:
            return self.rule.run
        return cast(Callable[[Context], Output], import_module(self.module).run)


class Catalogue(NamedTuple):
    """All the skills that there are. A faulty one is left out, and stops no other."""

    skills: dict[str, Skill]  # by name, highest priority first
    problems: list[str]


class _Source(NamedTuple):
    path: Path
    module: str


def catalogue(config: Config) -> Catalogue:
    """List every skill. The user's files are read each time, so one works once it is saved."""
    skills = {path.stem: built_in(path.stem) for path in sorted(BUILT_IN.glob("*.org"))}
    problems = []
    for path, module in _sources(config):
        try:
            if path.stem in skills:
                cause = f"there is already a skill named {path.stem}"
                raise OrgagentError(cause, "rename the file", path)
            skills[path.stem] = load_skill(path, module)
        except OrgagentError as error:
            problems.append(f"skipped a skill: {error}")
    by_priority = sorted(skills.values(), key=lambda skill: -skill.priority)
    return Catalogue({skill.name: skill for skill in by_priority}, problems)


def find_skill(name: str, config: Config) -> Skill:
    """Return the skill with that name. If it is faulty, the error says how."""
    if name.isidentifier() and (BUILT_IN / f"{name}.org").exists():
        return built_in(name)
    fault = None
    for path, module in _sources(config):
        if path.stem != name:
            continue
        try:
            return load_skill(path, module)
        except OrgagentError as error:
            fault = fault or OrgagentError(f"skipped a skill: {error}")
    raise fault or OrgagentError(f"there is no skill named {name!r}", "see `orgagent skills`")


def skills_folder(config: Config) -> Path:
    """Return the folder of the user's own skills."""
    return user_dirs.config_file().parent / user_dirs.expanded(config.skills_folder or "skills")


@cache
def built_in(name: str) -> Skill:
    """Return one of the skills that come with orgagent."""
    path = BUILT_IN / f"{name}.org"
    module = f"orgagent.skills.{name}"
    if (BUILT_IN.parent / name).is_dir():
        module += ".skill"
    return _read(path, path.read_text(encoding="utf-8"), module)


def load_skill(path: Path, module: str = PROMPT_MODULE) -> Skill:
    """Read a skill from its Org file. Without a module, it is a prompt or a rule."""
    return _read(path, DiskFile(path).read().text, module)


def _sources(config: Config) -> list[_Source]:
    """List the skills that are not built in: installed ones first, then the user's."""
    sources = list(_installed())
    for path in sorted(skills_folder(config).glob("*")):
        if is_plan_name(path.name):
            sources.append(_Source(path, PROMPT_MODULE))
    return sources


@cache
def _installed() -> list[_Source]:
    """List the entry points. Each names a module, beside an Org file of the entry point's name."""
    from importlib.metadata import entry_points
    from importlib.util import find_spec

    sources = []
    for entry in entry_points(group=ENTRY_POINTS):
        try:
            spec = find_spec(entry.module)
        except ImportError:
            continue
        if spec and spec.origin:
            path = Path(spec.origin).with_name(f"{entry.name}.org")
            sources.append(_Source(path, entry.module))
    return sources


@lru_cache(maxsize=256)
def _read(path: Path, text: str, module: str) -> Skill:
    settings = Settings(text, Defaults(), lambda _: [])
    sections = _sections(text, settings)
    prompt = sections.get("prompt", "")
    priority = _priority(settings, path)

    rule: LoadedRule | None = None
    if module == PROMPT_MODULE and not prompt and not sections.keys().isdisjoint(_RULE_SECTIONS):
        module = RULE_MODULE
        rule = import_module(RULE_MODULE).load(path, text)

    is_prompt = module == PROMPT_MODULE
    if not text or (is_prompt and not (prompt and _words(settings, "OPERATIONS"))):
        cause = "a skill needs an #+OPERATIONS line and a `* Prompt` section"
        raise OrgagentError(cause, "or, for a rule, a `* Steps` or `* Operations` section", path)

    triggers = _choices(settings, "TRIGGER", _TRIGGERS, path)
    offered = tuple(import_module(module).OFFERED) if is_prompt else _OPERATIONS
    operations = _choices(settings, "OPERATIONS", offered, path)
    if rule and not operations:
        operations = tuple(rule.operations)
    scope = settings.first("SCOPE")
    return Skill(
        name=path.stem,
        purpose=settings.first("TITLE") or "",
        triggers=triggers or ("manual",),
        match=settings.first("MATCH"),
        priority=priority,
        whole_plan=scope == "plan",
        reaches_plan=scope == "around" or rule is not None,
        operations=frozenset(operations),
        properties=_words(settings, "PROPERTIES"),
        prompt=prompt,
        file=path,
        module=module,
        rule=rule,
    )


def _sections(text: str, settings: Settings) -> dict[str, str]:
    """Return the text under each top headline, by its title in lower case."""
    sections = {}
    for node in Outline(text, settings, Headline).nodes[1:]:
        if node.level == 1:
            _, _, body = text[node.start : node.subtree_end].partition("\n")
            sections[node.title.lower()] = body.strip()
    return sections


def _priority(settings: Settings, path: Path) -> int:
    written = settings.first("PRIORITY") or "0"
    if not re.fullmatch(r"-?\d{1,9}", written):
        raise OrgagentError(f"#+PRIORITY is {written!r}", "write a number; higher runs first", path)
    return int(written)


def _words(settings: Settings, name: str) -> tuple[str, ...]:
    """Return the words of all the `#+NAME:` lines, separated by spaces or commas."""
    joined = " ".join(settings.lines.get(name, ()))
    return tuple(joined.replace(",", " ").split())


def _choices(settings: Settings, name: str, allowed: Sequence[str], path: Path) -> tuple[str, ...]:
    """Return the words of the `#+NAME:` lines in lower case, and refuse an unknown one."""
    words = _words(settings, name)
    for word in words:
        if word.lower() not in allowed:
            hint = f"choose among {', '.join(allowed)}"
            raise OrgagentError(f"#+{name} does not take {word!r}", hint, path)
    return tuple(word.lower() for word in words)
