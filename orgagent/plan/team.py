"""Who does a task, and how many hours each person has."""

import re
from typing import NamedTuple

from orgagent.plan.calendar import Calendar
from orgagent.plan.forecast_settings import Forecasting
from orgagent.plan.task import PlanFile, Task

ME = ""  # the user, who does whatever names nobody
_TASKJUGGLER_OPTIONS = re.compile(r"\{[^{}]*\}")


class Assignment(NamedTuple):
    people: tuple[str, ...] = (ME,)  # in lower case
    property: str = ""
    written: str = ""


UNASSIGNED = Assignment()


class Team(NamedTuple):
    calendar: Calendar
    settings: Forecasting

    def minutes_a_day(self, person: str) -> float:
        name = person or self.settings.me.casefold()
        hours = (hours for other, hours in self.settings.people.items() if other.casefold() == name)
        return 60 * next(hours, self.calendar.hours_per_day)

    def assignments(self, file: PlanFile) -> dict[Task, Assignment]:
        """Of the headlines that name someone, or inherit a name."""
        return file.derived(
            _assignments, self.settings.assignee_properties, self.settings.me.casefold()
        )

    def people(self, task: Task) -> tuple[str, ...]:
        return self.assignments(task.file).get(task, UNASSIGNED).people


def _assignments(file: PlanFile, names: tuple[str, ...], me: str) -> dict[Task, Assignment]:
    def stated(properties: dict[str, str]) -> Assignment | None:
        for name in names:
            written = properties.get(name.upper(), "")
            text = _TASKJUGGLER_OPTIONS.sub("", written).casefold()
            # TaskJuggler's names hold no spaces, but a person's does.
            parts = (
                text.replace(",", " ").split() if name.upper() == "ALLOCATE" else text.split(",")
            )
            if people := [" ".join(part.split()) for part in parts if part.strip()]:
                return Assignment(
                    tuple(dict.fromkeys(ME if each == me else each for each in people)),
                    name,
                    written,
                )
        return None

    own = (
        {task: stated(task.properties) for task in file.with_property(*map(str.upper, names))}
        if names
        else {}
    )
    own[file.root] = own.get(file.root) or stated(file.settings.properties)
    found: dict[Task, Assignment] = {}
    for task in file.nodes if any(own.values()) else ():
        if assignment := own.get(task) or (found.get(task.parent) if task.parent else None):
            found[task] = assignment
    return found
