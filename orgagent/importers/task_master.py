"""Read the `tasks.json` of Task Master: one list of tasks, or one for each of its tags."""

import re
from datetime import datetime
from typing import Any

import msgspec

from orgagent.importers.source import Source
from orgagent.importers.tracker import Issue, TrackerImport, local_time
from orgagent.text.digest import digest

_KEYWORDS = {
    "pending": "TODO",
    "in-progress": "STARTED",
    "review": "WAITING",
    "blocked": "WAITING",
    "deferred": "SOMEDAY",
    "done": "DONE",
    "completed": "DONE",
    "cancelled": "CANCELLED",
}
_PRIORITIES = {"critical": "A", "high": "B", "medium": "C", "low": "D"}
_ONLY_TAG = "master"
_LINE = 1  # the JSON parser gives no positions


class _MasterTask(msgspec.Struct, rename="camel"):
    id: int | str
    title: str
    status: str | None = None
    priority: str | None = None
    description: str | None = None
    details: str | None = None
    test_strategy: str | None = None
    acceptance_criteria: str | None = None
    created_at: datetime | None = None
    dependencies: list[int | float | str] | None = None
    subtasks: list[dict[str, Any]] | None = None


_KNOWN_FIELDS = frozenset({*_MasterTask.__struct_encode_fields__, "parentId", "parentTaskId"})


def task_lists(source: Source) -> dict[str, Any]:
    """The lists of tasks by tag, or nothing if this is no file of Task Master."""
    try:
        document = msgspec.json.decode(source.text, type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError):
        return {}
    if isinstance(document.get("tasks"), list):
        return {_ONLY_TAG: document["tasks"]}
    lists = {}
    for tag, value in document.items():
        if isinstance(value, dict) and "tasks" in value:
            lists[tag] = value["tasks"]
    return lists


def import_task_master(source: Source, lists: dict[str, Any]) -> TrackerImport:
    """Translate the tasks of each tag. With several tags, each gets a heading."""
    result = TrackerImport("Task Master tasks", "Task Master", source)
    for tag, records in lists.items():
        # Each tag of each project counts from 1, and an Org ID must be unique among all files.
        prefix = f"tm-{digest(str(source.path.resolve()), tag, length=6)}"
        heading = None
        if len(lists) > 1:
            heading = prefix
            result.add(Issue(id=prefix, title=tag, keyword="", line=_LINE))
        try:
            _TagReader(result, prefix).read(msgspec.convert(records, list[dict[str, Any]]), heading)
        except (msgspec.ValidationError, OverflowError) as error:
            problem = f"the tag {tag[:40]!r} has a task that cannot be read: {error}"
            raise source.error(problem, "fix it in Task Master") from None
    return result


class _TagReader:
    """Reads the tasks of one tag. Task 3 is numbered "3", and its second subtask "3.2"."""

    def __init__(self, result: TrackerImport, prefix: str) -> None:
        self._result = result
        self._prefix = prefix
        self._needs: dict[Issue, list[str]] = {}  # the numbers that each depends on

    def read(self, records: list[dict[str, Any]], heading: str | None) -> None:
        for record in records:
            task = msgspec.convert(record, _MasterTask)
            issue = self._add(record, task, number=str(task.id), parent=heading)
            self._needs[issue] = [str(each) for each in task.dependencies or ()]
            for inner in task.subtasks or ():
                subtask = msgspec.convert(inner, _MasterTask)
                child = self._add(inner, subtask, _dotted(task, subtask.id), parent=issue.id)
                child.priority = child.priority or issue.priority
                if issue.keyword in ("DONE", "CANCELLED", "SOMEDAY") and child.keyword == "TODO":
                    child.keyword = "SOMEDAY"
                    note = "Task Master would not offer it under that parent, so it is SOMEDAY"
                    self._result.declare(child, "pending subtask", "weakened", note)
                self._needs[child] = [_dotted(task, each) for each in subtask.dependencies or ()]
        for issue, numbers in self._needs.items():
            for number in numbers:
                self._add_dependency(issue, number)

    def _id(self, number: str) -> str:
        return f"{self._prefix}-" + re.sub(r"[^\w.-]", "_", number)

    def _add(
        self, record: dict[str, Any], task: _MasterTask, number: str, parent: str | None
    ) -> Issue:
        status = (task.status or "pending").lower()
        identifier = self._id(number)
        is_repeat = identifier in self._result.issues
        while identifier in self._result.issues:
            identifier += "-again"
        issue = Issue(
            id=identifier,
            title=task.title,
            keyword=_KEYWORDS.get(status, "WAITING"),
            line=_LINE,
            priority=_PRIORITIES.get(task.priority or "", ""),
            parent=parent,
            created=local_time(task.created_at),
            properties={"DONE_WHEN": task.acceptance_criteria or ""},
            texts={
                "": task.description or "",
                "Details": task.details or "",
                "Test strategy": task.test_strategy or "",
            },
        )
        self._result.add(issue)
        if is_repeat:
            note = "dependencies lead to the first task of that number"
            self._result.declare(issue, "repeated number", "weakened", note)
        if status not in _KEYWORDS:
            self._result.declare(issue, "custom status", "weakened", "it is WAITING", status)
        for name in sorted(record.keys() - _KNOWN_FIELDS):
            self._result.declare(issue, name, "not supported", "these fields are left out")
        return issue

    def _add_dependency(self, issue: Issue, number: str) -> None:
        issue.blockers.append(self._id(number))
        target = self._result.issues.get(self._id(number))
        if target is None:
            note = "the task that it names is missing, so it blocks, as in Task Master"
            self._result.declare(issue, "dependency", "kept", note, number)
        elif target.keyword == "CANCELLED":
            note = "a cancelled task no longer blocks"
            self._result.declare(issue, "dependency", "weakened", note, number)
        else:
            self._result.declare(issue, "dependency", "kept", name=number)


def _dotted(parent: _MasterTask, number: int | float | str) -> str:
    """The full number of a subtask. A bare one counts within its parent."""
    text = str(number)
    return text if "." in text else f"{parent.id}.{text}"
