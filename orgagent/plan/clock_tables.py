"""Find Org's clock tables, and the one whose total would fall if a subtree were archived."""

import re
from typing import NamedTuple

from orgagent.org.blocks import is_verbatim
from orgagent.plan.task import PlanFile, Task

_TABLE = re.compile(r"^[ \t]*#\+begin: +clocktable(.*)", re.MULTILINE | re.IGNORECASE)
_SCOPE = re.compile(r":scope +(\S+)")


class _Table(NamedTuple):
    holder: Task
    counted: Task  # the subtree that it sums; the root for the whole file


def has_clock_table(task: Task) -> bool:
    """Whether a clock table stands in the entry's own text."""
    return _TABLE.search(task.text) is not None


def table_that_would_lose(task: Task, stays_in_file: bool) -> Task | None:
    """The entry with a clock table whose total would fall if the subtree were archived."""
    for holder, counted in task.file.derived(_tables):
        still_counted = task.contains(holder) or (stays_in_file and not counted.level)
        loses = counted.contains(task) and not still_counted
        if loses and any(node.clocked_minutes for node in task.subtree):
            return holder
    return None


def _tables(file: PlanFile) -> list[_Table]:
    found = list(_TABLE.finditer(file.text))
    quoted = is_verbatim(file.text, [table.start() for table in found])
    tables = []
    for table, is_quoted in zip(found, quoted, strict=True):
        scope = next(reversed(_SCOPE.findall(table[1])), "file")
        holder = file.at(table.start())
        if not (is_quoted or scope.endswith("with-archives")):
            tables.append(_Table(holder, _counted(holder, scope)))
    return tables


def _counted(holder: Task, scope: str) -> Task:
    if scope == "subtree":
        return holder
    if tree := re.fullmatch(r"tree(\d{0,4})", scope):
        return next(node for node in holder.lineage() if node.level <= int(tree[1] or 1))
    return holder.file.root
