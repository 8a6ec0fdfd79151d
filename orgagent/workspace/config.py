"""The user's settings. Flags come before the environment, then the config file, then the defaults."""

import os
import re
import time
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec

from orgagent.errors import OrgagentError
from orgagent.org.settings import DEFAULT_ARCHIVE, Defaults, Logging
from orgagent.plan.calendar import WEEKDAYS, Calendar, read_days, read_span
from orgagent.plan.forecast_settings import Forecasting
from orgagent.plan.status import Status
from orgagent.plan.team import Team
from orgagent.text.words import suggestion
from orgagent.workspace import user_dirs
from orgagent.workspace.emacs_setups import EmacsSetup, load_setups, main_setup
from orgagent.workspace.work_settings import WorkSettings

Autonomy = Literal["propose", "safe", "full"]
_CHOICES = {
    "autonomy": Autonomy,
    "log_done": Logging,
    "log_repeat": Logging,
    "statuses[...]": Status,
}
_UNSET = Defaults()
Positive = Annotated[int, msgspec.Meta(gt=0)]


class ConfigFile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The keys of config.toml."""

    paths: tuple[str, ...] = ()
    autonomy: Autonomy = "safe"
    keywords: str | tuple[str, ...] = ()
    statuses: dict[str, Status] = {}
    task_match: str | None = None
    archive_location: str = DEFAULT_ARCHIVE
    log_done: Logging | None = None
    log_repeat: Logging = "time"
    log_drawer: str | None = None
    max_failures: Positive = 3
    stale_days: Positive = 180
    model: str | None = None
    base_url: str | None = None
    key_command: str | None = None
    context_tokens: Positive = 4000
    reply_tokens: Positive = 4000
    model_timeout: Annotated[float, msgspec.Meta(gt=0)] = 120
    model_concurrency: Positive = 4
    daily_tokens: Annotated[int, msgspec.Meta(ge=0)] = 500_000

    skills_folder: str | None = None
    methods_folder: str | None = None
    metrics_port: Annotated[int, msgspec.Meta(ge=0, le=65535)] | None = None
    tidy: dict[str, dict[str, Any]] = {}  # named sets of rules
    work: WorkSettings = WorkSettings()

    horizons: Annotated[dict[str, str], msgspec.Meta(min_length=1)] = msgspec.field(
        default_factory=lambda: {"short": "7d", "medium": "90d", "long": "5y"}
    )
    hours_per_day: Annotated[float, msgspec.Meta(gt=0, le=24)] = 8
    working_days: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)] = WEEKDAYS[:5]
    days_off: tuple[Any, ...] = ()
    forecast: Forecasting = msgspec.field(default_factory=Forecasting)

    @property
    def calendar(self) -> Calendar:
        horizons = sorted(
            ((name, read_span(span)) for name, span in self.horizons.items()),
            key=lambda pair: pair[1],
        )
        if unknown := [day for day in self.working_days if day.lower()[:3] not in WEEKDAYS]:
            raise OrgagentError(
                f"{unknown[0]!r} is no day of the week", f"choose among {', '.join(WEEKDAYS)}"
            )
        days = frozenset(WEEKDAYS.index(day.lower()[:3]) for day in self.working_days)
        return Calendar(
            tuple(horizons),
            self.hours_per_day,
            days,
            tuple(read_days(str(off)) for off in self.days_off),
        )

    @property
    def team(self) -> Team:
        return Team(self.calendar, self.forecast)


class Config(ConfigFile, frozen=True):
    """The config file, with what Emacs has said and the flags that belong to no key of it."""

    emacs_setups: tuple[EmacsSetup, ...] = ()
    usual_setup: EmacsSetup | None = None  # for the files that are in no agenda
    keywords_flag: tuple[str, ...] = ()

    @property
    def known_paths(self) -> tuple[str, ...]:
        """What a command reads when it is given no path: `paths`, and every agenda file."""
        agenda_files = (str(file) for setup in self.emacs_setups for file in setup.files)
        return tuple(dict.fromkeys((*self.paths, *agenda_files)))

    @property
    def org_defaults(self) -> Defaults:
        """The Org options of a file that is in no agenda."""
        stated: dict[str, Any] = {
            "keywords": (self.keywords,) if isinstance(self.keywords, str) else self.keywords,
            "archive_location": self.archive_location,
            "log_done": self.log_done,
            "log_repeat": self.log_repeat,
            "log_drawer": self.log_drawer,
        }
        changed = {name: stated[name] for name in stated if stated[name] != getattr(_UNSET, name)}
        options = self.usual_setup.options if self.usual_setup else _UNSET
        if "keywords" in changed:
            changed["type_keywords"] = ()
        return self.with_flags(options._replace(**changed))

    def with_flags(self, options: Defaults) -> Defaults:
        if not self.keywords_flag:
            return options
        return options._replace(keywords=self.keywords_flag, type_keywords=())

    @property
    def parsing(self) -> object:
        """The same for two configs under which files are read alike."""
        return (
            self.org_defaults,
            self.keywords_flag,
            self.emacs_setups,
            self.statuses,
            self.task_match,
        )

    @property
    def reading(self) -> str:
        """The same for two configs by which questions get the same answers."""
        return repr((self.parsing, self.calendar, time.strftime("%z")))

    def overridden(self, **flags: object) -> "Config":
        return msgspec.structs.replace(
            self, **{name: value for name, value in flags.items() if value}
        )

    def with_model(self, model: str | None, base_url: str | None) -> "Config":
        if model == "none":
            return msgspec.structs.replace(self, model=None)
        # The config's server and key are for the config's provider.
        if model and self.model and model.partition("/")[0] != self.model.partition("/")[0]:
            return msgspec.structs.replace(self, model=model, base_url=base_url, key_command=None)
        return self.overridden(model=model, base_url=base_url)


def load_config() -> Config:
    path = user_dirs.config_file()
    config = _read(path) if path.exists() or "ORGAGENT_CONFIG" in os.environ else Config()
    setups = load_setups()
    config = config.overridden(emacs_setups=setups, usual_setup=main_setup(setups))
    return config.with_model(os.environ.get("ORGAGENT_MODEL"), os.environ.get("ORGAGENT_BASE_URL"))


def _read(path: Path) -> Config:
    try:
        keys = msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=ConfigFile)
        config = Config(**msgspec.structs.asdict(keys))
        _ = config.calendar
    except OrgagentError as error:
        raise OrgagentError(error.cause, error.hint, path) from None
    except OSError as error:
        raise OrgagentError(f"cannot read the config: {error.strerror}", file=path) from None
    except UnicodeDecodeError:
        raise OrgagentError(
            "the config is not UTF-8", "save it as UTF-8, as TOML requires", path
        ) from None
    except msgspec.MsgspecError as error:
        raise OrgagentError(str(error), _suggestion(str(error)), path) from None
    return config.overridden(
        paths=tuple(str(path.parent / user_dirs.expanded(name)) for name in config.paths)
    )


def _suggestion(error: str) -> str:
    if choices := next((kind for key, kind in _CHOICES.items() if f"$.{key}`" in error), None):
        return f"choose among {', '.join(map(repr, get_args(choices)))}"
    if "Expected `array`, got `str`" in error:
        return 'put it in brackets, as ["this"]'
    unknown = re.search("unknown field `(.*?)`", error)
    return suggestion(
        unknown[1].lower() if unknown else "", ConfigFile.__struct_fields__, "see docs/config.md"
    )
