"""Define the flags that configure workers, which do tasks, and checks, which verify them."""

import os
from collections.abc import Callable
from secrets import token_hex
from typing import TYPE_CHECKING, Annotated

from orgagent.agent.session import Session
from orgagent.commands.shared.base import Selecting, Selection, flag
from orgagent.workspace.config import load_config
from orgagent.workspace.work_settings import WorkSettings

# `--help` loads every command, and starts faster without these.
if TYPE_CHECKING:
    from orgagent.work.ledger import RunEvent
    from orgagent.work.run_context import RunContext


class Binding(Selecting, frozen=True, kw_only=True):
    """A request that may run the user's commands.

    A subclass's field overrides the work setting of the same name.
    """

    match: None = None  # a plan is carried out whole
    check: Annotated[
        tuple[str, ...], flag("Bind a check to a name, which VERIFY gives.", "NAME=COMMAND")
    ] = ()
    bindings: Annotated[
        str | None, flag("A TOML file of workers and checks, which run in its folder.", "FILE")
    ] = None
    folder: str | None = None  # for an editor: what stands for the current folder

    def settings(self) -> WorkSettings:
        """The config as it is now, overridden by the file of bindings and then by the flags."""
        configured = load_config().work
        flags = {name: getattr(self, name, None) for name in WorkSettings.__struct_fields__}
        del flags["workers"], flags["checks"]  # these are added to, and not replaced
        if not configured.directory and not self.bindings:
            flags["directory"] = self.folder
        workers = getattr(self, "worker", ())
        return configured.overridden(self.bindings, workers, self.check, **flags)

    def run_context(
        self,
        session: Session,
        selection: Selection,
        holder: str,
        on_event: "Callable[[RunEvent], None]" = lambda _: None,
    ) -> "RunContext":
        """The context in which `holder` works on the selected plan with these bindings."""
        from orgagent.work.run_context import RunContext

        self.settings()  # a mistake in them is an error before anything is done
        return RunContext(
            session,
            selection.roots,
            top=selection.scope[0] if self.task else None,
            holder=holder,
            settings=self.settings,
            on_event=on_event,
        )


def new_holder_name(command: str) -> str:
    """A name for this process's claims. It is random too, since process ids are used again."""
    return f"{command}-{os.getpid()}-{token_hex(2)}"
