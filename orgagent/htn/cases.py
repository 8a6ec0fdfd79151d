"""Finished plans as precedents."""

import calendar
import re
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from graphlib import CycleError
from typing import Any, NamedTuple

from msgspec.structs import replace

from orgagent.errors import OrgagentError
from orgagent.htn.conditions import ALWAYS, literal
from orgagent.htn.fields import GUARD_FIELD, WORLD_FIELDS, Fields, is_reserved, read_fields
from orgagent.htn.method_reader import DEEPEST, order
from orgagent.htn.model import Method, MethodStep, Parameter
from orgagent.htn.records import (
    AUTOMATIC,
    ROUND,
    VERSION,
    goal_of,
    is_delivered,
    is_goal,
    is_question,
)
from orgagent.htn.to_tasks import clock_text
from orgagent.plan.alternatives import ONE_OF
from orgagent.plan.dependencies import ORDERED, Graph
from orgagent.plan.dialects import PROPERTIES
from orgagent.plan.durations import Similar, estimate, title_words
from orgagent.plan.failures import failure_count, failures
from orgagent.plan.forest import Forest
from orgagent.plan.outcomes import brief, note_text, worked_on
from orgagent.plan.public_view import public_view
from orgagent.plan.status import STATUS_TAGS
from orgagent.plan.task import PlanFile, Task
from orgagent.text.words import times

NEAR = 0.5  # the share of words that two titles must have in common
_SAME = 0.6  # the same, for two steps to be one
_CANDIDATES = 20
_LONGEST_VALUE = 3  # in words
_STEPS_COMPARED = 40
_CARRIED = ("ACTION", "VERIFY", "DONE_WHEN", "RESOURCE", "LOSS", "IMPORTED_ACTION", "IMPORTED_ROLE")
_NOT_COMPARED = re.compile(
    r"METHOD|ARCHIVE_|CREATED|CASE|COOKIE_DATA|ORDERED|LAST_REPEAT|VISIBILITY"
)
_DATES = ("SCHEDULED", "DEADLINE")
Rename = Callable[[str], str]


def is_case(task: Task) -> bool:
    """Finished with success, by way of several steps."""
    if (
        task.status not in ("done", None)
        or task.is_cancelled
        or sum(map(_was_done, task.children)) < 2
    ):
        return False
    # Under an ARCHIVE tag nothing is counted, so the tasks themselves are looked at.
    return not any(node.is_open for node in task.subtree) and not any(
        node.commented for node in task.lineage()
    )


def _was_done(task: Task) -> bool:
    return (
        is_delivered(task)
        if task.status
        else not task.is_cancelled and any(map(is_delivered, task.subtree))
    )


def _cases_in(file: PlanFile) -> list[Task]:
    candidates = (
        task for task in file.nodes[1:] if task.stop > task.index + 2 and not task.open_below
    )
    return [task for task in candidates if is_case(task) and task not in file.unquotable]


def _index(forest: Forest) -> Similar:
    view = public_view(forest)
    files = (*view.archives, *view.files.values())
    return Similar(task for file in files for task in file.derived(_cases_in))


def precedents(forest: Forest, title: str) -> list[Task]:
    """The nearest first, and of equally near ones the latest."""
    found = forest.derived(_index).nearest(title, _CANDIDATES * 10)
    near = [(share, case) for share, case in found if _is_near(case, title, share)]
    near.sort(
        key=lambda pair: (pair[0], max(_days(pair[1]), default=0), pair[1].index), reverse=True
    )
    return [task for _, task in near[:_CANDIDATES]]


def _is_near(case: Task, title: str, share: float) -> bool:
    """A title that differs only in a name or a number is near. One that starts with another verb never is."""
    rest = case.name
    for old, new in replacements(case.name, title):
        # A capital alone tells little in a first word, or in a title of two.
        plain = not case.name.startswith(old) and len(case.name.split()) > len(old.split()) + 1
        if _is_value(old) and _is_value(new) and (plain or _is_name(case, old)):
            rest = rest.replace(old, new)
        elif case.name.startswith(old):
            return False
    several = len(title_words(case.name) & title_words(title)) > 1
    return (share >= NEAR and several) or rest.casefold() == title.casefold()


