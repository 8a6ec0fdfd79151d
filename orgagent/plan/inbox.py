"""Find the inboxes, and the captures that wait in them.

An inbox is a file or a heading that is named or tagged as one, or that one of Emacs's capture
templates files into. A capture is an entry directly under it.
"""

import re

from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Task

_NAME_LIST = """
    inbox inboxes inbasket refile capture captures captured unfiled unsorted incoming
    eingang posteingang eingangskorb réception entrada входящие 收件箱 受信箱
"""
_NAMES = frozenset(_NAME_LIST.split())
# These may stand beside such a name, as in "Phone inbox" and "To refile".
_QUALIFIER_LIST = """
    my the to org gtd work home personal phone mobile orgzly beorg quick task tasks todo items notes
    boîte de bandeja caixa
"""
_QUALIFIERS = frozenset(_QUALIFIER_LIST.split())
INBOX_TAGS = frozenset({"inbox", "refile"})
_MENTION = re.compile("|".join(sorted(_NAMES | INBOX_TAGS)))
# A template that files into one of these puts a task where it belongs.
_LIST_NAME = re.compile(
    r"(?:errands|shopping|groceries|chores|calls|habits|routines|projects|reading|next actions"
    r"|waiting(?: for)?|someday(?:\W+maybe)?)(?: list)?",
    re.IGNORECASE,
)
_LONGEST_NAME = 30  # characters


def is_raw_capture(task: Task) -> bool:
    """Whether a task lies in an inbox as it was captured, and so is not yet a next action.

    A date, a priority, subtasks or a keyword such as NEXT show that its owner has dealt with it.
    """
    if task.status != "open" or task.tasks_below or task.parent is None:
        return False
    return is_inbox(task.parent) and not (task.planning or task.priority)


def is_inbox(node: Task) -> bool:
    """Whether the entries directly under a heading, or under a file's root, are captures."""
    known = node.file.derived(_verdicts)
    if node.index not in known:
        seems_one = _is_called_inbox(node) or _is_capture_target(node)
        known[node.index] = seems_one and node.properties.get("INBOX") != "nil"
    return known[node.index]


def inboxes(file: PlanFile) -> list[Task]:
    """The inboxes of a file that hold anything."""
    parents = dict.fromkeys(node.parent for node in file.active)
    return [node for node in parents if node and is_inbox(node)]


def captures(forest: Forest) -> list[Task]:
    """All that waits to be filed, in the order of the files."""
    found: list[Task] = []
    for file in forest.files.values():
        for inbox in file.derived(inboxes):
            found += filter(_needs_filing, forest.active_children(inbox))
    return found


def _needs_filing(entry: Task) -> bool:
    if entry.is_closed or entry.is_protected or is_inbox(entry):
        return False
    if entry.status:
        return True
    # A heading over tasks is a list of its own, and a template may be meant to collect notes.
    return not entry.tasks_below and _is_called_inbox(entry.parent or entry)


def _verdicts(file: PlanFile) -> dict[int, bool]:
    """What `is_inbox` has said of a file's nodes, by index. Siblings all ask about one parent."""
    return {}


def _is_called_inbox(node: Task) -> bool:
    """Whether its name or one of its own tags says that it is an inbox."""
    if node.status:
        return False  # "TODO Inbox" is a task about an inbox
    if node.level and not _MENTION.search(node.heading.lower()):
        return False  # a shortcut: `next` asks about the parent of every ready task
    # Templates also put these tags on the captures themselves.
    if any(map(node.has_tag, INBOX_TAGS)):
        return not (node.parent and is_inbox(node.parent))
    if node.level:
        return _names_an_inbox(node.name)
    return _names_an_inbox(node.file.path.stem) or _names_an_inbox(node.name)


def _names_an_inbox(name: str) -> bool:
    if len(name) > _LONGEST_NAME or not _MENTION.search(name.lower()):
        return False
    from orgagent.text.similarity import LETTERS, words_of  # `next` seldom comes this far

    words = words_of(name, LETTERS, ignoring=_QUALIFIERS)
    return len(words) == 1 and words[0] in _NAMES


def _is_capture_target(node: Task) -> bool:
    """Whether one of Emacs's templates puts entries under it, other than those of a journal."""
    targets = node.file.settings.defaults.capture_targets
    if not targets or node.status:
        return False
    if _LIST_NAME.fullmatch(node.name if node.level else node.file.path.stem):
        return False
    if node.level:
        names = [f"{node.file.path}::{node.name}", f"id:{node.id}"]
    else:
        names = [str(node.file.path)]
    if not any(name in targets for name in names):
        return False
    from orgagent.plan.milestones import is_in_journal  # `next` seldom comes this far

    return not is_in_journal(node)
