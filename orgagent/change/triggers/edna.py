"""Run the org-edna actions in a TRIGGER property, including those that org-gtd adds."""

import re
import shlex

from orgagent.change.operations import state_changes
from orgagent.change.triggers import gtd
from orgagent.change.triggers.edits import Firing, TriggerView
from orgagent.errors import Refused
from orgagent.org.relative_dates import new_stamp, without_marks
from orgagent.org.syntax import TAG_CHARACTERS
from orgagent.plan.edna import actions
from orgagent.plan.edna_syntax import Quoted, parse
from orgagent.plan.task import Task

_GTD_FINDER = "org-gtd-next-project-action"
_GTD_FINDER_MEANS = "relatives(forward-no-wrap todo-only 1 no-sort)"
_TAGS = re.compile(f"[{TAG_CHARACTERS}:]*")
_WHOLE_NUMBER = re.compile(r"-?\d{1,18}")


def run(firing: Firing, trigger: str) -> None:
    """Carry out a TRIGGER. Each group of finders sees what the actions before it have done."""
    for scope in parse(trigger.replace(_GTD_FINDER, _GTD_FINDER_MEANS), is_trigger=True):
        snapshot = TriggerView(firing.draft)
        source = snapshot.current(firing.source)
        for action in actions(snapshot.forest, source, [scope], firing.draft.now):
            for target in action.targets:
                _act(firing, snapshot.origin(target), action.name, action.arguments)


def _act(firing: Firing, task: Task, name: str, arguments: tuple[str, ...]) -> None:
    """Run one action on one task."""
    match name, arguments:
        case "todo!", [keyword]:
            firing.set_keyword(task, keyword)
        case "scheduled!" | "deadline!", [when]:
            _set_date(firing, task, name[:-1].upper(), when)
        case "tag!", [tags] if _TAGS.fullmatch(tags):
            firing.set_tags(task, [tag for tag in tags.split(":") if tag])
        case "set-property!", [key, _] if key.upper() == "TRIGGER":
            raise Refused("no trigger may write a new TRIGGER")
        case "set-property!", [key, value]:
            firing.require_quotable(task)
            firing.set_property(task, key, _new_value(firing, task, key, value))
        case "delete-property!", [key]:
            firing.set_property(task, key, None)
        case "chain!", [key]:
            if copied := firing.entry(firing.source).properties.get(key.upper()):
                firing.require_quotable(task)
                firing.set_property(task, key, copied)
        case "set-priority!", [priority]:
            _set_priority(firing, task, priority)
        case "set-effort!", [effort]:
            firing.set_property(task, "Effort", _new_effort(firing, task, effort))
        case "clock-out!", []:
            _require_no_clock(firing)
        case "org-gtd-update-project-task!", []:
            firing.set_keyword(task, "NEXT")
        case "org-gtd-update-project-after-task-done!", []:
            gtd.update_projects(firing, task)
        case _:
            raise Refused(f"only Emacs can run this {name}")


def _set_date(firing: Firing, task: Task, name: str, when: str) -> None:
    """Run `scheduled!` or `deadline!`."""
    entry = firing.draft.edit(firing.draft.node(task), [name])
    if when in ("rm", "remove"):
        entry.set_planning(name, None)
    elif when in ("cp", "copy"):
        copied = firing.entry(firing.source).planning.get(name)
        if not copied:
            raise Refused(f"there is no {name} to copy")
        entry.set_planning(name, None)
        entry.set_planning(name, without_marks(copied))
    else:
        with_time = entry.properties.get("EDNA_TS_FORMAT") == "long"
        stamp = new_stamp(when, entry.planning.get(name), firing.draft.now, with_time)
        state_changes.set_date(firing.draft, task, name, stamp)


def _new_value(firing: Firing, task: Task, name: str, value: str) -> str:
    """The value for `set-property!`: a string itself, or a step such as `inc` or `next`."""
    if isinstance(value, Quoted):
        return value
    old = firing.entry(task).properties.get(name.upper(), "")
    if value in ("inc", "dec") and _WHOLE_NUMBER.fullmatch(old):
        return str(int(old) + 1 if value == "inc" else int(old) - 1)
    allowed = _allowed_values(task, name)
    if value in ("next", "prev", "previous") and old and allowed:
        if value != "next":
            allowed.reverse()
        following = allowed.index(old) + 1 if old in allowed else 0
        return allowed[following % len(allowed)]
    raise Refused(f"{name} has no value to which {value} applies")


def _new_effort(firing: Firing, task: Task, effort: str) -> str:
    """The value for `set-effort!`: a string itself, a place in Effort_ALL, or `increment`."""
    if isinstance(effort, Quoted):
        return effort
    allowed = _allowed_values(task, "Effort")
    if allowed and _WHOLE_NUMBER.fullmatch(effort) and int(effort) >= 0:
        place = int(effort) or 10  # as on the row of digit keys
        return allowed[min(place, len(allowed)) - 1]
    old = firing.entry(task).properties.get("EFFORT")
    if effort == "increment" and old in allowed[:-1]:
        return allowed[allowed.index(old) + 1]
    raise Refused(f"Effort_ALL has no value for {effort}")


def _allowed_values(task: Task, name: str) -> list[str]:
    """The values that NAME_ALL offers."""
    try:
        values = shlex.split(task.inherited(f"{name.upper()}_ALL") or "")
    except ValueError:
        raise Refused(f"{name}_ALL cannot be read") from None
    return [value for value in values if value != ":ETC"]


def _set_priority(firing: Firing, task: Task, wanted: str) -> None:
    """Run `set-priority!`. As in Org, a step off either end of the scale removes the priority."""
    entry = firing.draft.edit(firing.draft.node(task), ["priority"])
    stated = (task.file.settings.first("PRIORITIES") or "").split()
    highest, lowest = stated[:2] if len(stated) > 2 else ("A", "C")
    scale = [chr(code) for code in range(ord(highest[0]), ord(lowest[0]) + 1)]
    letter = wanted.removeprefix("?").upper()
    if wanted in ("remove", " "):
        entry.set_priority(None)
    elif letter in scale:
        entry.set_priority(letter)
    elif wanted in ("up", "down") and entry.priority is None:
        entry.set_priority(task.file.default_priority)
    elif wanted in ("up", "down") and entry.priority in scale:
        place = scale.index(entry.priority) + (1 if wanted == "down" else -1)
        entry.set_priority(scale[place] if 0 <= place < len(scale) else None)
    else:
        raise Refused(f"{wanted} is no priority from {highest} to {lowest}")


def _require_no_clock(firing: Firing) -> None:
    """The source's own clock has been stopped. Of any other, only Emacs knows whether it runs."""
    if any(task.is_clocked_in for task in TriggerView(firing.draft).forest):
        raise Refused("only Emacs can stop the clock of another task")
