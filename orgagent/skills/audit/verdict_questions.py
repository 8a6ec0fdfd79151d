"""Ask a model for the verdict on a blocked or failed task, from the task's notes.

A large model sees the plan, and must quote the notes. A small one sees only the task and picks a
word, and the user is shown the note itself in place of the model's reasoning.
"""

from typing import Annotated, Literal, NamedTuple

import msgspec

from orgagent.api import Context, Task
from orgagent.api.plan import SMALLEST_BUDGET, briefing, note_text
from orgagent.api.questions import Example, MultipleChoice
from orgagent.api.text import brief, clip
from orgagent.skills.shared.prompts import check_quote
from orgagent.skills.shared.review_questions import says_dropped

Choice = Literal["retry", "prune", "restructure", "wait"]

_TITLE_TOKENS = 25
_NOTE_TOKENS = 50
_NOTES_SHOWN = 3
_QUOTE_LENGTH = 160


class Opinion(NamedTuple):
    """A model's verdict, with the words of the task that it rests on."""

    verdict: Choice
    quote: str
    reason: str


# The verdict comes last, so that it follows from the rest. A docstring would go to the model.
class _Judgement(msgspec.Struct):
    quote: Annotated[str, msgspec.Meta(max_length=300, description="words from the task's notes")]
    reason: Annotated[str, msgspec.Meta(min_length=5, max_length=300)]
    verdict: Literal[Choice, "unsure"]


# A small model understands these words better than ours.
_VERDICTS: dict[str, Choice] = {
    "retry": "retry",
    "wait": "wait",
    "skip": "prune",
    "rethink": "restructure",
}


def _question(title: str, notes: str) -> str:
    return f"Task: {title}\nNotes: {notes}"


def _example(title: str, notes: str, label: str) -> Example:
    return Example(_question(title, notes), label)


_STANDING = MultipleChoice(
    """\
A task on a to-do list was stopped. Read its notes and advise the owner:
retry: the problem has been solved, or was a temporary glitch, so try again now
wait: what it needs has not come yet, but will
skip: things have changed, and the task is no longer needed
rethink: it is still needed, but this way will never work""",
    (
        _example("Hang the pictures", "had no hooks. bought some yesterday", "retry"),
        _example("Print the badges", "asked HR for the names, nothing yet", "wait"),
        _example("Repair the old tent", "we gave up camping and gave it away", "skip"),
        _example(
            "Ship it by air", "airlines refuse batteries, always. customer needs it", "rethink"
        ),
        _example("Download the map", "connection reset", "retry"),
        _example("Buy a ladder", "the painter brings his own", "skip"),
        _example("Zaun streichen", "geht erst im Frühling", "wait"),
        _example(
            "Ask the uncle for a lift",
            "he has no car any more. have to get there somehow",
            "rethink",
        ),
        _example("Buscar un traductor", "ya no hace falta, todos hablan inglés", "skip"),
        _example("Visit the archive", "closed for works. Later: reopened on the 2nd", "retry"),
        _example("Document the beta API", "that API was removed last sprint", "skip"),
        _example("Send the contract", "mail bounced, typo in the address", "retry"),
        _example("Start the course", "begins in May", "wait"),
        _example(
            "Get it funded by the city", "application rejected, they don't fund sports", "rethink"
        ),
        _example("Reserve a table for the team dinner", "dinner called off", "skip"),
        _example("Acheter le billet", "la borne était en panne ce matin", "retry"),
    ),
    least_probability=0.7,
    stricter={"wait": 0.97},  # it often overlooks that the wait is over
)
_AFTER_OBSTACLE: dict[str, Choice] = {
    "gone": "retry",
    "pending": "wait",
    "permanent": "restructure",
}
# A second look, where the first question leaves it unsure.
_OBSTACLE = MultipleChoice(
    """\
Something stopped a task. Going by the latest of its notes, how does that obstacle stand now?
gone: it is out of the way, what was needed has come, or it was a one-off mishap
pending: it is still there, and will pass with time
permanent: it will never go away""",
    (
        _example("Print the badges", "needed the names from HR. list came this morning", "gone"),
        _example("Print the badges", "asked HR for the names, nothing yet", "pending"),
        _example("Ship it by air", "airlines refuse batteries, always", "permanent"),
        _example("Download the map", "connection reset", "gone"),
        _example("Release 1.4", "tests were red. Later: all passing", "gone"),
        _example("Move in", "keys promised for Monday. Later: put back a week", "pending"),
        _example(
            "Ask the uncle for a lift",
            "he has no car any more. have to get there somehow",
            "permanent",
        ),
        _example("Zaun streichen", "hatte keine Farbe, ist jetzt geliefert", "gone"),
        _example("Start the course", "accepted! begins in May", "pending"),
        _example("Run it on the laptop", "needs 3x the memory that it can take", "permanent"),
        _example("Bake the bread", "fuse blew halfway", "gone"),
        _example("Comprar el billete", "la venta abre la semana que viene", "pending"),
    ),
)


def opinion_on(public: Context, task: Task) -> Opinion | None:
    """Return the model's verdict on a task that has notes, or None if it is unsure or fails."""
    if public.has_small_model:
        return _from_small_model(public, task)
    return _from_large_model(public, task)


def _from_large_model(public: Context, task: Task) -> Opinion | None:
    def check(reply: _Judgement) -> None:
        if reply.verdict != "unsure":
            check_quote(reply.quote, task)

    room = max(public.room(_Judgement), SMALLEST_BUDGET)
    reply = public.ask(task, briefing(public.forest, task, room).text, _Judgement, check)
    if reply is None or reply.verdict == "unsure":
        return None
    return Opinion(reply.verdict, reply.quote, reply.reason)


def _from_small_model(public: Context, task: Task) -> Opinion | None:
    logged = [note_text(entry.text) for entry in task.prose.log if entry.text]
    notes = [*task.prose.paragraphs, *logged][-_NOTES_SHOWN:]
    story = " Later: ".join(clip(note, _NOTE_TOKENS) for note in notes)
    verdict = _small_verdict(public, task, story)
    if verdict is None:
        return None
    quote = brief(notes[-1], _QUOTE_LENGTH)
    return Opinion(verdict, quote, f'its notes say "{quote.rstrip(".")}"')


def _small_verdict(public: Context, task: Task, story: str) -> Choice | None:
    question = _question(clip(task.name, _TITLE_TOKENS), story)
    label = public.choose(task, _STANDING, question, list(_VERDICTS))
    if label == "skip":
        # To cancel live work is the one costly mistake, so it takes a second question.
        return "prune" if says_dropped(public, task, story) else None
    if label:
        return _VERDICTS[label]
    label = public.choose(task, _OBSTACLE, question, list(_AFTER_OBSTACLE))
    return _AFTER_OBSTACLE[label] if label else None
