"""The `[forecast]` table of the config."""

from typing import Annotated

import msgspec

Hours = Annotated[float, msgspec.Meta(gt=0, le=24)]
Distance = Annotated[float, msgspec.Meta(gt=0)]


class Forecasting(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    futures: Annotated[int, msgspec.Meta(ge=100, le=100_000)] = 1000
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0
    me: str = ""  # who does the tasks that name nobody
    people: dict[str, Hours] = {}  # hours a day, where they differ from `hours_per_day`
    assignee_properties: tuple[Annotated[str, msgspec.Meta(pattern=r"^\w[\w-]*$")], ...] = (
        "allocate",
        "assignee",
        "assigned",
        "assigned_to",
    )
    schedule_days: Annotated[int, msgspec.Meta(ge=0, le=36_500)] = (
        28  # how far ahead undated tasks are given dates
    )
    drift_levels: tuple[Distance, Distance, Distance] = (
        2.0,
        3.0,
        4.5,
    )  # where small, medium and large begin

    def __post_init__(self) -> None:
        if sorted(self.drift_levels) != list(self.drift_levels):
            raise ValueError("`drift_levels` must rise from small to large")

    def __hash__(self) -> int:
        """What is worked out from a file is kept by the settings, and `people` is a dict."""
        return hash(msgspec.json.encode(self))
