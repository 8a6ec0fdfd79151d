"""Have a small model pick the sentence that says how each task ended.

It writes nothing, so the summary can hold no word that the notes do not.
"""

from collections.abc import Sequence
from string import ascii_uppercase

from orgagent.api import Context, Task
from orgagent.api.plan import note_text, outcome
from orgagent.api.questions import Example, MultipleChoice
from orgagent.api.text import clip, sentences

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
    least_probability=0.7,  # no quote is better than a side remark
)


def chosen_quotes(public: Context, tasks: Sequence[Task]) -> dict[Task, str]:
    """Return a sentence for each public task whose ending the rules cannot read from a label."""
    unlabelled = [
        task for task in tasks if task.is_closed and _sentences(task) and not outcome(task)
    ]
    # What was dropped matters most, and then what stands highest in the outline.
    unlabelled.sort(key=lambda task: (task.status == "done", task.level))
    asked = unlabelled[:_MOST_TASKS]
    if asked:
        public.caution("in about one summary in four, a small model misses a result or a reason")
    quotes = public.each(lambda task: _quote(public, task), asked)
    return {task: quote for task, quote in zip(asked, quotes, strict=True) if quote}


def _sentences(task: Task) -> list[str]:
    """The last few sentences of its body and its log, where an ending is likeliest."""
    notes = [*task.prose.paragraphs, *(note_text(entry.text) for entry in task.prose.log)]
    return [sentence for note in notes for sentence in sentences(note)][-_MOST_SENTENCES:]


def _quote(public: Context, task: Task) -> str | None:
    choices = _sentences(task)
    by_letter = dict(zip(ascii_uppercase, choices, strict=False))
    ending = "Done" if task.status == "done" else "Cancelled"
    question = _question(f"{ending}: {clip(task.name, _SENTENCE_TOKENS)}", choices)
    label = public.choose(task, _ENDING, question, [*by_letter, _NO_SENTENCE])
    return by_letter.get(label or _NO_SENTENCE)
