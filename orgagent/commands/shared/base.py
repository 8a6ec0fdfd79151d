"""The base types of every command's request and result, and `select`, which reads its files.

A request is a frozen struct. The CLI makes flags of its fields, and Emacs sends it as JSON. A
result is a struct too: `--json` prints its fields, and `show` writes it for a person.
"""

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

EXIT_OK = 0
EXIT_WOULD_CHANGE = 1
EXIT_ERROR = 2

NAMES_A_TASK = "names_a_task"  # the key in `Meta.extra` that `task_flag` sets

_LARGEST_NUMBER = 999_999_999
_YEARS = range(1900, 3000)


def flag(help: str, metavar: str | None = None) -> msgspec.Meta:
    """A field with this annotation is offered on the command line."""
    return msgspec.Meta(description=help, title=metavar)


def task_flag(help: str, metavar: str = "REF") -> msgspec.Meta:
    """A flag whose value may be a FILE:LINE, which the command line resolves through links."""
    return msgspec.Meta(description=help, title=metavar, extra={NAMES_A_TASK: True})


def flag_name(field: str) -> str:
    """A field as the user types it: `--older-than` for `older_than`, `--from` for `from_`."""
    return "--" + field.rstrip("_").replace("_", "-")


def _check_range(field: str, value: object) -> None:
    """Refuse numbers and days so extreme that counting or date arithmetic would overflow."""
    # Written with `not`, so that NaN is refused too.
    if isinstance(value, int | float) and not abs(value) <= _LARGEST_NUMBER:
        hint = f"give at most {_LARGEST_NUMBER:,}"
    elif isinstance(value, date) and value.year not in _YEARS:
        hint = f"give a year from {_YEARS[0]} to {_YEARS[-1]}"
    else:
        return
    raise OrgagentError(f"{flag_name(field)} is out of range", hint)


class Request(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What every command takes."""

    # The fields that come before the paths on the command line.
    arguments: ClassVar[tuple[str, ...]] = ()
    # Whether it has any use for `paths`.
    reads_plans: ClassVar[bool] = True

    paths: tuple[str, ...] = ()
    keywords: Annotated[
        tuple[str, ...], flag('Keywords for files that declare none, as "TODO | DONE".', "WORDS")
    ] = ()
    today: Annotated[date | None, flag("Set the clock to this day.", "YYYY-MM-DD")] = None

    def __post_init__(self) -> None:
        for field in self.__struct_fields__:
            value = getattr(self, field)
            values = value if isinstance(value, tuple) else (value,)
            for each in values:
                _check_range(field, each)

    def configure(self, config: Config) -> Config:
        """The config, overridden by this request's flags."""
        # Only some requests can name a model.
        model = getattr(self, "model", None)
        base_url = getattr(self, "base_url", None)
        return config.overridden(keywords_flag=self.keywords).with_model(model, base_url)


class Selecting(Request, frozen=True, kw_only=True):
    """A request that can be narrowed to part of its files. `select` carries that out."""

    task: Annotated[
        str | None,
        task_flag("Only this subtree: an ID, FILE:LINE, outline path or part of a title."),
    ] = None
    match: Annotated[
        str | None, flag("Only headlines that fit this Org tag and property match.", "MATCH")
    ] = None


# The --task of a command that is about one task, and does not merely narrow its work to a subtree.
OneTask = Annotated[
    str | None, task_flag("The task: an ID, FILE:LINE, outline path or part of a title.")
]
MODEL_HELP = "local, gptel or PROVIDER/NAME; `none` for the rules alone."
ModelName = Annotated[str | None, flag(MODEL_HELP, "MODEL")]
BaseUrl = Annotated[str | None, flag("The model's server.", "URL")]


class ChoosingModel(Request, frozen=True, kw_only=True):
    """The request of a command that is about the model itself, and not about a plan."""

    model: ModelName = None
    base_url: BaseUrl = None


class Result(msgspec.Struct, kw_only=True):
    """What every command returns. The CLI prints the warnings on standard error."""

    warnings: list[str] = []

    def show(self, out: Display, request: Any) -> None:
        """Write the result for a person. `request` is the one that produced it."""
        raise NotImplementedError

    def exit_code(self, request: Any) -> int:
        """The status with which the program ends."""
        return EXIT_OK


class Named(msgspec.Struct):
    """A task, as a result points at it."""

    file: str
    line: int
    title: str

    def heading(self, out: Display) -> tuple[Part, Part]:
        """The start of a line about the task: a link to it, and its title."""
        return out.place(self.file, self.line), ("cyan", self.title)


def naming(task: Task) -> tuple[str, int, str]:
    """The fields of `Named`, to be passed as the first arguments of a subclass."""
    return str(task.file.path), task.line, task.name


class Selection(NamedTuple):
    """The files that a request names, read, and the part of them that it is about."""

    roots: list[Path]  # the files and folders that were read
    forest: Forest
    scope: list[Task]  # the --task, or else the root of each file
    matches: Callable[[Task], bool] | None  # the --match, which the command must apply
    warnings: list[str]

    def includes(self, task: Task) -> bool:
        """Whether a headline lies in the --task, and fits the --match."""
        # With no --task the scope has every file, and their archives count too.
        is_narrowed = len(self.scope) < len(self.forest.files) or self.scope[0].level
        if is_narrowed and self.scope[0] not in task.lineage():
            return False
        return self.matches is None or self.matches(task)


def select(session: Session, request: Selecting, may_be_new: Sequence[str] = ()) -> Selection:
    """Read the request's files, and find its --task.

    `may_be_new` names files that need not exist yet, to be read in place of the request's paths.
    """
    if may_be_new:
        roots = [Path(name).resolve() for name in may_be_new]
    else:
        roots = real_roots(_paths_to_read(session, request))
    forest, unreadable = session.read(roots)

    # A bare `next` needs neither of these modules, and its start-up time matters most.
    scope = forest.roots
    if request.task:
        from orgagent.plan.lookup import find_task

        scope = [find_task(forest, request.task)]
    matches = None
    if request.match:
        from orgagent.plan.match import compile_match

        matches = compile_match(request.match, session.now(), list(forest.files.values()))

    warnings = [f"skipped {error}" for error in unreadable]
    if not forest.files:
        warnings.append(f"there are no .org files in {', '.join(map(str, roots))}")
    return Selection(roots, forest, scope, matches, warnings)


def _paths_to_read(session: Session, request: Selecting) -> Sequence[str]:
    """The request's paths; else the config's; else the file of `--task FILE:LINE`."""
    paths = request.paths or session.config.known_paths
    if request.task and not paths:
        from orgagent.commands.shared.task_refs import file_named

        if file := file_named(request.task):
            return [str(file)]
    return paths


def narrowing(request: Request) -> Callable[[str], bool]:
    """A test of whether a file lies in the request's paths. With no paths, every file does."""
    if not request.paths:
        return lambda file: True
    roots = real_roots(request.paths)
    # A file that is reached through a link has its real path outside the roots.
    found = {str(path) for path in find_files(roots)}

    def is_in_paths(file: str) -> bool:
        return file in found or any(map(Path(file).is_relative_to, roots))

    return is_in_paths
