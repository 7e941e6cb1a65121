"""The owner's commands, under `tools.commands`. The agent's argument is a variable, and never part of the command."""

from collections.abc import Iterator

from apx.agents.context import ToolContext
from apx.agents.run import Run
from apx.agents.tools.tool import Tool, function_tool
from apx.errors import ApxError
from apx.system.clock import MINUTE
from apx.system.text import one_line

TIMEOUT = 2 * MINUTE


def tools(context: ToolContext) -> Iterator[Tool]:
    for name, command in context.run.spec.tools.commands.items():
        yield _command_tool(context.run, name, command)


def _command_tool(run: Run, name: str, command: str) -> Tool:
    async def use(input: str = "") -> str:  # noqa: A002
        result = await run.run_command(command, TIMEOUT, {"APX_INPUT": input})
        output = result.stdout.text().strip()
        errors = result.stderr.text().strip()
        if result.exit_code == 0:
            return output
        if result.exit_code == 1 and not errors and not result.failed_stage:
            return f"{output}\n[exit code 1]".lstrip()
        if result.exit_code is None:
            summary = "The command timed out."
        elif result.failed_stage:
            summary = f"`{one_line(run.redact(result.failed_stage.text))}` failed with exit code {result.exit_code}."
        else:
            summary = f"The command failed with exit code {result.exit_code}."
        raise ApxError("\n".join(part for part in (summary, output, errors) if part))

    return function_tool(name, f"Run `{one_line(run.redact(command), 200)}`, with input as $APX_INPUT.", use)
