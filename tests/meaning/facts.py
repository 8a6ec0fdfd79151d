"""What Emacs has said of a workspace."""

from collections.abc import Iterator
from typing import Any, NamedTuple


class Fact(NamedTuple):
    subject: str  # a file's name, or an entry's key
    aspect: str  # such as "tags" or "export"; meaning-report.el has them all


class Meaning:
    def __init__(self, values: dict[Fact, Any]):
        self.values = values
        self.subjects = [fact.subject for fact in values if fact.aspect == "file"]
        self.files = [name for name in self.subjects if self.get(name, "file") == name]
        self.entries = [key for key in self.subjects if key not in self.files]
        self.parents = {}
        for parent in self.subjects:
            self.parents |= dict.fromkeys(self.children(parent), parent)

    @classmethod
    def from_facts(cls, facts: list[list]) -> "Meaning":
        return cls({Fact(subject, aspect): value for subject, aspect, value in facts})

    def get(self, subject: str, aspect: str, default: Any = None) -> Any:
        return self.values.get(Fact(subject, aspect), default)

    def children(self, subject: str) -> list[str]:
        return self.get(subject, "children", [])

    def subtree(self, subject: str) -> Iterator[str]:
        yield subject
        for child in self.children(subject):
            yield from self.subtree(child)

    def place(self, subject: str) -> str:
        """How to name the subject to orgagent."""
        return f"{self.get(subject, 'file')}:{self.get(subject, 'line', 0)}"


def is_container(subject: str) -> bool:
    """Whether it is a heading that only holds things, such as "Footnotes" or a date tree's."""
    return "::" in subject


def lacks_mark(subject: str) -> bool:
    """Whether it is such a heading, and is known only by its file, level and title."""
    return subject.count("::") > 1
