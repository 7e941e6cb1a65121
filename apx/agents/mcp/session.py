"""A run's MCP servers, from their start until the last of their processes is gone."""

import asyncio
import contextlib
import os
import time
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from apx.agents.mcp import servers
from apx.agents.mcp.sandboxes import RunSandboxes, SandboxedServer
from apx.agents.mcp.servers import ServerDefinition, ServerGrant
from apx.agents.mcp.sign_ins import with_sign_in
from apx.agents.run import Run
from apx.agents.tools.tool import Tool
from apx.agents.worker.client import WorkerConnection
from apx.agents.worker.protocol import SESSION_TAG, CallTool, CloseSession, Connect, ToolDefinition, WorkerLostError
from apx.errors import ApxError
from apx.ledger import conditions
from apx.ledger.conditions import ConditionKind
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
# A longer text is more likely a log that mentions a refusal.
_MAX_REFUSAL_LENGTH = 2000


@dataclass
class McpSession:
    """The MCP servers of one run, which are closed together."""

    connection: WorkerConnection
    run_tag: str
    sandboxes: RunSandboxes
    id: str = field(default_factory=lambda: os.urandom(8).hex())
    started: bool = False
    _sandboxed: dict[str, SandboxedServer] = field(default_factory=dict)

    async def connect(self, grant: ServerGrant, launch: Launch, redact: Redactor) -> list[Tool]:
        """Start the server, and return those of its tools that are granted."""
        server = grant.definition
        self.started = True
        sandbox = None
        if isinstance(launch, LocalLaunch):
            env = {**allowed_environment(), **launch.env}
            if launch.access:
                sandboxed = await self.sandboxes.prepare(server.name, launch, launch.access)
                self._sandboxed[server.name] = sandboxed
                sandbox, env = sandboxed.sandbox, sandboxed.confinement.environment()
            launch = replace(launch, env={**env, RUN_TAG: self.run_tag, SESSION_TAG: self.id})
        request = Connect(self.id, server.name, launch, server.timeout or START_TIMEOUT, redact, sandbox)
        async with self._explaining_failure(server):
            definitions = await self.connection.request(request)
        granted = [definition for definition in definitions if grant.allows(definition.name)]
        if not granted and grant.patterns != ("*",):
            patterns = "`, `".join(grant.patterns)
            available = ", ".join(definition.name for definition in definitions if server.exposes(definition.name))
            raise ApxError(f"None of its tools matches `{patterns}`. It has: {available}.")
        call_timeout = server.timeout or CALL_TIMEOUT
        return [self._make_tool(server, definition, call_timeout, redact) for definition in granted]

    def _make_tool(self, server: ServerDefinition, tool: ToolDefinition, timeout: float, redact: Redactor) -> Tool:

        async def use(arguments: Mapping[str, Any]) -> str:
            async with self._explaining_failure(server, tool.name):
                result = await self.connection.request(CallTool(self.id, server.name, tool.name, arguments, timeout))
            # Some servers report a failure as an ordinary result.
            advice = await self._explain(server.name, result, tool.name)
            if advice:
                result += f"\n{advice}"
            return await in_thread(lambda: redact(result))

        return Tool(replace(tool, name=servers.tool_prefix(server.name) + tool.name), use)

    @contextlib.asynccontextmanager
    async def _explaining_failure(self, server: ServerDefinition, tool: str = "") -> AsyncIterator[None]:
        """Follow a server's failure with the grant that would prevent it, if its sandbox is the cause."""
        try:
            yield
        except WorkerLostError:
            raise
        except ApxError as error:
            advice = server.missing_sandbox_line or await self._explain(server.name, str(error), tool)
            if advice:
                separator = "\n" if tool else " "
                raise ApxError(f"{error}{separator}{advice}") from None
            raise

    async def _explain(self, server: str, text: str, tool: str = "") -> str | None:
        """Return the grant that would allow what a server says that it was refused."""
        sandboxed = self._sandboxed.get(server)
        if sandboxed is None or len(text) > _MAX_REFUSAL_LENGTH:
            return None
        return await in_thread(lambda: sandboxed.explain(text, tool))

    async def close(self) -> None:
        try:
            await asyncio.wait_for(self.connection.request(CloseSession(self.id)), _CLOSE_TIMEOUT)
        except (WorkerLostError, TimeoutError):
            await in_thread(lambda: kill_tagged([self.id], SESSION_TAG))
        await self.sandboxes.clean_up()


@contextlib.asynccontextmanager
async def open_session(
    connection: WorkerConnection, run_tag: str, sandboxes: RunSandboxes
) -> AsyncIterator[McpSession]:
    """Yield a session, and close its servers afterwards even if the run is cancelled."""
    session = McpSession(connection, run_tag, sandboxes)
    try:
        yield session
    finally:
        if session.started:
            closing = asyncio.ensure_future(session.close())
            try:
                await asyncio.shield(closing)
            finally:
                # A cancel must not let the run end before its servers have, and what they left is cleaned up.
                await closing


async def start_servers(run: Run, session: McpSession, grants: list[ServerGrant]) -> tuple[list[Tool], list[str]]:
    """Start the granted servers. Return their tools, and the names of the optional servers that failed."""
    launches = await asyncio.gather(*(_resolve_launch(run, grant) for grant in grants), return_exceptions=True)
    redact = run.redact

    async def start(grant: ServerGrant, launch: Launch | BaseException) -> list[Tool]:
        if isinstance(launch, BaseException):
            raise launch
        return await session.connect(grant, launch, redact)

    started = await asyncio.gather(*map(start, grants, launches), return_exceptions=True)
    tools, failed_servers = [], []
    for grant, outcome in zip(grants, started, strict=True):
        name = grant.definition.name
        if isinstance(outcome, list):
            tools += outcome
            conditions.clear(run.workspace.ledger, ConditionKind.SERVER, run.project.key, name)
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
            conditions.record(
                run.workspace.ledger, ConditionKind.SERVER, run.project.key, name, text=text, alert_at=time.time()
            )
    return tools, failed_servers


async def _resolve_launch(run: Run, grant: ServerGrant) -> Launch:
    interpolate = Interpolator(run.workspace.secrets, run.project.folder)
    launch = await in_thread(lambda: servers.resolve_launch(grant.definition, interpolate))
    run.redact.learn(interpolate.values_to_redact)
    return with_sign_in(launch, run.workspace.secrets, run.project, grant.definition.name)
