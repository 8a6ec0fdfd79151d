"""Cache a result that depends on the date, so that it is reused when the plan is read again."""

from collections.abc import Callable
from datetime import date
from typing import Any, NamedTuple, TypeVar

from orgagent.plan.task import PlanFile

T = TypeVar("T")

# The daemon's own checks ask about today, while a user may be looking at another day.
_DAYS_KEPT = 2


class _Kept(NamedTuple):
    inputs: object
    result: Any


class DayCache:
    """The latest result for each of a few days. Get it with `file.derived(DayCache, name)`."""

    def __init__(self, file: PlanFile, name: str) -> None:
        self._by_day: dict[date, _Kept] = {}

    def result(self, day: date, inputs: object, work_out: Callable[[], T]) -> T:
        """The day's result, which is worked out again only if its `inputs` have changed."""
        kept = self._by_day.get(day)
        if kept is None or kept.inputs != inputs:
            kept = _Kept(inputs, work_out())
            others = [entry for entry in self._by_day.items() if entry[0] != day]
            # The dictionary is replaced and never changed, since threads share it.
            self._by_day = dict([*others, (day, kept)][-_DAYS_KEPT:])
        result: T = kept.result
        return result
