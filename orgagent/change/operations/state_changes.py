"""Changes of state, date and property, made and logged as Org's own commands would."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from orgagent.change.draft import Draft, Node
from orgagent.change.operations.base import PROPERTY_NAME, checked
from orgagent.change.parts import property_parts, tag_parts
from orgagent.change.refusals import refusal_at, would
from orgagent.errors import Refused
from orgagent.org.clock_out import clocked_out
from orgagent.org.repeaters import live_repeaters, repeated, verbatim_spans
from orgagent.org.settings import Keyword, Logging, read_keywords
from orgagent.org.timestamps import REPEATING, clocks
from orgagent.plan.dialects import PROPERTIES
from orgagent.plan.keywords import keyword_after_repeat, spelling
from orgagent.plan.log_notes import signed
from orgagent.plan.status import SOMEDAY_TAGS, STATUS_TAGS, Status
from orgagent.plan.task import Task

_SPECIAL_PROPERTIES = frozenset(
    {"TODO", "PRIORITY", "ITEM", "TAGS", "ALLTAGS", "FILE", "BLOCKED", "CLOCKSUM", "CLOCKSUM_T"}
    | {"SCHEDULED", "DEADLINE", "CLOSED", "TIMESTAMP", "TIMESTAMP_IA"}
)

_NEW_DATE = {"SCHEDULED": "Rescheduled from", "DEADLINE": "New deadline from"}
_NO_DATE = {"SCHEDULED": "Not scheduled, was", "DEADLINE": "Removed deadline, was"}
_BULLET = r"(?:[ \t]*(?:[-+]|\d+[.)])|[ \t]+\*)"
_TICKED_BOX = re.compile(rf"^({_BULLET} +(?:\[@\w+\] *)?)\[[X-]\]", re.MULTILINE)


class _LogItem(NamedTuple):
    """A line that Org would add to the log, and whether it would ask for a note with it."""

    heading: str
    takes_note: bool


def set_state(draft: Draft, task: Task, status: Status, reason: str) -> bool:
    """Give a task a status, and say whether that completed it, which is what runs its TRIGGER."""
    if not task.level:
        raise Refused("a file has no state", "name a headline", task.file.path)
    if task.repeats and status == "cancelled":
        cause = f'"{task.name}" repeats, so it is never closed'
        raise refusal_at(task, cause, "remove its repeater first")
    keyword, tag = spelling(task, status, keep=True)
    outdated = set(STATUS_TAGS)
    if status in ("open", "active"):
        outdated |= SOMEDAY_TAGS
    stale = [own for own in task.tags if own.lower() in outdated and own != tag]
    completed = change_keyword(draft, task, keyword, reason)
    entry = draft.edit(draft.node(task), tag_parts(stale))
    entry.set_tags([tag] if tag else [], stale)
    return completed


def change_keyword(
    draft: Draft,
    task: Task,
    keyword: Keyword,
    reason: str = "",
    log_done: bool = True,
) -> bool:
    """Do all that `org-todo` does except run triggers, and say whether the task was completed.

    org-depend turns `log_done` off for the tasks that it changes.
    """
    node = draft.node(task)
    entry = draft.edit(node, ["keyword", "CLOSED"])
    before = task.file.settings.keywords.get(entry.keyword or "")
    now_done = _becomes_done(before, keyword)
    item = None
    if keyword != before:
        item = _log_change(draft, task, before, keyword, log_done)
    if keyword.done:
        _replace_lines(draft, node, clocked_out(entry.text, draft.now))
    if now_done and entry.properties.get("RESET_CHECK_BOXES", "nil") != "nil":
        _reset_checkboxes(draft, node)
    if now_done and live_repeaters(entry.text):
        item = _repeat(draft, task, keyword, item)
    else:
        entry.set_keyword(entry.keyword, keyword.name)
    if node.parent:
        draft.recount(node.parent)
    _write_log(draft, task, item, reason)
    return now_done and before is not None


def _becomes_done(before: Keyword | None, keyword: Keyword) -> bool:
    was_done = before is not None and before.done
    return keyword.done and not was_done


def _write_log(draft: Draft, task: Task, item: _LogItem | None, reason: str) -> None:
    """The reason goes with Org's item if that takes a note, and else gets an item of its own."""
    entry = draft.node(task).entry
    if item and item.takes_note and reason:
        entry.add_log(item.heading, signed(reason), entry.style.log_drawer(task))
        return
    if item:
        entry.add_log(item.heading, "", entry.style.log_drawer(task))
    if reason:
        add_note(draft, task, reason)


def add_note(draft: Draft, task: Task, text: str) -> None:
    """Log a note, as `org-add-note` does."""
    entry = draft.edit(draft.node(task))
    heading = f"Note taken on {entry.style.log_stamp(draft.now)}"
    entry.add_log(heading, signed(text), entry.style.note_drawer(task))


def set_date(
    draft: Draft,
    task: Task,
    name: str,
    stamp: str | None,
    in_place: bool = False,
) -> None:
    """Set or remove SCHEDULED or DEADLINE. As in Org it goes first, unless `in_place`."""
    entry = draft.edit(draft.node(task), [name])
    old = entry.planning.get(name)
    if stamp == old:
        return
    if not in_place and len(entry.planning) > 1:
        entry.set_planning(name, None)
    entry.set_planning(name, stamp)
    if old and entry.style.logs_new_date(name):
        what = _NEW_DATE[name] if stamp else _NO_DATE[name]
        inactive = old.replace("<", "[").replace(">", "]")
        heading = f'{what} "{inactive}" on {entry.style.log_stamp(draft.now)}'
        entry.add_log(heading, "", entry.style.log_drawer(task))


