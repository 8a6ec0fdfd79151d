"""One turn at one task: its worker, and then its checks. This runs apart from the plan and the journal."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from orgagent.htn.readiness import answer_wanted
from orgagent.plan.context import briefing
from orgagent.plan.forest import Forest
from orgagent.plan.handles import handle
from orgagent.plan.task import Task
from orgagent.text.tokens import clip, count_tokens
from orgagent.work.ledger import Claim
from orgagent.work.processes import Ran, run_command
from orgagent.workspace.work_settings import WorkSettings

AGENT_VARIABLE = "ORGAGENT_AGENT"


@dataclass(eq=False)
class Job:
    claim: Claim
    forest: Forest  # as it was when the task was taken
    task: Task
    settings: WorkSettings
    checks: Sequence[str]
    worker: str | None = None  # None if only the checks are to run
    attempt: int = 1
    unknown: bool = False  # the checks are to find out what came of an earlier attempt
    said: str = ""  # what an agent, or an earlier worker, claimed
    context: str = ""
    stop: threading.Event = field(default_factory=threading.Event)
    revoked: str = ""  # why its result no longer counts


class Turn(NamedTuple):
    work: Ran | None
    checks: dict[str, Ran]  # up to the first that did not pass


def take_turn(job: Job, locks: Sequence[int] = ()) -> Turn:
    given = variables(job.task) | {
        "ORGAGENT_ATTEMPT": str(job.attempt),
        AGENT_VARIABLE: job.claim.holder,
    }
    work = None
    if job.worker and job.claim.expires is None:  # an agent has done its own work
        work = run_command(
            job.settings.workers[job.worker], job.context, given, job.settings, job.stop, locks
        )
    due = job.checks if work is None or work.succeeded else ()
    return Turn(work, run_checks(due, given, job.settings, job.stop, locks))


def run_checks(
    names: Sequence[str],
    given: dict[str, str],
    settings: WorkSettings,
    stop: threading.Event,
    locks: Sequence[int] = (),
) -> dict[str, Ran]:
    results = {}
    for name in names:
        check = settings.check(name)
        assert check
        results[name] = run_command(check.run, "", given, settings, stop, locks)
        if not results[name].succeeded:
            break
    return results


def context_for(forest: Forest, task: Task, budget: int) -> str:
    question = f"\n{clip(wanted, 80)}\n" if (wanted := answer_wanted(task)) else ""
    return briefing(forest, task, budget - count_tokens(question)).text + question


def variables(task: Task) -> dict[str, str]:
    """The only way, besides standard input, that a plan's text reaches a command."""
    values = {
        "ORGAGENT_TASK": handle(task),
        "ORGAGENT_TITLE": task.name[:1000],
        "ORGAGENT_FILE": str(task.file.path),
    }
    return {name: value.replace("\0", "") for name, value in values.items()}
