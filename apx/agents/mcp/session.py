"""A run's MCP servers, from their start until the last of their processes is gone."""

import asyncio
import contextlib
import os
import time
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from apx.agents.context import Run
from apx.agents.mcp import servers
from apx.agents.mcp.env_files import env_lines_to_redact
from apx.agents.mcp.servers import ServerGrant
from apx.agents.tools.tool import Tool
from apx.agents.worker.client import WorkerConnection
from apx.agents.worker.protocol import SESSION_TAG, CallTool, CloseSession, Connect, ToolDefinition, WorkerLostError
from apx.errors import ApxError
from apx.ledger import conditions
from apx.ledger.steps import StepKind
from apx.spec.interpolation import Interpolator
from apx.spec.launch import Launch, LocalLaunch
from apx.system.clock import MINUTE
from apx.system.environment import allowed_environment
from apx.system.orphans import RUN_TAG, kill_tagged
from apx.system.secrets import Redactor
from apx.system.threads import in_thread

# Each is long enough for `npx` to download a server, and short enough to leave the run some time.
START_TIMEOUT = 2 * MINUTE
CALL_TIMEOUT = 2 * MINUTE
_CLOSE_TIMEOUT = 10.0


@dataclass
class McpSession:
    """The MCP servers of one run, which are closed together."""

    connection: WorkerConnection
    run_tag: str
    id: str = field(default_factory=lambda: os.urandom(8).hex())
    started: bool = False

    async def connect(self, grant: ServerGrant, launch: Launch, redact: Redactor) -> list[Tool]:
        """Start the server, and return those of its tools that are granted."""
        source = grant.definition
        if isinstance(launch, LocalLaunch):
            launch = replace(
                launch, env={**allowed_environment(), **launch.env, RUN_TAG: self.run_tag, SESSION_TAG: self.id}
            )
        self.started = True
        start_timeout = source.timeout or START_TIMEOUT
        definitions = await self.connection.request(Connect(self.id, source.name, launch, start_timeout, redact))
        granted = [definition for definition in definitions if grant.allows(definition.name)]
        if not granted and grant.patterns != ("*",):
            patterns = "`, `".join(grant.patterns)
            available = ", ".join(definition.name for definition in definitions if source.exposes(definition.name))
            raise ApxError(f"None of its tools matches `{patterns}`. It has: {available}.")
        call_timeout = source.timeout or CALL_TIMEOUT
        return [self._make_tool(source.name, definition, call_timeout, redact) for definition in granted]

    def _make_tool(self, server: str, definition: ToolDefinition, timeout: float, redact: Redactor) -> Tool:
        async def use(arguments: Mapping[str, Any]) -> str:
            result = await self.connection.request(CallTool(self.id, server, definition.name, arguments, timeout))
            return await in_thread(lambda: redact(result))

        return Tool(replace(definition, name=f"{server}__{definition.name}"), use)

    async def close(self) -> None:
        try:
            await asyncio.wait_for(self.connection.request(CloseSession(self.id)), _CLOSE_TIMEOUT)
        except (WorkerLostError, TimeoutError):
            await in_thread(lambda: kill_tagged([self.id], SESSION_TAG))


@contextlib.asynccontextmanager
async def open_session(line: WorkerConnection, mark: str) -> AsyncIterator[McpSession]:
    """Yield a session, and close its servers afterwards even if the run is cancelled."""
    session = McpSession(line, mark)
    try:
        yield session
    finally:
        if session.started:
            closing = asyncio.ensure_future(session.close())
            try:
                await asyncio.shield(closing)
            finally:
                # The files are compared once the run has ended, so a cancel must not let it end before its servers.
                await closing


async def start_servers(run: Run, session: McpSession, grants: list[ServerGrant]) -> tuple[list[Tool], list[str]]:
    """Start the granted servers. Return their tools, and the names of the optional servers that failed."""
    launches = await asyncio.gather(*(_resolve_launch(run, grant) for grant in grants), return_exceptions=True)
    redact = run.redact
    if any(isinstance(launch, LocalLaunch) for launch in launches):
        await run.guard_files()
        redact = redact.with_values(
            await in_thread(lambda: env_lines_to_redact(run.project.folder, run.spec.tools.read))
        )

    async def start(grant: ServerGrant, launch: Launch | BaseException) -> list[Tool]:
        if isinstance(launch, BaseException):
            raise launch
        return await session.connect(grant, launch, redact)

    started = await asyncio.gather(*map(start, grants, launches), return_exceptions=True)
    tools, failed_servers = [], []
    for grant, outcome in zip(grants, started, strict=True):
        name = grant.definition.name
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
            text = run.redact(
                f"The server `{name}` of {run.project.name} did not start, so agents go without it. {outcome}"
            )
            run.add_step(StepKind.NOTE, text)
            conditions.record(run.workspace.ledger, condition_key, text, time.time())
    return tools, failed_servers


async def _resolve_launch(run: Run, grant: ServerGrant) -> Launch:
    interpolate = Interpolator(run.workspace.secrets, run.project.folder)
    launch = await in_thread(lambda: servers.resolve_launch(grant.definition, interpolate))
    run.redact.learn(interpolate.values_to_redact)
    return launch
