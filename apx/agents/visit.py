"""A run's MCP servers, from their start until the last of their processes is gone."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from apx.agents.client import Line
from apx.agents.protocol import VISIT, Connect, Leave, Offer, Use, WorkerLostError
from apx.agents.servers import Choice
from apx.agents.tool import Tool
from apx.errors import ApxError
from apx.spec.launch import Launch, LocalLaunch
from apx.system.clock import MINUTE
from apx.system.environment import allowed_environment
from apx.system.leftovers import MARK, end_marked
from apx.system.secrets import Mask
from apx.system.threads import in_thread

# Each is long enough for `npx` to download a server, and short enough to leave the run some time.
TIME_TO_START = 2 * MINUTE
TIME_TO_ANSWER = 2 * MINUTE
_CLOSE_TIMEOUT = 10.0


@dataclass
class Visit:
    """The MCP servers of one run, which are closed together."""

    line: Line
    mark: str
    id: str = field(default_factory=lambda: os.urandom(8).hex())
    has_begun: bool = False

    async def connect(self, grant: Choice, launch: Launch, mask: Mask) -> list[Tool]:
        """Start the server, and return those of its tools that are granted."""
        source = grant.source
        if isinstance(launch, LocalLaunch):
            launch = replace(launch, env={**allowed_environment(), **launch.env, MARK: self.mark, VISIT: self.id})
        self.has_begun = True
        start_timeout = source.timeout or TIME_TO_START
        definitions = await self.line.ask(Connect(self.id, source.name, launch, start_timeout, mask))
        granted = [definition for definition in definitions if grant.wants(definition.name)]
        if not granted and grant.patterns != ("*",):
            patterns = "`, `".join(grant.patterns)
            available = ", ".join(definition.name for definition in definitions if source.offers(definition.name))
            raise ApxError(f"None of its tools matches `{patterns}`. It has: {available}.")
        call_timeout = source.timeout or TIME_TO_ANSWER
        return [self._make_tool(source.name, definition, call_timeout, mask) for definition in granted]

    def _make_tool(self, server: str, definition: Offer, timeout: float, mask: Mask) -> Tool:
        async def use(arguments: Mapping[str, Any]) -> str:
            result = await self.line.ask(Use(self.id, server, definition.name, arguments, timeout))
            return await in_thread(lambda: mask(result))

        return Tool(replace(definition, name=f"{server}__{definition.name}"), use)

    async def leave(self) -> None:
        try:
            await asyncio.wait_for(self.line.ask(Leave(self.id)), _CLOSE_TIMEOUT)
        except (WorkerLostError, TimeoutError):
            await in_thread(lambda: end_marked([self.id], VISIT))


@contextlib.asynccontextmanager
async def visiting(line: Line, mark: str) -> AsyncIterator[Visit]:
    """Yield a session, and close its servers afterwards even if the run is cancelled."""
    session = Visit(line, mark)
    try:
        yield session
    finally:
        if session.has_begun:
            closing = asyncio.ensure_future(session.leave())
            try:
                await asyncio.shield(closing)
            finally:
                # The files are compared once the run has ended, so a cancel must not let it end before its servers.
                await closing
