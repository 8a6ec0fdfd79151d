"""How many tasks will close in the coming days: the forecast for a backlog, which has no end."""

from datetime import date

import msgspec
import numpy as np

from orgagent.forecast.outlook import Outlook
from orgagent.forecast.sampler import EVERYONE, Sampler
from orgagent.forecast.workdays import Floats
from orgagent.plan.agenda_stamps import days_later
from orgagent.plan.task import Task

PERIOD_DAYS = 30
_RANGE = (0.1, 0.5, 0.9)
_MOST_CLOSINGS = 2000  # in one period; it bounds the work


class Closings(msgspec.Struct, frozen=True):
    """The number of tasks closed by a day. It lies in the range in four samples of five."""

    by: date
    low: int
    median: int
    high: int
    is_growing: bool  # tasks have lately come faster than they closed


def backlog_closings(outlook: Outlook) -> Closings | None:
    """Return the count for an open-ended backlog, or None if the scope is a goal with an end."""
    forecaster = outlook.forecaster
    if forecaster.method != "throughput" or not outlook.is_whole:
        return None
    if any(map(_is_goal, outlook.scope)):
        return None
    last_day = days_later(outlook.today, PERIOD_DAYS)
    growth = forecaster.growth
    added_per_closed = growth.added / growth.closed if growth else 0
    counts = closing_counts(forecaster, last_day)
    if added_per_closed < 1:
        # The list runs out, with the tasks that come meanwhile.
        most = round(len(outlook.work) / (1 - added_per_closed))
        counts = np.minimum(counts, most)
        if np.median(counts) == most:
            return None  # it is nearly done, so it has a date
    low, median, high = np.quantile(counts, _RANGE, method="nearest").astype(int).tolist()
    return Closings(last_day, low, median, high, is_growing=added_per_closed > 1)


def _is_goal(root: Task) -> bool:
    """Whether it is a task, has a deadline, or is tagged as a plan or a milestone."""
    while not root.level and len(root.children) == 1:
        root = root.children[0]
    if root.status or root.day("DEADLINE"):
        return True
    return root.has_tag("plan") or root.has_tag("milestone")


def closing_counts(sampler: Sampler, last_day: date) -> Floats:
    """Sample how many tasks close from now to the end of a day, if they never run out."""
    throughput = sampler.throughput
    assert throughput
    rng = np.random.default_rng(sampler.team.settings.seed)
    time_left = sampler.days.end_of(last_day) * sampler.rates[EVERYONE]
    counts = np.zeros(sampler.count)
    for _ in range(_MOST_CLOSINGS):
        time_left -= rng.choice(throughput.gaps, sampler.count, p=throughput.weights)
        in_time = time_left >= 0
        if not in_time.any():
            break
        counts += in_time
    return counts
