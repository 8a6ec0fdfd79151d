"""Work out a task's status, such as open, waiting or done, from its TODO keyword and its tags."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from orgagent.org.settings import Keyword

# "closed" is a done keyword that we do not know: the task is over, but perhaps not delivered.
Status = Literal["open", "active", "waiting", "failed", "someday", "done", "cancelled", "closed"]

# The keywords that people use for each status, without the characters of `_PUNCTUATION`.
_NAMES: dict[Status, str] = {
    "open": "TODO OPEN NEW READY PLAN PLANNED PROJECT PROJ TASK BUG FEATURE",
    "active": """NEXT STARTED START STRT DOING UNDERWAY WIP ACTIVE INPROGRESS INPROCESS PROGRESS
        ONGOING WORKING NOW TODAY RUNNING CURRENT""",
    "waiting": """WAIT WAITING HOLD ONHOLD BLOCKED DELEGATED PENDING PAUSED STUCK STALLED SUSPENDED
        FEEDBACK DELEG DELEGATE AWAIT AWAITING""",
    "failed": "FAILED FAIL FAILURE ERROR",
    "someday": """SOMEDAY MAYBE WISH WISHLIST IDEA LATER POSTPONE POSTPONED DEFER DEFERRED PARKED
        SHELVED ICEBOX FUTURE FROZEN""",
    "done": """DONE COMPLETED COMPLETE FINISHED FIXED SHIPPED DELIVERED RESOLVED RELEASED MERGED
        COMMITTED IMPLEMENTED PUBLISHED ERLEDIGT FERTIG FAIT HECHO FATTO FEITO""",
    "cancelled": """CANCELLED CANCELED CANCEL CNCL KILL KILLED WONTDO WONTFIX DECLINED DROP DROPPED
        ABANDONED ABORTED REJECTED OBSOLETE SKIPPED INVALID DUPLICATE NOPE""",
}
_BY_NAME: dict[str, Status] = {
    name: status for status, names in _NAMES.items() for name in names.split()
}
_PUNCTUATION = str.maketrans("", "", "-_'")

# The statuses of work that was done, rather than given up.
DELIVERED = ("done", "closed")

NO_TASKS = (
    "no headline has a known keyword; name yours in a #+TODO line, "
    'or make headlines tasks with a line such as task_match = "LEVEL=2" in the config'
)

# Tags carry a status where the file has no keyword for it. The first that applies wins.
STATUS_TAGS: dict[str, Status] = {
    "cancelled": "cancelled",
    "canceled": "cancelled",
    "failed": "failed",
    "blocked": "waiting",
}
# These set aside the open tasks that carry or inherit them. They are the user's: we never add one.
SOMEDAY_TAGS = frozenset({"someday", "maybe"})


def named_status(keyword: str, configured: Mapping[str, Status]) -> Status | None:
    """The status that a keyword's name suggests. The user's `configured` table comes first."""
    if keyword in configured:
        return configured[keyword]
    return _BY_NAME.get(keyword.upper().translate(_PUNCTUATION))


def keyword_status(keyword: Keyword, configured: Mapping[str, Status]) -> Status:
    """The status of a keyword. Its name decides, unless its side of the bar contradicts that."""
    status = named_status(keyword.name, configured)
    if keyword.done:
        if status is None or status in ("open", "active"):
            return "closed"
        return status
    if status is None or status in DELIVERED:
        return "open"
    return status


def leaves_open(status: Status, done: bool) -> bool:
    """Whether work is left. A waiting task is unfinished on either side of the bar."""
    return status == "waiting" or not (done or status == "cancelled")


def is_someday(tags: Iterable[str]) -> bool:
    """Whether one of the tags sets a task aside."""
    return any(tag.lower() in SOMEDAY_TAGS for tag in tags)


def tagged_status(status: Status, done: bool, tags: Sequence[str]) -> Status:
    """The status of a task once its tags are counted. `done` says that it has a done keyword."""
    if status == "cancelled":
        return status
    lowered = [tag.lower() for tag in tags]
    for tag, tagged in STATUS_TAGS.items():
        # A `blocked` tag that was left on a done task does not reopen it.
        if tag in lowered and not (done and tagged == "waiting"):
            return tagged
    return status
