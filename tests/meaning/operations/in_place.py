"""The operations that edit an entry where it stands."""

import re
from dataclasses import dataclass
from datetime import date

from tests.meaning.declaration import Declaration, OneOf
from tests.meaning.operations.base import DATES, Operation, edit

STATUS_TAGS = ("cancelled", "failed", "blocked")


@dataclass
class SetState(Operation):
    task: str
    status: str
    note: str = ""
    by_report: bool = False

    def calls(self, before):
        if not self.by_report:
            return edit(before, "set-state", self.task, status=self.status, reason=self.note)
        flag = "--blocked" if self.status == "waiting" else f"--{self.status}"
        return [["report", "--again", "--task", before.place(self.task), flag, "--note", self.note]]

    def declare(self, change):
        before, after = change.before, change.after
        declared = Declaration()
        is_closing = self.status in ("done", "cancelled")
        # Which keyword stands for a status is ours to choose. What follows from that is Org's.
        keyword = after.get(self.task, "keyword")
        if self.status == "done" and after.get(self.task, "state") == "todo":
            declared.commands.append(change.command("todo", self.task, None, self._reason()))
        elif keyword != before.get(self.task, "keyword"):
            declared.commands.append(change.command("todo", self.task, keyword, self._reason()))
            declared.expect(self.task, "state", OneOf("done" if is_closing else "todo"))
        elif self._reason():
            declared.commands.append(change.command("note", self.task, self._reason()))
        # A tag carries a status for which the file has no keyword.
        tags = after.get(self.task, "own tags", [])
        added = [tag for tag in STATUS_TAGS if tag in tags]
        removed = [tag for tag in STATUS_TAGS if tag not in tags]
        if self.task in change.changed("own tags"):
            declared.commands.append(change.command("tags", self.task, added, removed))
        return declared

    def _reason(self) -> str | None:
        if not self.by_report:
            return f"orgagent: {self.note}" if self.note else None
        verdict = "Blocked" if self.status == "waiting" else self.status.capitalize()
        if self.note or self.status == "failed":
            return f"orgagent: {verdict}: {self.note or 'no reason was given'}"
        return None


@dataclass
class AddNote(Operation):
    task: str
    text: str

    def calls(self, before):
        return edit(before, "add-note", self.task, text=self.text)

    def declare(self, change):
        return Declaration([change.command("note", self.task, f"orgagent: {self.text}")])


@dataclass
class SetProperty(Operation):
    task: str
    key: str
    value: str | None

    def calls(self, before):
        return edit(before, "set-property", self.task, key=self.key, value=self.value)

    def declare(self, change):
        return Declaration([change.command("property", self.task, self.key, self.value)])


@dataclass
class SetTags(Operation):
    task: str
    add: list[str]
    remove: list[str]

    def calls(self, before):
        return edit(before, "set-tags", self.task, add=self.add, remove=self.remove)

    def declare(self, change):
        return Declaration([change.command("tags", self.task, self.add, self.remove)])


@dataclass
class SetDate(Operation):
    task: str
    which: str
    day: str | None

    def calls(self, before):
        return edit(before, "set-date", self.task, which=self.which, day=self.day)

    def declare(self, change):
        # Org's prompt offers the old time of day, which the operation keeps.
        old = change.before.get(self.task, self.which, "")
        time = re.search(r" \d\d:\d\d(-\d\d:\d\d)?", old)
        answer = self.day + time[0] if self.day and time else self.day
        declared = Declaration([change.command("date", self.task, self.which, answer)])
        # Org drops a delay such as --2d, where it keeps a warning such as -2d. We keep both.
        if self.day and (delay := re.search(r"(\+\w+ )?--\d+d", old)):
            day = date.fromisoformat(self.day)
            declared.expect(self.task, self.which, OneOf(f"<{day:%Y-%m-%d %a} {delay[0]}>"))
            declared.allow(self.task, "agenda", "export")
        return declared


@dataclass
class Shift(Operation):
    task: str | None  # None is all open work
    count: int
    unit: str

    def calls(self, before):
        if self.task:
            return edit(before, "shift-dates", self.task, count=self.count, unit=self.unit)
        return [["tidy", "--shift", f"{self.count:+}{self.unit}"]]

    def declare(self, change):
        in_orgs_units = {"d": (1, "day"), "w": (7, "day"), "m": (1, "month"), "y": (1, "year")}
        factor, unit = in_orgs_units[self.unit]
        declared = Declaration()
        for task in [self.task] if self.task else change.changed(*DATES):
            for which in change.before.get(task, "dates", []):
                declared.commands.append(
                    change.command("shift", task, which, self.count * factor, unit)
                )
        return declared


@dataclass
class AddDependency(Operation):
    task: str
    on: str

    def calls(self, before):
        return edit(before, "add-dependency", self.task, on=before.place(self.on))

    def declare(self, change):
        declared = Declaration()
        declared.allow(self.task, "property BLOCKER")
        # A heading with no keyword is never done, so the task waits for the tasks below it.
        for key in change.before.subtree(self.on):
            if not change.before.get(key, "property ID"):
                declared.allow(key, "property ID")
        return declared


@dataclass
class SetSummary(Operation):
    task: str
    text: list[str]

    def calls(self, before):
        return edit(before, "set-summary", self.task, kind="summary", source="test", text=self.text)

    def declare(self, change):
        return Declaration(free={self.task: ["summaries"]})


@dataclass
class Recount(Operation):
    task: str | None

    def calls(self, before):
        return edit(before, "refresh-cookies", self.task) if self.task else [["tidy", "--cookies"]]

    def declare(self, change):
        return Declaration()  # any operation may set a cookie to what Org counts


@dataclass
class RenewId(Operation):
    task: str

    def calls(self, before):
        return edit(before, "renew-id", self.task)

    def declare(self, change):
        return Declaration(free={self.task: ["property ID", "property DIR"]})


@dataclass
class Repair(Operation):
    task: str | None

    def calls(self, before):
        return edit(before, "repair-entry", self.task) if self.task else [["tidy", "--repair"]]

    def declare(self, change):
        before, declared = change.before, Declaration()
        identifiers = [before.get(key, "property ID") for key in before.entries]
        for key, identifier in zip(before.entries, identifiers, strict=True):
            if identifier and identifiers.count(identifier) > 1:
                declared.allow(key, "property ID", "property DIR")
            if any("Words first." in text for text in before.get(key, "text", [])):
                declared.allow(key, "text", "export", "agenda", "DEADLINE", "property EFFORT")
        return declared
