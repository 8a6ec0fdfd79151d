"""Define the result of `inbox`: each captured entry, with the headings it could be filed under."""

from datetime import date, time
from typing import Any

import msgspec

from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import Named, naming
from orgagent.commands.shared.changes import Changes
from orgagent.filing.advice import Advice, place_name

_ITEMS_SHOWN = 20


class SuggestedPlace(Named):
    """A heading under which a capture could go. A file's top level has the line 0."""

    path: str
    reason: str


class SuggestedDate(msgspec.Struct):
    """The day that a capture's text names."""

    which: str  # SCHEDULED or DEADLINE
    day: date
    words: str
    start: time | None  # the time of day, if it names one


class InboxItem(Named):
    """A capture, and what is offered for it."""

    places: list[SuggestedPlace]
    duplicate: Named | None
    date: SuggestedDate | None

    def show_advice(self, out: Display) -> None:
        """Write the lines that go under the capture's own."""
        if original := self.duplicate:
            out.line(("yellow", "  It may repeat "), *original.heading(out))
        if named := self.date:
            day = f"{named.day:%A} {named.day.day} {named.day:%B %Y}"
            if named.start is not None:
                day += f" at {named.start:%H:%M}"
            out.line(f"  {named.which.capitalize()}: {day}", ("dim", f'  from "{named.words}"'))
        for number, place in enumerate(self.places, start=1):
            out.line(("bold", f"  {number} "), place.path, ("dim", f"  {place.reason}"))
        if not self.places:
            out.line(("dim", "  There is no heading outside the inbox to file it under."))


def inbox_item(advice: Advice) -> InboxItem:
    """The advice on a capture, as results carry it."""
    places = [
        SuggestedPlace(*naming(each.place), place_name(each.place), each.reason)
        for each in advice.places
    ]
    return InboxItem(
        *naming(advice.capture),
        places=places,
        duplicate=Named(*naming(advice.duplicate)) if advice.duplicate else None,
        date=SuggestedDate(*advice.day) if advice.day else None,
    )


class Inbox(Changes):
    """The captures, and the proposals that file each in its first place."""

    items: list[InboxItem] = []

    def show(self, out: Display, request: Any) -> None:
        if self.diff is not None or self.applied:
            super().show(out, request)
            return
        if not self.items:
            out.line("The inbox is empty.")
            return
        shown = self.items if request.all else self.items[:_ITEMS_SHOWN]
        for item in shown:
            out.line(*item.heading(out))
            item.show_advice(out)
        if hidden := len(self.items) - len(shown):
            out.line(("dim", f"and {hidden:,} more: --all shows them"))
        out.gap()
        self.show_outcome(out, request)
