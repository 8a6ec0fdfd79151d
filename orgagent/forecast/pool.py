"""Find a forecast's pool: all the work that shares working time with the tasks being forecast."""

import re
from collections.abc import Sequence
from datetime import date

from orgagent.errors import OrgagentError
from orgagent.forecast import pace
from orgagent.forecast.history import History, active_days, history_of, home_of, plans_in
from orgagent.plan.forest import Forest
from orgagent.plan.task import Task
from orgagent.plan.team import Team

_SHARE = re.compile(r"(?P<number>\d{1,3}(?:\.\d{1,6})?|\.\d{1,6}) *(?P<percent>%?)")


def pool_of(
    forest: Forest, scope: Sequence[Task], team: Team, today: date
) -> tuple[list[Task], History]:
    """Return the work that shares its time with the scope, and the history of that work.

    That is the scope's plan, or its own part of the file if that has a history or a SHARE.
    """
    pool = pool_roots(forest, scope, team, today)
    return pool, history_of(forest, pool, team, today)


def pool_roots(forest: Forest, scope: Sequence[Task], team: Team, today: date) -> list[Task]:
    """Return the plans, or the parts of files, whose work shares its time with the scope."""
    is_one_file = len(scope) == 1 and not scope[0].level
    if is_one_file:
        inside = plans_in(scope[0])
        if len(inside) == 1:
            scope = inside
    homes = list(dict.fromkeys(map(home_of, scope)))
    plans = list(dict.fromkeys(task.plan for task in scope))
    if homes != plans:
        has_share = any("SHARE" in home.properties for home in homes)
        if has_share or len(active_days(forest, homes, team, today)) >= pace.FEWEST_DAYS:
            return homes
    return plans


def stated_share(plan: Task) -> float | None:
    """Read the SHARE property, which may be written as 40%, 40 or 0.4."""
    text = plan.inherited("SHARE")
    if not text:
        return None
    if found := _SHARE.fullmatch(text):
        share = float(found["number"])
        if found["percent"] or share > 1:
            share /= 100
        if 0 < share <= 1:
            return share
    cause = f"{text!r} is no SHARE of the time"
    raise OrgagentError(cause, "write it like 40%", plan.file.path, plan.line)
