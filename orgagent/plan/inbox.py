"""Find the inboxes, and the captures that wait in them.

An inbox is a file or a heading that is named or tagged as one, or that one of Emacs's capture
templates files into. A capture is an entry directly under it.
"""

from orgagent.plan.task import PlanFile, Task
from orgagent.text.similarity import LETTERS, words_of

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
_TAGS = frozenset({"inbox", "refile"})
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
        known[node.index] = _is_called_inbox(node)
    return known[node.index]


def _verdicts(file: PlanFile) -> dict[int, bool]:
    """What `is_inbox` has said of a file's nodes, by index. Siblings all ask about one parent."""
    return {}


def _is_called_inbox(node: Task) -> bool:
    """Whether its name or one of its own tags says that it is an inbox."""
    if node.status:
        return False  # "TODO Inbox" is a task about an inbox
    if any(map(node.has_tag, _TAGS)):
        return True
    if node.level:
        return _names_an_inbox(node.name)
    return _names_an_inbox(node.file.path.stem) or _names_an_inbox(node.name)


def _names_an_inbox(name: str) -> bool:
    if len(name) > _LONGEST_NAME:
        return False
    words = words_of(name, LETTERS, ignoring=_QUALIFIERS)
    return len(words) == 1 and words[0] in _NAMES
