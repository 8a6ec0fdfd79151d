"""The audit's checks of the bookkeeping: IDs, drawers, values, summaries and cookies."""

import re
from collections.abc import Iterator, Sequence

import msgspec

from orgagent.api import (
    Context,
    Finding,
    Forest,
    Output,
    RefreshCookies,
    Task,
    evidence,
    finding,
    propose,
    ref,
)
from orgagent.api.plan import is_unverified, read_notes
from orgagent.api.syntax import (
    duplicate_ids,
    suspect_entries,
    syntax_findings,
    with_cookies,
    with_generated_notes,
    wrong_cookies,
)
from orgagent.skills.shared.finished_work import author_of, finished_children, is_current

_VERIFIED_BY = re.compile(":VERIFIED_BY:")
_REFERENCE = re.compile(r"\bid:[^]\s]+|:\w*(?i:BLOCK|TRIGGER|DEPEND)\w*\+?:.*")
_ID = re.compile(r"[\w.-]+")
_RENEWAL = {
    "rule": "`orgagent compress` renews it",
    "model": "`orgagent compress` renews it with a model",
    "user": "it is yours to update",
}


def check_entries(context: Context, tasks: Sequence[Task]) -> Iterator[Finding]:
    """Report repeated IDs, what Emacs cannot read, and stale summaries, in one file's tasks."""
    if not tasks:
        return
    file = tasks[0].file
    first_holders = context.forest.derived(duplicate_ids)
    suspects = file.derived(suspect_entries)
    # On an event `compress` runs too, and renews the summaries itself.
    summarised = set() if context.events else file.derived(with_generated_notes)
    verified = set(file.matching(_VERIFIED_BY))
    for task in tasks:
        if task in verified and is_unverified(task):
            yield finding("unverified", task, "an agent closed it, and no check verified that")
        if first := first_holders.get(task):
            message = f"has the same ID as {first.file.path.name}:{first.line}"
            proof = (evidence(first, f"ID {task.id}"),)
            is_used = task.id in context.forest.derived(_ids_referred_to)
            yield finding("duplicate-id", task, message, evidence=proof, minor=not is_used)
        if task in suspects:
            yield from (_weighed(task, found) for found in syntax_findings(task))
            if task.is_open and task.is_clocked_in and not task.is_worked_on(context.today):
                message = "its clock has been running for over a day; give it an end in Emacs"
                yield finding("running-clock", task, message)
        if task in summarised:
            yield from _stale_summaries(context, task)


def _ids_referred_to(forest: Forest) -> set[str]:
    """The words in ID links and dependencies. Only a reference can land on the wrong twin."""
    words = set()
    for file in forest.files.values():
        for reference in _REFERENCE.findall(file.text):
            words.update(_ID.findall(reference))
    return words


def _weighed(task: Task, found: Finding) -> Finding:
    """What Emacs cannot read asks for a decision only if that hides a task or its date."""
    if found.rule in ("unknown-keyword", "open-keyword", "hidden-headline"):
        return found
    hides_a_date = task.is_open and ("SCHEDULED" in found.message or "DEADLINE" in found.message)
    hides_a_wait = task.is_open and found.rule == "ignored-drawer" and ":BLOCKER:" in task.body
    return msgspec.structs.replace(found, minor=not (hides_a_date or hides_a_wait))


def _stale_summaries(context: Context, task: Task) -> Iterator[Finding]:
    for note in read_notes(task.text, "summary"):
        children = finished_children(context, task)
        if not children or is_current(note, children):
            continue
        advice = _RENEWAL[author_of(note)]
        message = f"its tasks have changed since the summary; {advice}"
        yield finding("stale-summary", task, message, minor=True)


def check_cookies(plan: Task, tasks: Sequence[Task]) -> Output:
    """Propose to recount wrong cookies. A number that may be typed by hand is only reported."""
    members = set(tasks)
    for task in with_cookies(plan.file):
        if task not in members or task.is_protected:
            continue
        wrong = wrong_cookies(task)
        certain = [cookie for cookie in wrong if not cookie.doubtful]
        if certain:
            change = ", ".join(f"{cookie.old} should be {cookie.new}" for cookie in certain)
            yield finding("wrong-cookie", task, change, minor=True)
            reason = "cookie " + " ".join(cookie.new for cookie in certain)
            operation = RefreshCookies(ref(task, "nothing"))
            yield propose("recount", task, reason, [operation], basis=change)
        for cookie in wrong:
            if cookie.doubtful:
                message = f"Org would turn {cookie.old} into {cookie.new}"
                yield finding("hand-counted", task, message, minor=True)
                break
