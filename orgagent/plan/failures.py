"""What a task's log says about failed attempts."""

import re

from orgagent.org.prose import LogEntry
from orgagent.plan.status import named_status
from orgagent.plan.task import PlanFile, Task

RETRY_AFTER_FAILURE = "Retry after a failure"

_FAIL = re.compile("fail", re.IGNORECASE)
_SAYS_FAILED = re.compile(
    r"(?:orgagent: )?(?:(?:\w+ ){0,2}(?:attempt|try|run)(?: #?\d+)?:? )?fail(?:ed|ure)\b", re.I
)


def failures(task: Task) -> list[LogEntry]:
    """Oldest first. A state change and a note of the same minute are one failure."""
    if not task.prose.log:
        return []
    entered = [
        e
        for e in task.prose.log
        if e.state and named_status(e.state, task.file.vocabulary.statuses) == "failed"
    ]
    noted = [e for e in task.prose.log if not e.state and _SAYS_FAILED.match(e.text)]
    minutes = {entry.when for entry in noted}
    kept = {
        id(entry) for entry in noted + [entry for entry in entered if entry.when not in minutes]
    }
    return [entry for entry in task.prose.log if id(entry) in kept]


def failure_count(task: Task) -> int:
    """Where states are not logged, our own retry notes are the only trace of earlier failures."""
    retries = sum(
        entry.text.startswith(f"orgagent: {RETRY_AFTER_FAILURE}") for entry in task.prose.log
    )
    return max(len(failures(task)), retries + (task.status == "failed"))


def is_failing(task: Task) -> bool:
    """Open, and failed or with a failure as the last thing that happened to it."""
    if not task.is_open or task.status == "failed":
        return task.is_open
    if (
        task.status != "open"
        or task not in task.file.derived(_mentioning_failure)
        or not (failed := failures(task))
    ):
        return False
    later = task.prose.log[task.prose.log.index(failed[-1]) + 1 :]
    return not any(
        entry.text.startswith("orgagent: Retry") or (entry.state and entry.when != failed[-1].when)
        for entry in later
    )


def _mentioning_failure(file: PlanFile) -> set[Task]:
    return set(file.matching(_FAIL)) if "fail" in file.text.lower() else set()
