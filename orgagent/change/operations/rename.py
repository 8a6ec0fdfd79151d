"""Rename a tag or keyword in the lines that declare it or refer to it."""

import re
from typing import Literal

from orgagent.org.syntax import split_tags

Kind = Literal["tag", "keyword"]

_FLAGS = re.IGNORECASE | re.MULTILINE
DECLARATIONS = {
    "tag": re.compile(r"^[ \t]*#\+(?:FILE|EXCLUDE_|SELECT_)?TAGS:", _FLAGS),
    "keyword": re.compile(r"^[ \t]*#\+(?:SEQ_|TYP_)?TODO:", _FLAGS),
}
_LISTS = {
    "tag": re.compile(r"[ \t]*:EXPORT_(?:EXCLUDE|SELECT)_TAGS:", _FLAGS),
    "keyword": re.compile(r"[ \t]*:(?:REPEAT_TO_STATE|LOGGING):", _FLAGS),
}
_DEPENDENCY = re.compile(r"[ \t]*:(?:BLOCKER|TRIGGER)\+?:", _FLAGS)
_DYNAMIC_BLOCK = re.compile(r"[ \t]*#\+begin: ", _FLAGS)

_STRING = r'"(?:\\.|[^"\\])*+"'
_CALL = re.compile(rf"(?<!\S)([^\s()]++)\(((?:{_STRING}|[^()\"])*+)\)")
_MATCH_PARAMETER = re.compile(rf"(?<=:match )({_STRING})|(?<=:tags )({_STRING})")
_MATCH_TOKEN = re.compile(
    r"\{[^}]*\}"
    r'|(?P<property>[\w\\]+)(?P<operator>[<>=!/]{1,2}\*?)(?P<value>"[^"]*"|\{[^}]*\}|[-+.\d]+)'
    r"|(?P<slash>/)|(?P<word>[^-+|&{}/!:\s]+)"
)
_TAKE_A_MATCH = ("match", "matches?")
_TAKE_NAMES = {"tag": ("has-tags?", "tag!"), "keyword": ("todo-state?", "todo!", "chain-siblings")}
_EDNA_WITH_OTHER_WORDS = ("ids", "id", "file", "org-file", "olp")


def renamed_in_declaration(line: str, kind: Kind, old: str, new: str) -> str:
    """Change the name in a line such as `#+TODO:` or `#+FILETAGS:`."""
    return _in_list(line, DECLARATIONS[kind], old, new)


def renamed_in_reference(line: str, kind: Kind, old: str, new: str) -> str:
    """Change the name where Org or a dependency package reads it in a line of a body."""
    if re.match(r"\*+ ", line):
        return _in_inline_task(line, kind, old, new)
    if _DYNAMIC_BLOCK.match(line):
        return _MATCH_PARAMETER.sub(lambda found: _in_quoted_match(found[0], kind, old, new), line)
    if _DEPENDENCY.match(line):
        return _CALL.sub(lambda call: _in_call(call, kind, old, new), line)
    return _in_list(line, _LISTS[kind], old, new)


def _in_list(line: str, opening: re.Pattern[str], old: str, new: str) -> str:
    """Change the name in the words that follow `opening`, if the line starts with that."""
    found = opening.match(line)
    if not found:
        return line
    return found[0] + _word(old, r"\s:", r"\s:(").sub(lambda _: new, line[found.end() :])


def _in_call(call: re.Match[str], kind: Kind, old: str, new: str) -> str:
    return f"{call[1]}({_in_arguments(call[1], call[2], kind, old, new)})"


def _in_inline_task(line: str, kind: Kind, old: str, new: str) -> str:
    if kind == "keyword":
        return re.sub(rf"^(\*+ +){re.escape(old)}(?!\S)", lambda found: found[1] + new, line)
    front, tags = split_tags(line.rstrip())
    return front + tags.replace(f":{old}:", f":{new}:") + line[len(front + tags) :]


def _word(name: str, before: str, after: str) -> re.Pattern[str]:
    """Match the name only between the characters of two classes, or at an end of the text."""
    return re.compile(rf"(?<![^{before}]){re.escape(name)}(?![^{after}])")


def _in_arguments(function: str, arguments: str, kind: Kind, old: str, new: str) -> str:
    """Change the name in the arguments of an org-edna or org-depend function."""
    function = function.removeprefix("!")
    if function in _TAKE_A_MATCH:
        # The match is the first string; any other is a scope.
        return re.sub(
            _STRING, lambda text: _in_quoted_match(text[0], kind, old, new), arguments, count=1
        )
    is_edna = function.endswith(("?", "!")) or function in _EDNA_WITH_OTHER_WORDS
    # org-depend writes a trigger as ID(KEYWORD), or chain-find-next(KEYWORD,OPTIONS).
    if function in _TAKE_NAMES[kind] or (kind == "keyword" and not is_edna):
        return _word(old, r"\s\"':", r'\s":,').sub(lambda _: new, arguments)
    if kind == "tag" and not is_edna:  # a finder's filter, such as "+work"
        return re.sub(rf'(?<="[-+]){re.escape(old)}(?=")', lambda _: new, arguments)
    return arguments


def _in_quoted_match(quoted: str, kind: Kind, old: str, new: str) -> str:
    """Change the name in a tags match that is written as a Lisp string."""
    match = quoted[1:-1].replace('\\"', '"')
    renamed = _in_match(match, kind, old, new)
    if renamed == match:
        return quoted
    return '"' + renamed.replace('"', '\\"') + '"'


def _in_match(match: str, kind: Kind, old: str, new: str) -> str:
    """Bare words are tags up to the slash, and keywords after it."""
    words_are = "tag"

    def renamed(token: re.Match[str]) -> str:
        nonlocal words_are
        if token["slash"]:
            words_are = "keyword"
        if token["word"] == old and words_are == kind:
            return new
        if kind == "keyword" and token["property"] == "TODO" and token["value"] == f'"{old}"':
            return f'TODO{token["operator"]}"{new}"'
        return token[0]

    return _MATCH_TOKEN.sub(renamed, match)
