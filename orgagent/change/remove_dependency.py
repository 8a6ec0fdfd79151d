"""Remove one dependency from a task's properties, whichever dependency syntax they use."""

import re

from orgagent.change.operations.in_place import SetProperty
from orgagent.change.refs import ref
from orgagent.errors import Refused
from orgagent.org.inert import inert
from orgagent.plan.dependencies import ORDERED, DependencyGraph
from orgagent.plan.dialects import GTD_BLOCKS, GTD_NEEDS, Dependency
from orgagent.plan.forest import Forest
from orgagent.plan.task import Task

_OWNER_ONLY = "only the plan's owner can change that"
_IDS = re.compile(r"(?<!\S)ids\(([^()]*)\)")
# A name or a finder, with its arguments, TaskJuggler's attributes, and the comma after it.
_WORD = re.compile(r"([^\s(),{]+)(\([^()]*\))?(?:\s*\{[^{}]*\})?,?")


def remove_dependency(forest: Forest, task: Task, target: Task) -> list[SetProperty]:
    """The edits after which a task no longer waits for the target, and all else is as it was."""
    graph = forest.derived(DependencyGraph)
    stated = graph.stated.get(task, [])
    unwanted = [each for each in stated if _is_on(each, target)]
    if not unwanted:
        raise _not_stated(graph, task, target)
    names = {each.text for each in unwanted}
    edits = _without_names(task, ("BLOCKER", "DEPENDS", GTD_NEEDS), names)
    for awaited in dict.fromkeys(each.target for each in unwanted):
        if awaited and task.id:
            edits += _without_names(awaited, (GTD_BLOCKS,), {task.id})

    # A finder such as `siblings` stands for other tasks too.
    is_shared = any(each.text in names - {GTD_BLOCKS} for each in stated if each not in unwanted)
    has_conditions = not all(each.firm for each in stated if each.target)
    if is_shared or has_conditions or not edits:
        raise Refused(f'"{task.name}" waits by a rule, and not for one named task', _OWNER_ONLY)
    return edits


def _is_on(dependency: Dependency, target: Task) -> bool:
    """A wait for a plain heading is written as waits for the tasks under it."""
    if dependency.target is target:
        return True
    return bool(dependency.target and not target.status and target.contains(dependency.target))


def _not_stated(graph: DependencyGraph, task: Task, target: Task) -> Refused:
    for ancestor in task.lineage():
        if any(_is_on(each, target) for each in graph.stated.get(ancestor, ())):
            return Refused(f'it is "{ancestor.name}" that waits for it', "change that task")
    for each in graph.prerequisites(task):
        if each.text == ORDERED and each.target is target:
            return Refused("these are steps of an ordered list", "move one out of it")
    return Refused(f'"{task.name}" does not wait for "{target.name}"')


def _without_names(task: Task, properties: tuple[str, ...], names: set[str]) -> list[SetProperty]:
    edits = []
    for name in properties:
        # The public view may leave out what names a private task, and that must stay.
        old = " ".join(task.original.properties.get(name, "").split())
        new = _value_without(old, names)
        if new == old:
            continue
        if inert(new) != new:  # the operation would alter what is to stay
            raise Refused(f'the {name} of "{task.name}" is more than names', _OWNER_ONLY)
        spelling = "depends" if name == "DEPENDS" else name  # as TaskJuggler plans have it
        edits.append(SetProperty(ref(task), spelling, new or None))
    return edits


def _value_without(value: str, names: set[str]) -> str:
    def other_ids(found: re.Match[str]) -> str:
        kept = [word for word in found[1].split() if word.strip('"') not in names]
        return f"ids({' '.join(kept)})" if kept else ""

    def other_word(found: re.Match[str]) -> str:
        return "" if found[1] in names else found[0]

    rest = " ".join(_WORD.sub(other_word, _IDS.sub(other_ids, value)).split())
    if rest == value:
        return value
    return "" if rest == "!done?" else rest.removesuffix(",")
