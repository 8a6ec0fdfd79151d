"""The MCP server: list the tools, and run one agent's calls to them, through the official SDK."""

import threading
from collections.abc import Callable
from itertools import count
from typing import Any

import anyio
import msgspec
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from orgagent import __version__
from orgagent.errors import OrgagentError
from orgagent.llm.schema import Schema, inline_schema, without_keys
from orgagent.mcp.tools import TOOLS
from orgagent.text.tokens import clip
from orgagent.work.agents import Agent
from orgagent.work.jobs import Job, JobResult, run_job
from orgagent.work.run_context import retry_if_stale

INSTRUCTIONS = (
    "This plan is your memory. Call context first. Then call next_task, do the task, report, and "
    "repeat until it says to stop. Put what the next step must know in the note, and report what "
    "lasts as a fact. Name a task by its handle or a part of its title."
)

_PROGRESS_SECONDS = 2
_ERROR_TOKENS = 200
# An agent pays for the schemas at every turn, and the server enforces the limits anyway.
_OMITTED_KEYWORDS = (
    "title",
    "description",
    "default",
    "maxLength",
    "minItems",
    "maxItems",
    "additionalProperties",
)
_READS = types.ToolAnnotations(read_only_hint=True)
# No tool deletes a task, and `undo` takes back each change. They reach only the plan and the checks
# that its owner has bound. Codex asks before each call unless both hints are false.
_WRITES = types.ToolAnnotations(destructive_hint=False, open_world_hint=False)


def describe_tools() -> list[types.Tool]:
    """The tools as the protocol lists them."""
    descriptions = []
    for name, tool in TOOLS.items():
        description = types.Tool(
            name=name,
            description=" ".join((tool.__doc__ or "").split()),
            input_schema=inline_schema(tool, _simplified),
            annotations=_READS if tool.read_only else _WRITES,
        )
        descriptions.append(description)
    return descriptions


def _simplified(schema: Schema) -> Schema:
    """A schema with no union, which some clients cannot read, and nothing that wastes tokens."""
    if "anyOf" in schema:
        schema = schema["anyOf"][0]  # our only unions are with null, which comes last
    simple = without_keys(schema, _OMITTED_KEYWORDS)
    if simple.get("required") == []:
        del simple["required"]
    return simple


def call(agent: Agent, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
    """Run one tool. An error is a result too, so that the agent can read it and correct itself."""
    try:
        return _result(_run_tool(agent, name, arguments), is_error=False)
    except msgspec.ValidationError as error:
        return _result(clip(f"bad arguments: {error}", _ERROR_TOKENS), is_error=True)
    except OrgagentError as error:
        return _result(clip(str(error), _ERROR_TOKENS), is_error=True)


def _run_tool(agent: Agent, name: str, arguments: dict[str, Any]) -> str:
    if name not in TOOLS:
        raise OrgagentError(f"there is no tool named {name!r}", f"choose among {', '.join(TOOLS)}")
    tool = msgspec.convert(arguments, TOOLS[name])
    agent.renew()
    return retry_if_stale(lambda: tool.run(agent))


def _result(text: str, is_error: bool) -> types.CallToolResult:
    text = text.encode(errors="replace").decode()  # a lone surrogate cannot be sent
    content = types.TextContent(type="text", text=text)
    return types.CallToolResult(content=[content], is_error=is_error)


class _ToolCall:
    """One call. Calls take turns at the plan, but one gives up its turn while a check runs."""

    def __init__(self, agent: Agent, turn: threading.Lock) -> None:
        self._agent = agent
        self._turn = turn
        self.cancelled = threading.Event()
        self.activity = "working"  # for progress messages

    def run(
        self, parameters: types.CallToolRequestParams, after_call: Callable[[], None]
    ) -> types.CallToolResult:
        with self._turn:
            if self.cancelled.is_set():
                return _result("cancelled", is_error=True)
            self._agent.run_job = self._run_checks
            result = call(self._agent, parameters.name, parameters.arguments or {})
            after_call()
            return result

    def _run_checks(self, job: Job) -> JobResult:
        job.stop = self.cancelled
        if not job.checks:
            return run_job(job)
        self.activity = f"running the check {', '.join(job.checks)}"
        self._turn.release()
        try:
            return run_job(job)
        finally:
            self._turn.acquire()
            self._agent.run_job = self._run_checks


async def _send_progress(context: Any, tool_call: _ToolCall) -> None:
    """Tell the client that a call is alive, until this is cancelled."""
    for seconds in count(_PROGRESS_SECONDS, _PROGRESS_SECONDS):
        await anyio.sleep(_PROGRESS_SECONDS)
        await context.session.report_progress(seconds, message=tool_call.activity)


def serve(agent: Agent, after_call: Callable[[], None]) -> None:
    """Answer calls on standard input until it closes, and then let the agent's claims lapse."""
    turn = threading.Lock()

    async def list_tools(context: Any, parameters: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=describe_tools())

    async def call_tool(
        context: Any, parameters: types.CallToolRequestParams
    ) -> types.CallToolResult:
        tool_call = _ToolCall(agent, turn)
        async with anyio.create_task_group() as group:
            group.start_soon(_send_progress, context, tool_call)
            try:
                # A check may run for minutes, and the protocol must be answered meanwhile.
                result = await anyio.to_thread.run_sync(
                    tool_call.run, parameters, after_call, abandon_on_cancel=True
                )
            finally:
                tool_call.cancelled.set()
                group.cancel_scope.cancel()
        return result

    async def run() -> None:
        server: Server[Any] = Server(
            "orgagent",
            version=__version__,
            instructions=INSTRUCTIONS,
            on_list_tools=list_tools,
            on_call_tool=call_tool,
        )
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    try:
        anyio.run(run)
    finally:
        with turn:
            agent.leave()
