"""Find the places in an entry where its writer says how the task stands."""

import re

from orgagent.org.timestamps import STAMP
from orgagent.plan.checkboxes import own_paragraphs
from orgagent.plan.outcomes import close_reason, latest_note
from orgagent.plan.task import Task

_DATE = rf"(?:{STAMP}|\(?\d{{4}}-\d\d-\d\d\)?)"
_STATUS_LABEL = re.compile(
    rf"\W{{0,5}}(?:status|state|update|resolution|outcome|edit)(?: {_DATE})?[*_]* ?::?[*_]* *",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(rf"(?:{_DATE}|[*_]*note[*_]*:[*_]*)[ :-]*", re.IGNORECASE)
_ITEM = re.compile(r"^[ \t]*(?:[-+]|\d+[.)]) +(?!State |Note taken|\[.\])(.+)", re.MULTILINE)
_SHORT_BODY = 3


def statements(task: Task) -> list[str]:
    """Its status property, its latest note and labelled status, and its outer paragraphs.

    Labels and dates are removed. The middle of a long body, and an item among several, are about
    details and not about the task.
    """
    found = [task.properties.get("STATUS", ""), close_reason(task), latest_note(task)]
    items = tuple(item.strip() for item in _ITEM.findall(task.body))
    paragraphs = own_paragraphs(task)
    if len(items) > 1:
        labelled = [text for text in paragraphs if _STATUS_LABEL.match(text)]
        paragraphs = [text for text in paragraphs if not text.startswith(items)]
        if len(labelled) == 1:
            found += labelled
    else:
        found += [text for text in paragraphs if _STATUS_LABEL.match(text)][-1:]
    if len(paragraphs) > _SHORT_BODY:
        paragraphs = [paragraphs[0], paragraphs[-1]]
    found += reversed(paragraphs)
    return [_unlabelled(text) for text in found if text]


def _unlabelled(text: str) -> str:
    for opening in (_LEAD_IN, _STATUS_LABEL):
        if found := opening.match(text):
            text = text[found.end() :]
    return text
