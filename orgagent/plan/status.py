"""What keywords and tags say about a task."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from orgagent.org.settings import Keyword

# "closed" is a done keyword that we do not know: the task is over, but perhaps not delivered.
Status = Literal["open", "active", "waiting", "failed", "someday", "done", "cancelled", "closed"]

_NAMES: dict[Status, str] = {
    "open": "TODO OPEN NEW READY PLAN PLANNED PROJECT PROJ TASK BUG FEATURE",
    "active": "NEXT STARTED START STRT DOING UNDERWAY WIP ACTIVE INPROGRESS INPROCESS PROGRESS ONGOING WORKING NOW "
    "TODAY RUNNING CURRENT",
    "waiting": "WAIT WAITING HOLD ONHOLD BLOCKED DELEGATED PENDING PAUSED STUCK STALLED SUSPENDED FEEDBACK",
    "failed": "FAILED FAIL FAILURE ERROR",
    "someday": "SOMEDAY MAYBE WISH WISHLIST IDEA LATER POSTPONE POSTPONED DEFER DEFERRED PARKED "
    "SHELVED ICEBOX FUTURE FROZEN",
    "done": "DONE COMPLETED COMPLETE FINISHED FIXED SHIPPED DELIVERED RESOLVED RELEASED MERGED COMMITTED IMPLEMENTED "
    "PUBLISHED ERLEDIGT FERTIG FAIT HECHO FATTO FEITO",
    "cancelled": "CANCELLED CANCELED CANCEL CNCL KILL KILLED WONTDO WONTFIX DECLINED DROP DROPPED ABANDONED ABORTED "
    "REJECTED OBSOLETE SKIPPED INVALID DUPLICATE NOPE",
}
_BY_NAME: dict[str, Status] = {
    name: status for status, names in _NAMES.items() for name in names.split()
}

NO_TASKS = (
    "no headline has a known keyword; name yours in a #+TODO line, "
    'or make headlines tasks with a line such as task_match = "LEVEL=2" in the config'
)

STATUS_TAGS: dict[str, Status] = {
    "cancelled": "cancelled",
    "canceled": "cancelled",
    "failed": "failed",
    "blocked": "waiting",
}
# These set aside the open tasks that carry or inherit them. They are the user's: we never add one.
SOMEDAY_TAGS = frozenset({"someday", "maybe"})


def named_status(keyword: str, configured: Mapping[str, Status]) -> Status | None:
    return configured.get(keyword) or _BY_NAME.get(
        keyword.upper().translate(str.maketrans("", "", "-_'"))
    )


def keyword_status(keyword: Keyword, configured: Mapping[str, Status]) -> Status:
    """The name decides, except where it contradicts the side of the bar that the keyword is on."""
    status = named_status(keyword.name, configured)
    if keyword.done:
        return "closed" if status in (None, "open", "active") else status or "closed"
    return "open" if status in (None, "done", "closed") else status or "open"


def leaves_open(status: Status, done: bool) -> bool:
    """Whether work is left. A waiting task is unfinished on either side of the bar."""
    return status == "waiting" or not (done or status == "cancelled")


def is_someday(tags: Iterable[str]) -> bool:
    return any(tag.lower() in SOMEDAY_TAGS for tag in tags)


def tagged_status(status: Status, done: bool, tags: Sequence[str]) -> Status:
    lowered = [tag.lower() for tag in tags]
    for tag, tagged in STATUS_TAGS.items():
        if tag in lowered and status != "cancelled" and not (done and tagged == "waiting"):
            return tagged
    return status
