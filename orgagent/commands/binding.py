"""The flags by which a command is given its workers and checks."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

from orgagent.agent.session import Session
from orgagent.commands.base import Selecting, Selection, flag
from orgagent.workspace.bindings import WorkSettings
from orgagent.workspace.config import load_config

if TYPE_CHECKING:
    from orgagent.agent.work.ledger import Event
    from orgagent.agent.work.site import Site

_LISTS = ("workers", "checks")


class Binding(Selecting, frozen=True, kw_only=True):
    match: None = None  # a plan is carried out whole
    check: Annotated[tuple[str, ...], flag("Bind a check to a name, which VERIFY gives.", "NAME=COMMAND")] = ()
    bindings: Annotated[str | None, flag("A TOML file of workers and checks, which run in its folder.", "FILE")] = None
    folder: str | None = None  # for an editor: what stands for the current folder

    def settings(self) -> WorkSettings:
        """From the files as they are now."""
        flags = {name: getattr(self, name, None) for name in WorkSettings.__struct_fields__ if name not in _LISTS}
        own = load_config().work
        flags["directory"] = None if own.directory or self.bindings else self.folder
        return own.overridden(self.bindings, getattr(self, "worker", ()), self.check, **flags)

    def site(
        self, session: Session, selection: Selection, holder: str, tell: "Callable[[Event], None]" = lambda _: None
    ) -> "Site":
        from orgagent.agent.work.site import Site

        self.settings()  # a mistake in them is an error before anything is done
        return Site(session, selection.roots, selection.scope[0] if self.task else None, holder, self.settings, tell)
