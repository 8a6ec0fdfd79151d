"""Run a TRIGGER property in org-depend's syntax. Like org-depend, skip any unknown word."""

import re

from orgagent.change.operations import state_changes
from orgagent.change.triggers.edits import Firing, TriggerView
from orgagent.errors import Refused
from orgagent.org.relative_dates import stamp_like
from orgagent.org.timestamps import day_of
from orgagent.plan.task import Task

_CALL = re.compile(r"(\S+)\((.*?)\)")
_DEFAULT_OPTIONS = "from-current,todo-only,priority-up"


def run(firing: Firing, trigger: str) -> None:
    """Carry out each word of a TRIGGER."""
    for word in trigger.split():
        if word == "chain-siblings-scheduled":
            _chain_schedule(firing, word)
        elif call := _CALL.fullmatch(word):
            _run_call(firing, word, call[1], call[2])


def _run_call(firing: Firing, word: str, name: str, argument: str) -> None:
    """Run `chain-siblings(KEYWORD)`, `chain-find-next(KEYWORD,OPTIONS)` or `ID(KEYWORD)`."""
    snapshot = TriggerView(firing.draft)
    source = snapshot.current(firing.source)
    if name == "chain-siblings":
        if source.next_sibling:
            target = snapshot.origin(source.next_sibling)
            firing.set_keyword(target, argument, log_done=False)
            _pass_on(firing, target, word)
    elif name == "chain-find-next":
        keyword, _, options = argument.partition(",")
        if found := _next_in_chain(source, options or _DEFAULT_OPTIONS):
            target = snapshot.origin(found)
            _pass_on(firing, target, word)
            firing.set_keyword(target, keyword, log_done=False)
    else:
        target = snapshot.origin(snapshot.with_id(name, source))
        firing.set_keyword(target, argument, log_done=False)


def _chain_schedule(firing: Firing, word: str) -> None:
    """Schedule the next sibling for the day on which the source was scheduled."""
    snapshot = TriggerView(firing.draft)
    source = snapshot.current(firing.source)
    day = day_of(source.planning.get("SCHEDULED"))
    if day and source.next_sibling:
        target = snapshot.origin(source.next_sibling)
        stamp = stamp_like(firing.entry(target).planning.get("SCHEDULED"), day)
        state_changes.set_date(firing.draft, target, "SCHEDULED", stamp)
        _pass_on(firing, target, word)


def _pass_on(firing: Firing, target: Task, word: str) -> None:
    """Add the word to the target's TRIGGER, so that the chain goes on from there."""
    words = firing.entry(target).properties.get("TRIGGER", "").split()
    if word not in words:
        firing.set_property(target, "TRIGGER", " ".join([*words, word]))


def _next_in_chain(source: Task, options: str) -> Task | None:
    """The sibling that `chain-find-next` chooses with these options."""
    if "effort-" in options:
        raise Refused("only Emacs can order a chain by effort")
    row = source.parent.children if source.parent else []
    before = [task for task in row if task.index < source.index]
    after = [task for task in row if task.index > source.index]
    if "from-top" in options:
        candidates = before + after
    elif "from-bottom" in options:
        candidates = (before + after)[::-1]
    elif "no-wrap" in options:
        candidates = after
    elif "from-current" in options:
        candidates = after + before
    else:
        candidates = before + after
    if "todo-and-done-only" not in options:
        candidates = [task for task in candidates if not task.done]
    if "-only" in options:
        candidates = [task for task in candidates if task.keyword]
    if "priority-" in options:
        candidates.sort(key=_priority, reverse="priority-up" not in options)
    return next(iter(candidates), None)


def _priority(task: Task) -> str:
    return task.priority or task.file.default_priority
