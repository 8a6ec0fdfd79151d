"""The edits that a finished task's TRIGGER property can make, such as setting a keyword.

None of them lets text in a file give orgagent or an agent more rights.
"""

import re
from collections.abc import Callable

from orgagent.change.draft import Draft
from orgagent.change.operations import state_changes
from orgagent.errors import Refused
from orgagent.org.entry import Entry
from orgagent.org.inert import inert
from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.task import Task

# These run or permit something, say when work is accepted, or decide where text goes.
_RESERVED = re.compile(
    r"ACTION|VERIFY|AGENT|DONE_WHEN|BUDGET|ID|DIR|ATTACH_DIR|CRYPTKEY"
    r"|(?:ARCHIVE|HEADER-ARGS|EXPORT_).*",
    re.IGNORECASE,
)
_LISP = re.compile(r"['`]?\(")


class TriggerView:
    """The files as the change has left them so far, which is what a trigger's finders must see."""

    def __init__(self, draft: Draft) -> None:
        revisions = draft.revisions()
        self.forest = draft.forest.with_files(revision.after for revision in revisions)
        self._origins: dict[Task, Task | None] = {}
        for revision in revisions:
            origins = (node.origin for node in revision.nodes)
            self._origins.update(zip(revision.after.nodes, origins, strict=False))
        self._current = {origin: task for task, origin in self._origins.items()}

    def current(self, task: Task) -> Task:
        """What a task of the draft has become."""
        return self._current.get(task, task)

    def origin(self, task: Task) -> Task:
        """The task as the draft knows it."""
        origin = self._origins.get(task, task)
        if origin is None:
            raise Refused("it would edit a task that the same change adds")
        if not origin.level:
            raise Refused("it would edit a whole file")
        if origin.is_protected:
            raise Refused("it would edit a task that is closed to orgagent")
        return origin

    def with_id(self, identifier: str, near: Task) -> Task:
        """The task with an ID. As in org-id, the file of `near` is searched first."""
        found = near.file.by_id.get(identifier) or self.forest.all_with_id(identifier)
        if not found:
            raise Refused(f"no task has the ID {identifier} in the files that were read")
        return found[0]


class Firing:
    """One run of the trigger of `source`. Its methods take tasks as the draft knows them."""

    def __init__(self, draft: Draft, source: Task, on_completion: Callable[[Task], None]) -> None:
        self.draft = draft
        self.source = source
        self._on_completion = on_completion

    def entry(self, task: Task) -> Entry:
        return self.draft.node(task).entry

    def set_keyword(self, task: Task, name: str, log_done: bool = True) -> None:
        """Change the state as `org-todo` would, and run its own trigger if that closes it."""
        if not name:
            entry = self.draft.edit(self.draft.node(task), ["keyword"])
            entry.remove_keyword()
            if parent := self.draft.node(task).parent:
                self.draft.recount(parent)
            return
        keyword = task.file.settings.keywords.get(name)
        if keyword is None:
            raise Refused(f"{name} is not among the keywords of {task.file.path.name}")
        if name == self.entry(task).keyword:
            return
        if keyword.done and self._is_blocked(task):
            return  # as in Emacs, where its BLOCKER stops the change
        if keyword.done and task.inherited("VERIFY"):
            raise Refused("it would close a task whose VERIFY has not passed")
        if state_changes.change_keyword(self.draft, task, keyword, log_done=log_done):
            self._on_completion(task)

    def set_property(self, task: Task, name: str, value: str | None) -> None:
        """Set or remove a property, unless that could run code or grant a right."""
        if _RESERVED.fullmatch(name):
            raise Refused(f"no trigger may change {name}")
        if value and (_LISP.match(value) or inert(value) != " ".join(value.split())):
            raise Refused(f"it would put Lisp or active markup in {name}")
        if value and "\n" in value:
            raise Refused(f"it would put several lines in {name}")
        state_changes.set_property(self.draft, task, name, value)

    def require_quotable(self, task: Task) -> None:
        """Refuse to copy anything of the source to a task that more people may read."""
        if not self.source.quotable_in(task):
            raise Refused("it would copy private text to a public task")

    def set_tags(self, task: Task, tags: list[str]) -> None:
        """Replace the task's tags, unless some text would then be less private or protected."""
        entry = self.entry(task)
        self.draft.edit(self.draft.node(task), [f"tag {tag}" for tag in entry.tags])
        entry.replace_tags(tags)
        if task.file.unquotable:
            snapshot = TriggerView(self.draft)
            for before in task.subtree:
                if _guards(before) - _guards(snapshot.current(before)):
                    raise Refused("it would remove a tag that keeps text private")

    def _is_blocked(self, task: Task) -> bool:
        if "BLOCKER" not in self.entry(task).properties or task.flag("NOBLOCKING"):
            return False
        snapshot = TriggerView(self.draft)
        unmet = snapshot.forest.derived(DependencyGraph).unmet(snapshot.current(task))
        if any(each.problem for each in unmet):
            raise Refused("it would close a task whose BLOCKER cannot be evaluated")
        return bool(unmet)


def _guards(task: Task) -> set[str]:
    """The kinds of protection that the task has."""
    file = task.file
    guarded = {"private": file.private, "unquotable": file.unquotable, "protected": file.protected}
    return {name for name, tasks in guarded.items() if task in tasks}
