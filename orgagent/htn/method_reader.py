"""Read methods from Org."""

import re
from collections.abc import Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from textwrap import dedent
from typing import NoReturn

from msgspec.structs import replace

from orgagent.errors import OrgagentError
from orgagent.htn.fields import METHOD_FIELDS, STEP_FIELDS, read_fields
from orgagent.htn.model import Kind, Method, MethodStep
from orgagent.htn.records import IMPORTER, scope_of
from orgagent.org.blocks import containers
from orgagent.org.settings import Defaults, Settings
from orgagent.org.syntax import COOKIE
from orgagent.plan.dialects import PROPERTIES
from orgagent.plan.task import PlanFile, Task, Vocabulary

METHOD_TAG, PRIMITIVE_TAG = "method", "step"
KIND_TAGS: tuple[Kind, ...] = ("goal", "oneof", "check")
DEEPEST = 40
_ITEM = re.compile(r"(?:[-+*]|\d+[.)]) +(\[[ xX-]\] +)?")
# They name or point at one headline, so a copy would be wrong.
_NOT_COPIED = {
    "ID",
    "CUSTOM_ID",
    "TASK_ID",
    "NAME",
    "AFTER",
    "TRIGGER",
    "AGENT",
    "CREATED",
    *PROPERTIES,
}


def org_file(text: str, path: Path = Path("methods.org")) -> PlanFile:
    return PlanFile(path, text, Settings(text, Defaults(), lambda _: []), Vocabulary())


def method_headlines(file: PlanFile, library: bool = True) -> list[Task]:
    """Those that are tagged as methods and, in a library file, any other top headline with steps."""
    tagged = [
        node
        for node in file.tagged(frozenset({METHOD_TAG, PRIMITIVE_TAG}))
        if node.level and not node.status
    ]
    found = set(tagged)
    if library:
        groups = {above for node in tagged for above in node.lineage()}
        found.update(node for node in file.root.children if node.children and node not in groups)
        found -= set(file.with_property(IMPORTER))
    return [
        node
        for node in sorted(found, key=lambda node: node.index)
        if node not in file.unquotable
        and not any(
            above.is_inactive or (above in found and above is not node) for above in node.lineage()
        )
    ]


def read_method(node: Task) -> Method:
    body = _step(node, DEEPEST)
    primitive = node.has_tag(PRIMITIVE_TAG)
    if body.kind == "goal" or (primitive and body.steps):
        _refuse(
            node,
            "a method cannot be tagged goal, and a single step cannot have steps",
            "remove the tag",
        )
    return Method(
        body,
        primitive=primitive,
        scope=scope_of(node),
        file=str(node.file.path),
        line=node.line,
        **read_fields(node, METHOD_FIELDS),
    )


def title_of(node: Task) -> str:
    return " ".join(COOKIE.sub("", node.title).split())


def _refuse(node: Task, cause: str, hint: str) -> NoReturn:
    raise OrgagentError(cause, hint, node.file.path, node.line)


def _step(node: Task, levels: int) -> MethodStep:
    if not (title := title_of(node)):
        _refuse(node, "a step has no title", "give it one")
    children = [
        child
        for child in node.children
        if not child.is_inactive and child not in node.file.unquotable
    ]
    if children and not levels:
        _refuse(
            node,
            f"steps are nested more than {DEEPEST} deep",
            "make the inner ones a method of their own",
        )
    kinds = [kind for kind in KIND_TAGS if node.has_tag(kind)]
    if len(kinds) > 1 or (kinds and bool(children) != (kinds == ["oneof"])):
        _refuse(
            node,
            f'"{title}" cannot be tagged {" and ".join(kinds)}',
            "oneof needs steps; goal and check take none",
        )
    numbers = _numbers(children)
    steps = tuple(
        replace(_step(child, levels - 1), after=_after(child, numbers, len(children)))
        for child in children
    )
    special = (METHOD_TAG, PRIMITIVE_TAG, *KIND_TAGS)
    step = MethodStep(
        title,
        kinds[0] if kinds else "task",
        steps,
        tags=tuple(tag for tag in node.tags if tag.lower() not in special),
        properties={
            name: value
            for name, value in node.properties.items()
            if name not in STEP_FIELDS and name not in METHOD_FIELDS and name not in _NOT_COPIED
        },
        notes="\n\n".join(_passages(node.body)),
        **read_fields(node, STEP_FIELDS),
    )
    try:
        order(step)
    except CycleError:
        _refuse(
            node, f'the steps of "{title}" wait for each other in a cycle', "correct an :AFTER:"
        )
    return step


def _passages(body: str) -> Iterator[str]:
    """Paragraphs, items that start with `- ` or `- [ ] `, and lines of code or of a table that start with `: `."""
    position = 0
    for container in containers(body):
        yield from _running(body[position : container.start])
        inner, position = body[container.inner_start : container.inner_end], container.end
        if container.name in ("#src", "#example"):
            yield from (f": {line}" for line in dedent(inner).splitlines() if line.strip())
        elif container.name in ("#quote", "#verse", "#center"):
            yield from _running(inner)
    yield from _running(body[position:])


def _running(text: str) -> list[str]:
    found: list[str] = []
    continues = False
    for line in map(str.strip, text.splitlines()):
        if item := _ITEM.match(line):
            found.append(f"- {'[ ] ' * bool(item[1])}{line[item.end() :]}")
        elif line.startswith((": ", "|")):
            found.append(f": {line.removeprefix(': ')}")
        elif line and not line.startswith(("#", "CLOCK:")):
            found.append(f"{found.pop()} {line}" if continues else line)
        continues = bool(line) and not line.startswith((": ", "|", "#", "CLOCK:"))
    return found


def waits(group: MethodStep) -> list[tuple[int, ...]]:
    """For each step of the group, the indexes of those that it waits for."""
    return [
        tuple(
            dict.fromkeys(
                [index - 1] * (group.ordered and index > 0) + [number - 1 for number in step.after]
            )
        )
        for index, step in enumerate(group.steps)
    ]


def order(group: MethodStep) -> list[int]:
    """The indexes of its steps, each after those that it waits for."""
    before = waits(group)
    if all(other < index for index, others in enumerate(before) for other in others):
        return list(range(len(before)))
    return list(TopologicalSorter(dict(enumerate(before))).static_order())


def _numbers(steps: Sequence[Task]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for number, step in enumerate(steps, 1):
        for name in {
            str(number),
            title_of(step).casefold(),
            step.properties.get("NAME", "").casefold(),
        }:
            found.setdefault(name, []).append(number)
    return found


def _after(step: Task, numbers: Mapping[str, list[int]], count: int) -> tuple[int, ...]:
    text = " ".join(step.properties.get("AFTER", "").casefold().split())
    found = []
    for part in filter(None, [text] if text in numbers else re.split(" *, *", text)):
        for name in (
            [part] if part in numbers or not set(part.split()) <= numbers.keys() else part.split()
        ):
            named = (
                [int(name)]
                if name in numbers and name.isdecimal() and 0 < int(name) <= count
                else numbers.get(name)
            )
            if not named or len(named) > 1:
                cause = (
                    f":AFTER: {name!r} names {'several steps' if named else 'no step'} beside it"
                )
                _refuse(step, cause, "use a step's title, its :NAME: or its number")
            found += named
    return tuple(found)
