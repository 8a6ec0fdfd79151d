"""Case-based planning: find the finished plans that are like a goal, and adapt one to it."""

import calendar
import re
from collections.abc import Sequence
from fractions import Fraction

from orgagent.htn.case_report import days_worked
from orgagent.htn.conditions import literal
from orgagent.htn.from_tasks import as_method, was_done
from orgagent.htn.model import Method, Parameter
from orgagent.htn.titles import renaming, replacements, same_step
from orgagent.plan.durations import TitleIndex
from orgagent.plan.forest import Forest
from orgagent.plan.public_view import public_view
from orgagent.plan.task import PlanFile, Task
from orgagent.text.similarity import title_words

_NEAR = 0.5  # the similarity at which a case's title is near a goal
_FEWEST_STEPS = 2
_MOST_CANDIDATES = 200
_MOST_PRECEDENTS = 20
_LONGEST_VALUE = 3  # in words
_STEPS_COMPARED = 40
_RECURRING_SHARE = Fraction(1, 3)  # of a case's steps, which another case must have too


def is_case(task: Task) -> bool:
    """Whether a task finished with success, by way of several steps."""
    if task.status not in ("done", None) or task.is_cancelled:
        return False
    if sum(map(was_done, task.children)) < _FEWEST_STEPS:
        return False
    # Under an ARCHIVE tag nothing is counted, so the tasks themselves are looked at.
    if any(node.is_open for node in task.subtree):
        return False
    return not any(node.commented for node in task.lineage())


def _cases_in(file: PlanFile) -> list[Task]:
    cases = []
    for task in file.nodes[1:]:
        # This runs for every headline, so two cheap tests come first.
        is_large_enough = task.stop > task.index + _FEWEST_STEPS
        if is_large_enough and not task.open_below and is_case(task):
            cases.append(task)
    return [case for case in cases if case not in file.unquotable]


def _case_index(forest: Forest) -> TitleIndex:
    view = public_view(forest)
    cases = []
    for file in (*view.archives, *view.files.values()):
        cases += file.derived(_cases_in)
    return TitleIndex(cases)


def precedents(forest: Forest, title: str) -> list[Task]:
    """The cases that are near a title: the nearest first, and of equally near ones the latest."""
    ranks = {}
    for share, case in forest.derived(_case_index).nearest(title, _MOST_CANDIDATES):
        if _is_near(case, title, share):
            last_day = max(days_worked(case), default=0)
            ranks[case] = (share, last_day, case.index)
    best_first = sorted(ranks, key=ranks.__getitem__, reverse=True)
    return best_first[:_MOST_PRECEDENTS]


def _is_near(case: Task, title: str, share: float) -> bool:
    """Whether a case is near a title with which it has this share of words in common.

    One that differs only in a name or a number is near. One that starts with another verb never is.
    """
    renamed = case.name
    for old, new in replacements(case.name, title):
        if _looks_like_value(old) and _looks_like_value(new) and _is_parameter(case, old):
            renamed = renamed.replace(old, new)
        elif case.name.startswith(old):
            return False
    if renamed.casefold() == title.casefold():
        return True
    shared_words = title_words(case.name) & title_words(title)
    return share >= _NEAR and len(shared_words) > 1


def _looks_like_value(text: str) -> bool:
    """Whether the text is a few words that each start with a capital or hold a digit."""
    words = text.split()
    if len(words) > _LONGEST_VALUE:
        return False
    return all(word[0].isupper() or re.search(r"\d", word) for word in words)


def _is_parameter(case: Task, value: str) -> bool:
    """Whether capitalised words of a case's title name its subject, and not its kind of work."""
    # A capital alone tells little in a first word, or in a title of two.
    other_words = len(case.name.split()) - len(value.split())
    if other_words > 1 and not case.name.startswith(value):
        return True
    if value in calendar.month_name or any(map(str.isdigit, value)):
        return True
    return any(f" {value}" in step.name for step in case.children)


def recurs(case: Task, others: Sequence[Task]) -> bool:
    """Whether a case's steps are worth repeating, to judge by the other cases of its kind.

    Sprints and versions are named alike, but each holds other work.
    """
    unrelated = [other for other in others if not other.contains(case) and not case.contains(other)]
    if not unrelated:
        return True
    return any(_shares_steps(case, other) for other in unrelated)


def _shares_steps(case: Task, other: Task) -> bool:
    ours = [child.name for child in case.children if was_done(child)][:_STEPS_COMPARED]
    theirs = [child.name for child in other.children[:_STEPS_COMPARED]]
    for old, new in replacements(other.name, case.name):
        theirs = [title.replace(old, new) for title in theirs]
    shared = 0
    for step in ours:
        if any(same_step(step, title) for title in theirs):
            shared += 1
    return shared >= _RECURRING_SHARE * len(ours)


def adapted(forest: Forest, case: Task, goal: str) -> Method:
    """A method for this one goal, with the words of its title in place of those of the case's."""
    names = {}
    parameters = []
    for number, (old, new) in enumerate(dict(replacements(case.name, goal)).items()):
        names[old] = f"_{number}"
        parameters.append(Parameter(names[old], default=new))
    return as_method(public_view(forest), case, renaming(names), literal(goal), tuple(parameters))
