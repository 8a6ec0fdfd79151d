"""The tools that an agent gets, by the names that it calls them."""

from orgagent.mcp.edit_tools import AddTasksTool, RestructureTool
from orgagent.mcp.query_tools import AuditTool, ContextTool, SearchTool, WhyTool
from orgagent.mcp.tool_base import Tool
from orgagent.mcp.work_tools import AnswerTool, NextTaskTool, ReportTool

TOOLS: dict[str, type[Tool]] = {
    "next_task": NextTaskTool,
    "context": ContextTool,
    "report": ReportTool,
    "answer": AnswerTool,
    "add_tasks": AddTasksTool,
    "restructure": RestructureTool,
    "search": SearchTool,
    "why": WhyTool,
    "audit": AuditTool,
}
