"""Add a tree of new tasks."""

from collections.abc import Iterator, Sequence
from datetime import date

import msgspec

from orgagent.change.draft import Draft, Node
from orgagent.change.operations.add_dependency import (
    join_gtd_projects,
    link_into_gtd_projects,
    wait_for,
)
from orgagent.change.operations.base import PROPERTY_NAME, TAG, Operation, checked
from orgagent.errors import Refused
from orgagent.org.inert import WIDTH, fill, inert, inert_title
from orgagent.org.timestamps import format_moment
from orgagent.plan.keywords import spelling
from orgagent.plan.task import Task


class Step(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A new task. `after` numbers the steps beside it that it waits for, from 1."""

    title: str
    effort: str = ""
    done_when: str = ""
    deadline: date | None = None
    scheduled: date | None = None
    after: tuple[int, ...] = ()
    tags: tuple[str, ...] = ()
    properties: dict[str, str] = {}
    notes: str = ""
    steps: "tuple[Step, ...]" = ()
    heading: bool = False  # it gets no keyword, so it is no task
    listing: bool = (
        False  # a paragraph of its notes may be a list item, a checkbox or a line of code
    )


def every_step(steps: Sequence[Step]) -> Iterator[Step]:
    for step in steps:
        yield step
        yield from every_step(step.steps)


def outline(steps: Sequence[Step], indent: str = "") -> Iterator[str]:
    for number, step in enumerate(steps, 1):
        after = f"after {', '.join(map(str, step.after))}" if step.after else ""
        when = f"if {step.properties['WHEN']}" if "WHEN" in step.properties else ""
        facts = [
            when,
            step.effort,
            after,
            f"due {step.deadline}" if step.deadline else "",
            *step.tags,
        ]
        details = "; ".join(
            filter(None, [*facts, step.done_when and f"done when: {step.done_when}"])
        )
        yield f"{indent}{number}. {step.title}" + (f" ({details})" if details else "")
        yield from outline(step.steps, indent + "   ")


class AddTasks(Operation, frozen=True):
    """Add tasks under `task`: last, or at an index among its children."""

    steps: tuple[Step, ...]
    position: int | None = None

    @property
    def preview(self) -> Sequence[str]:
        return list(outline(self.steps))

    def apply(self, draft: Draft) -> None:
        host = draft.task(self.task)
        if host.is_protected:
            raise Refused(
                f'refused: "{host.name}" is closed to orgagent', "", host.file.path, host.line
            )
        parent = draft.node(host)
        spaced = [node.entry.text.endswith("\n\n") for node in parent.subtree()]
        added = _add(draft, host, parent, self.steps, self.position)
        nodes = [node for top in added for node in top.subtree()]
        link_into_gtd_projects(draft, nodes, host.file)
        # Blank lines as the neighbours have them: between all entries, or only after the subtree.
        if len(spaced) > 1 and all(spaced[1:]):
            for node in nodes:
                node.entry.text += "\n"
        elif nodes and spaced[-1] and self.position is None:
            nodes[-1].entry.text += "\n"


def _add(
    draft: Draft, host: Task, parent: Node, steps: Sequence[Step], position: int | None
) -> list[Node]:
    known = host.file.settings.writable_keywords
    keyword = (
        "TODO" if "TODO" in known and not known["TODO"].done else spelling(host, "open")[0].name
    )
    nodes = []
    for offset, step in enumerate(steps):
        if not (title := inert_title(step.title, host.file.settings.keywords)):
            raise Refused("a new task needs a title")
        line = f"{title}\n" if step.heading else f"{keyword} {title}\n"
        node = draft.add(parent, line, None if position is None else position + offset)
        _describe(draft, node, step)
        if not step.heading:
            join_gtd_projects(draft, node)
        _add(draft, host, node, step.steps, None)
        nodes.append(node)
    for node, step in zip(nodes, steps, strict=True):
        for number in dict.fromkeys(step.after):
            if not 1 <= number <= len(nodes) or nodes[number - 1] is node:
                raise Refused(f'"{step.title}" cannot come after step {number}')
            wait_for(draft, node, nodes[number - 1], host.file)
    return nodes


def _describe(draft: Draft, node: Node, step: Step) -> None:
    entry = draft.edit(node)
    entry.set_tags([checked(tag, TAG, "tag") for tag in step.tags])
    for name, day in (("SCHEDULED", step.scheduled), ("DEADLINE", step.deadline)):
        entry.set_planning(name, f"<{format_moment(day)}>" if day else None)
    for name, value in (
        {"Effort": step.effort, "DONE_WHEN": step.done_when} | step.properties
    ).items():
        if value := inert(value):
            entry.set_property(checked(name, PROPERTY_NAME, "property"), value)
    indent = entry.indent
    for paragraph in step.notes.split("\n\n"):
        mark = next(
            (
                mark
                for mark in ("- [ ] ", "- ", ": ")
                if step.listing and paragraph.startswith(mark)
            ),
            "",
        )
        limit = len(paragraph) * 2 if mark == ": " else WIDTH - len(indent)
        lines = fill(
            paragraph.removeprefix(mark), mark, mark if mark == ": " else "  " * bool(mark), limit
        )
        entry.append("".join(f"{indent}{line}\n" for line in lines))
