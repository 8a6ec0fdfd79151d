"""Where Org puts a new item of an entry's log, as `org-log-beginning` finds it."""

import re

_BLANK_LINES = re.compile(r"(?:[ \t\r]*\n)*")
_INDENTED_FURTHER = r"(?P=indent)[ \t]+\S.*\n"
_INLINE_TASK = r"\*+ .*\n(?:(?:(?!\*+ ).*\n)*+\*+ [ \t]*END[ \t\r]*\n)?"
# An item goes on over lines that are indented further, inline tasks, and single blank lines.
_STATE_ITEM = re.compile(
    r'(?P<indent>[ \t]*)- +State +(?:"\S+")? *from +(?:"\S+")? *\[.*\n'
    rf"(?:(?:[ \t\r]*\n)?(?:{_INDENTED_FURTHER}|{_INLINE_TASK}))*"
)
_ONE_BLANK_LINE = re.compile(r"(?:[ \t\r]*\n)?")
_ITEM = re.compile(r"([ \t]*)(?:[-+]|\d+[.)]) ")


def place_in_body(text: str, body: int, newest_first: bool) -> int:
    """The position for an item that goes in no drawer. `body` is where the entry's body starts."""
    position = _skip(_BLANK_LINES, text, body)
    if newest_first:
        return position
    end = body
    while item := _STATE_ITEM.match(text, position):
        end = item.end()
        position = _skip(_ONE_BLANK_LINE, text, end)
    return end


def list_indent(text: str, position: int) -> str | None:
    """The indentation of the list item that starts at a position, if one does."""
    item = _ITEM.match(text, position)
    return item[1] if item else None


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position
