"""What the commands' requests and results have in common."""

from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple

import msgspec

from orgagent.agent.session import Session
from orgagent.commands.render.display import Display, Part
from orgagent.errors import OrgagentError
from orgagent.plan.forest import Forest
from orgagent.plan.task import Task
from orgagent.workspace.config import Config
from orgagent.workspace.discovery import find_files, real_roots

_LARGEST_NUMBER = 999_999_999
_YEARS = range(1900, 3000)


def flag(help: str, metavar: str | None = None) -> msgspec.Meta:
    """A field with this annotation is offered on the command line."""
    return msgspec.Meta(description=help, title=metavar)


def _check_range(name: str, value: object) -> None:
    """Refuse numbers and days so extreme that counting or date arithmetic would overflow."""
    option = f"--{name.rstrip('_').replace('_', '-')}"
    if isinstance(value, int | float) and not abs(value) <= _LARGEST_NUMBER:
        raise OrgagentError(f"{option} is out of range", f"give at most {_LARGEST_NUMBER:,}")
    if isinstance(value, date) and value.year not in _YEARS:
        raise OrgagentError(
            f"{option} is out of range", f"give a year from {_YEARS[0]} to {_YEARS[-1]}"
        )


class Request(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    arguments: ClassVar[
        tuple[str, ...]
    ] = ()  # the fields that come before the paths on the command line

    paths: tuple[str, ...] = ()
    keywords: Annotated[
        tuple[str, ...], flag('Keywords for files that declare none, as "TODO | DONE".', "WORDS")
    ] = ()
    today: Annotated[date | None, flag("Set the clock to this day.", "YYYY-MM-DD")] = None

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            value = getattr(self, name)
            for each in value if isinstance(value, tuple) else (value,):
                _check_range(name, each)

    def configure(self, config: Config) -> Config:
        model, base_url = getattr(self, "model", None), getattr(self, "base_url", None)
        return config.overridden(keywords_flag=self.keywords).with_model(model, base_url)


class Selecting(Request, frozen=True, kw_only=True):
    task: Annotated[
        str | None,
        flag("Only this subtree: an ID, FILE:LINE, outline path or part of a title.", "REF"),
    ] = None
    match: Annotated[
        str | None, flag("Only headlines that fit this Org tag and property match.", "MATCH")
    ] = None


ModelName = Annotated[
    str | None, flag("The model to use, or `none` for the rules alone.", "PROVIDER/NAME")
]
BaseUrl = Annotated[str | None, flag("The model's server.", "URL")]


class ChoosingModel(Request, frozen=True, kw_only=True):
    model: ModelName = None
    base_url: BaseUrl = None


class Result(msgspec.Struct, kw_only=True):
    warnings: list[str] = []

    def show(self, out: Display, request: Any) -> None:
        raise NotImplementedError

    def exit_code(self, request: Any) -> int:
        return 0


class Named(msgspec.Struct):
    """A task, as a result points at it."""

    file: str
    line: int
    title: str

    def heading(self, out: Display) -> tuple[Part, Part]:
        return out.place(self.file, self.line), ("cyan", self.title)


def naming(task: Task) -> tuple[str, int, str]:
    return str(task.file.path), task.line, task.name


class Selection(NamedTuple):
    roots: list[Path]
    forest: Forest
    scope: list[Task]
    matches: Callable[[Task], bool] | None
    warnings: list[str]


def select(session: Session, request: Selecting, may_be_new: Sequence[str] = ()) -> Selection:
    paths = request.paths or session.config.known_paths
    if not paths and request.task and Path(named := request.task.rpartition(":")[0]).is_file():
        paths = (named,)
    roots = [Path(name).resolve() for name in may_be_new] or real_roots(paths)
    forest, unreadable = session.read(roots)
    scope, matches = forest.roots, None
    if request.task:
        from orgagent.plan.lookup import find_task

        scope = [find_task(forest, request.task)]
    if request.match:
        from orgagent.plan.match import compile_match

        matches = compile_match(request.match, session.now(), list(forest.files.values()))
    warnings = [f"skipped {error}" for error in unreadable]
    if not forest.files:
        warnings.append(f"there are no .org files in {', '.join(map(str, roots))}")
    return Selection(roots, forest, scope, matches, warnings)


def narrowing(request: Request) -> Callable[[str], bool]:
    """Whether a file lies in the request's paths. With no paths, every file does."""
    roots = real_roots(request.paths) if request.paths else []
    linked = {str(path) for path in find_files(roots)}
    return lambda file: not roots or file in linked or any(map(Path(file).is_relative_to, roots))
