"""Starting a run's MCP servers, and going without those that it can spare."""

import asyncio
import time

from apx.agents import servers
from apx.agents.desk import Run
from apx.agents.env_files import private_lines
from apx.agents.protocol import WorkerLostError
from apx.agents.servers import Choice
from apx.agents.tool import Tool
from apx.agents.visit import Visit
from apx.errors import ApxError
from apx.ledger import conditions
from apx.ledger.steps import StepKind
from apx.spec.launch import Launch, LocalLaunch
from apx.spec.variables import Filler
from apx.system.threads import in_thread


async def start_servers(run: Run, visit: Visit, choices: list[Choice]) -> tuple[list[Tool], list[str]]:
    """Their tools, and the names of the servers that had to be left out."""
    launches = await asyncio.gather(*(_prepare(run, choice) for choice in choices), return_exceptions=True)
    mask = run.mask
    if any(isinstance(launch, LocalLaunch) for launch in launches):
        await run.guard_files()
        mask = mask.plus(await in_thread(lambda: private_lines(run.project.folder, run.spec.tools.read)))

    async def start(choice: Choice, launch: Launch | BaseException) -> list[Tool]:
        if isinstance(launch, BaseException):
            raise launch
        return await visit.connect(choice, launch, mask)

    started = await asyncio.gather(*map(start, choices, launches), return_exceptions=True)
    tools, left_out = [], []
    for choice, outcome in zip(choices, started, strict=True):
        name = choice.source.name
        trouble = f"server:{run.project.key}:{name}"
        if isinstance(outcome, list):
            tools += outcome
            conditions.clear(run.workspace.ledger, trouble)
        elif isinstance(outcome, WorkerLostError) or not isinstance(outcome, ApxError):
            raise outcome
        elif choice.required:
            raise ApxError(f"The server `{name}` could not be used. {outcome}")
        else:
            left_out.append(name)
            text = run.mask(
                f"The server `{name}` of {run.project.name} did not start, so agents go without it. {outcome}"
            )
            run.step(StepKind.NOTE, text)
            conditions.note(run.workspace.ledger, trouble, text, time.time())
    return tools, left_out


async def _prepare(run: Run, choice: Choice) -> Launch:
    fill = Filler(run.workspace.secrets, run.project.folder)
    launch = await in_thread(lambda: servers.launch_of(choice.source, fill))
    run.mask = run.mask.plus(fill.private)
    return launch
