"""The owner's commands, under `tools.commands`. The agent's argument is a variable, and never part of the command."""

from collections.abc import Iterator

from apx.agents.desk import Desk, Run
from apx.agents.tool import Tool, built_in
from apx.errors import ApxError
from apx.system.clock import MINUTE
from apx.system.text import one_line

TIMEOUT = 2 * MINUTE


def tools(desk: Desk) -> Iterator[Tool]:
    for name, command in desk.run.spec.tools.commands.items():
        yield _tool(desk.run, name, command)


def _tool(run: Run, name: str, command: str) -> Tool:
    async def use(input: str = "") -> str:  # noqa: A002
        finished = await run.command(command, TIMEOUT, {"APX_INPUT": input})
        output, errors = finished.stdout.text(run.mask).strip(), finished.stderr.text(run.mask).strip()
        if finished.exit_code == 0:
            return output
        if finished.exit_code == 1 and not errors:
            return f"{output}\n[exit code 1]".lstrip()
        ending = "timed out" if finished.exit_code is None else f"failed with exit code {finished.exit_code}"
        raise ApxError("\n".join(filter(None, (f"The command {ending}.", output, errors))))

    return built_in(name, f"Run `{one_line(run.mask(command), 200)}`, with input as $APX_INPUT.", use)
