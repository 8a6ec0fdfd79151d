"""The operations that change a headline's title or priority."""

from collections.abc import Sequence

from orgagent.change.draft import Draft
from orgagent.change.operations.base import Operation, headline
from orgagent.errors import Refused
from orgagent.org.inert import inert_title
from orgagent.org.syntax import COOKIE


class SetTitle(Operation, frozen=True):
    """Reword a headline. Its keyword, priority, cookies and tags stay."""

    title: str

    @property
    def preview(self) -> Sequence[str]:
        return [self.title]

    def apply(self, draft: Draft) -> None:
        task = headline(draft, self.task)
        title = inert_title(self.title, task.file.settings.keywords)
        if not title:
            raise Refused("a task needs a title")
        if task.commented:
            raise Refused("this headline is commented out", "edit it in Emacs")
        cookies = [cookie[0] for cookie in COOKIE.finditer(task.title)]
        draft.edit(draft.node(task), ["title"]).set_title(" ".join([title, *cookies]))


class SetPriority(Operation, frozen=True):
    """Set a priority within the file's range, or remove it if it is null."""

    priority: str | None

    def apply(self, draft: Draft) -> None:
        task = headline(draft, self.task)
        stated = (task.file.settings.first("PRIORITIES") or "").split()
        highest, lowest = stated[:2] if len(stated) > 2 else ("A", "C")
        priority = self.priority.upper() if self.priority else None
        if priority and priority not in _scale(highest, lowest):
            raise Refused(f"{priority} is no priority from {highest} to {lowest}")
        draft.edit(draft.node(task), ["priority"]).set_priority(priority)


def _scale(highest: str, lowest: str) -> list[str]:
    if highest.isdecimal() and lowest.isdecimal():
        return [str(number) for number in range(int(highest), int(lowest) + 1)]
    return [chr(code) for code in range(ord(highest[0]), ord(lowest[0]) + 1)]
