"""Check whether a watched plan has drifted from its forecast: daily, and at each milestone."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import NamedTuple

from orgagent.agent.reactions import Reaction, react
from orgagent.agent.runner import new_context
from orgagent.agent.session import Session
from orgagent.api import Context
from orgagent.errors import Busy, OrgagentError, Stale
from orgagent.forecast.baselines import LEVELS
from orgagent.plan.events import Event
from orgagent.plan.forest import Forest
from orgagent.plan.task import Task
from orgagent.skills.audit.baselines import CHECKS_WANTED, BaselineStore, save


class _Occasion(NamedTuple):
    """All that can make a check due. While it stays the same, no file is looked at."""

    day: date
    wanted: str | None  # changes when a milestone is reached
    files: frozenset[Path]


class DriftChecks:
    """Checks only plans that have been audited, so starting on ten years of notes does nothing."""

    def __init__(self) -> None:
        self._last: _Occasion | None = None

    def run(self, session: Session, roots: list[Path], forest: Forest) -> Iterator[Reaction]:
        """Check the plans that are due, and yield the reaction to each new drift."""
        context = new_context(session, forest, forest.roots)
        occasion = _Occasion(context.today, context.kept(CHECKS_WANTED), frozenset(forest.files))
        if occasion == self._last:
            return
        for file in forest.files.values():
            store = BaselineStore(context, file)
            for plan in _due_plans(store, context.today):
                try:
                    yield from _check(session, roots, context, store, plan)
                except (Busy, Stale):
                    return  # the next look tries again
                save(context, [store])
        self._last = occasion


def _due_plans(store: BaselineStore, today: date) -> list[Task]:
    return [
        plan
        for plan, watch in store.watches.items()
        if watch.wanted or (watch.source and watch.checked != today)
    ]


def _check(
    session: Session, roots: list[Path], context: Context, store: BaselineStore, plan: Task
) -> list[Reaction]:
    watch = store.watch(plan)
    reactions = []
    if plan.open_below and context.forest.is_active(plan):
        if store.baselines(plan):
            from orgagent.skills.drift import check

            with suppress(OrgagentError):  # such as an unreadable SHARE, which `drift` reports
                check(context, store, plan)
        # Each level is reported once, until the drift has gone altogether.
        if LEVELS.index(watch.level) > LEVELS.index(watch.told):
            reactions = react(session, roots, context.forest, [Event("drift", plan)])
            watch.told = watch.level
        elif watch.level == "none":
            watch.told = "none"
        if watch.wanted:
            store.record(plan)
    watch.wanted = False
    watch.checked = context.today
    return reactions
