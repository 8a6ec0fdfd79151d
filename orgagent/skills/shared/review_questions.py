"""Ask a model short questions for a plan review, such as whether a task is still needed.

A wrong finding costs more than a missed one, so each finding takes two answers that agree.
"""

import re

from orgagent.api import Context, Task
from orgagent.api.questions import Example, Lead, MultipleChoice
from orgagent.api.text import STAMP, clip

_TITLE_TOKENS = 40


def _with_note(title: str, note: str) -> str:
    return f"Task: {title}\nNote: {note}"


def _noted(title: str, note: str, label: str) -> Example:
    return Example(_with_note(title, note), label)


# Its "done" is too often wrong to act on, but it keeps finished work from passing for dropped.
_STANDING = MultipleChoice(
    """\
A task on a to-do list has a note. What does the note say of the task?
open: it describes the work, a problem or a delay; the task is still to do
done: the whole task has been carried out
dropped: the task is no longer needed""",
    (
        _noted("Repair the old tent", "we gave up camping and gave it away", "dropped"),
        _noted("Add a dark theme", "The colours are hard-coded now. Should use variables.", "open"),
        _noted("Phone the vet", "rang them, appointment is on Monday", "done"),
        _noted("Run the trial", "There is no machine free for it yet.", "open"),
        _noted("Remove the old importer", "It is not used any more.", "open"),
        _noted("Buy a ladder", "the painter brings his own", "dropped"),
        _noted(
            "Fix the crash on exit",
            "It already happened twice. Does not work on Windows either.",
            "open",
        ),
        _noted("Cache the thumbnails", "Tried it, no gain. Not worth the trouble.", "dropped"),
        _noted("Support tabs", "Works for spaces, tabs are still missing.", "open"),
        _noted("Tidy the logging", "Use the standard library instead of our own code.", "open"),
        _noted("Buscar un traductor", "ya no hace falta, todos hablan inglés", "dropped"),
        _noted("Escape the file names", "Went in with the last release, works fine now.", "done"),
        _noted("Offline mode", "Nice to have, but not urgent. Maybe later.", "open"),
        _noted(
            "Ask the uncle for a lift", "he has no car any more. have to get there somehow", "open"
        ),
        _noted("Export to CSV", "Users can save any table as a file.", "open"),
    ),
    least_probability=0.9,
)


def _with_news(news: str, title: str) -> str:
    return f"News: {news}\nTask: {title}"


def _after(news: str, title: str, label: str) -> Example:
    return Example(_with_news(news, title), label)


_STILL_NEEDED = MultipleChoice(
    "Some work has finished, and there is news of it. Is this other task still needed? "
    "Answer no only if the news makes it pointless.",
    (
        _after("The hall comes with a sound system.", "Rent a sound system", "no"),
        _after("We chose Postgres.", "Back up the Postgres database", "yes"),
        _after("The parser now reads tables.", "Export tables to CSV", "yes"),
        _after("We dropped Windows support.", "Fix the Windows installer", "no"),
        _after("Tiles are ordered and come on Friday.", "Lay the tiles", "yes"),
        _after("Fixed a crash in the search box.", "Make search faster", "yes"),
        _after("Going by train, not by car.", "Get the car ready for the trip", "no"),
    ),
    least_probability=0.9,
)


def _side_by_side(first: str, second: str) -> str:
    return f"A: {first}\nB: {second}"


def _pair(first: str, second: str, label: str) -> Example:
    return Example(_side_by_side(first, second), label)


_SAME_WORK = MultipleChoice(
    "Two items were written on one to-do list at different times. Do they ask for the same piece "
    "of work, perhaps in other words or in more detail? Answer same or different.",
    (
        _pair("Fix the login timeout", "Login times out after a minute", "same"),
        _pair("Export to PDF", "Export to CSV", "different"),
        _pair("Anna wants a manual for plugin authors", "Document the plugin API", "same"),
        _pair("Write the parser", "Test the parser", "different"),
        _pair("Insure the boat, also for the winter", "get quotes and buy boat insurance", "same"),
        _pair("Cache search results", "Sort search results by date", "different"),
        _pair("Mailer logging", "add logging to App::Mailer (errors at least)", "same"),
        _pair("Improve the settings page", "Settings page crashes on save", "different"),
        _pair(
            "Make the error messages friendlier",
            "Reword confusing error messages in the client",
            "same",
        ),
        _pair("Add a user list", "Delete a user from the list", "different"),
        _pair("Steuererklärung abgeben", "Abgabe der Steuererklärung (Elster)", "same"),
        _pair("Tests for the mailer", "Tests for the job queue", "different"),
    ),
    least_probability=0.65,
)


def says_dropped(public: Context, task: Task, note: str) -> bool:
    """Whether the model is sure that a note says that the task is no longer needed."""
    question = _with_note(_title(task), note)
    return public.choose(task, _STANDING, question, ("open", "done", "dropped")) == "dropped"


def makes_it_unnecessary(public: Context, lead: Lead) -> bool:
    """Whether a task's own note, or another's outcome, says that the task is no longer needed."""
    if not says_dropped(public, lead.task, lead.words):
        return False
    question = _with_news(lead.words, _title(lead.task))
    return public.choose(lead.task, _STILL_NEEDED, question, ("yes", "no")) == "no"


def is_same_work(public: Context, lead: Lead) -> bool:
    """Whether two titles name one piece of work, whichever of them the model reads first."""
    titles = [
        _title(task) for task in sorted((lead.task, lead.source), key=lambda task: task.index)
    ]
    for first, second in (titles, reversed(titles)):
        question = _side_by_side(first, second)
        if public.choose(lead.task, _SAME_WORK, question, ("same", "different")) != "same":
            return False
    return True


def _title(task: Task) -> str:
    return clip(re.sub(STAMP, "", task.name).strip(), _TITLE_TOKENS)
