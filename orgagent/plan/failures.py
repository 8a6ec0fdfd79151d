"""Read a task's failed attempts from its log."""

import re

from orgagent.org.prose import LogEntry
from orgagent.plan.log_notes import NoteKind, unsigned
from orgagent.plan.status import named_status
from orgagent.plan.task import PlanFile, Task

# What the note of a failed attempt says between the worker's name and the check's error.
CLAIM_REFUTED = "claimed success, but"

# Each starts with a literal, which is searched for many times faster than a word in any case.
_FAIL = (re.compile("ail(?<=[Ff]ail)"), re.compile("AIL(?<=FAIL)"))
# Our own opening, or a person's, such as "Second attempt failed".
_SAYS_FAILED = re.compile(
    r"(?:(?:\w+ ){0,2}(?:attempt|try|run)(?: #?\d+)?:? )?fail(?:ed|ure)\b", re.IGNORECASE
)


def failures(task: Task) -> list[LogEntry]:
    """Its failed attempts, oldest first. A state change and a note of one minute are one."""
    log = task.prose.log
    noted_at = {entry.when for entry in log if _is_failure_note(entry)}
    found = []
    for entry in log:
        if _is_failure_note(entry) or (_enters_failed(task, entry) and entry.when not in noted_at):
            found.append(entry)
    return found


def failure_count(task: Task) -> int:
    """How often it has failed. Where states are not logged, our retry notes are the only trace."""
    traced = sum(NoteKind.RETRY_AFTER_FAILURE.opens(entry.text) for entry in task.prose.log)
    if task.status == "failed":
        traced += 1
    return max(len(failures(task)), traced)


def is_failing(task: Task) -> bool:
    """Whether it is open, and failed or with a failure as the last thing that happened to it."""
    if not task.is_open:
        return False
    if task.status == "failed":
        return True
    if task.status != "open" or task not in task.file.derived(_mentioning_failure):
        return False
    failed = failures(task)
    if not failed:
        return False
    last = failed[-1]
    log = task.prose.log
    for entry in log[log.index(last) + 1 :]:
        if NoteKind.RETRY.opens(entry.text) or (entry.state and entry.when != last.when):
            return False
    return True


def _is_failure_note(entry: LogEntry) -> bool:
    return not entry.state and _SAYS_FAILED.match(unsigned(entry.text)) is not None


def _enters_failed(task: Task, entry: LogEntry) -> bool:
    if not entry.state:
        return False
    return named_status(entry.state, task.file.vocabulary.statuses) == "failed"


def _mentioning_failure(file: PlanFile) -> set[Task]:
    """The only entries whose logs are worth reading: one search spares parsing all the others."""
    return {task for pattern in _FAIL for task in file.matching(pattern)}
