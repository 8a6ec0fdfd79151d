"""Write the briefing that an agent or colleague needs for one task, within a token budget.

`orgagent context --task` prints it. The briefing on a whole plan is in `overview`. Both are a
`Briefing` (text that is cut to fit), and both are made from the public view (the plan without its
private parts), so private text never appears.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from orgagent.errors import Refused
from orgagent.org.blocks import without
from orgagent.org.notes import read_notes, without_notes
from orgagent.org.prose import LogEntry
from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.dialects import Dependency
from orgagent.plan.facts import facts_bearing_on
from orgagent.plan.failures import failures
from orgagent.plan.forest import Forest
from orgagent.plan.goals import is_title_cut_from
from orgagent.plan.log_notes import LOG_ITEM, NoteKind
from orgagent.plan.outcomes import (
    DECIDING,
    decisions,
    latest_note,
    note_text,
    notes_newest_first,
    opening,
    outcome,
)
from orgagent.plan.public_view import public_view
from orgagent.plan.task import Task
from orgagent.plan.token_budget import BudgetedText, SectionLine
from orgagent.text.tokens import count_tokens

SMALLEST_BUDGET = 200
FOUND_IN = "FOUND_IN"  # the property that names the task during which one was discovered
HOW_TO_SHARE = "take off the tag that makes it private to share it"

# When lines must be cut, these keep so many times the length of an ordinary one.
_IMPORTANT_WEIGHT = 2
_CONSTRAINT_WEIGHT = 6
_BODY_WEIGHT = 8
_DECISIONS_SHARE = 0.4  # of the room that the essentials leave


class Briefing(NamedTuple):
    """A briefing as Markdown, with its size and what did not fit."""

    text: str
    tokens: int
    left_out: list[str]


def briefing(forest: Forest, task: Task, budget: int) -> Briefing:
    """Brief someone on a task in at most `budget` tokens. A private task is refused."""
    forest = public_view(forest)
    task = forest.own(task)
    if task.is_placeholder:
        raise Refused("this task is private", HOW_TO_SHARE, task.file.path, task.line)
    require_budget(budget)

    document = BudgetedText(list(_essentials(forest, task)), budget)
    inputs = _inputs(forest, task)
    facts = facts_bearing_on(forest, task, inputs)
    known = [f"- {fact.task.name}: {fact.text}" for fact in facts if not document.says(fact.text)]
    room = int(document.room * _DECISIONS_SHARE)
    document.add_optional("Facts", known, len(known), room, _IMPORTANT_WEIGHT)
    results = _results_under(forest, inputs, document.says)
    room = int(document.room * _DECISIONS_SHARE)
    document.add_optional("Earlier results", results, len(results), room)
    decided = _decisions(forest, task, document.says)
    room = int(document.room * _DECISIONS_SHARE)
    document.add_optional("Decisions", decided, len(decided), room)
    around = [node for node in _surroundings(forest, task) if node not in inputs]
    overviews = (_overview(node, task, document.says) for node in around)
    document.add_optional("Rest of the plan", overviews, len(around), document.room)
    text = document.render()
    return Briefing(text, count_tokens(text), document.left_out)


def require_budget(budget: int) -> None:
    """Refuse a budget in which no briefing would be of use."""
    if budget < SMALLEST_BUDGET:
        hint = f"give at least {SMALLEST_BUDGET}"
        raise Refused(f"a budget of {budget} tokens is too small", hint)


def heading(task: Task) -> str:
    """A task's name after its status, as in "[done] Pack"."""
    if task.status:
        return f"[{task.status}] {task.name}"
    return task.name


def what_came_of(task: Task) -> str:
    """The best short account of a task that its notes give, and our summaries of its subtasks."""
    parts = [outcome(task) or latest_note(task) or opening(task)]
    for note in read_notes(task.text):
        if note.kind != "audit":
            parts.append(" ".join(note.text.split()))
    return " ".join(filter(None, parts))


def _essentials(forest: Forest, task: Task) -> Iterator[SectionLine]:
    """The lines that every briefing has, however short it must make them."""
    above = _headlines_above(task)
    if above:
        yield from goal_lines(above[0])
    for ancestor in above[1:]:
        yield SectionLine("Path", f"- {heading(ancestor)}")
        yield from _constraints("Path", ancestor, indent="  ")
    yield from _task_itself(task)
    for dependency in forest.derived(DependencyGraph).prerequisites(task):
        yield SectionLine("Waits for", f"- {_prerequisite(dependency)}")
    if task.level:
        yield from _failed_attempts(forest, task)


def _headlines_above(task: Task) -> list[Task]:
    """The task's ancestors, outermost first. The file counts only if it says something itself."""
    above = list(task.lineage())[:0:-1]
    if not above:
        return []
    root = above[0]
    if root.file.settings.first("TITLE") or root.prose.paragraphs or root.prose.log:
        return above
    return above[1:]


def goal_lines(goal: Task) -> Iterator[SectionLine]:
    """A goal with all that it requires of the work under it."""
    if not is_title_cut_from(goal.name, _own_text(goal)):
        yield SectionLine("Goal", goal.name, _IMPORTANT_WEIGHT)
    yield from _constraints("Goal", goal)


