"""Read a time of day from a sentence, as in "at 3pm" or "at 15:30"."""

import re
from datetime import time

# "at 3" and "at 3:30" may be morning or afternoon, and "1:00" alone is as often a length.
TIME_OF_DAY = re.compile(
    r"(?:at )?(?<![\w:.])(?P<hour>1[0-2]|0?[1-9])(?:[:.](?P<minute>[0-5]\d))? ?(?P<half>[ap])m\b"
    r"|at (?P<hour_of_24>0\d|[89]|1\d|2[0-3]):(?P<minute_of_24>[0-5]\d)(?![\w:]| ?[ap]m\b)"
    # Few tasks are for ten at night, so these hours need no "am" where nothing is being counted.
    r"|\bat (?P<morning>1[0-2])(?: o'clock\b|(?= *(?:$|[,;]|\.(?!\d))| (?:on|today|tomorrow)\b))",
    re.IGNORECASE,
)


def time_in(match: re.Match[str]) -> time:
    """The time that a match of `TIME_OF_DAY` names."""
    if match["morning"]:
        return time(int(match["morning"]))
    if not match["half"]:
        return time(int(match["hour_of_24"]), int(match["minute_of_24"]))
    hour = int(match["hour"]) % 12
    if match["half"].lower() == "p":
        hour += 12
    return time(hour, int(match["minute"] or 0))
