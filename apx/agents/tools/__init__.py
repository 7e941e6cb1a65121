"""The built-in tools. To add one, write a module with `tools(context)`, and list it here."""

from apx.agents.context import ToolContext
from apx.agents.tools import commands, fetch, memory, read, skills, tasks, write
from apx.agents.tools.tool import Tool

_MODULES = (read, skills, tasks, write, fetch, memory, commands)


def granted_tools(context: ToolContext) -> list[Tool]:
    """Return the built-in tools that the run is granted."""
    return [tool for module in _MODULES for tool in module.tools(context)]
