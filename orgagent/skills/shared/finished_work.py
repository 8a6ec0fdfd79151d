"""Work out which finished tasks a summary covers, who wrote it, and if they may be archived."""

import re
from collections.abc import Sequence

from orgagent.api import Actor, Context, Forest, Refused, Task
from orgagent.api.plan import Note, archive_location, why_it_must_stay
from orgagent.api.text import digest, fill, words_of

_DIGEST_LENGTH = 6
_SIGNATURE_LENGTH = 4
_DIGEST = re.compile(r"[0-9a-f]{6}")
_COUNTS = re.compile(r"Summary: \d+ [^.]*\.\s*")


def finished_children(context: Context, host: Task) -> list[Task]:
    """Return the children that a summary in `host` is about."""
    return [child for child in context.forest.active_children(host) if child.is_finished]


def summary_source(children: Sequence[Task]) -> str:
    """Return the digest that a summary carries. When it differs, the summary is out of date."""
    return digest(*(child.subtree_fingerprint for child in children), length=_DIGEST_LENGTH)


def is_current(note: Note, children: Sequence[Task]) -> bool:
    """Whether a summary was made from the children as they are now."""
    return note.source.partition("-")[0] == summary_source(children)


def signed_source(children: Sequence[Task], author: Actor, items: Sequence[str]) -> str:
    """Return the source for a new summary: the digest of its tasks, and who wrote it."""
    text = " ".join(line for item in items for line in fill(item))  # as it will be written
    signature = _rules_signature(text) if author == "rule" else author
    return f"{summary_source(children)}-{signature}"


def author_of(note: Note) -> Actor:
    """Say who wrote a summary. "user" stands for a person or for their agent."""
    if note.edited:
        return "user"
    tasks_digest, _, signature = note.source.partition("-")
    if signature == "model":
        return "model"
    if signature:
        return "rule" if signature == _rules_signature(note.text) else "user"
    # Older blocks are unsigned. After the counts, the rules wrote a list, and a model prose.
    counts = _COUNTS.match(note.text)
    if not counts or not _DIGEST.fullmatch(tasks_digest):
        return "user"
    rest = note.text[counts.end() :]
    return "rule" if not rest or rest.startswith("- ") else "model"


def _rules_signature(text: str) -> str:
    """It depends on the words, so an agent that copies the first line of a block does not sign."""
    return digest("rule", *words_of(text), length=_SIGNATURE_LENGTH)


def is_in_archive(task: Task) -> bool:
    """Whether the task's file is itself an archive."""
    return task.file.path.name.endswith("_archive")


def why_not_archived(forest: Forest, task: Task) -> str | None:
    """Say what keeps a task from going to its archive, if anything does."""
    try:
        forest.archive(task.file, archive_location(task))
        return why_it_must_stay(forest, task)
    except Refused as error:
        return f"{error.cause}; {error.hint}"
