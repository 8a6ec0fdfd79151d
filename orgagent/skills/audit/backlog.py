"""Suggest how to treat headlines as tasks in a file that has no known TODO keywords."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import filterfalse

from orgagent.api import Context, Output, SetState, Task, evidence, finding, propose, ref
from orgagent.api.plan import NO_TASKS, is_in_journal
from orgagent.api.text import counted

_LIKE_A_KEYWORD = re.compile(r"([A-Z]{3,}(?:-[A-Z]+)?) \S")
_SHARE_WITH_KEYWORD = 0.3
_EXAMPLES = 3


def offer_to_read(context: Context) -> Output:
    """Name the keywords that the file seems to use, or else the headlines that look like tasks."""
    root = max(context.scope, key=lambda root: root.stop - root.index)
    leaves = [node for node in context.forest.active(root) if node.level and not node.children]
    if not leaves:
        yield finding("no-tasks", root, NO_TASKS)
        return
    leaves = list(filterfalse(is_in_journal, leaves))
    if not leaves:
        return
    if keywords := _undeclared_keywords(leaves):
        message = (
            f"no headline has a known keyword; if {', '.join(keywords)} are yours, add the line "
            f"`#+TODO: {' '.join(keywords)}`, with a | before those that mean done"
        )
        yield finding("no-tasks", root, message)
        return

    level = Counter(node.level for node in leaves).most_common(1)[0][0]
    items = [node for node in context.forest.active(root) if node.level == level]
    items = list(filterfalse(is_in_journal, items))
    if not items:
        return
    message = (
        f"no headline has a known keyword; to read the {counted(len(items), 'headline')} at level "
        f'{level}, such as "{items[0].name}", as tasks, accept the keywords, or put '
        f'task_match = "LEVEL={level}" in the config'
    )
    proof = tuple(evidence(node, node.name) for node in items[:_EXAMPLES])
    yield finding("no-tasks", root, message, evidence=proof)
    operations = [SetState(ref(node), "open") for node in items if not node.is_protected]
    if operations:
        reason = f"give the {counted(len(operations), 'headline')} at level {level} a keyword"
        yield propose("mark", root, reason, operations, evidence=proof, guess=True)


def _undeclared_keywords(headlines: Sequence[Task]) -> list[str]:
    """The words in capitals that open many of the headlines."""
    counts: Counter[str] = Counter()
    for node in headlines:
        if word := _LIKE_A_KEYWORD.match(node.heading):
            counts[word[1]] += 1
    repeated = [word for word, count in counts.items() if count > 1]
    if sum(counts[word] for word in repeated) < _SHARE_WITH_KEYWORD * len(headlines):
        return []
    return repeated
