"""Evaluate org-edna's forms: what a BLOCKER waits for, and what a TRIGGER would do."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from orgagent.org.regexp import compile_regexp
from orgagent.plan.dialects import Dependency, Dialect, until_done
from orgagent.plan.edna_syntax import CONSIDER, EdnaCall, Form, If, Unreadable
from orgagent.plan.finders import Finders
from orgagent.plan.forest import Forest
from orgagent.plan.inline_targets import InlineTask
from orgagent.plan.match import Test, property_value
from orgagent.plan.task import Task

# ox-taskjuggler's wait between a target and the task that depends on it.
_GAP = re.compile(r"gap(?:duration|length) +(\S+)")


class EdnaAction(NamedTuple):
    """One thing that a TRIGGER does, with the tasks that it does it to."""

    name: str  # such as `todo!`
    arguments: tuple[str, ...]  # without their quotes
    targets: list[Task]


class _Use(Struct):
    """A condition or an action, with all that was said before it in its scope."""

    call: EdnaCall
    targets: list[Dependency]
    consider: str  # how many targets must block: `any`, `all`, a number or a fraction
    in_branch: bool  # of an `if`


def actions(forest: Forest, task: Task, trigger: Form, now: datetime) -> list[EdnaAction]:
    """What a parsed TRIGGER does, in order. All targets are found in this one snapshot.

    Raises an `OrgagentError` where a target is missing, or only Emacs could tell.
    """
    finders = Finders(forest, task.file, now)
    found = []
    for use in _uses(finders, task, trigger):
        _require_found(use.targets)
        targets = [each.target for each in use.targets if each.target]
        if any(isinstance(target, InlineTask) for target in targets):
            raise Unreadable("only Emacs can run a trigger on an inline task")
        found.append(EdnaAction(use.call.name, use.call.arguments, targets))
    return found


def dependencies(finders: Finders, task: Task, form: Form, dialect: Dialect) -> list[Dependency]:
    """Each target of a blocker, with whether it lets the task go ahead."""
    found: list[Dependency] = []
    for use in _uses(finders, task, form):
        judged = _judged(finders, use, dialect)
        needed = _fewest_that_block(use.consider, len(judged))
        if needed > 1 or use.in_branch:
            judged = [replace(each, firm=False) for each in judged]
        if needed > 1 and _count_blocking(judged) < needed:
            judged = [replace(each, truth="satisfied") for each in judged]
        found += judged
    return found


def _uses(finders: Finders, task: Task, form: Form, outer: _Use | None = None) -> Iterator[_Use]:
    """Run the finders and take the branches. A branch starts from what its `if` had before it."""
    for scope in form:
        targets: list[Dependency] = []
        consider = "any"
        if outer:
            targets = outer.targets.copy()
            consider = outer.consider
        for step in scope:
            if isinstance(step, If):
                branch = step.otherwise if _blocks(finders, task, step.test) else step.then
                so_far = _Use(EdnaCall("if"), targets, consider, in_branch=True)
                yield from _uses(finders, task, branch, so_far)
            elif step.is_condition_or_action:
                yield _Use(step, _distinct(targets), consider, in_branch=outer is not None)
            elif step.name in CONSIDER:
                consider = " ".join(step.arguments)
            else:
                targets += _find(finders, task, step)


def _find(finders: Finders, task: Task, call: EdnaCall) -> list[Dependency]:
    """The targets of a finder, with the gap that its attributes state."""
    found = finders.find(task, call)
    if not call.attributes:
        return found
    if gap := _GAP.search(call.attributes):
        return [replace(each, gap=gap[1]) for each in found]
    return found


def _distinct(targets: list[Dependency]) -> list[Dependency]:
    """The first of each target. One that was not found is known by its text."""
    if len(targets) < 2:
        return targets
    first: dict[Task | str, Dependency] = {}
    for each in targets:
        first.setdefault(each.target or each.text, each)
    return list(first.values())


def _blocks(finders: Finders, task: Task, test: Form) -> bool:
    """Whether the test of an `if` would block a task."""
    judged = dependencies(finders, task, test, "edna")
    _require_found(judged)
    return _count_blocking(judged) > 0


def _count_blocking(judged: list[Dependency]) -> int:
    return sum(each.truth != "satisfied" for each in judged)


def _require_found(targets: list[Dependency]) -> None:
    for each in targets:
        if each.problem:
            raise Unreadable(each.problem)


def _judged(finders: Finders, use: _Use, dialect: Dialect) -> list[Dependency]:
    """The targets of a condition, each with its verdict. A condition that holds blocks."""
    name = use.call.name
    if name == "!done?":
        return [until_done(each, dialect) for each in use.targets]
    holds = _condition(finders, name.removeprefix("!"), use.call.arguments)
    is_negated = name.startswith("!")
    judged = []
    for each in use.targets:
        if each.target and not each.problem:
            blocks = holds(each.target) != is_negated
            each = replace(each, text=name, truth="refuted" if blocks else "satisfied")
        judged.append(each)
    return judged


def _condition(finders: Finders, name: str, arguments: tuple[str, ...]) -> Test:
    """The test of a condition. org-edna's conditions see no inherited tags."""
    match name, arguments:
        case "done?", []:
            return lambda task: task.done
        case "todo-state?", [keyword]:
            return lambda task: (task.keyword or "nil") == keyword
        case "has-property?", [key, value]:
            return lambda task: property_value(task, key.upper()) == value
        case "has-tags?", tags:
            return lambda task: not set(tags).isdisjoint(task.tags)
        case "matches?", [match]:
            return finders.matcher(match, own_tags=True)
        case "headings?", []:
            return lambda task: len(task.file.nodes) > 1
        case "re-search?", [source]:
            regexp = compile_regexp(source)
            return lambda task: bool(regexp.search(task.file.text[task.start :]))
    raise Unreadable(f"only Emacs can evaluate {name}")


def _fewest_that_block(consider: str, count: int) -> int:
    """How many of the targets must block for the task to be blocked."""
    if consider == "any":
        return 1
    if consider == "all":
        return count
    if re.fullmatch(r"\d{1,9}", consider):
        return int(consider)
    if re.fullmatch(r"\d?\.\d{1,9}", consider):
        # Dividing as org-edna does gives its rounding.
        for number in range(1, count + 1):
            if number / count >= float(consider):
                return number
        return count + 1
    raise Unreadable(f"orgagent cannot evaluate consider({consider})")
