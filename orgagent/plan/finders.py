"""Find the headlines that a dependency or a trigger names."""

import os
import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from orgagent.plan.dialects import Dependency
from orgagent.plan.edna_syntax import EdnaCall, Unreadable
from orgagent.plan.forest import Forest
from orgagent.plan.id_index import named_in
from orgagent.plan.inline_targets import inline_tasks_with_id
from orgagent.plan.match import Test, compile_match
from orgagent.plan.relatives import RELATIVE_FINDERS, count_of, relatives
from orgagent.plan.task import PlanFile, Task

FINDERS = frozenset({*RELATIVE_FINDERS, "self", "ids", "match", "olp", "file", "org-file"})

_NO_DAY = datetime(2000, 1, 1)  # stands for the date in a match that does not use it
_PLACES_SHOWN = 3
_RELATIVE_DATE = re.compile(r'"<(?:now|to|yes|[-+])')


def with_id_anywhere(forest: Forest, identifier: str) -> list[Task]:
    """What org-id could find: the headlines with an ID, or else the inline tasks."""
    return forest.all_with_id(identifier) or inline_tasks_with_id(forest, identifier)


class Finders:
    """Runs finders for the tasks of one file. With no `now`, what needs the date is unreadable.

    It records what it took from other files, so that the results can outlive a snapshot.
    """

    def __init__(self, forest: Forest, file: PlanFile, now: datetime | None = None) -> None:
        self._forest = forest
        self._file = file
        self._now = now
        self._targets: dict[str, Dependency] = {}  # by name
        self.foreign: dict[str, list[Task]] = {}  # what it took from elsewhere, by ID
        self.searched = False  # whether any change to another file could alter a result

    def find(self, task: Task, call: EdnaCall) -> list[Dependency]:
        """The targets, not yet judged. One that cannot be found has a `problem`."""
        name = call.name
        arguments = call.arguments
        if name == "ids":
            return list(map(self.by_name, arguments))
        if name in RELATIVE_FINDERS:
            positional = count_of(name, arguments) != 0
            found = relatives(task, name, arguments, self._now)
            return [Dependency(name, other, "unknown", positional=positional) for other in found]
        if name == "self":
            return [Dependency(name, task, "unknown", positional=True)]
        if name == "match" and 1 <= len(arguments) <= 3:
            found = self._matching(task, *arguments)
            return [Dependency(name, other, "unknown") for other in found]
        if name == "olp" and len(arguments) == 2:
            return [self._by_path(*arguments)]
        if name in ("file", "org-file") and len(arguments) == 1:
            first_entry = self._file_named(arguments[0]).at(0)
            return [Dependency(name, first_entry, "unknown")]
        if call.is_bare:  # an ID, as org-depend and ox-taskjuggler write it
            return [self.by_name(name)]
        raise Unreadable(f"orgagent cannot evaluate the finder {name}")

    def named(self, name: str) -> list[Task]:
        """The tasks with an ID or a TASK_ID. Those in the file itself hide all others."""
        if found := named_in(self._file, name):
            return found
        return self.foreign.setdefault(name, with_id_anywhere(self._forest, name))

    def by_name(self, name: str) -> Dependency:
        """The target with a name, which is looked up once however many tasks wait for it."""
        target = self._targets.get(name)
        if target is None:
            target = self._targets[name] = self._look_up(name)
        return target

    def _look_up(self, name: str) -> Dependency:
        """Namesakes conflict only if some are done and some are not."""
        found = self.named(name) or self.named(name.removeprefix("id:"))
        if not found:
            problem = f"no task has the ID {name} in the files that were read"
            return Dependency(name, None, "unknown", problem)
        if len(found) > 1 and len({task.done for task in found}) > 1:
            shown = found[:_PLACES_SHOWN]
            places = " and ".join(f"{task.file.path.name}:{task.line}" for task in shown)
            problem = f"{places} share the ID {name}, and are not alike done"
            return Dependency(name, found[0], "conflicted", problem)
        return Dependency(name, found[0], "unknown")

    def matcher(self, match: str, own_tags: bool = False) -> Test:
        """The test for a tags-and-properties match, at this finder's date."""
        return _matcher(match, self._now, own_tags=own_tags)

    def _matching(
        self,
        task: Task,
        match: str,
        scope: str = "nil",
        skip: str = "nil",
    ) -> list[Task]:
        """The targets of org-edna's `match`. `scope` and `skip` are those of `org-map-entries`."""
        if scope in ("agenda", "nil"):
            self.searched = True
            found = self._forest.derived(_matches_in_agenda, match, self._now, self._file)
        elif scope in ("file", "buffer"):
            found = self._file.derived(_matches_in_file, match, self._now)
        elif scope == "tree":
            found = list(filter(self.matcher(match), task.subtree))
        else:
            raise Unreadable(f"only Emacs can evaluate a match in the scope {scope}")
        if skip == "nil":
            return found
        return [other for other in found if not _is_skipped(other, skip)]

    def _file_named(self, name: str) -> PlanFile:
        """The file at that path; failing that, since we know no `org-directory`, of that name."""
        self.searched = True
        path = Path(os.path.normpath(self._file.path.parent / name))
        if path in self._forest.files:
            return self._forest.files[path]
        for file in self._forest.files.values():
            if file.path.name == path.name:
                return file
        raise Unreadable(f"{name} is not among the files that were read")

    def _by_path(self, name: str, path: str) -> Dependency:
        """The target of org-edna's `olp`: a file's name, and an outline path in it."""
        try:
            file = self._file_named(name)
        except Unreadable as error:
            return Dependency("olp", None, "unknown", str(error))
        if task := file.derived(_by_outline_path).get(path):
            return Dependency("olp", task, "unknown")
        return Dependency("olp", None, "unknown", f"{name} has no heading {path}")


def _by_outline_path(file: PlanFile) -> dict[str, Task]:
    """The first headline at each outline path."""
    return {"/".join(task.path): task for task in reversed(file.nodes[1:])}


def _matcher(
    match: str,
    now: datetime | None,
    groups_of: Sequence[PlanFile] = (),
    own_tags: bool = False,
) -> Test:
    if not now and _RELATIVE_DATE.search(match):
        raise Unreadable("a blocker that depends on the date cannot be evaluated")
    return compile_match(match, now or _NO_DAY, groups_of, own_tags)


def _matches_in_file(file: PlanFile, match: str, now: datetime | None) -> list[Task]:
    return list(filter(_matcher(match, now), file.nodes[1:]))


def _matches_in_agenda(
    forest: Forest, match: str, now: datetime | None, asking: PlanFile
) -> list[Task]:
    """The matches in all files. As in Org, the tag groups are those of the file that asks."""
    groups = asking.settings.tag_groups.groups
    found: list[Task] = []
    for file in forest.files.values():
        if file.root in forest.past.get(file, ()):
            continue  # an archive is no agenda file
        if file.settings.tag_groups.groups == groups:
            found += file.derived(_matches_in_file, match, now)
        else:
            found += filter(_matcher(match, now, [asking]), file.nodes[1:])
    return found


def _is_skipped(task: Task, skip: str) -> bool:
    if skip == "archive":
        return any("ARCHIVE" in node.tags for node in task.lineage())
    if skip == "comment":
        return any(node.commented for node in task.lineage())
    raise Unreadable(f"only Emacs can evaluate a match that skips by {skip}")
