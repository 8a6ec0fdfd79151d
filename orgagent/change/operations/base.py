"""What all operations share: their base class, and the checks of their arguments."""

import re
from collections.abc import Sequence
from typing import ClassVar

import msgspec

from orgagent.change.draft import Draft
from orgagent.change.refs import Ref
from orgagent.errors import Refused
from orgagent.org.syntax import TAG_CHARACTERS
from orgagent.plan.task import Task

TAG = re.compile(f"[{TAG_CHARACTERS}]+")
PROPERTY_NAME = re.compile(r"(?!(?i:END|PROPERTIES)$)\w[\w-]*")


def _kebab_case(class_name: str) -> str:
    return re.sub(r"(?<=.)(?=[A-Z])", "-", class_name).lower()


class Operation(
    msgspec.Struct,
    frozen=True,
    tag_field="op",
    tag=_kebab_case,
    omit_defaults=True,
    forbid_unknown_fields=True,
):
    """One typed edit. A subclass's fields and docstring make up its public JSON schema."""

    task: Ref

    only_adds: ClassVar[bool] = False

    @classmethod
    def name(cls) -> str:
        """Its `op` in JSON, such as `set-state`."""
        return _kebab_case(cls.__name__)

    @property
    def targets(self) -> tuple[Ref, ...]:
        """Every task that it changes, or moves something to."""
        return (self.task,)

    @property
    def safe(self) -> bool:
        """Whether it may be applied without review."""
        return self.only_adds

    @property
    def preview(self) -> Sequence[str]:
        """Lines that show a reviewer what it would write."""
        return ()

    def apply(self, draft: Draft) -> None:
        """Edit the draft, or raise `Refused`. No file is written here."""
        raise NotImplementedError


def checked(name: str, pattern: re.Pattern[str], kind: str) -> str:
    """Return the name of a tag, property or the like, and refuse one that Org would not read."""
    if not pattern.fullmatch(name):
        cause = f"{name!r} cannot be the name of a {kind}"
        raise Refused(cause, "use letters, digits and underscores")
    return name


def headline(draft: Draft, target: Ref) -> Task:
    """Resolve a reference for an operation that makes no sense on a whole file."""
    task = draft.task(target)
    if not task.level:
        raise Refused("this needs a headline, and not a whole file", "name one", task.file.path)
    return task
