"""Write methods and problems as Org. Whatever their text holds, it stays text."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from orgagent.change.operations.add_tasks import Step
from orgagent.change.operations.in_place import PROPERTY_NAME, TAG, checked
from orgagent.htn.fields import METHOD_FIELDS, PROBLEM_FIELDS, STEP_FIELDS, write_fields
from orgagent.htn.method_reader import METHOD_TAG, PRIMITIVE_TAG, org_file
from orgagent.htn.model import Method, MethodStep, Problem
from orgagent.org.inert import WIDTH, fill, inert, inert_title
from orgagent.text.digest import digest

KEYWORDS = org_file("").settings.keywords


def method_outline(method: Method) -> Step:
    """The method as headlines to add."""
    top = _outline(method.body)
    own = write_fields(replace(method, file="", line=0), METHOD_FIELDS)
    tag = PRIMITIVE_TAG if method.primitive else METHOD_TAG
    return replace(top, tags=(tag, *top.tags), properties=own | top.properties)


def _outline(step: MethodStep) -> Step:
    after = {"AFTER": ", ".join(map(str, step.after))} if step.after else {}
    return Step(
        step.title,
        tags=(step.kind,) * (step.kind != "task") + step.tags,
        properties=after | write_fields(step, STEP_FIELDS) | step.properties,
        notes=step.notes,
        steps=tuple(map(_outline, step.steps)),
        heading=True,
    )


def write_methods(methods: Iterable[Method], level: int = 1) -> str:
    return "".join(write_headlines(method_outline(method), level) for method in methods)


def write_problem(problem: Problem, level: int = 1) -> str:
    """A task that `decompose` can take up."""
    properties = problem.properties | write_fields(problem, PROBLEM_FIELDS)
    return write_headlines(
        Step(problem.goal, tags=("plan",), properties=properties, notes=problem.notes), level
    )


def version(method: Method) -> str:
    """It changes with what the method says, and not with its place or layout."""
    return digest(write_methods([method]))[:8]


def write_headlines(step: Step, level: int = 1) -> str:
    """Its title, tags, properties and notes, and those of its steps."""
    title = inert_title(step.title, KEYWORDS) or "Untitled"
    tags = f" :{':'.join(checked(tag, TAG, 'tag') for tag in step.tags)}:" if step.tags else ""
    lines = [
        f"{'*' * level} {'' if step.heading else 'TODO '}{title}{tags}",
        *_drawer(step.properties),
    ]
    paragraphs = filter(
        None, ("\n".join(fill(paragraph)) for paragraph in step.notes.split("\n\n"))
    )
    lines += filter(None, ["\n\n".join(paragraphs)])
    return "".join(f"{line}\n" for line in lines) + "".join(
        write_headlines(each, level + 1) for each in step.steps
    )


def _drawer(properties: Mapping[str, str]) -> list[str]:
    lines: list[str] = []
    for name, value in properties.items():
        # A long list goes on in `NAME+` lines, which Org joins with a space.
        first, *rest = inert(value).split(", ")
        if first or rest:
            lines.append(f":{checked(name, PROPERTY_NAME, 'property')}: {first}")
        for item in rest:
            if len(lines[-1]) + len(item) > WIDTH and lines[-1].count("(") == lines[-1].count(")"):
                lines[-1:] = [f"{lines[-1]},", f":{name}+: {item}"]
            else:
                lines[-1] += f", {item}"
    return [":PROPERTIES:", *lines, ":END:"] if lines else []
