"""Emacs's file-local variables: the `-*-` line, and the Local Variables block at the end."""

import re

_FIRST_LINE = re.compile(r"\s*(?:#!.*\n)?.*?-\*-(.*?)-\*-")
_BLOCK = re.compile(r"^(?P<prefix>.*)Local Variables:[ \t]*(?P<suffix>.*)\n", re.MULTILINE | re.I)
_SETTING = re.compile(r'([^\s:;]+)[ \t]*:[ \t]*((?:"(?:\\.|[^"\\])*+"|[^;"])*+)')
_NEW_VARIABLE = re.compile(r"[ \t]*([^\s:\"()]+)[ \t]*:(.*)")
_REACH = 3000  # characters from each end of a file in which Emacs looks


def local_variables(text: str) -> dict[str, str]:
    """Each variable's value, as the Lisp text that was written. Nothing is evaluated."""
    found: dict[str, str] = {}
    head, tail = text[:_REACH], text[-_REACH:]
    if "-*-" in head and (line := _FIRST_LINE.match(head)):
        found |= {name: value.strip() for name, value in _SETTING.findall(line[1])}
    if "local variables:" in tail.lower():
        found |= _block_variables(tail.rpartition("\n\f")[2])
    return found


def _block_variables(tail: str) -> dict[str, str]:
    opening = _BLOCK.search(tail)
    if not opening:
        return {}
    found: dict[str, str] = {}
    name = ""
    for line in tail[opening.end() :].splitlines():
        inner = line.removeprefix(opening["prefix"]).removesuffix(opening["suffix"].rstrip("\r"))
        if inner.strip().lower() == "end:":
            return found
        if variable := _NEW_VARIABLE.match(inner):
            name = variable[1]
            found[name] = variable[2].strip()
        elif name:
            found[name] += "\n" + inner
    return {}  # Emacs ignores a block with no end
