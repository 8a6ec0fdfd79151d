"""Run one attempt at a task: its worker, and then its checks.

Jobs run in a pool of threads, so nothing here touches the plan's files or the journal.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from orgagent.htn.readiness import answer_wanted
from orgagent.plan.context import briefing
from orgagent.plan.forest import Forest
from orgagent.plan.handles import handle
from orgagent.plan.task import Task
from orgagent.text.tokens import clip, count_tokens
from orgagent.work.ledger import Claim
from orgagent.work.processes import ProcessResult, run_command
from orgagent.workspace.work_settings import WorkSettings

AGENT_VARIABLE = "ORGAGENT_AGENT"

_QUESTION_TOKENS = 80
_TITLE_CHARACTERS = 1000
_LONGEST_ID = 64


@dataclass(eq=False)
class Job:
    """A claimed task, with all that is needed to make one attempt at it."""

    claim: Claim
    forest: Forest  # as it was when the task was taken
    task: Task
    settings: WorkSettings
    checks: Sequence[str]
    worker: str | None = None  # None if only the checks are to run
    attempt: int = 1
    was_interrupted: bool = False  # nobody knows what came of an earlier attempt
    reported: str = ""  # what an agent, or an earlier worker, said of its result
    briefing: str = ""  # what the worker is told
    stop: threading.Event = field(default_factory=threading.Event)
    revoked: str = ""  # why its result no longer counts


class JobResult(NamedTuple):
    """What the commands of a job did. `results` decides what that means for the task."""

    worker: ProcessResult | None
    checks: dict[str, ProcessResult]  # up to the first that did not pass


def run_job(job: Job, locks: Sequence[int] = ()) -> JobResult:
    """Run the worker, if there is one to run, and the checks unless it fails."""
    variables = task_variables(job.task)
    variables["ORGAGENT_ATTEMPT"] = str(job.attempt)
    variables[AGENT_VARIABLE] = job.claim.holder
    worker = None
    if job.worker and not job.claim.is_lease:  # an agent has done its own work
        worker = run_command(
            job.settings.workers[job.worker],
            stdin=job.briefing,
            variables=variables,
            settings=job.settings,
            stop=job.stop,
            locks=locks,
        )
        if not worker.succeeded:
            return JobResult(worker, checks={})
    checks = run_checks(job.checks, variables, job.settings, stop=job.stop, locks=locks)
    return JobResult(worker, checks)


def run_checks(
    names: Sequence[str],
    variables: dict[str, str],
    settings: WorkSettings,
    *,
    stop: threading.Event,
    locks: Sequence[int] = (),
) -> dict[str, ProcessResult]:
    """Run checks in order, up to the first that does not pass. Each name must be bound."""
    results = {}
    for name in names:
        check = settings.check(name)
        assert check
        located = msgspec.structs.replace(settings, directory=check.directory or settings.directory)
        results[name] = run_command(
            check.run, stdin="", variables=variables, settings=located, stop=stop, locks=locks
        )
        if not results[name].succeeded:
            break
    return results


def worker_briefing(forest: Forest, task: Task, budget: int) -> str:
    """What a worker or an agent is told of its task, within a budget of tokens."""
    question = closing_question(task)
    return briefing(forest, task, budget - count_tokens(question)).text + question


def closing_question(task: Task) -> str:
    """The lines that end a briefing if the task's result must be an answer to a question."""
    wanted = answer_wanted(task)
    if not wanted:
        return ""
    return f"\n{clip(wanted, _QUESTION_TOKENS)}\n"


def task_variables(task: Task) -> dict[str, str]:
    """The environment variables that tell a command its task.

    Besides standard input, these are the only way that a plan's text reaches a command.
    """
    values = {
        "ORGAGENT_TASK": _name_for_commands(task),
        "ORGAGENT_TITLE": task.name[:_TITLE_CHARACTERS],
        "ORGAGENT_FILE": str(task.file.path),
    }
    return {name: value.replace("\0", "") for name, value in values.items()}


def _name_for_commands(task: Task) -> str:
    """Its ID, which a command may know it by, if that is one word and its own. Else its handle."""
    key = task.key
    identifier = key.removeprefix("id:")
    is_one_word = key.isprintable() and " " not in key and len(key) <= _LONGEST_ID
    is_shared = len(task.file.by_id.get(identifier, ())) > 1
    if key.startswith("id:") and is_one_word and not is_shared:
        return identifier
    return handle(task)
