"""Move tasks between horizons as time passes, react when a coarse one comes near, and check for drift."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from orgagent.agent.reactions import Reaction, react
from orgagent.agent.session import Session
from orgagent.daemon.drift_checks import DriftChecks
from orgagent.plan.calendar import horizon_of
from orgagent.plan.durations import is_coarse
from orgagent.plan.events import Event
from orgagent.plan.task import PlanFile, Task
from orgagent.plan.timeline import TimelinePart, timeline

# Timers stand still while a laptop sleeps, so none is long, and each look goes by the wall clock.
LONGEST_PAUSE = 30.0
_SHORTEST_PAUSE = 0.2


class HorizonChecks:
    """One look runs at a time, away from the owner's thread."""

    def __init__(self, report: Callable[[list[Reaction]], None]) -> None:
        self._report = report
        self._horizons: dict[Path, dict[str, str]] = {}  # of the dated tasks, by key
        self._next_move: dict[TimelinePart, datetime] = {}
        self._drift = DriftChecks()

    def look(self, session: Session, roots: list[Path]) -> float:
        """Return the seconds until the next look is due."""
        forest, now, calendar = session.read(roots).forest, session.now(), session.config.calendar
        known, self._next_move = self._next_move, {}
        near: dict[PlanFile, list[Task]] = {}
        for part in timeline(forest, now, calendar).parts:
            if known.get(part, now) > now:
                self._next_move[part] = known[part]
            else:
                self._next_move[part] = self._place(session, part, now, near)
        self._horizons = {
            path: self._horizons[path] for path in self._horizons if path in forest.files
        }
        for file, tasks in near.items():
            name, keys = f"near {file.path}", " ".join(task.key for task in tasks)
            # A file that is seen for the first time has no events.
            before = session.journal.recalled(name)
            if before is not None and (
                new := [task for task in tasks if task.key not in before.split(" ")]
            ):
                self._report(react(session, roots, forest, [Event("near", task) for task in new]))
            if before != keys:
                session.journal.keep(name, keys)
        for reaction in self._drift.run(session, roots, forest):
            self._report([reaction])
        soonest = min(self._next_move.values(), default=datetime.max)
        return min(max((soonest - session.now()).total_seconds(), _SHORTEST_PAUSE), LONGEST_PAUSE)

    def _place(
        self, session: Session, part: TimelinePart, now: datetime, near: dict[PlanFile, list[Task]]
    ) -> datetime:
        """Count the moves since the last look, and return when the next one comes. Each day has new parts."""
        calendar = session.config.calendar
        limits = calendar.limits(now)
        placed: dict[Path, dict[str, str]] = {file.path: {} for file in part.files}
        near |= {file: [] for file in part.files}
        soonest = datetime.max
        for task, due in part.due.items():
            if task.is_open:
                name = placed[task.file.path][task.key] = horizon_of(due, limits)
                if (was := self._horizons.get(task.file.path, {}).get(task.key, name)) != name:
                    session.count("horizon_moves", f"{was} to {name}")
                if name == calendar.names[0] and is_coarse(task, calendar.hours_per_day):
                    near[task.file].append(task)
                for horizon, span in calendar.horizons:
                    if span.seconds and due > limits[horizon]:
                        soonest = min(soonest, due - span)
        self._horizons |= placed
        return soonest
