"""The operations that edit a headline where it stands."""

from collections.abc import Sequence
from typing import ClassVar

import msgspec

from orgagent.change import states
from orgagent.change.draft import Draft
from orgagent.change.refs import Ref
from orgagent.org.notes import Kind
from orgagent.plan.status import Status


def _kebab(name: str) -> str:
    return "".join("-" + letter.lower() if letter.isupper() else letter for letter in name)[1:]


class Operation(
    msgspec.Struct, frozen=True, tag_field="op", tag=_kebab, omit_defaults=True, forbid_unknown_fields=True
):
    task: Ref

    only_adds: ClassVar[bool] = False

    @classmethod
    def name(cls) -> str:
        return _kebab(cls.__name__)

    @property
    def safe(self) -> bool:
        """Whether it may be applied without review."""
        return self.only_adds

    @property
    def preview(self) -> Sequence[str]:
        return ()

    def apply(self, draft: Draft) -> None:
        raise NotImplementedError


class SetState(Operation, frozen=True):
    """Give a task a status, with the keyword or tag that carries it in that file, and log why."""

    status: Status
    reason: str = ""

    def apply(self, draft: Draft) -> None:
        states.set_state(draft, draft.task(self.task), self.status, self.reason)


class AddNote(Operation, frozen=True):
    """Add a LOGBOOK note."""

    text: str

    only_adds = True

    def apply(self, draft: Draft) -> None:
        states.add_note(draft, draft.edit(draft.node(draft.task(self.task))), self.text)


class SetSummary(Operation, frozen=True):
    """Write one of our blocks, or remove it if there is no text. A block that the user edited stays."""

    kind: Kind
    source: str
    text: tuple[str, ...]

    only_adds = True

    @property
    def preview(self) -> Sequence[str]:
        if self.kind == "audit":  # the rest of it repeats the findings
            return [line for line in self.text if line.startswith(("Audit", "- Next"))]
        return self.text

    def apply(self, draft: Draft) -> None:
        entry = draft.edit(draft.node(draft.task(self.task)))
        if self.text:
            entry.put_note(self.kind, self.source, self.text)
        else:
            entry.remove_notes(self.kind)


class RefreshCookies(Operation, frozen=True):
    """Count a headline's cookies again. Doubtful ones are those that the user may have meant otherwise."""

    doubtful: bool = False

    @property
    def safe(self) -> bool:
        return not self.doubtful

    def apply(self, draft: Draft) -> None:
        draft.recount(draft.node(draft.task(self.task)), "doubtful" if self.doubtful else "plain")
