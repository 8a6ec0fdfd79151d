"""Find TODO keywords that Org reads differently from how the file's writer meant them."""

import re
from collections import defaultdict

from orgagent.org.settings import CONVENTIONAL_KEYWORDS, read_keywords
from orgagent.plan.status import DELIVERED, named_status
from orgagent.plan.task import PlanFile, Task

# Words that hardly open a headline in capitals except as the state of open work.
_OTHER_STATES = "WIP DOING IN-PROGRESS INPROGRESS IN_PROGRESS UNDERWAY ONHOLD ON-HOLD PAUSED"
_LIKELY_KEYWORDS = (*read_keywords((CONVENTIONAL_KEYWORDS,)), *_OTHER_STATES.split())


def undeclared(file: PlanFile) -> dict[str, list[Task]]:
    """The headlines that open with each likely keyword which the file does not have."""
    unknown = [name for name in _LIKELY_KEYWORDS if name not in file.settings.keywords]
    found = defaultdict(list)
    for headline in file.matching(re.compile(rf"\* (?:{'|'.join(unknown)}) ")):
        first_word = headline.heading.partition(" ")[0]
        if not headline.status and first_word in unknown:
            found[first_word].append(headline)
    return dict(found)


def has_declared_task_keywords(file: PlanFile) -> bool:
    """Whether we know the file's keywords for tasks, so that any other is likely a slip.

    Where none are declared, the user's Emacs may have more than we assume. A file with no keyword
    for plain open work, as with `DRAFT PROPOSED | ACCEPTED`, tracks something other than tasks.
    """
    if not file.settings.sequences:
        return False
    configured = file.vocabulary.statuses
    return any(named_status(name, configured) in ("open", "active") for name in file.statuses)


def done_but_open(file: PlanFile) -> list[Task]:
    """The tasks whose keyword says done, but is open to Org.

    With no bar in `#+TODO: TODO DONE CANCELLED`, only the last word closes a task. Where another
    keyword does mean done, as in `TODO FIXED | VERIFIED`, the order is taken to be intended.
    """
    if any(status in DELIVERED for status in file.statuses.values()):
        return []
    configured = file.vocabulary.statuses
    misread = {name for name in file.statuses if named_status(name, configured) == "done"}
    return [task for task in file.active if task.keyword in misread and task.is_open]
