"""The built-in tools. To add one, write a module with `tools(context)`, and list it here."""

from apx.agents.desk import Desk
from apx.agents.tool import Tool
from apx.agents.tools import commands, fetch, read, remember, skills, tasks, write

_MODULES = (read, skills, tasks, write, fetch, remember, commands)


def granted(context: Desk) -> list[Tool]:
    """Return the built-in tools that the run is granted."""
    return [tool for module in _MODULES for tool in module.tools(context)]
