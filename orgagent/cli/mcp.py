"""`mcp`: serve a plan to one agent over the Model Context Protocol."""

from pathlib import Path
from typing import Annotated, Any

import click

from orgagent.cli import options, terminal
from orgagent.cli.long_session import long_session
from orgagent.commands.shared.base import flag, select
from orgagent.commands.shared.work_flags import Binding, new_holder_name
from orgagent.errors import OrgagentError
from orgagent.workspace.config import Autonomy, Config
from orgagent.workspace.discovery import is_plan_name


class McpRequest(Binding, frozen=True, kw_only=True):
    """The flags of `mcp`, by which the owner sets what the agent may reach and do."""

    budget: Annotated[
        int | None, flag("The most tokens in a reply; 2000 by default.", "TOKENS")
    ] = None
    claim_seconds: Annotated[
        float | None, flag("How long a silent agent keeps a task.", "SECONDS")
    ] = None
    autonomy: Annotated[
        Autonomy | None, flag("With full, the agent's word and restructuring need no review.")
    ] = None

    def configure(self, config: Config) -> Config:
        return super().configure(config).overridden(autonomy=self.autonomy)


@click.command(params=options.parameters(McpRequest))
def mcp(**values: Any) -> None:
    """Serve plans to an agent over the Model Context Protocol."""
    from orgagent.work.agents import Agent

    try:
        from orgagent.mcp.server import serve
    except ModuleNotFoundError as error:
        raise OrgagentError(
            f"this needs the package {error.name}",
            'in a clone, run pipx install --force ".[mcp,plot]"',
        ) from None
    request = options.build(McpRequest, values)
    assert isinstance(request, McpRequest)
    if not request.paths:
        raise OrgagentError("say which files the agent may reach", "name a file or folder")
    with long_session(request) as (session, announce_review):
        session.shared = True
        session.progress = lambda _: None
        selection = select(session, request, may_be_new=_with_new_files(request.paths))
        context = request.run_context(session, selection, new_holder_name("mcp"))
        context.warnings += selection.warnings

        def tell_owner() -> None:
            """Warnings go to standard error, since standard output carries the protocol."""
            announce_review()
            while context.warnings:
                terminal.complain(context.warnings.pop(0))

        tell_owner()
        serve(Agent(context), after_call=tell_owner)


def _with_new_files(paths: tuple[str, ...]) -> tuple[str, ...]:
    """The paths, if all that are missing are Org files that the first task can create."""
    for path in map(Path, paths):
        if not path.exists() and not (is_plan_name(path.name) and path.parent.is_dir()):
            return ()
    return paths
