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
from orgagent.plan.forecast.people import Team
from orgagent.plan.forecast.settings import Forecasting
from orgagent.plan.status import Status
from orgagent.words import suggestion
from orgagent.workspace import places
from orgagent.workspace.bindings import WorkSettings

Autonomy = Literal["propose", "safe", "full"]
_CHOICES = {"autonomy": Autonomy, "log_done": Logging, "log_repeat": Logging, "statuses[...]": Status}
Positive = Annotated[int, msgspec.Meta(gt=0)]


class Config(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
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
        horizons = sorted(((name, read_span(span)) for name, span in self.horizons.items()), key=lambda pair: pair[1])
        if unknown := [day for day in self.working_days if day.lower()[:3] not in WEEKDAYS]:
            raise OrgagentError(f"{unknown[0]!r} is no day of the week", f"choose among {', '.join(WEEKDAYS)}")
        days = frozenset(WEEKDAYS.index(day.lower()[:3]) for day in self.working_days)
        return Calendar(tuple(horizons), self.hours_per_day, days, tuple(read_days(str(off)) for off in self.days_off))

    @property
    def team(self) -> Team:
        return Team(self.calendar, self.forecast)

    @property
    def org_defaults(self) -> Defaults:
        keywords = (self.keywords,) if isinstance(self.keywords, str) else self.keywords
        return Defaults(keywords, self.archive_location, self.log_done, self.log_repeat, self.log_drawer)

    @property
    def reading(self) -> str:
        """The same for two configs by which questions get the same answers."""
        return repr((self.org_defaults, self.statuses, self.task_match, self.calendar, time.strftime("%z")))

    def overridden(self, **flags: object) -> "Config":
        return msgspec.structs.replace(self, **{name: value for name, value in flags.items() if value})

    def with_model(self, model: str | None, base_url: str | None) -> "Config":
        if model == "none":
            return msgspec.structs.replace(self, model=None)
        # The config's server and key are for the config's provider.
        if model and self.model and model.partition("/")[0] != self.model.partition("/")[0]:
            return msgspec.structs.replace(self, model=model, base_url=base_url, key_command=None)
        return self.overridden(model=model, base_url=base_url)


class EmacsSettings(msgspec.Struct, frozen=True):
    """What the last connected Emacs said of its Org set-up. Emacs is the authority, so it comes before the config."""

    paths: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    archive_location: str = DEFAULT_ARCHIVE
    log_done: Logging = ""
    log_repeat: Logging = "time"
    log_drawer: str = ""


def save_emacs_settings(settings: EmacsSettings) -> None:
    path = places.emacs_settings_file()
    temporary = places.private_folder(path.parent) / f"{path.name}.{os.getpid()}"
    temporary.write_bytes(msgspec.json.encode(settings))
    temporary.replace(path)


def _with_emacs_settings(config: Config) -> Config:
    try:
        emacs = msgspec.json.decode(places.emacs_settings_file().read_bytes(), type=EmacsSettings)
    except (OSError, msgspec.MsgspecError):
        return config
    paths = (*config.paths, *(path for path in emacs.paths if Path(path).exists()))
    return msgspec.structs.replace(config, **msgspec.structs.asdict(emacs) | {"paths": paths})


def load_config() -> Config:
    path = places.config_file()
    config = _read(path) if path.exists() or "ORGAGENT_CONFIG" in os.environ else Config()
    return _with_emacs_settings(config).with_model(
        os.environ.get("ORGAGENT_MODEL"), os.environ.get("ORGAGENT_BASE_URL")
    )


def _read(path: Path) -> Config:
    try:
        config = msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=Config)
        _ = config.calendar
    except OrgagentError as error:
        raise OrgagentError(error.cause, error.hint, path) from None
    except OSError as error:
        raise OrgagentError(f"cannot read the config: {error.strerror}", file=path) from None
    except UnicodeDecodeError:
        raise OrgagentError("the config is not UTF-8", "save it as UTF-8, as TOML requires", path) from None
    except msgspec.MsgspecError as error:
        raise OrgagentError(str(error), _suggestion(str(error)), path) from None
    return config.overridden(paths=tuple(str(path.parent / Path(name).expanduser()) for name in config.paths))


def _suggestion(error: str) -> str:
    if choices := next((kind for key, kind in _CHOICES.items() if f"$.{key}`" in error), None):
        return f"choose among {', '.join(map(repr, get_args(choices)))}"
    if "Expected `array`, got `str`" in error:
        return 'put it in brackets, as ["this"]'
    unknown = re.search("unknown field `(.*?)`", error)
    return suggestion(unknown[1].lower() if unknown else "", Config.__struct_fields__, "see docs/config.md")
