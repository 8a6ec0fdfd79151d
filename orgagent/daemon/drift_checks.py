"""Check each watched plan for drift once a day, and when one of its milestones is reached."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from pathlib import Path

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


class DriftChecks:
    """Only plans that have been audited are checked, so starting on ten years of notes does nothing."""

    def __init__(self) -> None:
        self._last: tuple[date, str | None, frozenset[Path]] | None = None

    def run(self, session: Session, roots: list[Path], forest: Forest) -> Iterator[Reaction]:
        context = new_context(session, forest, forest.roots)
        occasion = context.today, context.kept(CHECKS_WANTED), frozenset(forest.files)
        if occasion == self._last:
            return
        for file in forest.files.values():
            ledger = BaselineStore(context, file)
            due = [
                plan
                for plan, watch in ledger.watches.items()
                if watch.wanted or (watch.source and watch.checked != context.today)
            ]
            for plan in due:
                try:
                    yield from _check(session, roots, context, ledger, plan)
                except (Busy, Stale):
                    return  # the next look tries again
                save(context, [ledger])
        self._last = occasion


def _check(
    session: Session, roots: list[Path], context: Context, ledger: BaselineStore, plan: Task
) -> list[Reaction]:
    watch, reactions = ledger.watch(plan), []
    if plan.open_below and context.forest.is_active(plan):
        if ledger.baselines(plan):
            from orgagent.skills.drift import check

            with suppress(OrgagentError):  # such as an unreadable SHARE, which `drift` reports
                check(context, ledger, plan)
        # Each level is reported once, until the drift has gone altogether.
        if LEVELS.index(watch.level) > LEVELS.index(watch.told):
            reactions = react(session, roots, context.forest, [Event("drift", plan)])
        watch.told = (
            "none" if watch.level == "none" else max(watch.told, watch.level, key=LEVELS.index)
        )
        if watch.wanted:
            ledger.record(plan)
    watch.wanted, watch.checked = False, context.today
    return reactions
