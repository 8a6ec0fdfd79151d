"""`mcp`: serve a plan to one agent."""

import os
from secrets import token_hex
from typing import Annotated, Any

import click

from orgagent.cli import options, terminal
from orgagent.cli.long_session import lasting_session
from orgagent.commands.shared.base import flag, select
from orgagent.commands.shared.work_flags import Binding
from orgagent.errors import OrgagentError
from orgagent.workspace.config import Autonomy, Config


class McpRequest(Binding, frozen=True, kw_only=True):
    budget: Annotated[
        int | None, flag("The most tokens in a reply; 2000 by default.", "TOKENS")
    ] = None
    claim_seconds: Annotated[
        float | None, flag("How long a silent agent keeps a task.", "SECONDS")
    ] = None
    autonomy: Annotated[
        Autonomy | None, flag("With full, the agent's restructuring needs no review.")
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
            f"this needs the package {error.name}", "install orgagent[mcp]"
        ) from None
    request = options.build(McpRequest, values)
    assert isinstance(request, McpRequest)
    if not request.paths:
        raise OrgagentError("say which files the agent may reach", "name a file or folder")
    with lasting_session(request) as (session, announce_review):
        session.shared, session.progress = True, lambda _: None
        selection = select(session, request)
        agent = Agent(request.site(session, selection, f"mcp-{os.getpid()}-{token_hex(2)}"))

        def after_call() -> None:
            announce_review()
            while agent.site.warnings:
                terminal.complain(agent.site.warnings.pop(0))

        agent.site.warnings += selection.warnings
        after_call()
        serve(agent, after_call)
