"""The flags by which a command is given its workers and checks."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

from orgagent.agent.session import Session
from orgagent.commands.shared.base import Selecting, Selection, flag
from orgagent.workspace.config import load_config
from orgagent.workspace.work_settings import WorkSettings

if TYPE_CHECKING:
    from orgagent.work.ledger import RunEvent
    from orgagent.work.run_context import RunContext

_LISTS = ("workers", "checks")


class Binding(Selecting, frozen=True, kw_only=True):
    match: None = None  # a plan is carried out whole
    check: Annotated[
        tuple[str, ...], flag("Bind a check to a name, which VERIFY gives.", "NAME=COMMAND")
    ] = ()
    bindings: Annotated[
        str | None, flag("A TOML file of workers and checks, which run in its folder.", "FILE")
    ] = None
    folder: str | None = None  # for an editor: what stands for the current folder

    def settings(self) -> WorkSettings:
        """From the files as they are now."""
        flags = {
            name: getattr(self, name, None)
            for name in WorkSettings.__struct_fields__
            if name not in _LISTS
        }
        own = load_config().work
        flags["directory"] = None if own.directory or self.bindings else self.folder
        return own.overridden(self.bindings, getattr(self, "worker", ()), self.check, **flags)

    def site(
        self,
        session: Session,
        selection: Selection,
        holder: str,
        tell: "Callable[[RunEvent], None]" = lambda _: None,
    ) -> "RunContext":
        from orgagent.work.run_context import RunContext

        self.settings()  # a mistake in them is an error before anything is done
        return RunContext(
            session,
            selection.roots,
            selection.scope[0] if self.task else None,
            holder,
            self.settings,
            tell,
        )
