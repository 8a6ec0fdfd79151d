"""Read methods (reusable recipes for decomposing a task) from Org headlines."""

import re
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import NoReturn

from msgspec.structs import replace

from orgagent.errors import OrgagentError
from orgagent.htn.fields import METHOD_FIELDS, STEP_FIELDS, read_fields
from orgagent.htn.model import Kind, Method, MethodStep
from orgagent.htn.records import IMPORTER, scope_of
from orgagent.htn.step_notes import notes_in
from orgagent.org.settings import Defaults, Settings
from orgagent.org.syntax import COOKIE
from orgagent.plan.dialects import PROPERTIES
from orgagent.plan.task import PlanFile, Task, Vocabulary
from orgagent.text.similarity import normalised

METHOD_TAG = "method"
PRIMITIVE_TAG = "step"
DEEPEST = 40  # levels of steps in one method
_KIND_TAGS: tuple[Kind, ...] = ("goal", "oneof", "check")
_OUR_TAGS = (METHOD_TAG, PRIMITIVE_TAG, *_KIND_TAGS)
_NOT_COPIED = {
    # These are read into attributes.
    *STEP_FIELDS,
    *METHOD_FIELDS,
    # These name or point at one headline, so a copy would be wrong.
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
    """Parse a text that is no part of the user's workspace, under Org's default settings."""
    settings = Settings(text, Defaults(), lambda _: [])
    return PlanFile(path, text, settings, Vocabulary())


def method_headlines(file: PlanFile, library: bool = True) -> list[Task]:
    """The headlines tagged as methods and, in a library file, any other top one with steps."""
    tagged = file.tagged(frozenset({METHOD_TAG, PRIMITIVE_TAG}))
    candidates = {node for node in tagged if node.level and not node.status}
    if library:
        # A headline with tagged methods under it only groups them.
        groups: set[Task] = set()
        for node in candidates:
            groups.update(node.lineage())
        for node in file.root.children:
            if node.children and node not in groups:
                candidates.add(node)
        candidates -= set(file.with_property(IMPORTER))
    found = [node for node in candidates if _is_usable(node, candidates)]
    return sorted(found, key=lambda node: node.index)


def _is_usable(node: Task, candidates: set[Task]) -> bool:
    """Whether a headline is neither private, nor inactive, nor a step of another method."""
    if node in node.file.unquotable:
        return False
    for above in node.lineage():
        if above.is_inactive or (above is not node and above in candidates):
            return False
    return True


def read_method(node: Task) -> Method:
    """The method that a headline states. A fault is an error that names its line."""
    body = _read_step(node, levels_left=DEEPEST)
    primitive = node.has_tag(PRIMITIVE_TAG)
    if body.kind == "goal" or (primitive and body.steps):
        cause = "a method cannot be tagged goal, and a single step cannot have steps"
        _refuse(node, cause, "remove the tag")
    return Method(
        body,
        primitive=primitive,
        scope=scope_of(node),
        file=str(node.file.path),
        line=node.line,
        **read_fields(node, METHOD_FIELDS),
    )


def title_of(node: Task) -> str:
    """A headline's title without statistics cookies. Its links stay as they are written."""
    return " ".join(COOKIE.sub("", node.title).split())


def _refuse(node: Task, cause: str, hint: str) -> NoReturn:
    raise OrgagentError(cause, hint, node.file.path, node.line)


def _read_step(node: Task, levels_left: int) -> MethodStep:
    title = title_of(node)
    if not title:
        _refuse(node, "a step has no title", "give it one")
    private = node.file.unquotable
    children = [child for child in node.children if not child.is_inactive and child not in private]
    if children and not levels_left:
        cause = f"steps are nested more than {DEEPEST} deep"
        _refuse(node, cause, "make the inner ones a method of their own")
    kind = _kind(node, has_steps=bool(children))

    names = _StepNames(children)
    steps = []
    for child in children:
        subtask = _read_step(child, levels_left - 1)
        steps.append(replace(subtask, after=names.predecessors(child)))
    step = MethodStep(
        title,
        kind=kind,
        steps=tuple(steps),
        tags=tuple(tag for tag in node.tags if tag.lower() not in _OUR_TAGS),
        properties={
            name: text for name, text in node.properties.items() if name not in _NOT_COPIED
        },
        notes=notes_in(node.body),
        **read_fields(node, STEP_FIELDS),
    )
    if has_cycle(step):
        cause = f'the steps of "{title}" wait for each other in a cycle'
        _refuse(node, cause, "correct an :AFTER:")
    return step


def _kind(node: Task, has_steps: bool) -> Kind:
    kinds = [kind for kind in _KIND_TAGS if node.has_tag(kind)]
    if not kinds:
        return "task"
    needs_steps = kinds[0] == "oneof"
    if len(kinds) > 1 or has_steps != needs_steps:
        cause = f'"{title_of(node)}" cannot be tagged {" and ".join(kinds)}'
        _refuse(node, cause, "oneof needs steps; goal and check take none")
    return kinds[0]


class _StepNames:
    """Resolves AFTER among the steps of one group, which go by number, title or NAME."""

    def __init__(self, steps: Sequence[Task]) -> None:
        self._count = len(steps)
        self._numbers: dict[str, list[int]] = {}
        for number, step in enumerate(steps, 1):
            own_name = step.properties.get("NAME", "")
            for name in {str(number), title_of(step).casefold(), own_name.casefold()}:
                self._numbers.setdefault(name, []).append(number)

    def predecessors(self, step: Task) -> tuple[int, ...]:
        """The numbers of the steps that this one waits for."""
        text = normalised(step.properties.get("AFTER", ""))
        return tuple(self._number(name, step) for name in self._split(text))

    def _split(self, text: str) -> list[str]:
        """Split at commas and spaces, but not inside a name that has them."""
        parts = [text] if text in self._numbers else re.split(" *, *", text)
        names: list[str] = []
        for part in filter(None, parts):
            words = part.split()
            if part not in self._numbers and set(words) <= self._numbers.keys():
                names += words
            else:
                names.append(part)
        return names

    def _number(self, name: str, step: Task) -> int:
        numbers = self._numbers.get(name, [])
        # A step's number wins over another step whose title is that number.
        if numbers and name.isdecimal() and 0 < int(name) <= self._count:
            return int(name)
        if len(numbers) != 1:
            found = "several steps" if numbers else "no step"
            cause = f":AFTER: {name!r} names {found} beside it"
            _refuse(step, cause, "use a step's title, its :NAME: or its number")
        return numbers[0]


def waits(group: MethodStep) -> list[tuple[int, ...]]:
    """For each step of the group, the indexes of its direct predecessors."""
    result = []
    for index, step in enumerate(group.steps):
        predecessors = [number - 1 for number in step.after]
        if group.ordered and index > 0:
            predecessors.insert(0, index - 1)
        result.append(tuple(dict.fromkeys(predecessors)))
    return result


def order(group: MethodStep) -> list[int]:
    """The indexes of the group's steps in topological order. Raises CycleError if there is none."""
    graph = dict(enumerate(waits(group)))
    for index, predecessors in graph.items():
        if predecessors and max(predecessors) >= index:
            return list(TopologicalSorter(graph).static_order())
    return list(graph)  # the written order works


def has_cycle(group: MethodStep) -> bool:
    """Whether some of the group's steps wait for each other."""
    try:
        order(group)
    except CycleError:
        return True
    return False
