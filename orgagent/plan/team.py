"""Who does a task, and how many hours each person has."""

import re
from typing import NamedTuple

from orgagent.plan.calendar import Calendar
from orgagent.plan.forecast_settings import ForecastSettings
from orgagent.plan.task import PlanFile, Task

ME = ""  # the user, who does whatever names nobody
_TASKJUGGLER_OPTIONS = re.compile(r"\{[^{}]*\}")


class Assignment(NamedTuple):
    """Who does a task, with the property that says so and its value as written."""

    people: tuple[str, ...] = (ME,)  # in lower case
    property: str = ""
    written: str = ""


UNASSIGNED = Assignment()


class Team(NamedTuple):
    """The people who work on a plan, and their working time."""

    calendar: Calendar
    settings: ForecastSettings

    def minutes_a_day(self, person: str) -> float:
        """How long a person works on a working day."""
        name = self.settings.me.casefold() if person == ME else person
        for other, hours in self.settings.people.items():
            if other.casefold() == name:
                return 60 * hours
        return 60 * self.calendar.hours_per_day

    def assignments(self, file: PlanFile) -> dict[Task, Assignment]:
        """The assignment of each headline that names someone, or inherits a name."""
        return file.derived(
            _assignments, self.settings.assignee_properties, self.settings.me.casefold()
        )

    def people(self, task: Task) -> tuple[str, ...]:
        """Who does a task, in lower case. The user is `ME`."""
        return self.assignments(task.file).get(task, UNASSIGNED).people


def _assignments(file: PlanFile, names: tuple[str, ...], me: str) -> dict[Task, Assignment]:
    if not names:
        return {}
    own: dict[Task, Assignment] = {}
    if for_the_file := _stated(file.settings.properties, names, me):
        own[file.root] = for_the_file
    for task in file.with_property(*map(str.upper, names)):
        if assignment := _stated(task.properties, names, me):
            own[task] = assignment
    if not own:
        return {}
    found: dict[Task, Assignment] = {}
    for task in file.nodes:
        if task in own:
            found[task] = own[task]
        elif task.parent in found:
            found[task] = found[task.parent]
    return found


def _stated(properties: dict[str, str], names: tuple[str, ...], me: str) -> Assignment | None:
    """The assignment in the first of the named properties that names anyone."""
    for name in names:
        written = properties.get(name.upper(), "")
        if people := _people_in(name.upper(), written):
            people = [ME if person == me else person for person in people]
            return Assignment(tuple(dict.fromkeys(people)), name, written)
    return None


def _people_in(property_name: str, value: str) -> list[str]:
    text = _TASKJUGGLER_OPTIONS.sub("", value).casefold()
    # TaskJuggler's names hold no spaces, but a person's does.
    if property_name == "ALLOCATE":
        return text.replace(",", " ").split()
    return [" ".join(part.split()) for part in text.split(",") if part.strip()]
