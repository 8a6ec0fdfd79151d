"""Find a task by the short label that people cite it with, such as "API-12" or "Phase 2"."""

import re
from collections import defaultdict

from orgagent.plan.task import PlanFile, Task

_KIND = r"(?i:phase|step|task|milestone|stage|story|slice|sprint|tier|epic|item|issue|ticket)"
_NUMBER = r"(?:[A-Z]+-?|#)?\d+(?:[.-]\d+)*[a-z]?"
# As in "Phase 2", "Slice B" and "Stage II".
COUNTED = rf"(?P<kind>{_KIND})s? (?:#?{_NUMBER}|[A-Z]|[IVX]+)\b"
# As in "API-12", "bd-a3f" and "login-form".
HYPHENATED = r"[A-Za-z][A-Za-z\d]*(?:-[A-Za-z\d]+)+(?:\.\d+)*"
LABEL = rf"(?:{COUNTED}|{HYPHENATED}|{_NUMBER})"

_OPENING = re.compile(rf"[\[=~*]?(?P<label>{LABEL})\b")
_CLOSING = re.compile(rf"[(\[](?P<label>{HYPHENATED}|#\d+)[)\]]$")
_PROPERTIES = ("ID", "CUSTOM_ID", "TASK_ID", "TICKET", "ISSUE")
_NEEDLESS = re.compile(r"^(?:task|item|issue|ticket)s? |#|s(?= )")
_IN_WORDS = re.compile(r"[A-Z]?[a-z]+(?:-[A-Za-z]+)+")


def labelled(file: PlanFile, label: str) -> list[Task]:
    """The headlines that have the label in their title or as an ID, in file order."""
    key = _key(label)
    in_titles = file.derived(_by_title)
    found = in_titles.get(key) or file.derived(_by_property).get(key)
    # "Step 3" may cite a title that starts with a bare "3.".
    return found or in_titles.get(key.rpartition(" ")[2], [])


def _by_title(file: PlanFile) -> dict[str, list[Task]]:
    index = defaultdict(list)
    for task in file.active[1:]:
        if label := _label_in(task.name):
            index[_key(label)].append(task)
    return index


def _label_in(title: str) -> str:
    opening = _OPENING.match(title)
    # "Follow-up call" merely starts with a hyphenated word.
    if opening and (title[0] == "[" or not _IN_WORDS.fullmatch(opening["label"])):
        return opening["label"]
    closing = _CLOSING.search(title)
    return closing["label"] if closing else ""


def _by_property(file: PlanFile) -> dict[str, list[Task]]:
    index = defaultdict(list)
    for task in file.with_property(*_PROPERTIES):
        for key in {_key(task.properties.get(name, "")) for name in _PROPERTIES}:
            index[key].append(task)
    return index


def _key(label: str) -> str:
    return _NEEDLESS.sub("", label.casefold())
