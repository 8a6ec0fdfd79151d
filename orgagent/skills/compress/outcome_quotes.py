"""Have a small model pick the sentence that says how each task ended.

It writes nothing, so the summary can hold no word that the notes do not.
"""

import re
from collections.abc import Sequence
from string import ascii_uppercase

from orgagent.api import Context, Task
from orgagent.api.plan import note_text, outcome
from orgagent.api.questions import Example, MultipleChoice
from orgagent.api.text import clip, sentences
from orgagent.skills.compress.importance import Rank, rank_of_result

_MOST_TASKS = 12  # a summary has room for no more, and each takes a call
_MOST_SENTENCES = 8
_SENTENCE_TOKENS = 40
_NO_SENTENCE = "none"


def _question(heading: str, choices: Sequence[str]) -> str:
    lines = [heading]
    for letter, sentence in zip(ascii_uppercase, choices, strict=False):
        lines.append(f"{letter}. {clip(sentence, _SENTENCE_TOKENS)}")
    return "\n".join(lines)


def _example(heading: str, notes: str, label: str) -> Example:
    return Example(_question(heading, sentences(notes)), label)


_ENDING = MultipleChoice(
    "These are the notes of a closed task. Which sentence tells the final result, or for a "
    "cancelled task the reason? Not a plan, a guess or a side remark. Answer with its letter, or "
    "none.",
    (
        _example(
            "Done: Buy a desk",
            "Perhaps a standing one. Looked for ages. Got a pine desk for 60.",
            "C",
        ),
        _example("Cancelled: Rent a boat", "They want a licence. Rang twice. Oh well.", "A"),
        _example(
            "Done: Fix the export",
            "It crashes on empty rows. Should look at the parser.",
            _NO_SENTENCE,
        ),
        _example("Done: Arzt anrufen", "Termin ist am Montag. Lange Warteschleife.", "A"),
        _example(
            "Done: Speed up the build", "Try caching? Build takes 2 min now. Thanks all.", "B"
        ),
        _example(
            "Cancelled: Paint the shed",
            "Green, I think. Got brushes. Sunny day. It is rotten.",
            "D",
        ),
    ),
    least_probability=0.45,
)
# No question tells a reason from a side remark any better, so the choice itself must be sure.
_REASON = _ENDING._replace(least_probability=0.8)
# Most notes only describe the work, and the model picks one of their sentences all the same.
_HAPPENED = MultipleChoice(
    "Does the sentence report something that has happened or was found, or does it only describe, "
    "ask or plan? Answer happened or other.",
    (
        Example("Got a pine desk for 60.", "happened"),
        Example("It crashes on empty rows.", "other"),
        Example("Use the existing index, and show ten results.", "other"),
        Example("Quatre pneus neufs montés pour 310.", "happened"),
        Example("Build takes 2 min now, down from 9.", "happened"),
        Example("A theme switcher, stored per user and applied on load.", "other"),
        Example("It was a loose cable.", "happened"),
        Example("Should be about 400.", "other"),
        Example("Das Paket ist angekommen.", "happened"),
        Example("Il faut encore choisir la couleur.", "other"),
        Example("In the end we went for the blue one since it is cheaper.", "happened"),
        Example("Write the user guide.", "other"),
    ),
    least_probability=0.7,
)
# A guess or a question is no ending, and nor is one word such as "Pity".
_NO_ENDING = re.compile(
    r"\A(?:maybe|perhaps|probably|hopefully|expect|hoping|thinking|should)\b|\?\Z|\A[!-~]+\Z",
    re.IGNORECASE,
)


def chosen_quotes(public: Context, tasks: Sequence[Task]) -> dict[Task, str]:
    """Return a sentence for each public task whose ending the rules cannot read from a label."""
    unlabelled = list(filter(_is_worth_asking_about, tasks))
    # What was dropped matters most, and then what stands highest in the outline.
    unlabelled.sort(key=lambda task: (task.status == "done", task.level))
    asked = unlabelled[:_MOST_TASKS]
    if asked:
        public.caution("in about one summary in three, a small model misses a result or a reason")
    quotes = public.each(lambda task: _quote(public, task), asked)
    return {task: quote for task, quote in zip(asked, quotes, strict=True) if quote}


def _is_worth_asking_about(task: Task) -> bool:
    """Whether it has no labelled outcome, and a sentence that a summary could show."""
    if not task.is_closed or outcome(task):
        return False
    choices = _sentences(task)
    if task.status != "done":
        return bool(choices)
    return any(rank_of_result(sentence, task) <= Rank.REPORTED for sentence in choices)


def _sentences(task: Task) -> list[str]:
    """The last few sentences of its body and its log, where an ending is likeliest."""
    notes = [*task.prose.paragraphs, *(note_text(entry.text) for entry in task.prose.log)]
    said = [sentence for note in notes for sentence in sentences(note)]
    return [sentence for sentence in said if not _NO_ENDING.search(sentence)][-_MOST_SENTENCES:]


def _quote(public: Context, task: Task) -> str | None:
    choices = _sentences(task)
    by_letter = dict(zip(ascii_uppercase, choices, strict=False))
    is_done = task.status == "done"
    ending = "Done" if is_done else "Cancelled"
    question = _question(f"{ending}: {clip(task.name, _SENTENCE_TOKENS)}", choices)
    label = public.choose(
        task, _ENDING if is_done else _REASON, question, [*by_letter, _NO_SENTENCE]
    )
    quote = by_letter.get(label or _NO_SENTENCE)
    if quote and is_done and not _reports_an_event(public, task, quote):
        return None
    return quote


def _reports_an_event(public: Context, task: Task, sentence: str) -> bool:
    text = clip(sentence, _SENTENCE_TOKENS)
    return public.choose(task, _HAPPENED, text, ("happened", "other")) == "happened"
