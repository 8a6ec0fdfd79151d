"""Find what could break in an Org source block if its entry were moved.

A block can depend on inherited header arguments, on the file's folder, and on named blocks.
"""

import re
from collections.abc import Iterator

from orgagent.org import syntax
from orgagent.plan.task import PlanFile, Task

HEADER_ARGS = "HEADER-ARGS"

_CODE = re.compile(
    r"#\+(?:begin_src|call:|headers?:).*|\b(?:src|call)_[^\s\[{(]{1,80}[\[{(].*",
    re.I,
)
_BLOCK = re.compile(
    r"((?:^[ \t]*#\+headers?:.*\n){0,20})^[ \t]*#\+begin_src[ \t]+(\S+)(.*)",
    re.I | re.M,
)
_TANGLE = re.compile(r':tangle[ \t]+"?([^\s"]+)')
_RELATIVE_PATH = re.compile(r':(dir|file|output-dir)[ \t]+"?[^\s"/~:]')
_NAME = re.compile(
    r"^[ \t]*#\+name:[ \t]*(\S+)|:noweb-ref[ \t]+(\S+)",
    re.IGNORECASE | re.MULTILINE,
)
_USE = re.compile(
    r"(?:#\+call:[ \t]*|\bcall_|<<|\bremote\(|:var[ \t]+\w+ ?= ?|, ?\w+=)([\w.-]+)",
    re.I,
)


def has_code(task: Task) -> bool:
    """Whether the entry holds a source block, inline code, or a call of either."""
    return _CODE.search(task.text) is not None


def header_arguments(task: Task) -> dict[str, str]:
    """The `header-args` properties that reach an entry. Org always inherits them."""
    found = _of_header_args(task.file.settings.properties)
    for node in reversed(list(task.lineage())):
        for name, value in _of_header_args(node.properties).items():
            if name in found and _only_adds(node, name):
                found[name] = f"{found[name]} {value}"
            else:
                found[name] = value
    return found


def _of_header_args(properties: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in properties.items() if name.startswith(HEADER_ARGS)}


def _only_adds(node: Task, name: str) -> bool:
    """Whether it has `:NAME+:` and no `:NAME:`."""
    return all(written.upper() != name for written, _ in syntax.PROPERTY.findall(node.text))


def _arguments_of_blocks(task: Task) -> Iterator[str]:
    """For each source block in an entry, all its header arguments; the last of a name wins."""
    for headers, language, own in _BLOCK.findall(task.text):
        inherited = header_arguments(task)
        names = (HEADER_ARGS, f"{HEADER_ARGS}:{language.upper()}")
        yield " ".join([*(inherited.get(name, "") for name in names), own, headers])


def is_tangled(task: Task) -> bool:
    """Whether `org-babel-tangle` would write one of the entry's blocks to a file."""
    for arguments in _arguments_of_blocks(task):
        targets = _TANGLE.findall(arguments)
        if targets and targets[-1] != "no":
            return True
    return False


def relative_path_argument(task: Task) -> str | None:
    """A header argument in the entry that names a path from the file's folder."""
    found = _RELATIVE_PATH.search(" ".join(_arguments_of_blocks(task)))
    return f":{found[1]}" if found else None


def tied_by_name(file: PlanFile) -> dict[Task, str]:
    """The subtrees that hold one end only of a reference to a named block or table."""
    named: dict[str, list[Task]] = {}
    for found in _NAME.finditer(file.text):
        named.setdefault(found[1] or found[2], []).append(file.at(found.start()))
    if not named:
        return {}
    tied: dict[Task, str] = {}
    for use in _USE.finditer(file.text):
        user = file.at(use.start())
        for holder in named.get(use[1], ()):
            with_one_end = set(user.lineage()) ^ set(holder.lineage())
            tied |= dict.fromkeys(with_one_end, use[1])
    return tied
