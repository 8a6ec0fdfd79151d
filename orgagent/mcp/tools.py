"""The tools that an agent gets, by the names that it calls them."""

from orgagent.mcp.add_tool import AddTasksTool
from orgagent.mcp.query_tools import AuditTool, ContextTool, SearchTool, TodayTool, WhyTool
from orgagent.mcp.restructure_tool import RestructureTool
from orgagent.mcp.tool_base import Tool
from orgagent.mcp.work_tools import NextTaskTool, ReportTool

TOOLS: dict[str, type[Tool]] = {
    "next_task": NextTaskTool,
    "context": ContextTool,
    "report": ReportTool,
    "add_tasks": AddTasksTool,
    "restructure": RestructureTool,
    "search": SearchTool,
    "why": WhyTool,
    "audit": AuditTool,
    "today": TodayTool,
}
