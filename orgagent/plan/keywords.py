"""Choose the TODO keyword for a status, or the one that a repeating task returns to."""

from typing import NamedTuple

from orgagent.errors import Refused
from orgagent.org.settings import Keyword, Settings, read_keywords
from orgagent.plan.status import Status, keyword_status
from orgagent.plan.task import Task

_TAG_FOR: dict[Status, str] = {"cancelled": "cancelled", "failed": "failed", "waiting": "blocked"}


class Spelling(NamedTuple):
    """How a status is written on a headline."""

    keyword: Keyword
    tag: str | None = None  # carries the status where no keyword does


def spelling(task: Task, status: Status, keep: bool = False) -> Spelling:
    """How to write a status with a keyword that the user's Emacs knows.

    The task's own sequence comes first. With `keep`, its keyword stays if that will do.
    """
    settings = task.file.settings
    closing = status in ("done", "cancelled")

    def first(words: list[Keyword], *meanings: Status) -> Keyword | None:
        for word in words:
            if keyword_status(word, task.file.vocabulary.statuses) in meanings:
                return word
        return None

    current = settings.keywords.get(task.keyword or "")
    sequence = read_keywords((_sequence_of(settings, task.keyword),))
    anywhere = [word for word in settings.writable_keywords.values() if word.done == closing]
    own = [word for word in anywhere if word.name in sequence]
    if keep and current in own:
        own.insert(0, current)
    if exact := first(own, status):
        return Spelling(exact)
    # Of a sequence's done keywords, only the first is Org's word for "done", whatever its name.
    if status == "done" and (finished := first(own[:1], "closed")):
        return Spelling(finished)
    if status in ("open", "active") and (unfinished := first(own, "open", "active")):
        return Spelling(unfinished)
    if exact := first(anywhere, status):
        return Spelling(exact)

    # No keyword has that meaning, so a tag carries it, beside a keyword that says nothing more.
    if current and not current.done and not closing and status in _TAG_FOR:
        return Spelling(current, _TAG_FOR[status])
    if closing:
        neutral = first(own, "done") or first(own[:1], "closed")
        neutral = neutral or first(anywhere, "done") or first(anywhere, "closed")
    else:
        neutral = first(own + anywhere, "open", "active")
    if not neutral or status == "someday":
        cause = f"this file has no keyword for a task that is {status}"
        raise Refused(cause, "add one to its keywords", task.file.path, task.line)
    return Spelling(neutral, _TAG_FOR.get(status))


def keyword_after_repeat(settings: Settings, before: str | None, stated: str | None) -> str | None:
    """The keyword for a repeating task's next round. `stated` is its REPEAT_TO_STATE."""
    wanted = stated or settings.defaults.todo_repeat_to_state
    if isinstance(wanted, str) and wanted in settings.keywords:
        return wanted
    if wanted is True or before is None:
        return before
    sequence = _sequence_of(settings, before)
    declares_own = any(settings.first(name) for name in ("TYP_TODO", "TODO", "SEQ_TODO"))
    types = settings.lines.get("TYP_TODO", ()) if declares_own else settings.defaults.type_keywords
    if sequence in types:  # such keywords name who does it, and are no stages
        return before
    return next(iter(read_keywords((sequence,))), "TODO")


def _sequence_of(settings: Settings, keyword: str | None) -> str:
    """The first sequence that holds a keyword, as it is declared; empty if none does."""
    for sequence in settings.sequences:
        if keyword in read_keywords((sequence,)):
            return sequence
    return ""
