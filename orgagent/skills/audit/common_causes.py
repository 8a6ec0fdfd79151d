"""Group failed tasks in an audit under a diagnosed cause that would explain them together."""

from collections.abc import Iterator, Sequence

from orgagent.api import Context, Finding, Task, evidence, finding
from orgagent.api.text import listed
from orgagent.diagnosis.suspects import diagnose, failing, is_excused

_MOST_NAMES = 4


def common_causes(context: Context, tasks: Sequence[Task]) -> Iterator[Finding]:
    """Report each cause in the likeliest diagnosis that would explain several failures."""
    failed = [task for task in failing(tasks) if not is_excused(task)]
    if len(failed) < 2:
        return
    in_plan = set(tasks)
    for case in diagnose(context.forest, failed):
        if not case.diagnoses:
            continue
        likeliest, *others = case.diagnoses
        rivals = sum(len(other) == len(likeliest) for other in others)
        for cause in likeliest:
            explained = [task for task, suspects in case.conflicts.items() if cause in suspects]
            if len(explained) > 1:
                place = cause if cause in in_plan else explained[0]
                yield _finding(place, cause, explained, rivals)


def _finding(place: Task, cause: Task, explained: Sequence[Task], rivals: int) -> Finding:
    names = listed([task.label(place) for task in explained], _MOST_NAMES, ", ")
    subject = "it" if place is cause else cause.label(place)
    message = f"{subject} would explain {len(explained)} failures: {names}"
    if rivals:
        message += f"; `orgagent diagnose` shows {rivals} more as likely"
    proof = tuple(evidence(task, f"{task.label(place)} failed") for task in explained)
    return finding("common-cause", place, message, evidence=proof)
