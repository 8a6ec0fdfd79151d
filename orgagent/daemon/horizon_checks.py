"""Notice when time brings a task into a nearer planning horizon, such as this week.

The daemon reacts when a task that is too large and has no steps enters the nearest horizon.
"""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from orgagent.agent.reactions import Reaction, react
from orgagent.agent.session import Session
from orgagent.daemon.drift_checks import DriftChecks
from orgagent.plan.calendar import horizon_of
from orgagent.plan.durations import is_coarse
from orgagent.plan.events import Event
from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Task
from orgagent.plan.timeline import TimelinePart, timeline

# In seconds. Timers stand still while a laptop sleeps, so none is long, and each look goes by the
# wall clock.
LONGEST_PAUSE = 30.0
_SHORTEST_PAUSE = 0.2

# Of each file that was looked at, the coarse tasks in the shortest horizon.
_NearTasks = dict[PlanFile, list[Task]]


class HorizonChecks:
    """Remembers each task's horizon from look to look. One runs at a time, off the event loop."""

    def __init__(self, report: Callable[[list[Reaction]], None]) -> None:
        self._report = report
        self._horizons: dict[Path, dict[str, str]] = {}  # of the dated tasks, by file and key
        # A part is made anew when its files change and each day, so a known one needs no work.
        self._next_move: dict[TimelinePart, datetime] = {}
        self._drift = DriftChecks()

    def look(self, session: Session, roots: list[Path]) -> float:
        """Check the horizons and the drift, and return the seconds until the next look is due."""
        forest = session.read(roots).forest
        for file, tasks in self._update_horizons(session, forest).items():
            self._react_to_near(session, roots, forest, file, tasks)
        for reaction in self._drift.run(session, roots, forest):
            self._report([reaction])

        soonest = min(self._next_move.values(), default=datetime.max)
        pause = (soonest - session.now()).total_seconds()
        return min(max(pause, _SHORTEST_PAUSE), LONGEST_PAUSE)

    def _react_to_near(
        self, session: Session, roots: list[Path], forest: Forest, file: PlanFile, near: list[Task]
    ) -> None:
        name = f"near {file.path}"
        before = session.journal.kept_value(name)
        # A file that is seen for the first time has no events.
        if before is not None:
            events = [Event("near", task) for task in near if task.key not in before.split(" ")]
            if events:
                self._report(react(session, roots, forest, events))
        keys = " ".join(task.key for task in near)
        if before != keys:
            session.journal.keep(name, keys)

    def _update_horizons(self, session: Session, forest: Forest) -> _NearTasks:
        now = session.now()
        next_move = {}
        near: _NearTasks = {}
        for part in timeline(forest, now, session.config.calendar).parts:
            next_move[part] = self._next_move.get(part, now)
            if next_move[part] <= now:
                next_move[part] = self._update_part(session, part, now, near)
        self._next_move = next_move
        for gone in self._horizons.keys() - forest.files.keys():
            del self._horizons[gone]
        return near

    def _update_part(
        self, session: Session, part: TimelinePart, now: datetime, near: _NearTasks
    ) -> datetime:
        """Count the moves since the last look, add to `near`, and say when the next move comes."""
        calendar = session.config.calendar
        limits = calendar.limits(now)
        before = {file: self._horizons.get(file.path, {}) for file in part.files}
        for file in part.files:
            self._horizons[file.path] = {}
            near[file] = []

        next_move = datetime.max
        for task, due in part.due.items():
            # A task may wait for one in an archive, which is not watched.
            if not task.is_open or task.file not in before:
                continue
            horizon = horizon_of(due, limits)
            self._horizons[task.file.path][task.key] = horizon
            former = before[task.file].get(task.key, horizon)
            if former != horizon:
                session.count("horizon_moves", f"{former} to {horizon}")
            if horizon == calendar.names[0] and is_coarse(task, calendar.hours_per_day):
                near[task.file].append(task)
            # Horizons of whole days move at midnight, when the parts are made anew.
            for name, span in calendar.horizons:
                if span.seconds and due > limits[name]:
                    next_move = min(next_move, due - span)
        return next_move