def _constraints(section: str, above: Task, indent: str = "") -> Iterator[SectionLine]:
    """The criteria, text and notes of a headline above the task. Its newest note is first."""
    lines = list(_criteria(section, above))
    text = _own_text(above) if above.level else " ".join(above.prose.paragraphs)
    if text:
        lines.append(SectionLine(section, text, _CONSTRAINT_WEIGHT))
    for note in notes_newest_first(above):
        if not note.startswith(NoteKind.FORMER_GOAL.note("")):  # it no longer binds the work
            lines.append(SectionLine(section, f"- {note}", _IMPORTANT_WEIGHT))
    for line in lines:
        yield line._replace(text=indent + line.text)


def _own_text(task: Task) -> str:
    """Its body without our summaries, and without its log, whose notes are shown apart."""
    body = without(without_notes(task.body), frozenset({":logbook"}))
    return LOG_ITEM.sub("", body).strip()


def _inputs(forest: Forest, task: Task) -> list[Task]:
    prerequisites = forest.derived(DependencyGraph).prerequisites(task)
    return [each.target for each in prerequisites if each.target]


def _results_under(forest: Forest, inputs: list[Task], is_said: Callable[[str], bool]) -> list[str]:
    """What came of the steps of the groups that it waits for, of which a summary keeps little."""
    lines = []
    for group in inputs:
        for step in forest.active(group)[1:]:
            if step.status == "done" and (result := outcome(step)) and not is_said(result):
                lines.append(f"- {step.name}: {result}")
    return lines


def _task_itself(task: Task) -> Iterator[SectionLine]:
    yield SectionLine("Task", heading(task), _IMPORTANT_WEIGHT)
    if origin := task.properties.get(FOUND_IN):
        yield SectionLine("Task", f"Found while working on: {origin}")
    yield from _criteria("Task", task)
    if body := _own_text(task):
        yield SectionLine("Task", body, _BODY_WEIGHT)
    if notes := notes_newest_first(task):
        yield SectionLine("Task", "Notes, newest first: " + " / ".join(notes), _IMPORTANT_WEIGHT)


def _criteria(section: str, task: Task) -> Iterator[SectionLine]:
    """When a task counts as done, and the time that it is given."""
    if done_when := task.properties.get("DONE_WHEN"):
        yield SectionLine(section, f"Done when: {done_when}", _IMPORTANT_WEIGHT)
    timing = []
    for name in ("SCHEDULED", "DEADLINE"):
        if day := task.day(name):
            timing.append(f"{name.lower()} {day}")
    if effort := task.properties.get("EFFORT"):
        timing.append(f"effort {effort}")
    if timing:
        yield SectionLine(section, ", ".join(timing).capitalize(), _IMPORTANT_WEIGHT)


def _prerequisite(dependency: Dependency) -> str:
    if target := dependency.target:
        return f"{heading(target)}: {what_came_of(target)}".removesuffix(": ")
    if dependency.is_on_inline_task:
        return f"an inline task ({dependency.truth})"
    return f"{dependency.text} (not found)"


def _failed_attempts(forest: Forest, task: Task) -> Iterator[SectionLine]:
    """The failures of the task and of those under it, each one's newest first."""
    for node in forest.active(task):
        if "fail" not in node.text.lower():
            continue  # which spares reading its log
        name = "" if node is task else node.name
        for entry in reversed(failures(node)):
            yield SectionLine("Failed attempts", f"- {_failure(entry, name)}")


def _failure(entry: LogEntry, name: str) -> str:
    day = str(entry.when.date()) if entry.when else ""
    facts = filter(None, [day, name, note_text(entry.text)])
    return ": ".join(facts) or "no reason was given"


def _decisions(forest: Forest, task: Task, is_said: Callable[[str], bool]) -> list[str]:
    """What was decided elsewhere in the plan, the nearest in the file first."""
    plan = task.plan
    lines = []
    for node in _nearest_first(task.file.matching(DECIDING), task):
        if node is not task and plan.contains(node) and forest.is_active(node):
            for decision in decisions(node):
                if not is_said(decision):
                    lines.append(f"- {node.name}: {decision}")
    return lines


def _surroundings(forest: Forest, task: Task) -> list[Task]:
    """Its children, its siblings, then its ancestors' siblings; the nearest of each first."""
    found = forest.active_children(task)
    for node in _lineage_within_plan(task):
        assert node.parent
        siblings = _nearest_first(forest.active_children(node.parent), node)
        found += siblings[1:]  # the first is the node itself
    return [node for node in found if not node.is_placeholder]


def _overview(node: Task, task: Task, is_said: Callable[[str], bool]) -> str:
    """One line on a task near the one that the briefing is for."""
    if node.parent is task:
        relation = "Subtask"
    elif node.parent is task.parent:
        relation = "Sibling"
    else:
        relation = "Elsewhere"
    text = f"- {relation}: {heading(node)}"
    if node.tasks_below:
        text += f" ({node.tasks_below - node.open_below} of {node.tasks_below} closed)"
    if node.is_finished or node.status in ("failed", "waiting"):
        account = what_came_of(node)
        if account and not is_said(account):
            return f"{text}: {account}"
    return text


def _lineage_within_plan(task: Task) -> list[Task]:
    """The task and its ancestors, up to but without the top of its plan."""
    top = task.plan.level
    return [node for node in task.lineage() if node.level > top]


def _nearest_first(nodes: list[Task], origin: Task) -> list[Task]:
    return sorted(nodes, key=lambda node: abs(node.index - origin.index))
