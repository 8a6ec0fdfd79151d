"""Serve the tools with the official SDK."""

import threading
from collections.abc import Callable
from typing import Any

import anyio
import msgspec
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from orgagent import __version__
from orgagent.errors import OrgagentError
from orgagent.mcp.tools import READ_ONLY, TOOLS
from orgagent.text.tokens import clip
from orgagent.work.agents import Agent
from orgagent.work.run_context import afresh

INSTRUCTIONS = (
    "This plan is your memory. Call next_task, do the task, report, and repeat until it says to stop. "
    "Put what the next step must know in the note. Name a task by its handle or a part of its title."
)

_ERROR_TOKENS = 200
_LEFT_TO_THE_SERVER = (
    "title",
    "description",
    "default",
    "maxLength",
    "minItems",
    "maxItems",
    "additionalProperties",
)


def described() -> list[types.Tool]:
    tools = []
    for name, tool in TOOLS.items():
        schema = msgspec.json.schema(tool)
        hints = types.ToolAnnotations(read_only_hint=True) if tool in READ_ONLY else None
        plain = _plain(schema, schema["$defs"])
        tools.append(
            types.Tool(name=name, description=tool.__doc__, input_schema=plain, annotations=hints)
        )
    return tools


def _plain(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """With no references and no unions, which some clients cannot read, and nothing that wastes tokens."""
    if "$ref" in schema:
        return _plain(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:
        return _plain(schema["anyOf"][0], definitions)
    plain = {
        key: value
        for key, value in schema.items()
        if key not in _LEFT_TO_THE_SERVER and value != []
    }
    if "enum" in plain:
        plain["type"] = "string"
    if "items" in plain:
        plain["items"] = _plain(plain["items"], definitions)
    if "properties" in plain:
        plain["properties"] = {
            name: _plain(each, definitions) for name, each in plain["properties"].items()
        }
    return plain


def call(agent: Agent, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
    try:
        if name not in TOOLS:
            raise OrgagentError(
                f"there is no tool named {name!r}", f"choose among {', '.join(TOOLS)}"
            )
        tool = msgspec.convert(arguments, TOOLS[name])
        agent.renew()
        text, failed = afresh(lambda: tool.run(agent)), False
    except msgspec.ValidationError as error:
        text, failed = clip(f"bad arguments: {error}", _ERROR_TOKENS), True
    except OrgagentError as error:
        text, failed = clip(str(error), _ERROR_TOKENS), True
    text = text.encode(errors="replace").decode()
    return types.CallToolResult(
        content=[types.TextContent(type="text", text=text)], is_error=failed
    )


def serve(agent: Agent, after_call: Callable[[], None]) -> None:
    one_at_a_time = threading.Lock()

    def answer(name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        with one_at_a_time:
            result = call(agent, name, arguments)
            after_call()
            return result

    async def list_tools(context: Any, parameters: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=described())

    async def call_tool(
        context: Any, parameters: types.CallToolRequestParams
    ) -> types.CallToolResult:
        return await anyio.to_thread.run_sync(answer, parameters.name, parameters.arguments or {})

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
        agent.leave()