def set_property(draft: Draft, task: Task, name: str, value: str | None) -> None:
    """Set a property, or remove it if the value is None."""
    if value is not None and name.upper() in _SPECIAL_PROPERTIES:
        cause = f"Org works out {name} itself, and would ignore a property of that name"
        raise refusal_at(task, cause, "use set-state, set-date or set-tags, or another name")
    checked(name, PROPERTY_NAME, "property")
    entry = draft.edit(draft.node(task), property_parts([name]))
    if name.upper() in (*PROPERTIES, "ORDERED", "NOBLOCKING"):
        draft.restated.update(task.subtree)
    entry.set_property(name, value)


def _log_change(
    draft: Draft, task: Task, before: Keyword | None, keyword: Keyword, log_done: bool = True
) -> _LogItem | None:
    """Set or remove CLOSED, and return what Org would log."""
    entry = draft.node(task).entry
    stamp = entry.style.log_stamp(draft.now)
    # A LOGGING property replaces all other settings for the log.
    own_logging = task.inherited("LOGGING")
    rules = task.file.settings.keywords
    if own_logging is not None:
        rules = read_keywords((own_logging,))
    on_done: Logging = ""
    if log_done or own_logging is not None:
        on_done = entry.style.log_done(task)

    logs_anything = on_done or any(rule.on_entry or rule.on_exit for rule in rules.values())
    reopened = not keyword.done and (before is None or before.done)
    now_done = _becomes_done(before, keyword)
    if logs_anything and reopened:
        entry.set_planning("CLOSED", None)
    if now_done and on_done:
        entry.set_planning("CLOSED", None)  # so that the new stamp goes first
        entry.set_planning("CLOSED", stamp)

    if logging := _logging_between(rules, before, keyword):
        return _LogItem(_state_line(keyword, before, stamp), takes_note=logging == "note")
    if now_done and on_done == "note":
        return _LogItem(f"CLOSING NOTE {stamp}", takes_note=True)
    return None


def _logging_between(rules: Mapping[str, Keyword], old: Keyword | None, new: Keyword) -> Logging:
    """What marks such as `WAIT(w@/!)` ask for. That of the keyword entered comes first."""
    if new.name in rules and rules[new.name].on_entry:
        return rules[new.name].on_entry
    if old and old.name in rules:
        return rules[old.name].on_exit
    return ""


def _state_line(new: Keyword, old: Keyword | None, stamp: str) -> str:
    entered = f'"{new.name}"'
    left = f'"{old.name}"' if old else ""
    return f"State {entered:12} from {left:12} {stamp}"


def _repeat(draft: Draft, task: Task, done: Keyword, item: _LogItem | None) -> _LogItem | None:
    """Move the dates on and open the task again, as `org-auto-repeat-maybe` does."""
    if draft.actor == "model":
        # The gate would not see it, since the task ends up open again.
        raise would(task, "be marked done by a model")
    settings = task.file.settings
    entry = draft.edit(draft.node(task), ["SCHEDULED", "property LAST_REPEAT"])
    before = settings.keywords.get(entry.keyword or "")
    stated = entry.properties.get("REPEAT_TO_STATE")
    if again := keyword_after_repeat(settings, entry.keyword, stated):
        entry.set_keyword(entry.keyword, again)
        # Org silences its log while it reopens the task, but a LOGGING property overrules that.
        if task.inherited("LOGGING") is not None:
            item = _log_change(draft, task, done, settings.keywords[again]) or item
    entry.set_planning("CLOSED", None)
    if not REPEATING.match(entry.planning.get("SCHEDULED", "")):
        entry.set_planning("SCHEDULED", None)
    _move_repeaters(draft, task)

    stamp = entry.style.log_stamp(draft.now)
    logging = entry.style.log_repeat(task)
    if logging or clocks(entry.text):
        entry.set_property("LAST_REPEAT", stamp)
    if not logging:
        return item
    item = item or _LogItem(_state_line(done, before, stamp), takes_note=False)
    return item._replace(takes_note=item.takes_note or logging == "note")


def _move_repeaters(draft: Draft, task: Task) -> None:
    """Move each repeating timestamp of the entry on to its next round."""
    node = draft.node(task)
    if REPEATING.match(node.entry.planning.get("DEADLINE", "")):
        draft.edit(node, ["DEADLINE"])
    text = node.entry.text
    today = node.entry.style.today(draft.now)
    for stamp in reversed(live_repeaters(text)):
        try:
            moved = repeated(stamp[0], draft.now, today)
        except (ValueError, OverflowError) as error:
            cause = f'"{task.name}" has a timestamp that cannot repeat: {error}'
            raise refusal_at(task, cause, "correct it") from None
        text = text[: stamp.start()] + moved + text[stamp.end() :]
    _replace_lines(draft, node, text)


def _reset_checkboxes(draft: Draft, top: Node) -> None:
    """Untick the boxes of a subtree, as org-checklist does for RESET_CHECK_BOXES."""
    for node in top.subtree():
        text = node.entry.text
        quoted = verbatim_spans(text)
        for box in _TICKED_BOX.finditer(node.entry.text):
            if not any(box.start() in span for span in quoted):
                text = text[: box.end(1)] + "[ ]" + text[box.end() :]
        if text != node.entry.text:
            _replace_lines(draft, node, text)
            draft.recount(node, "plain")


def _replace_lines(draft: Draft, node: Node, text: str) -> None:
    """Give an entry a text of as many lines, declaring as replaced only those that differ."""
    lines = iter(text.split("\n"))
    draft.rewrite(node, lambda _: next(lines))
