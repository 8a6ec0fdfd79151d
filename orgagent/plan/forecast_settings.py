"""The `[forecast]` table of the config."""

from typing import Annotated

import msgspec

Hours = Annotated[float, msgspec.Meta(gt=0, le=24)]
Distance = Annotated[float, msgspec.Meta(gt=0)]
PropertyName = Annotated[str, msgspec.Meta(pattern=r"^\w[\w-]*$")]


class ForecastSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How work is simulated and who does it. The field names are the config's keys."""

    futures: Annotated[int, msgspec.Meta(ge=100, le=100_000)] = 1000  # Monte Carlo samples
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0
    me: str = ""  # who does the tasks that name nobody
    people: dict[str, Hours] = {}  # hours a day, where they differ from `hours_per_day`
    assignee_properties: tuple[PropertyName, ...] = (
        "allocate",
        "assignee",
        "assigned",
        "assigned_to",
    )
    # How far ahead undated tasks are given dates.
    schedule_days: Annotated[int, msgspec.Meta(ge=0, le=36_500)] = 28
    # Where small, medium and large drift begin.
    drift_levels: tuple[Distance, Distance, Distance] = (2.0, 3.0, 4.5)

    def __post_init__(self) -> None:
        if sorted(self.drift_levels) != list(self.drift_levels):
            raise ValueError("`drift_levels` must rise from small to large")

    def __hash__(self) -> int:
        """The settings are a key of cached results, but `people` is a dict and has no hash."""
        return hash(msgspec.json.encode(self))
