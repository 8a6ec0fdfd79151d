"""Suggest headings, a date and any duplicate for each inbox entry, and propose to refile it."""

from collections.abc import Sequence
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from orgagent.api import (
    AnyOperation,
    Move,
    Proposal,
    SetDate,
    SetProperty,
    SetTags,
    propose,
    ref,
)
from orgagent.filing.dates import NamedDay, named_day
from orgagent.filing.duplicates import DuplicateFinder
from orgagent.filing.profiles import profile_of
from orgagent.plan.forest import Forest
from orgagent.plan.inbox import INBOX_TAGS
from orgagent.plan.task import Task

if TYPE_CHECKING:  # it needs NumPy, and `orgagent --help` imports every command
    from orgagent.filing.places import PlaceFinder, Suggestion

PLACES_OFFERED = 3


class Advice(NamedTuple):
    """All that is offered for one capture."""

    capture: Task
    places: "list[Suggestion]"  # best first
    duplicate: Task | None
    day: NamedDay | None


class Adviser:
    """Gives advice on the captures of a forest. The other headlines are indexed on first use."""

    def __init__(self, forest: Forest, captures: Sequence[Task], today: date) -> None:
        self._forest = forest
        self._captures = captures
        self._today = today

    @cached_property
    def _finder(self) -> "PlaceFinder":
        from orgagent.filing.places import PlaceFinder

        return PlaceFinder(self._forest, self._captures)

    @cached_property
    def _duplicates(self) -> DuplicateFinder:
        return DuplicateFinder(self._forest)

    def advise(self, capture: Task) -> Advice:
        """The places, the duplicate and the date for one of the captures."""
        day = self._day_named_in(capture)
        duplicate = self._duplicates.original_of(capture, day.words if day else "")
        ranked = self._finder.suggest(capture, PLACES_OFFERED + 1)
        # A task is no subtask of its own copy.
        places = [each for each in ranked if each.place is not duplicate or each.place.tasks_below]
        offered = [_with_warning(each, capture, day) for each in places[:PLACES_OFFERED]]
        return Advice(capture, offered, duplicate, day)

    def _day_named_in(self, capture: Task) -> NamedDay | None:
        if capture.planning or not capture.status:
            return None
        stamped = profile_of(capture).day
        written = min(date.fromordinal(stamped), self._today) if stamped else self._today
        return named_day(capture.name, "; ".join(capture.prose.paragraphs), written)


def _with_warning(suggestion: "Suggestion", capture: Task, day: NamedDay | None) -> "Suggestion":
    """A capture goes last, so in an ordered list it waits for all the rest, and hurries them."""
    place = suggestion.place
    if not (capture.is_open and place.open_below and place.flag("ORDERED")):
        return suggestion
    reason = f"{suggestion.reason}; but it is ordered, so this would wait for all of it"
    if capture.day("DEADLINE") or (day and day.which == "DEADLINE"):
        return suggestion._replace(reason=f"{reason}, and make it all due as soon", is_guess=True)
    return suggestion._replace(reason=reason)


def place_name(place: Task) -> str:
    """A heading as `org-refile` offers it: its file and its outline path."""
    return "/".join([place.file.path.name, *place.path])


def filing(capture: Task, place: Task, day: NamedDay | None, why: str = "") -> Proposal:
    """Propose to move a capture under a heading, and to give it the day that it names."""
    target = ref(capture, "subtree")
    operations: list[AnyOperation] = [Move(target, ref(place, "nothing"))]
    # A move keeps what an entry inherited. These would keep it in the inbox in all but place.
    marks = tuple(tag for tag in capture.all_tags if tag.lower() in INBOX_TAGS)
    if marks:
        operations.append(SetTags(target, remove=marks))
    if "CATEGORY" not in capture.properties:
        operations.append(SetProperty(target, "CATEGORY", None))

    reason = f"under {place_name(place)}"
    if why:
        reason += f" ({why})"
    if day:
        operations.append(SetDate(target, day.which, day.day, day.start))
        reason += f", {day.which.lower()} {day.day}"
        if day.start is not None:
            reason += f" {day.start:%H:%M}"
    return propose("file", capture, reason, operations, basis=place_name(place), skill="inbox")
