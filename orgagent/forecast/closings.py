"""Forecast how many tasks will close in the coming days, for a backlog with no finish date."""

import math
from datetime import date

import msgspec
import numpy as np

from orgagent.forecast import throughput
from orgagent.forecast.outlook import Outlook
from orgagent.forecast.sampler import Growth
from orgagent.forecast.workdays import Floats
from orgagent.plan.agenda_stamps import days_later
from orgagent.plan.task import Task

PERIOD_DAYS = 30
RANGE = (0.1, 0.5, 0.9)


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
    counts = closing_counts(outlook, last_day)
    if np.median(counts) * (1 - added_per_closed) >= len(outlook.work):
        return None  # it is nearly done, even with the tasks that come meanwhile, so it has a date
    low, median, high = np.quantile(counts, RANGE, method="nearest").astype(int).tolist()
    is_growing = growth is not None and _is_clear(growth) and not forecaster.dormant_since
    return Closings(last_day, low, median, high, is_growing)


def _is_clear(growth: Growth) -> bool:
    """Whether more tasks came than closed, by more than the standard deviation of pure chance."""
    return growth.added - growth.closed > math.sqrt(growth.added + growth.closed)


def _is_goal(root: Task) -> bool:
    """Whether it is a task, has a deadline, or is tagged as a plan or a milestone."""
    while not root.level and len(root.children) == 1:
        root = root.children[0]
    if root.status or root.day("DEADLINE"):
        return True
    return root.has_tag("plan") or root.has_tag("milestone")


def closing_counts(outlook: Outlook, last_day: date) -> Floats:
    """Sample how many tasks close from now to the end of a day."""
    forecaster = outlook.forecaster
    assert forecaster.throughput
    scores = np.random.default_rng(outlook.team.settings.seed).standard_normal(forecaster.count)
    days = forecaster.days.end_of(last_day) * forecaster.share_of_rate
    counts = forecaster.throughput.counts_in(days, scores, throughput.FITTED)
    return counts if gets_new_tasks(outlook) else np.minimum(counts, len(outlook.work))


def gets_new_tasks(outlook: Outlook) -> bool:
    """Whether tasks are known to be added, so that more can close than are open."""
    return bool(outlook.forecaster.growth) or any(record.added for record in outlook.history.own)
