"""Check the value of `--horizon`, for `next` and `horizons`."""

from orgagent.errors import OrgagentError
from orgagent.plan.calendar import Calendar


def check_horizon(name: str, calendar: Calendar) -> None:
    """Refuse a name that is not one of the user's horizons."""
    if name not in calendar.names:
        hint = f"choose one of {', '.join(calendar.names)}"
        raise OrgagentError(f"there is no horizon named {name!r}", hint)
