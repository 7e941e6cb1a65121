"""Starting a run's MCP servers, and going on without optional ones that fail."""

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


async def start_servers(run: Run, session: Visit, grants: list[Choice]) -> tuple[list[Tool], list[str]]:
    """Start the granted servers. Return their tools, and the names of the optional servers that failed."""
    launches = await asyncio.gather(*(_resolve_launch(run, grant) for grant in grants), return_exceptions=True)
    mask = run.mask
    if any(isinstance(launch, LocalLaunch) for launch in launches):
        await run.guard_files()
        mask = mask.plus(await in_thread(lambda: private_lines(run.project.folder, run.spec.tools.read)))

    async def start(grant: Choice, launch: Launch | BaseException) -> list[Tool]:
        if isinstance(launch, BaseException):
            raise launch
        return await session.connect(grant, launch, mask)

    started = await asyncio.gather(*map(start, grants, launches), return_exceptions=True)
    tools, failed_servers = [], []
    for grant, outcome in zip(grants, started, strict=True):
        name = grant.source.name
        condition_key = f"server:{run.project.key}:{name}"
        if isinstance(outcome, list):
            tools += outcome
            conditions.clear(run.workspace.ledger, condition_key)
        elif isinstance(outcome, WorkerLostError) or not isinstance(outcome, ApxError):
            raise outcome
        elif grant.required:
            raise ApxError(f"The server `{name}` could not be used. {outcome}")
        else:
            failed_servers.append(name)
            text = run.mask(
                f"The server `{name}` of {run.project.name} did not start, so agents go without it. {outcome}"
            )
            run.step(StepKind.NOTE, text)
            conditions.note(run.workspace.ledger, condition_key, text, time.time())
    return tools, failed_servers


async def _resolve_launch(run: Run, grant: Choice) -> Launch:
    interpolate = Filler(run.workspace.secrets, run.project.folder)
    launch = await in_thread(lambda: servers.launch_of(grant.source, interpolate))
    run.mask = run.mask.plus(interpolate.private)
    return launch
