"""Keep tasks with similar titles from counting as duplicates if their projects differ."""

import re

from orgagent.plan.doubts.titles import terms
from orgagent.plan.task import Task

_LIST_OF_ANYTHING = terms(
    "inbox refile tasks todo backlog bugs features ideas errands misc next actions open done "
    "complete completed started not later someday current active issues work home personal archive "
    "archived future immediate priority high medium low requests enhancements improvements "
    "triage planned progress icebox wishlist general other known notes gtd agenda projects plan"
)
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")


def have_other_subjects(first: Task, second: Task) -> bool:
    """Whether each lies in a project, a topic or a file of its own, as under "Python" and "Go"."""
    return _has_own_subject(first, second) and _has_own_subject(second, first)


def _has_own_subject(task: Task, other: Task) -> bool:
    for ancestor in list(task.lineage())[1:]:
        if ancestor.contains(other):
            return False
        if not _is_list_of_anything(ancestor):
            return True
    return False


def _is_list_of_anything(headline: Task) -> bool:
    name = headline.name if headline.level else headline.file.path.stem
    # A heading such as "(2)" numbers a stage, where a date only says when things were noted.
    if headline.level and not any(map(str.isalpha, name)):
        return bool(_YEAR.search(name))
    return all(term in _LIST_OF_ANYTHING or term.isdigit() for term in terms(name))
