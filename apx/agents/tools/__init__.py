"""The built-in tools. To add one, write a module with `tools(desk)`, and list it here."""

from apx.agents.desk import Desk
from apx.agents.tool import Tool
from apx.agents.tools import commands, fetch, read, remember, skills, tasks, write

_MODULES = (read, skills, tasks, write, fetch, remember, commands)


def granted(desk: Desk) -> list[Tool]:
    return [tool for module in _MODULES for tool in module.tools(desk)]
