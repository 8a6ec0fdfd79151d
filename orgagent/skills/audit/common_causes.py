"""The audit's grouping of failures under what would explain them together."""

from collections.abc import Iterator, Sequence

from orgagent.api import Context, Finding, Task, evidence, finding
from orgagent.diagnosis.suspects import diagnose, failing, is_excused
from orgagent.text.words import listed

_NAMES = 4


def common_causes(context: Context, tasks: Sequence[Task]) -> Iterator[Finding]:
    failed = [task for task in failing(tasks) if not is_excused(task)]
    inside = set(tasks) if len(failed) > 1 else set()
    for case in diagnose(context.forest, failed) if inside else ():
        rivals = sum(len(each) == len(case.diagnoses[0]) for each in case.diagnoses[1:])
        doubt = f"; `orgagent diagnose` shows {rivals} more as likely" if rivals else ""
        for cause in case.diagnoses[0] if case.diagnoses else ():
            explained = [task for task, suspects in case.conflicts.items() if cause in suspects]
            if len(explained) > 1:
                place = cause if cause in inside else explained[0]
                names = listed([task.label(place) for task in explained], _NAMES, ", ")
                subject = "it" if place is cause else cause.label(place)
                proof = tuple(evidence(task, f"{task.label(place)} failed") for task in explained)
                message = f"{subject} would explain {len(explained)} failures: {names}{doubt}"
                yield finding("common-cause", place, message, evidence=proof)