def _is_value(words: str) -> bool:
    return len(each := words.split()) <= _LONGEST_VALUE and all(
        w[0].isupper() or re.search(r"\d", w) for w in each
    )


def _is_name(case: Task, words: str) -> bool:
    in_steps = any(f" {words}" in step.name for step in case.children)
    return in_steps or words in calendar.month_name or any(map(str.isdigit, words))


def same_step(first: str, second: str) -> bool:
    ours, theirs = title_words(first), title_words(second)
    return first.casefold() == second.casefold() or (
        bool(ours) and len(ours & theirs) >= _SAME * len(ours | theirs)
    )


def recurs(case: Task, others: Sequence[Task]) -> bool:
    """Whether its steps are worth repeating. Sprints and versions are named alike, but each holds other work."""
    if not (
        others := [other for other in others if not (other.contains(case) or case.contains(other))]
    ):
        return True
    steps = [child.name for child in case.children if _was_done(child)][:_STEPS_COMPARED]
    for other in others:
        theirs = [child.name for child in other.children][:_STEPS_COMPARED]
        for old, new in replacements(other.name, case.name):
            theirs = [title.replace(old, new) for title in theirs]
        if 3 * sum(any(same_step(step, title) for title in theirs) for step in steps) >= len(steps):
            return True
    return False


def _days(case: Task) -> list[int]:
    return [day.toordinal() for task in case.subtree for day in worked_on(task)]


def replacements(old: str, new: str) -> list[tuple[str, str]]:
    """The words that stand in one title where others stand in the other."""
    before, after = old.split(), new.split()
    matcher = SequenceMatcher(None, old.casefold().split(), new.casefold().split(), autojunk=False)
    spans = (span for span in matcher.get_opcodes() if span[0] == "replace")
    return [(" ".join(before[i:j]), " ".join(after[k:m])) for _, i, j, k, m in spans]


def renaming(names: dict[str, str]) -> Rename:
    """Put `{parameters}` in place of words."""
    words = "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
    pattern = re.compile(rf'"({words})"|(?<![\w.-])({words})(?![\w-]|\.\w)')
    return lambda text: pattern.sub(
        lambda found: f"{{{names[found[1] or found[2]]}}}", literal(text)
    )


def adapted(forest: Forest, case: Task, goal: str) -> Method:
    """A method for this one goal, with the words of its title in place of those of the case's."""
    pairs = dict(replacements(case.name, goal))
    rename = renaming({old: f"_{number}" for number, old in enumerate(pairs)})
    parameters = tuple(
        Parameter(f"_{number}", default=new) for number, new in enumerate(pairs.values())
    )
    return as_method(public_view(forest), case, rename, literal(goal), parameters)


def as_method(
    forest: Forest, case: Task, rename: Rename, title: str, parameters: tuple[Parameter, ...]
) -> Method:
    steps = Copier(forest, rename, case).steps(case)
    body = MethodStep(title, "oneof" if case.has_tag(ONE_OF) else "task", steps, case.flag(ORDERED))
    return Method(
        body, parameters=parameters, guard=_readable(case, rename, GUARD_FIELD).get("guard", ALWAYS)
    )


def _readable(task: Task, rename: Rename, fields: Fields) -> dict[str, Any]:
    try:
        return read_fields(task, fields, rename)
    except OrgagentError:
        return {}  # the user's own prose, under a name that we happen to use


