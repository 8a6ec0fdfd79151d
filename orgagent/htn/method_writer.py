"""Write methods (recipes for decomposing a task) and planning problems as Org.

Their text stays plain text, even where it looks like Org syntax.
"""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from orgagent.change.operations.add_tasks import Step
from orgagent.change.operations.base import PROPERTY_NAME, TAG, checked
from orgagent.htn.fields import METHOD_FIELDS, PROBLEM_FIELDS, STEP_FIELDS, write_fields
from orgagent.htn.method_reader import METHOD_TAG, PRIMITIVE_TAG, org_file
from orgagent.htn.model import Method, MethodStep, Problem
from orgagent.org.inert import WIDTH, fill, inert, inert_title
from orgagent.text.digest import digest

KEYWORDS = org_file("").settings.keywords  # those of a file that sets none
_VERSION_LENGTH = 8


def method_outline(method: Method) -> Step:
    """The method as headlines to add."""
    top = _outline(method.body)
    tag = PRIMITIVE_TAG if method.primitive else METHOD_TAG
    properties = write_fields(method, METHOD_FIELDS) | top.properties
    return replace(top, tags=(tag, *top.tags), properties=properties)


def _outline(step: MethodStep) -> Step:
    tags = step.tags
    if step.kind != "task":
        tags = (step.kind, *tags)
    properties = {}
    if step.after:
        properties["AFTER"] = ", ".join(map(str, step.after))
    properties |= write_fields(step, STEP_FIELDS)
    properties |= step.properties
    return Step(
        step.title,
        tags=tags,
        properties=properties,
        notes=step.notes,
        steps=tuple(map(_outline, step.steps)),
        heading=True,
    )


def write_methods(methods: Iterable[Method], level: int = 1) -> str:
    """The text of the methods, which `read_method` reads back."""
    return "".join(write_headlines(method_outline(method), level) for method in methods)


def write_problem(problem: Problem, level: int = 1) -> str:
    """The text of a task that `decompose` can take up."""
    properties = problem.properties | write_fields(problem, PROBLEM_FIELDS)
    task = Step(problem.goal, tags=("plan",), properties=properties, notes=problem.notes)
    return write_headlines(task, level)


def version(method: Method) -> str:
    """A hash that changes with what the method says, and not with its place or layout.

    Tasks record it, so a change to how methods are written changes every method's version.
    """
    return digest(write_methods([method]))[:_VERSION_LENGTH]


def write_headlines(step: Step, level: int = 1) -> str:
    """The text of a step's title, tags, properties and notes, and then of its steps."""
    lines = [_headline(step, level), *_drawer(step.properties)]
    if notes := _filled_notes(step.notes):
        lines.append(notes)
    text = "\n".join(lines) + "\n"
    for child in step.steps:
        text += write_headlines(child, level + 1)
    return text


def _headline(step: Step, level: int) -> str:
    parts = ["*" * level]
    if not step.heading:
        parts.append("TODO")
    parts.append(inert_title(step.title, KEYWORDS) or "Untitled")
    if step.tags:
        tags = [checked(tag, TAG, "tag") for tag in step.tags]
        parts.append(f":{':'.join(tags)}:")
    return " ".join(parts)


def _filled_notes(notes: str) -> str:
    paragraphs = ["\n".join(fill(paragraph)) for paragraph in notes.split("\n\n")]
    return "\n\n".join(filter(None, paragraphs))


def _drawer(properties: Mapping[str, str]) -> list[str]:
    lines = []
    for name, value in properties.items():
        if text := inert(value):
            lines += _property_lines(checked(name, PROPERTY_NAME, "property"), text)
    if not lines:
        return []
    return [":PROPERTIES:", *lines, ":END:"]


def _property_lines(name: str, value: str) -> list[str]:
    """A long list goes on in `NAME+` lines, which Org joins with a space."""
    first, *rest = value.split(", ")
    lines = []
    line = f":{name}: {first}"
    for item in rest:
        in_brackets = line.count("(") != line.count(")")
        if len(line) + len(item) > WIDTH and not in_brackets:
            lines.append(f"{line},")
            line = f":{name}+: {item}"
        else:
            line += f", {item}"
    return [*lines, line]
