"""What several finished cases have in common, as a method."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from msgspec.structs import replace

from orgagent.htn.cases import as_method, renaming, replacements, same_step
from orgagent.htn.conditions import ALWAYS, PLACEHOLDER, Binding
from orgagent.htn.library import readings
from orgagent.htn.model import Method, MethodStep, Parameter
from orgagent.htn.to_tasks import clock_text
from orgagent.htn.world import FORMS
from orgagent.plan.durations import effort_of, title_words
from orgagent.plan.forest import Forest
from orgagent.plan.task import Task


class Lesson(NamedTuple):
    method: Method
    cases: list[Task]
    left_out: list[str]  # steps that too few of them had


def learn(forest: Forest, cases: Sequence[Task], hours_per_day: float) -> Lesson:
    """The first case gives the wording and the order. A step is kept if most of the cases had it."""
    wording, values = _wording(cases)
    columns = {
        name: [each[name] for each in values.values()] for name in next(iter(values.values()))
    }
    parameters = tuple(
        Parameter(name, (kind,)) for name, column in columns.items() if (kind := _form(column))
    )
    methods = [
        as_method(
            forest,
            case,
            renaming({word: name for name, word in binding.items()}),
            wording,
            parameters,
        )
        for case, binding in values.items()
    ]
    left_out: list[str] = []
    body = _common([method.body for method in methods], hours_per_day, left_out)
    guard = (
        methods[0].guard if all(method.guard == methods[0].guard for method in methods) else ALWAYS
    )
    return Lesson(
        replace(methods[0], body=body, guard=guard), list(values), list(dict.fromkeys(left_out))
    )


def _form(words: Sequence[str]) -> str:
    return next(
        (kind for kind in ("version", "date", "number") if all(map(FORMS[kind].fullmatch, words))),
        "",
    )


def _wording(cases: Sequence[Task]) -> tuple[str, dict[Task, Binding]]:
    """The goal with parameters where the titles differ, and each case that it fits with its values."""
    first = cases[0].name
    best: tuple[str, dict[Task, Binding]] = ("", {})
    for other in cases:
        pairs = replacements(first, other.name) or [
            (word, word) for word in first.split() if _form([word])
        ]
        kinds = [_form(pair) or "name" for pair in pairs]
        names = {
            old: kind + str(kinds[:n].count(kind) + 1) * (kind in kinds[:n])
            for n, ((old, _), kind) in enumerate(zip(pairs, kinds, strict=True))
        }
        wording = renaming(names)(first)
        fitting = {case: found[0] for case in cases if (found := readings(wording, case.name))}
        if (
            cases[0] in fitting
            and len(fitting) > len(best[1])
            and (not names or title_words(PLACEHOLDER.sub("", wording)))
        ):
            best = wording, fitting
    return best if best[1] else (renaming({})(first), {cases[0]: {}})


def _common(groups: Sequence[MethodStep], hours_per_day: float, left_out: list[str]) -> MethodStep:
    kinds: list[dict[int, MethodStep]] = []  # each step, as each group that has it has it
    places: dict[tuple[int, int], int] = {}  # the kind of each group's each step
    for number, group in enumerate(groups):
        titles = {place: next(iter(kind.values())).title for place, kind in enumerate(kinds)}
        for index, step in enumerate(group.steps):
            alike = (place for place, title in titles.items() if same_step(title, step.title))
            exact = (place for place, title in titles.items() if title == step.title)
            place = places[number, index] = next(exact, next(alike, len(kinds)))
            kinds += [{}] * (place == len(kinds))
            kinds[place][number] = step
            titles.pop(place, None)
    kept = [place for place, kind in enumerate(kinds) if 2 * len(kind) > len(groups)]
    left_out += (
        next(iter(kind.values())).title for place, kind in enumerate(kinds) if place not in kept
    )
    # A step that the first case lacks goes where the others have it.
    kept.sort(
        key=lambda place: median(index for (_, index), kind in places.items() if kind == place)
    )
    steps = []
    for position, place in enumerate(kept):
        waited = (
            places[number, other - 1]
            for number, step in kinds[place].items()
            for other in step.after
        )
        after = sorted({kept.index(other) + 1 for other in waited if other in kept[:position]})
        steps.append(
            replace(
                _common(list(kinds[place].values()), hours_per_day, left_out), after=tuple(after)
            )
        )
    efforts = [minutes for group in groups if (minutes := effort_of(group.effort, hours_per_day))]
    kind = "task" if groups[0].kind == "oneof" and not steps else groups[0].kind
    ordered = all(group.ordered for group in groups)
    effort = clock_text(median(efforts)) if efforts else ""
    return replace(groups[0], kind=kind, steps=tuple(steps), ordered=ordered, effort=effort)