class Copier(NamedTuple):
    """Turns tasks back into steps: those that worked or, for another `attempt`, all of them."""

    forest: Forest
    rename: Rename
    top: Task
    attempt: bool = False

    def steps(self, parent: Task) -> tuple[MethodStep, ...]:
        if parent.level - self.top.level > DEEPEST:
            return ()
        kept = [child for child in parent.children if self._is_kept(child)]
        numbers = {child: number for number, child in enumerate(kept, 1)}
        steps, skipped = [], list[int]()
        for child in kept:
            # A branch that was not taken is no longer named by what came after it.
            after = sorted(
                {*(numbers[other] for other in self._waits(child) if other in numbers), *skipped}
            )
            steps.append(replace(self._step(child), after=tuple(after)))
            skipped += [numbers[child]] * (child.is_cancelled and "WHEN" in child.properties)
        try:
            order(MethodStep("", steps=tuple(steps), ordered=parent.flag(ORDERED)))
        except CycleError:
            return tuple(replace(step, after=()) for step in steps)
        return tuple(steps)

    def _is_kept(self, task: Task) -> bool:
        if not task.name or task.commented or task in task.file.unquotable or is_question(task):
            return False
        if self.attempt:
            return bool(task.status) and ROUND not in task.properties
        on_a_branch = any(
            "WHEN" in node.properties and node.is_cancelled for node in task.lineage()
        )
        return _was_done(task) or (on_a_branch and not failure_count(task))

    def _waits(self, task: Task) -> list[Task]:
        """Archived tasks are in no graph, but the IDs that they name are still there to see."""
        if stated := self.forest.derived(Graph).stated.get(task):
            return [each.target for each in stated if each.target and each.target is not task]
        names = (
            name
            for key in PROPERTIES[:3]
            for name in re.findall(r'[^\s"(),]+', task.properties.get(key, ""))
        )
        return [
            other for name in names for other in task.file.named.get(name, ()) if other is not task
        ]

    def _step(self, task: Task) -> MethodStep:
        anew = (
            self.attempt
            and is_goal(task)
            and (VERSION not in task.properties or bool(task.children))
        )
        steps = () if anew else self.steps(task)
        deadline = self.top.day("DEADLINE")
        start, due = (
            (day - deadline).days if day and deadline else None for day in map(task.day, _DATES)
        )
        took = None if self.attempt or steps else task.clocked_minutes
        choice = task.has_tag(ONE_OF) and len(steps) > 1
        return MethodStep(
            self.rename(goal_of(task) if anew else task.name),
            "goal" if anew else "oneof" if choice else "check" if task.flag(AUTOMATIC) else "task",
            steps,
            task.flag(ORDERED) and bool(steps),
            effort=clock_text(took) if took else task.properties.get("EFFORT", ""),
            start=start,
            due=due,
            tags=tuple(
                tag for tag in task.tags if tag.lower() not in (*STATUS_TAGS, ONE_OF, "archive")
            ),
            properties={
                name: self.rename(task.properties[name])
                for name in _CARRIED
                if name in task.properties
            },
            **_readable(task, self.rename, WORLD_FIELDS),
        )


def account(
    case: Task, goal: str, properties: dict[str, str], hours_per_day: float
) -> Iterator[str]:
    """How the case differs from the goal, what it took, and what failed."""
    if pairs := replacements(case.name, goal):
        yield "now " + ", ".join(f'"{new}" for "{old}"' for old, new in pairs)
    for name, value in case.properties.items():
        if not (is_reserved(name) or _NOT_COMPARED.match(name)) and properties.get(name) != value:
            yield f"{name} was {value}, and is now {properties.get(name) or 'not stated'}"
    tasks = [task for task in case.subtree if task not in case.file.unquotable]
    if took := _took(tasks, _days(case), hours_per_day):
        yield took
    for task in filter(failure_count, tasks):
        why = brief(note_text(failures(task)[-1].text), 80).rstrip(".") if failures(task) else ""
        fate = "" if is_delivered(task) else ", and is left out"
        yield f'"{task.name}" failed {times(failure_count(task))}{f" ({why})" if why else ""}{fate}'


def _took(tasks: Sequence[Task], days: Sequence[int], hours_per_day: float) -> str:
    parts = [f"{max(days) - min(days) + 1} days"] if len(set(days)) > 1 else []
    if clocked := [task for task in tasks if task.clocked_minutes]:
        estimates = [estimate(task, hours_per_day) or 0 for task in clocked]
        against = f" against an estimate of {clock_text(sum(estimates))}" if all(estimates) else ""
        parts.append(
            f"{clock_text(sum(task.clocked_minutes or 0 for task in clocked))} of work{against}"
        )
    return f"it took {' and '.join(parts)}" if parts else ""
