"""The user's settings.

Flags come before the environment, then the config file, then the defaults.
"""

import os
import re
import time
from operator import itemgetter
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec

from orgagent.errors import OrgagentError
from orgagent.llm.settings import ModelSettings, Size
from orgagent.org.settings import DEFAULT_ARCHIVE, Defaults, Logging
from orgagent.plan.calendar import WEEKDAYS, Calendar, read_days, read_span
from orgagent.plan.forecast_settings import ForecastSettings
from orgagent.plan.status import Status
from orgagent.plan.team import Team
from orgagent.text.words import suggestion
from orgagent.workspace import user_dirs
from orgagent.workspace.emacs_setups import EmacsSetup, load_setups, main_setup
from orgagent.workspace.work_settings import WorkSettings

Autonomy = Literal["propose", "safe", "full"]
# The keys with a fixed set of values, spelled as in msgspec's errors.
_CHOICES = {
    "autonomy": Autonomy,
    "model_size": Size,
    "log_done": Logging,
    "log_repeat": Logging,
    "statuses[...]": Status,
}
_ORG_DEFAULTS = Defaults()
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
    # The defaults of these depend on the model: see `ModelSettings`.
    model_size: Size | None = None
    context_tokens: Positive | None = None
    reply_tokens: Positive | None = None
    model_timeout: Annotated[float, msgspec.Meta(gt=0)] | None = None
    model_concurrency: Positive | None = None
    model_threads: Positive | None = None
    model_request: dict[str, Any] = {}  # more fields for each request to a server
    model_commands: dict[str, str] = {}  # by the NAME in command/NAME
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
    working_hours: tuple[str, ...] = ()  # such as "09:00-12:00"
    days_off: tuple[Any, ...] = ()
    calendars: tuple[str, ...] = ()  # .ics files
    forecast: ForecastSettings = msgspec.field(default_factory=ForecastSettings)

    @property
    def calendar(self) -> Calendar:
        """The horizons and working time. A value that cannot be read raises OrgagentError."""
        spans = {name: read_span(span) for name, span in self.horizons.items()}
        shortest_first = tuple(sorted(spans.items(), key=itemgetter(1)))
        working_days = frozenset(map(_weekday_number, self.working_days))
        days_off = tuple(read_days(str(days)) for days in self.days_off)
        calendar = Calendar(
            shortest_first, self.hours_per_day, working_days, days_off, ics_files=self.calendars
        )
        return calendar.at_hours(self.working_hours)

    @property
    def team(self) -> Team:
        """Who can work, and when."""
        return Team(self.calendar, self.forecast)


