"""Parse a rule: a user's Org file that adds steps or edits tasks when a condition holds.

A rule is a kind of skill (a routine that proposes changes to a plan). It has no prompt for a model.
"""

import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from orgagent.errors import OrgagentError
from orgagent.htn.conditions import Condition, Done, predicates_in, walk
from orgagent.htn.fields import declared
from orgagent.htn.method_reader import org_file, read_method
from orgagent.htn.model import Method, MethodStep
from orgagent.htn.notation_parser import read_condition
from orgagent.plan.task import PlanFile, Task

_ANY_TITLE = "{task}"
_OPERATION = re.compile(r"(?P<name>[\w-]+) *::? +(?P<text>.+)")


class RuleOperation(NamedTuple):
    """An item under `* Operations`."""

    name: str
    text: str


class Rule(NamedTuple):
    """A rule, with what its condition depends on, so that it is judged only when that changes."""

    # Its guard is the condition, its goal the titles that the rule is for, and its steps are added.
    method: Method
    operations: tuple[RuleOperation, ...]
    reads: frozenset[str]  # the names of the facts in the condition
    awaits: tuple[str, ...]  # the titles of the tasks in it

    def is_affected_by(self, task: Task) -> bool:
        """Whether the condition may have changed now that this task is done."""
        for title in self.awaits:
            has_parameter = "{" in title
            if has_parameter or title.casefold() == task.name.casefold() or title == task.id:
                return True
        try:
            step = declared(task)
        except OrgagentError:
            return False
        return not self.reads.isdisjoint(predicates_in(*step.changed_atoms))


def read_rule(path: Path, text: str, offered: Collection[str]) -> Rule:
    """Read a skill file as a rule. `offered` names the operations that it may use."""
    file = org_file(text, path)
    sections = {node.name.lower(): node for node in file.root.children}
    condition = _condition(file)

    method = Method(MethodStep(path.stem))
    if "steps" in sections:
        method = read_method(sections["steps"])
    method = replace(
        method,
        body=replace(method.body, title=path.stem),
        goals=(file.settings.first("GOAL") or _ANY_TITLE,),
        guard=condition,
        file="",
    )

    operations = []
    if "operations" in sections:
        operations = _operations(sections["operations"], offered)
    if not operations and not method.body.steps:
        hint = "add headlines under `* Steps`, or items under `* Operations`"
        raise OrgagentError("this rule does nothing", hint, path)

    return Rule(
        method=method,
        operations=tuple(operations),
        reads=frozenset(predicates_in(condition)),
        awaits=tuple(part.title for part in walk(condition) if isinstance(part, Done)),
    )


def _condition(file: PlanFile) -> Condition:
    lines = file.settings.lines.get("CONDITION", ())
    try:
        return read_condition(" ".join(lines))
    except OrgagentError as error:
        raise OrgagentError(f"#+CONDITION: {error.cause}", error.hint, file.path) from None


def _operations(section: Task, offered: Collection[str]) -> list[RuleOperation]:
    operations = []
    for item in section.prose.paragraphs:
        found = _OPERATION.fullmatch(item)
        if not found or found["name"].lower() not in offered:
            cause = f"{item[:40]!r} is no operation"
            hint = f"write `- NAME :: TEXT`, with NAME one of {', '.join(offered)}"
            raise OrgagentError(cause, hint, section.file.path, section.line)
        operations.append(RuleOperation(found["name"].lower(), found["text"]))
    return operations
