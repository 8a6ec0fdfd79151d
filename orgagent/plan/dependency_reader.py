"""Read the dependencies that one file states, each in its own dialect."""

import re
from collections.abc import Sequence

from orgagent.errors import OrgagentError
from orgagent.org.regexp import SlowRegexp, nested_repeat
from orgagent.plan import edna
from orgagent.plan.dialects import GTD_BLOCKS, GTD_NEEDS, Dependency, Dialect, until_done
from orgagent.plan.edna_syntax import parse
from orgagent.plan.finders import FINDERS, Finders
from orgagent.plan.forest import Forest
from orgagent.plan.task import PlanFile, Task

_DIALECT_OF: dict[str, Dialect] = {"DEPENDS": "taskjuggler", GTD_NEEDS: "gtd"}
_SHARED_WORD = "previous-sibling"  # a BLOCKER of three dialects may hold it
_DEPEND_TRIGGER = re.compile(r"chain-siblings|chain-find-next|\S\([A-Z]+\)")
_STRING_ESCAPE = re.compile(r"\\(.)")


class Reader:
    """The dependencies that one file states. They can outlive a snapshot: see `holds_in`."""

    def __init__(self, forest: Forest, file: PlanFile, tasks: Sequence[Task]) -> None:
        self.stated: dict[Task, list[Dependency]] = {}
        self.slow: dict[Task, str] = {}  # what is wrong with each blocker that has a slow regexp
        finders = Finders(forest, file)
        for task in tasks:
            for name in ("BLOCKER", *_DIALECT_OF):
                if value := task.properties.get(name):
                    dialect = _DIALECT_OF.get(name) or _blocker_dialect(task, value)
                    found = self._read(finders, task, value, dialect)
                    self.stated.setdefault(task, []).extend(found)
        for task in tasks:
            for name in task.properties.get(GTD_BLOCKS, "").split():
                self._add_waiter(task, finders.named(name))
        self.files = {task.file for task in self.stated}
        for found in self.stated.values():
            self.files.update(each.target.file for each in found if each.target)
        self._foreign = finders.foreign
        self._searched = finders.searched

    def holds_in(self, forest: Forest) -> bool:
        """Whether what it took from other files is the same in this snapshot."""
        if self._searched:
            return False
        return all(forest.all_with_id(name) == found for name, found in self._foreign.items())

    def _read(self, finders: Finders, task: Task, value: str, dialect: Dialect) -> list[Dependency]:
        # Our search is quick on most of these, but org-edna's is not.
        if "\\" in value and (part := nested_repeat(_STRING_ESCAPE.sub(r"\1", value))):
            self.slow[task] = f"the regexp {part} can hang Emacs; make it simpler"
        try:
            return edna.dependencies(finders, task, parse(value), dialect)
        except SlowRegexp as error:
            problem = self.slow[task] = f"{error.cause}; {error.hint}"
        except OrgagentError as error:
            problem = str(error)
        return [Dependency(value, None, "unknown", problem)]

    def _add_waiter(self, task: Task, named: list[Task]) -> None:
        if named and task.id not in named[0].properties.get(GTD_NEEDS, "").split():
            need = until_done(Dependency(GTD_BLOCKS, task, "unknown"), "gtd")
            self.stated.setdefault(named[0], []).append(need)


def written_in(blocker: str) -> Dialect | None:
    """The dialect that a BLOCKER's words show. Bare names count as org-depend's."""
    if "(" in blocker or "?" in blocker:
        return "edna"
    words = set(blocker.split()) - {_SHARED_WORD}
    if not words:
        return None
    return "depend" if words.isdisjoint(FINDERS) else "edna"


def _blocker_dialect(task: Task, blocker: str) -> Dialect:
    dialect = written_in(blocker)
    if dialect == "edna":
        return dialect
    if task.file.derived(is_taskjuggler_plan):
        return "taskjuggler"
    return dialect or task.file.derived(_file_dialect)


def is_taskjuggler_plan(file: PlanFile) -> bool:
    return ":taskjuggler_project:" in file.text


def _file_dialect(file: PlanFile) -> Dialect:
    """Whose a lone `previous-sibling` is: org-edna's, unless the file shows only org-depend."""
    shown = set()
    for task in file.with_property("BLOCKER", "TRIGGER"):
        shown.add(written_in(task.properties.get("BLOCKER", "")))
        trigger = task.properties.get("TRIGGER", "")
        if "!" in trigger:
            shown.add("edna")
        elif _DEPEND_TRIGGER.search(trigger):
            shown.add("depend")
    return "depend" if "depend" in shown and "edna" not in shown else "edna"
