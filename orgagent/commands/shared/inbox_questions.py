"""The question that `inbox` and `week` ask about each captured entry: where to file it."""

from datetime import date
from functools import partial

from orgagent.api import Task
from orgagent.commands.render.display import Display
from orgagent.commands.render.inbox_result import inbox_item
from orgagent.commands.shared.base import Selection
from orgagent.commands.shared.guided import GuidedChoice, GuidedItem, GuidedQuestion, item_id
from orgagent.commands.shared.task_choices import closing_choices, new_state
from orgagent.filing.advice import PLACES_OFFERED, Advice, Adviser, filing
from orgagent.filing.dates import NamedDay
from orgagent.plan.inbox import captures

_TEXT_SHOWN = 3  # paragraphs
_TEXT_WIDTH = 200


def selected_captures(selection: Selection) -> list[Task]:
    """The captures that fit --task and --match."""
    return list(filter(selection.includes, captures(selection.forest)))


def adviser_for(selection: Selection, today: date) -> Adviser:
    """An adviser on all captures, since those that were not selected are no places either."""
    return Adviser(selection.forest, captures(selection.forest), today)


def inbox_items(today: date, selection: Selection) -> list[GuidedItem]:
    """One item for each capture."""
    adviser = adviser_for(selection, today)

    def question(capture: Task) -> GuidedQuestion:
        advice = adviser.advise(capture)
        return GuidedQuestion(partial(_show, advice), _choices(advice), capture)

    return [
        GuidedItem(item_id(each), partial(question, each)) for each in selected_captures(selection)
    ]


def _show(advice: Advice, out: Display) -> None:
    item = inbox_item(advice)
    out.line(*item.heading(out))
    for paragraph in advice.capture.prose.paragraphs[:_TEXT_SHOWN]:
        out.line("    ", ("dim", paragraph[:_TEXT_WIDTH]))
    item.show_advice(out)


def _choices(advice: Advice) -> list[GuidedChoice]:
    capture = advice.capture
    choices = _numbered(advice, 1, "file it there", advice.day)
    if advice.day:
        choices += _numbered(advice, PLACES_OFFERED + 1, "the same with no date", None)
    choices.append(
        GuidedChoice("o", "other place", with_heading=partial(filing, capture, day=advice.day))
    )

    closing = {choice.key: choice for choice in closing_choices(capture)}
    closing.pop("s", None)  # it would stay in the inbox
    original = advice.duplicate
    if original and "x" in closing:
        reason = f"It repeats {original.label(capture)}."
        closing["x"] = new_state(capture, "x", "cancel as a duplicate", "cancelled", reason)
    return [*choices, *closing.values()]


def _numbered(advice: Advice, first: int, label: str, day: NamedDay | None) -> list[GuidedChoice]:
    """One digit for each place, counting from `first`."""
    last = first + len(advice.places) - 1
    shown_as = f"{first}-{last}" if last > first else ""
    return [
        GuidedChoice(str(number), label, filing(advice.capture, each.place, day), shown_as=shown_as)
        for number, each in enumerate(advice.places, start=first)
    ]
