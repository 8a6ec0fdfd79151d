"""Emacs's file variables: the `-*-` line at the top, and `Local Variables:` at the end."""

import re

# Emacs looks no further from each end of the file.
HEAD_SIZE = 1024
TAIL_SIZE = 3072

_FIRST_LINE = re.compile(r"[ \t\r\n]*+(?:#![^\n]*\n)??[^\r\n]*?-\*-([^\r\n]*?)-\*-")
_CODING_IN_LINE = re.compile(r"coding:[ \t]*([^\s;]+)", re.IGNORECASE)
_CODING_IN_LIST = re.compile(r"^[^\w\n]*coding[ \t]*:[ \t]*(\S+)", re.IGNORECASE | re.MULTILINE)
_LINE_ENDS = re.compile(r"-(?:unix|dos|mac)!?$|!$")
_LIST_START = re.compile(r"local variables:", re.IGNORECASE)
# The same, found by its colon, to which the search can skip.
_LIST_COLON = re.compile(r":(?<=(?i:(local variables)):)")
_SETTING_IN_LINE = re.compile(r'([^\s:;]++)[ \t]*:[ \t]*((?:"(?:\\.|[^"\\])*+"|[^;"])*+)')
_SETTING_IN_LIST = re.compile(r'[ \t]*([^\s:"()]+)[ \t]*:(.*)')


def local_variables(text: str) -> slice | None:
    """Where the lines from `Local Variables:` to `End:` are, if Emacs would find them."""
    start = max(len(text) - TAIL_SIZE, 0)
    start = max(text.rfind("\n\f", start), start)  # only the last page counts
    opening = _LIST_COLON.search(text, start + len("local variables"))
    if not opening:
        return None
    line_start = text.rfind("\n", 0, opening.start()) + 1
    prefix = re.escape(text[line_start : opening.start(1)].rstrip())
    closing = re.compile(rf"\n{prefix}[ \t]*End[ \t]*:.*\n?", re.IGNORECASE)
    end = closing.search(text, opening.end())
    return slice(line_start, end.end()) if end else None


def variable_values(text: str) -> dict[str, str]:
    """Each variable's value, as the Lisp text that was written. Nothing is evaluated."""
    first_line = _FIRST_LINE.match(text, 0, HEAD_SIZE)
    values = dict(_SETTING_IN_LINE.findall(first_line[1])) if first_line else {}
    if span := local_variables(text):
        opening, *lines = text[span].splitlines()[:-1]
        prefix, suffix = _LIST_START.split(opening, maxsplit=1)
        name = ""
        for line in lines:
            inner = line.removeprefix(prefix).removesuffix(suffix.strip())
            if setting := _SETTING_IN_LIST.match(inner):
                name = setting[1]
                values[name] = setting[2]
            elif name:
                values[name] += "\n" + inner
    return values


def declared_coding(text: str) -> str | None:
    """The name of the coding system that a file declares, without the part about line ends."""
    found = _CODING_IN_LINE.search(first_line_variables(text) or "")
    if not found and (variables := local_variables(text)):
        found = _CODING_IN_LIST.search(text[variables])
    return _LINE_ENDS.sub("", found[1]) if found else None


def first_line_variables(text: str) -> str | None:
    """What stands between the `-*-` marks."""
    found = _FIRST_LINE.match(text, 0, HEAD_SIZE)
    return found[1] if found else None


def first_line_for(source: str) -> str:
    """The `-*-` line for a new file that takes text from `source`, and so needs its coding."""
    coding = declared_coding(source)
    return f"-*- mode: org; coding: {coding} -*-" if coding else "-*- mode: org -*-"
