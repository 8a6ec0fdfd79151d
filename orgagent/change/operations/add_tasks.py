"""The edit operation that adds new tasks, with their subtasks and dependencies, to a plan."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, time

import msgspec

from orgagent.change.draft import Draft, Node
from orgagent.change.operations.add_dependency import wait_for
from orgagent.change.operations.base import PROPERTY_NAME, TAG, Operation, checked, headline
from orgagent.change.operations.checklists import replace_checklist
from orgagent.change.operations.gtd_projects import join_gtd_projects, link_into_gtd_projects
from orgagent.change.refs import Ref
from orgagent.change.refusals import refusal_at
from orgagent.errors import Refused
from orgagent.org.entry import Entry
from orgagent.org.inert import WIDTH, fill, inert, inert_title
from orgagent.org.timestamps import format_moment
from orgagent.plan.keywords import spelling
from orgagent.plan.task import Task

_CODE_MARK = ": "
_ITEM_MARKS = ("- [ ] ", "- ")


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
    listing: bool = False  # a paragraph of its notes may be a list item, a checkbox or code
    start: time | None = None  # the time of day of `scheduled`, or else of `deadline`


def every_step(steps: Sequence[Step]) -> Iterator[Step]:
    """The steps and all their substeps, each parent first."""
    for step in steps:
        yield step
        yield from every_step(step.steps)


def outline(steps: Sequence[Step], indent: str = "") -> Iterator[str]:
    """The steps as the lines of a numbered list, for a reviewer."""
    for number, step in enumerate(steps, 1):
        line = f"{indent}{number}. {step.title}"
        if details := _details(step):
            line += f" ({details})"
        yield line
        yield from outline(step.steps, indent + "   ")


def _details(step: Step) -> str:
    details = []
    if "WHEN" in step.properties:
        details.append(f"if {step.properties['WHEN']}")
    if step.effort:
        details.append(step.effort)
    if step.after:
        details.append("after " + ", ".join(map(str, step.after)))
    if step.scheduled:
        details.append(f"on {step.scheduled}")
    if step.start is not None:
        details.append(f"at {step.start:%H:%M}")
    if step.deadline:
        details.append(f"due {step.deadline}")
    details += filter(None, step.tags)
    if step.done_when:
        details.append(f"done when: {step.done_when}")
    return "; ".join(details)


class AddTasks(Operation, frozen=True):
    """Add tasks under `task`: last, or at an index among its children.

    The existing tasks in `needed_by` are made to wait for them. With `from_checklist`, the task's
    checkboxes become these steps, and its ticked ones become done tasks.
    """

    steps: tuple[Step, ...]
    position: int | None = None
    needed_by: tuple[Ref, ...] = ()
    from_checklist: bool = False

    @property
    def targets(self) -> tuple[Ref, ...]:
        return (self.task, *self.needed_by)

    @property
    def preview(self) -> Sequence[str]:
        return list(outline(self.steps))

    def apply(self, draft: Draft) -> None:
        host = draft.task(self.task)
        if host.is_protected:
            raise refusal_at(host, f'refused: "{host.name}" is closed to orgagent')
        parent = draft.node(host)
        ends_blank = [node.entry.text.endswith("\n\n") for node in parent.subtree()]
        tops = _add(draft, host, parent, self.steps, self.position)
        added: list[Node] = []
        for top in tops:
            added += top.subtree()
        link_into_gtd_projects(draft, added, host.file)
        if self.from_checklist:
            replace_checklist(draft, host, [step.title for step in every_step(self.steps)])
        for target in dict.fromkeys(self.needed_by):
            _make_wait(draft, headline(draft, target), host, tops)

        # Blank lines as the neighbours have them: between all entries, or only after the subtree.
        below_host = ends_blank[1:]
        if below_host and all(below_host):
            for node in added:
                node.entry.text += "\n"
        elif added and ends_blank[-1] and self.position is None:
            added[-1].entry.text += "\n"


def _add(
    draft: Draft, host: Task, parent: Node, steps: Sequence[Step], position: int | None = None
) -> list[Node]:
    """Add sibling steps with their substeps. `host` is the existing task above them all."""
    keyword = _open_keyword(host)
    nodes = []
    for step in steps:
        title = inert_title(step.title, host.file.settings.keywords)
        if not title:
            raise Refused("a new task needs a title")
        heading = title if step.heading else f"{keyword} {title}"
        node = draft.add(parent, heading + "\n", position)
        if position is not None:
            position += 1
        _describe(draft.edit(node), step)
        if not step.heading:
            join_gtd_projects(draft, node)
        _add(draft, host, node, step.steps)
        nodes.append(node)

    for node, step in zip(nodes, steps, strict=True):
        for number in dict.fromkeys(step.after):
            if not 1 <= number <= len(nodes) or nodes[number - 1] is node:
                raise Refused(f'"{step.title}" cannot come after step {number}')
            wait_for(draft, node, nodes[number - 1], host.file)
    return nodes


def _make_wait(draft: Draft, task: Task, host: Task, added: Sequence[Node]) -> None:
    if task.contains(host):
        raise refusal_at(task, f'"{task.name}" cannot wait for its own subtask')
    for node in added:
        wait_for(draft, draft.node(task), node, task.file)


def _open_keyword(host: Task) -> str:
    todo = host.file.settings.writable_keywords.get("TODO")
    if todo and not todo.done:
        return "TODO"
    return spelling(host, "open").keyword.name


def _describe(entry: Entry, step: Step) -> None:
    """Write a step's tags, dates, properties and notes into its new entry."""
    entry.set_tags([checked(tag, TAG, "tag") for tag in step.tags])
    start = step.start
    for name, day in (("SCHEDULED", step.scheduled), ("DEADLINE", step.deadline)):
        if day:
            moment = day if start is None else datetime.combine(day, start)
            entry.set_planning(name, f"<{format_moment(moment)}>")
            start = None
    properties = {"Effort": step.effort, "DONE_WHEN": step.done_when} | step.properties
    for name, written in properties.items():
        if value := inert(written):
            entry.set_property(checked(name, PROPERTY_NAME, "property"), value)
    indent = entry.indent
    for paragraph in step.notes.split("\n\n"):
        lines = _filled(paragraph, WIDTH - len(indent), step.listing)
        entry.append("".join(f"{indent}{line}\n" for line in lines))


def _filled(paragraph: str, limit: int, listing: bool) -> list[str]:
    """A paragraph as lines. With `listing`, a mark at its start stays markup."""
    if listing and paragraph.startswith(_CODE_MARK):
        unbroken = 2 * len(paragraph)  # enough even if every character is wide
        return fill(paragraph.removeprefix(_CODE_MARK), _CODE_MARK, _CODE_MARK, unbroken)
    for mark in _ITEM_MARKS:
        if listing and paragraph.startswith(mark):
            return fill(paragraph.removeprefix(mark), mark, "  ", limit)
    return fill(paragraph, "", "", limit)
