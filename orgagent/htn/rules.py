"""A skill with no prompt: a condition, and what to do when it holds."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from orgagent.errors import OrgagentError
from orgagent.htn.conditions import Atom, Done, walk
from orgagent.htn.facts import declared
from orgagent.htn.method_reader import org_file, read_method
from orgagent.htn.model import Method, MethodStep
from orgagent.htn.notation import read_condition
from orgagent.plan.task import Task

ANY_TITLE = "{task}"


class Rule(NamedTuple):
    method: Method  # its guard is the condition, its goal the titles that the rule is for, and its steps are added
    operations: tuple[tuple[str, str], ...]  # each with its text
    reads: frozenset[str]  # the names of the facts in the condition
    awaits: tuple[str, ...]  # the titles of the tasks in it

    def is_affected_by(self, task: Task) -> bool:
        """Whether the condition may have changed now that this task is done."""
        if any(
            "{" in title or title.casefold() == task.name.casefold() or title == task.id
            for title in self.awaits
        ):
            return True
        with suppress(OrgagentError):
            step = declared(task)
            atoms = [effect.atom for effect in (*step.start_effects, *step.effects)] + [
                *filter(None, [step.observe])
            ]
            return any(atom.name.casefold() in self.reads for atom in atoms)
        return False


def read_rule(path: Path, text: str, offered: Collection[str]) -> Rule:
    file = org_file(text, path)
    sections = {node.name.lower(): node for node in file.root.children}
    try:
        condition = read_condition(" ".join(file.settings.lines.get("CONDITION", ())))
    except OrgagentError as error:
        raise OrgagentError(f"#+CONDITION: {error.cause}", error.hint, path) from None
    method = (
        read_method(sections["steps"]) if "steps" in sections else Method(MethodStep(path.stem))
    )
    goals = (file.settings.first("GOAL") or ANY_TITLE,)
    method = replace(
        method, body=replace(method.body, title=path.stem), goals=goals, guard=condition, file=""
    )
    operations = (
        tuple(_operations(sections["operations"], offered)) if "operations" in sections else ()
    )
    if not (operations or method.body.steps):
        raise OrgagentError(
            "this rule does nothing",
            "add headlines under `* Steps`, or items under `* Operations`",
            path,
        )
    parts = list(walk(condition))
    reads = frozenset(part.name.casefold() for part in parts if isinstance(part, Atom))
    return Rule(
        method, operations, reads, tuple(part.title for part in parts if isinstance(part, Done))
    )


def _operations(section: Task, offered: Collection[str]) -> Iterable[tuple[str, str]]:
    for item in section.prose.paragraphs:
        found = re.fullmatch(r"([\w-]+) *::? +(.+)", item)
        if not found or found[1].lower() not in offered:
            hint = f"write `- NAME :: TEXT`, with NAME one of {', '.join(offered)}"
            raise OrgagentError(
                f"{item[:40]!r} is no operation", hint, section.file.path, section.line
            )
        yield found[1].lower(), found[2]
