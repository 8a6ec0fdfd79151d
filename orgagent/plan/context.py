"""What someone needs in order to carry on at a task, within a token budget. Private text never appears."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from orgagent.errors import Refused
from orgagent.org.blocks import without
from orgagent.org.notes import read_notes, without_notes
from orgagent.plan.dependencies import Graph
from orgagent.plan.failures import failures
from orgagent.plan.forest import Forest
from orgagent.plan.outcomes import DECIDING, decisions, latest_note, note_text, opening, outcome
from orgagent.plan.public_view import public_view
from orgagent.plan.task import Task
from orgagent.text.tokens import clip, count_tokens

SMALLEST_BUDGET = 200
HOW_TO_SHARE = "take off the tag that makes it private to share it"

_FOOTER_TOKENS = 60
_SHORTEST_LINE = 16
_OPTIONAL_LINE = 70
_BODY_WEIGHT = 8
_DECISIONS_SHARE = 0.4


class Briefing(NamedTuple):
    text: str
    tokens: int
    left_out: list[str]


class _Line(NamedTuple):
    section: str
    text: str
    weight: int = 1


def briefing(forest: Forest, task: Task, budget: int) -> Briefing:
    forest = public_view(forest)
    task = forest.own(task)
    if task.is_placeholder:
        raise Refused("this task is private", HOW_TO_SHARE, task.file.path, task.line)
    if budget < SMALLEST_BUDGET:
        raise Refused(
            f"a budget of {budget} tokens is too small", f"give at least {SMALLEST_BUDGET}"
        )
    left_out: Counter[str] = Counter()
    lines = _fit(list(_essentials(forest, task)), budget - _FOOTER_TOKENS, left_out)
    room = budget - _FOOTER_TOKENS - count_tokens(_render(lines))
    decided = _decisions(forest, task)
    room -= _fill(lines, "Decisions", decided, len(decided), int(room * _DECISIONS_SHARE), left_out)
    around = _surroundings(forest, task)
    _fill(
        lines,
        "Rest of the plan",
        (_overview(node, task) for node in around),
        len(around),
        room,
        left_out,
    )
    omitted = [
        f"{count} {'cut short' if name == 'cut' else f'from {name.lower()}'}"
        for name, count in left_out.items()
        if count
    ]
    text = _render(lines) + (
        clip(f"\nLeft out: {', '.join(omitted)}.", _FOOTER_TOKENS - 1) + "\n" if omitted else ""
    )
    return Briefing(text, count_tokens(text), omitted)


def heading(task: Task) -> str:
    return f"[{task.status}] {task.name}" if task.status else task.name


def what_came_of(task: Task) -> str:
    summaries = [
        " ".join(note.text.split()) for note in read_notes(task.text) if note.kind != "audit"
    ]
    return " ".join(filter(None, [outcome(task) or latest_note(task) or opening(task), *summaries]))


def _essentials(forest: Forest, task: Task) -> Iterator[_Line]:
    plan = task.plan
    yield _Line("Goal", plan.name)
    if plan is not task:
        yield from _criteria("Goal", plan)
        if plan.prose.paragraphs:
            yield _Line("Goal", " ".join(plan.prose.paragraphs), 2)
    for ancestor in reversed(list(task.lineage())[1:]):
        if ancestor.level > plan.level:
            done_when = ancestor.properties.get("DONE_WHEN")
            yield _Line(
                "Path",
                f"- {heading(ancestor)}" + (f" (done when: {done_when})" if done_when else ""),
            )
    if task.level:
        yield _Line("Task", heading(task), 2)
    yield from _criteria("Task", task)
    if body := without(without_notes(task.body), frozenset({":logbook"})).strip():
        yield _Line("Task", body, _BODY_WEIGHT)
    failed = failures(task)
    if notes := [
        note_text(entry.text)
        for entry in reversed(task.prose.log)
        if entry.text and entry not in failed
    ]:
        yield _Line("Task", "Notes, newest first: " + " / ".join(notes), 2)
    for text, target, *_ in forest.derived(Graph).prerequisites(task):
        if target is None:
            yield _Line("Waits for", f"- {text} (not found)")
        else:
            yield _Line(
                "Waits for", f"- {heading(target)}: {what_came_of(target)}".removesuffix(": ")
            )
    for node in forest.active(task) if task.level else ():
        for entry in reversed(failures(node)) if "fail" in node.text.lower() else ():
            facts = (
                str(entry.when.date()) if entry.when else "",
                node.name if node is not task else "",
                note_text(entry.text),
            )
            yield _Line(
                "Failed attempts", "- " + (": ".join(filter(None, facts)) or "no reason was given")
            )


def _criteria(section: str, task: Task) -> Iterator[_Line]:
    if done_when := task.properties.get("DONE_WHEN"):
        yield _Line(section, f"Done when: {done_when}", 2)
    dates = [
        f"{name.lower()} {day}" for name in ("SCHEDULED", "DEADLINE") if (day := task.day(name))
    ]
    effort = [f"effort {task.properties['EFFORT']}"] if task.properties.get("EFFORT") else []
    if dates or effort:
        yield _Line(section, ", ".join(dates + effort).capitalize(), 2)


def _fit(lines: list[_Line], budget: int, left_out: Counter[str]) -> list[_Line]:
    """Cut the longest lines to one common length, and drop lines only where even short ones are too many."""
    sizes = {line: count_tokens(line.text[: 4 * budget]) for line in lines}

    def cost(kept: list[_Line], cap: int) -> int:
        titles = sum(count_tokens(_title(name)) + 1 for name in {line.section for line in kept})
        return titles + sum(min(sizes[line], cap * line.weight) + 1 for line in kept)

    def first(count: int) -> list[_Line]:
        seen: Counter[str] = Counter()
        return [
            line for line in lines if seen.update([line.section]) or seen[line.section] <= count
        ]

    kept = first(
        _largest(1, len(lines), lambda count: cost(first(count), _SHORTEST_LINE) <= budget)
    )
    cap = _largest(1, budget, lambda cap: cost(kept, cap) <= budget)
    left_out.update(
        Counter(line.section for line in lines) - Counter(line.section for line in kept)
    )
    left_out["cut"] += sum(sizes[line] > cap * line.weight for line in kept)
    return [line._replace(text=clip(line.text, cap * line.weight)) for line in kept]


def _largest(low: int, high: int, fits: Callable[[int], bool]) -> int:
    return low + max(
        bisect_left(range(low, high + 1), True, key=lambda value: not fits(value)) - 1, 0
    )


def _fill(
    lines: list[_Line],
    section: str,
    texts: Iterable[str],
    count: int,
    room: int,
    left_out: Counter[str],
) -> int:
    """Add what fits, and return the tokens used."""
    used = count_tokens(_title(section)) + 1
    added = 0
    for text in texts:
        text = clip(text, _OPTIONAL_LINE)
        if used + count_tokens(text) + 1 > room:
            break
        used += count_tokens(text) + 1
        lines.append(_Line(section, text))
        added += 1
    left_out[section] += count - added
    return used if added else 0


def _decisions(forest: Forest, task: Task) -> list[str]:
    plan = task.plan
    deciding = [
        node for node in task.file.matching(DECIDING) if plan.contains(node) and node is not task
    ]
    nearest = sorted(deciding, key=lambda node: abs(node.index - task.index))
    active = filter(forest.is_active, nearest)
    return [f"- {node.name}: {text}" for node in active for text in decisions(node)]


def _surroundings(forest: Forest, task: Task) -> list[Task]:
    """Its children, its siblings, then its ancestors' siblings; the nearest of each first."""
    found = forest.active_children(task)
    for node in islice(
        task.lineage(), sum(node.level > task.plan.level for node in task.lineage())
    ):
        assert node.parent
        found += sorted(
            forest.active_children(node.parent), key=lambda other: abs(other.index - node.index)
        )[1:]
    return [node for node in found if not node.is_placeholder]


def _overview(node: Task, task: Task) -> str:
    assert node.parent
    where = (
        "Subtask"
        if node.parent is task
        else "Sibling"
        if node.parent is task.parent
        else "Elsewhere"
    )
    counts = (
        f" ({node.tasks_below - node.open_below} of {node.tasks_below} closed)"
        if node.tasks_below
        else ""
    )
    result = what_came_of(node) if node.is_finished or node.status in ("failed", "waiting") else ""
    return f"- {where}: {heading(node)}{counts}: {result}".removesuffix(": ")


def _title(section: str) -> str:
    return f"## {section}\n"


def _render(lines: list[_Line]) -> str:
    pieces = []
    for index, line in enumerate(lines):
        if not index or lines[index - 1].section != line.section:
            pieces.append(("\n" if index else "") + _title(line.section))
        pieces.append(line.text + "\n")
    return "".join(pieces)