class Config(ConfigFile, frozen=True):
    """The config file, with what Emacs has said and the flags that belong to no key of it."""

    emacs_setups: tuple[EmacsSetup, ...] = ()
    usual_setup: EmacsSetup | None = None  # for the files that are in no agenda
    keywords_flag: tuple[str, ...] = ()

    @property
    def known_paths(self) -> tuple[str, ...]:
        """What a command reads when it is given no path: `paths`, and every agenda file."""
        paths = list(self.paths)
        for setup in self.emacs_setups:
            paths.extend(map(str, setup.files))
        return tuple(dict.fromkeys(paths))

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
        # A key that is left at Org's default does not override what Emacs has said.
        changed = {
            name: value for name, value in stated.items() if value != getattr(_ORG_DEFAULTS, name)
        }
        options = self.usual_setup.options if self.usual_setup else _ORG_DEFAULTS
        if "keywords" in changed:
            changed["type_keywords"] = ()
        return self.with_flags(options._replace(**changed))

    def with_flags(self, options: Defaults) -> Defaults:
        """Org options with the keywords from the command line, if any, in place of their own."""
        if not self.keywords_flag:
            return options
        return options._replace(keywords=self.keywords_flag, type_keywords=())

    @property
    def parse_key(self) -> object:
        """A key that is equal for two configs under which files are parsed alike."""
        return (
            self.org_defaults,
            self.keywords_flag,
            self.emacs_setups,
            self.statuses,
            self.task_match,
        )

    @property
    def answer_key(self) -> str:
        """A key that is equal for two configs under which queries get the same answers."""
        return repr((self.parse_key, self.calendar, time.strftime("%z")))

    def model_settings(self, name: str) -> ModelSettings:
        """The keys that are about models, for the one with this name."""
        return ModelSettings(
            name=name,
            folder=user_dirs.cache_folder() / "models",
            base_url=self.base_url,
            key_command=self.key_command,
            size=self.model_size,
            context_tokens=self.context_tokens,
            reply_tokens=self.reply_tokens,
            timeout=self.model_timeout,
            concurrency=self.model_concurrency,
            threads=self.model_threads,
            request_fields=self.model_request,
            commands=self.model_commands,
        )

    def overridden(self, **flags: object) -> "Config":
        """A copy with these values. An empty one, as of a flag that was not given, is ignored."""
        given = {name: value for name, value in flags.items() if value}
        return msgspec.structs.replace(self, **given)

    def with_model(self, model: str | None, base_url: str | None) -> "Config":
        """A copy that uses another model or server. The model `none` switches models off."""
        if model == "none":
            return msgspec.structs.replace(self, model=None)
        # The config's server, key and fields are for the config's provider.
        if model and self.model and _provider(model) != _provider(self.model):
            return msgspec.structs.replace(
                self,
                model=model,
                base_url=base_url,
                key_command=None,
                model_request={},
                model_size=None,
            )
        return self.overridden(model=model, base_url=base_url)


def _weekday_number(day: str) -> int:
    abbreviation = day.lower()[:3]
    if abbreviation not in WEEKDAYS:
        raise OrgagentError(f"{day!r} is no day of the week", f"choose among {', '.join(WEEKDAYS)}")
    return WEEKDAYS.index(abbreviation)


def _provider(model: str) -> str:
    return model.partition("/")[0]


def load_config() -> Config:
    """Gather the settings from the config file, from Emacs and from the environment."""
    path = user_dirs.config_file()
    # A file that the user has named must exist; the usual one need not.
    has_file = path.exists() or "ORGAGENT_CONFIG" in os.environ
    config = _read(path) if has_file else Config()
    setups = load_setups()
    config = config.overridden(emacs_setups=setups, usual_setup=main_setup(setups))
    return config.with_model(os.environ.get("ORGAGENT_MODEL"), os.environ.get("ORGAGENT_BASE_URL"))


def _read(path: Path) -> Config:
    try:
        keys = msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=ConfigFile)
        config = Config(**msgspec.structs.asdict(keys))
        _ = config.calendar  # so that a bad value is reported now, with the file's name
    except OrgagentError as error:
        raise OrgagentError(error.cause, error.hint, path) from None
    except OSError as error:
        raise OrgagentError(f"cannot read the config: {error.strerror}", file=path) from None
    except UnicodeDecodeError:
        hint = "save it as UTF-8, as TOML requires"
        raise OrgagentError("the config is not UTF-8", hint, path) from None
    except msgspec.MsgspecError as error:
        raise OrgagentError(str(error), _hint_for(str(error)), path) from None
    return config.overridden(
        paths=_relative_to(path.parent, config.paths),
        calendars=_relative_to(path.parent, config.calendars),
    )


def _relative_to(folder: Path, names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(str(folder / user_dirs.expanded(name)) for name in names)


def _hint_for(error: str) -> str:
    """How to fix a config that msgspec rejects. Its errors name the key only in their text."""
    for key, choices in _CHOICES.items():
        if f"$.{key}`" in error:
            return f"choose among {', '.join(map(repr, get_args(choices)))}"
    if "Expected `array`, got `str`" in error:
        return 'put it in brackets, as ["this"]'
    unknown = re.search("unknown field `(.*?)`", error)
    misspelled = unknown[1].lower() if unknown else ""
    return suggestion(misspelled, ConfigFile.__struct_fields__, "see docs/config.md")
