"""Read a file's task dependencies, in org-edna, org-depend, TaskJuggler or org-gtd syntax."""

import re
from collections.abc import Sequence
from functools import lru_cache

from msgspec.structs import replace

from orgagent.errors import OrgagentError
from orgagent.org.regexp import SlowRegexp, nested_repeat
from orgagent.plan import edna
from orgagent.plan.dialects import GTD_BLOCKS, GTD_NEEDS, Dependency, Dialect, until_done
from orgagent.plan.edna_syntax import parse
from orgagent.plan.finders import FINDERS, Finders, with_id_anywhere
from orgagent.plan.forest import Forest
from orgagent.plan.inline_targets import InlineTask
from orgagent.plan.task import PlanFile, Task

# The properties that belong to one dialect. A BLOCKER's has to be told from its words.
_DIALECT_OF: dict[str, Dialect] = {"DEPENDS": "taskjuggler", GTD_NEEDS: "gtd"}
_WAITING = ("BLOCKER", *_DIALECT_OF)  # all those by which a task waits for others
_SHARED_WORD = "previous-sibling"  # a BLOCKER of three dialects may hold it
_DEPEND_TRIGGER = re.compile(r"chain-siblings|chain-find-next|\S\([A-Z]+\)")
_STRING_ESCAPE = re.compile(r"\\(.)")


class DependencyReader:
    """The dependencies that one file states. They can outlive a snapshot: see `holds_in`."""

    def __init__(self, forest: Forest, file: PlanFile, tasks: Sequence[Task]) -> None:
        self.stated: dict[Task, list[Dependency]] = {}
        self.slow: dict[Task, str] = {}  # what is wrong with each blocker that has a slow regexp
        finders = Finders(forest, file)
        for task in tasks:
            for name in _WAITING:
                if value := task.properties.get(name):
                    dialect = _DIALECT_OF.get(name) or _blocker_dialect(task, value)
                    found = self._read(finders, task, value, dialect)
                    self.stated.setdefault(task, []).extend(found)
        for task in tasks:
            if GTD_BLOCKS in task.properties:
                for name in task.properties[GTD_BLOCKS].split():
                    self._add_waiter(task, finders.named(name))
        # The files at either end of a dependency.
        self.files = {task.file for task in self.stated}
        if finders.foreign or finders.searched:
            for found in self.stated.values():
                found[:] = map(_without_inline_target, found)  # those count as foreign
                self.files.update(each.target.file for each in found if each.target)
        self._foreign = finders.foreign
        self._searched = finders.searched

    def holds_in(self, forest: Forest) -> bool:
        """Whether what it took from other files is the same in this snapshot."""
        if self._searched:
            return False
        return all(with_id_anywhere(forest, name) == found for name, found in self._foreign.items())

    def _read(self, finders: Finders, task: Task, value: str, dialect: Dialect) -> list[Dependency]:
        """The dependencies in one property. If it cannot be evaluated, a single unknown one."""
        self._note_nested_repeat(task, value)
        try:
            return edna.dependencies(finders, task, parse(value), dialect)
        except SlowRegexp as error:
            problem = f"{error.cause}; {error.hint}"
            self.slow[task] = problem
        except OrgagentError as error:
            problem = str(error)
        return [Dependency(value, None, "unknown", problem)]

    def _note_nested_repeat(self, task: Task, value: str) -> None:
        """Our search is quick on most regexps with a nested repeat, but org-edna's is not."""
        if "\\" not in value:
            return
        if part := nested_repeat(_STRING_ESCAPE.sub(r"\1", value)):
            self.slow[task] = f"the regexp {part} can hang Emacs; make it simpler"

    def _add_waiter(self, task: Task, named: list[Task]) -> None:
        """Make the task that an ORG_GTD_BLOCKS names wait, unless it says so itself."""
        if not named or isinstance(named[0], InlineTask):
            return
        waiter = named[0]
        if task.id not in _names_in(waiter.properties.get(GTD_NEEDS, "")):
            dependency = until_done(Dependency(GTD_BLOCKS, task, "unknown"), "gtd")
            self.stated.setdefault(waiter, []).append(dependency)


@lru_cache(maxsize=256)
def _names_in(value: str) -> frozenset[str]:
    """Cached, since each of the many tasks that one may wait for asks."""
    return frozenset(value.split())


def _without_inline_target(dependency: Dependency) -> Dependency:
    """Keep only the verdict on an inline task, since it is no node of the forest."""
    if isinstance(dependency.target, InlineTask):
        return replace(dependency, target=None, firm=False)
    return dependency


def written_in(blocker: str) -> Dialect | None:
    """The dialect that a BLOCKER's words show. Bare names count as org-depend's."""
    if "(" in blocker or "?" in blocker:
        return "edna"
    words = set(blocker.split()) - {_SHARED_WORD}
    if not words:
        return None
    if words.isdisjoint(FINDERS):
        return "depend"
    return "edna"


def _blocker_dialect(task: Task, blocker: str) -> Dialect:
    """The dialect of a BLOCKER, from its words and else from the rest of its file."""
    dialect = written_in(blocker)
    if dialect == "edna":
        return dialect
    if task.file.derived(is_taskjuggler_plan):
        return "taskjuggler"
    return dialect or task.file.derived(_file_dialect)


def is_taskjuggler_plan(file: PlanFile) -> bool:
    """Whether ox-taskjuggler would find a project in the file."""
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
    if "depend" in shown and "edna" not in shown:
        return "depend"
    return "edna"
