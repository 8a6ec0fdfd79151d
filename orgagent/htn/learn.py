"""Learn a method (a recipe for decomposing a task) from what several finished plans share.

The words in which their titles differ become parameters. Each plan is turned into a method, the
steps of those are aligned by title, and a step is kept if most of the plans had it.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from msgspec.structs import replace

from orgagent.htn.conditions import ALWAYS, PLACEHOLDER, Binding, literal
from orgagent.htn.from_tasks import as_method
from orgagent.htn.goal_patterns import readings
from orgagent.htn.model import Method, MethodStep, Parameter
from orgagent.htn.titles import WordChange, renaming, replacements, same_step
from orgagent.htn.to_tasks import clock_text
from orgagent.htn.world import FORMS
from orgagent.plan.durations import effort_of
from orgagent.plan.forest import Forest
from orgagent.plan.task import Task
from orgagent.text.similarity import title_words

_LEARNED_TYPES = ("version", "date", "number")  # the first that fits is taken


class LearnedMethod(NamedTuple):
    """A learned method, with what it rests on."""

    method: Method
    cases: list[Task]
    left_out: list[str]  # steps that too few of them had


class _GoalPattern(NamedTuple):
    wording: str
    bindings: dict[Task, Binding]  # for each case that it matches


@dataclass(eq=False)
class _AlignedStep:
    """One step, as each of the groups that have it has it."""

    title: str  # as the first of them words it
    versions: dict[int, MethodStep] = field(default_factory=dict)  # by the number of the group
    positions: list[int] = field(default_factory=list)  # within those groups


def learn(forest: Forest, cases: Sequence[Task], hours_per_day: float) -> LearnedMethod:
    """Generalise the cases. The first gives the wording and the order."""
    pattern = _best_pattern(cases)
    parameters = _typed_parameters(list(pattern.bindings.values()))
    methods = []
    for case, binding in pattern.bindings.items():
        rename = renaming({words: name for name, words in binding.items()})
        methods.append(as_method(forest, case, rename, pattern.wording, parameters))

    left_out: list[str] = []
    body = _generalised([method.body for method in methods], hours_per_day, left_out)
    guards = {method.guard for method in methods}
    guard = guards.pop() if len(guards) == 1 else ALWAYS
    return LearnedMethod(
        method=replace(methods[0], body=body, guard=guard),
        cases=list(pattern.bindings),
        left_out=list(dict.fromkeys(left_out)),
    )


def _typed_parameters(bindings: Sequence[Binding]) -> tuple[Parameter, ...]:
    """The parameters whose values have one form in all the cases."""
    parameters = []
    for name in bindings[0]:
        values = [binding[name] for binding in bindings]
        if kind := _common_type(values):
            parameters.append(Parameter(name, types=(kind,)))
    return tuple(parameters)


def _common_type(values: Sequence[str]) -> str | None:
    for kind in _LEARNED_TYPES:
        if all(map(FORMS[kind].fullmatch, values)):
            return kind
    return None


def _best_pattern(cases: Sequence[Task]) -> _GoalPattern:
    """The first title with parameters where another differs, such that it matches most cases."""
    first = cases[0]
    patterns = []
    for other in cases:
        names = _parameter_names(_differences(first.name, other.name))
        wording = renaming(names)(first.name)
        if names and not title_words(PLACEHOLDER.sub("", wording)):
            continue  # with no word of its own, it would match any goal
        bindings = {}
        for case in cases:
            if found := readings(wording, case.name):
                bindings[case] = found[0]
        if first in bindings:
            patterns.append(_GoalPattern(wording, bindings))
    verbatim = _GoalPattern(literal(first.name), {first: {}})
    return max(patterns, key=lambda pattern: len(pattern.bindings), default=verbatim)


def _differences(title: str, other: str) -> list[WordChange]:
    """Where the titles differ. If nowhere, the numbers and dates are what will differ next time."""
    if changes := replacements(title, other):
        return changes
    return [WordChange(word, word) for word in title.split() if _common_type([word])]


def _parameter_names(changes: Iterable[WordChange]) -> dict[str, str]:
    """A name for each of the old words, after its type: `version`, `name`, `name2`."""
    names = {}
    uses: Counter[str] = Counter()
    for change in changes:
        kind = _common_type(change) or "name"
        uses[kind] += 1
        names[change.old] = kind if uses[kind] == 1 else f"{kind}{uses[kind]}"
    return names


def _generalised(
    groups: Sequence[MethodStep], hours_per_day: float, left_out: list[str]
) -> MethodStep:
    """One step for several versions of it. Subtasks that too few have are added to `left_out`."""
    aligned, by_group = _align(groups)
    kept = []
    for step in aligned:
        if len(step.versions) > len(groups) / 2:
            kept.append(step)
        else:
            left_out.append(step.title)
    # A step that the first case lacks goes where the others have it.
    kept.sort(key=lambda step: median(step.positions))

    steps = []
    numbers: dict[_AlignedStep, int] = {}  # of the steps so far: only those can be waited for
    for step in kept:
        after = set()
        for group, version in step.versions.items():
            for number in version.after:
                predecessor = by_group[group][number - 1]
                if predecessor in numbers:
                    after.add(numbers[predecessor])
        general = _generalised(list(step.versions.values()), hours_per_day, left_out)
        steps.append(replace(general, after=tuple(sorted(after))))
        numbers[step] = len(steps)

    kind = groups[0].kind
    if kind == "oneof" and not steps:
        kind = "task"
    return replace(
        groups[0],
        kind=kind,
        steps=tuple(steps),
        ordered=all(group.ordered for group in groups),
        effort=_median_effort(groups, hours_per_day),
    )


def _align(groups: Sequence[MethodStep]) -> tuple[list[_AlignedStep], list[list[_AlignedStep]]]:
    """Match up the steps of the groups. Returns the distinct steps, and each group's in order."""
    aligned: list[_AlignedStep] = []
    by_group = []
    for number, group in enumerate(groups):
        row = []
        for position, step in enumerate(group.steps):
            unmatched = [other for other in aligned if number not in other.versions]
            match = _counterpart(step.title, unmatched)
            if match is None:
                match = _AlignedStep(step.title)
                aligned.append(match)
            match.versions[number] = step
            match.positions.append(position)
            row.append(match)
        by_group.append(row)
    return aligned, by_group


def _counterpart(title: str, candidates: Sequence[_AlignedStep]) -> _AlignedStep | None:
    """The first candidate with this very title, or else with one like it."""
    for candidate in candidates:
        if candidate.title == title:
            return candidate
    for candidate in candidates:
        if same_step(candidate.title, title):
            return candidate
    return None


def _median_effort(steps: Sequence[MethodStep], hours_per_day: float) -> str:
    efforts = []
    for step in steps:
        if minutes := effort_of(step.effort, hours_per_day):
            efforts.append(minutes)
    if not efforts:
        return ""
    return clock_text(median(efforts))
