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
_TIME_TO_LEAVE = 10.0


@dataclass
class Visit:
    line: Line
    mark: str
    id: str = field(default_factory=lambda: os.urandom(8).hex())
    has_begun: bool = False

    async def connect(self, choice: Choice, launch: Launch, mask: Mask) -> list[Tool]:
        """Start the server, and return those of its tools that were chosen."""
        source = choice.source
        if isinstance(launch, LocalLaunch):
            launch = replace(launch, env={**allowed_environment(), **launch.env, MARK: self.mark, VISIT: self.id})
        self.has_begun = True
        offers = await self.line.ask(Connect(self.id, source.name, launch, source.timeout or TIME_TO_START, mask))
        chosen = [offer for offer in offers if choice.wants(offer.name)]
        if not chosen and choice.patterns != ("*",):
            has = ", ".join(offer.name for offer in offers if source.offers(offer.name))
            raise ApxError(f"None of its tools matches `{'`, `'.join(choice.patterns)}`. It has: {has}.")
        return [self._tool(source.name, offer, source.timeout or TIME_TO_ANSWER, mask) for offer in chosen]

    def _tool(self, server: str, offer: Offer, timeout: float, mask: Mask) -> Tool:
        async def use(arguments: Mapping[str, Any]) -> str:
            result = await self.line.ask(Use(self.id, server, offer.name, arguments, timeout))
            return await in_thread(lambda: mask(result))

        return Tool(replace(offer, name=f"{server}__{offer.name}"), use)

    async def leave(self) -> None:
        try:
            await asyncio.wait_for(self.line.ask(Leave(self.id)), _TIME_TO_LEAVE)
        except (WorkerLostError, TimeoutError):
            await in_thread(lambda: end_marked([self.id], VISIT))


@contextlib.asynccontextmanager
async def visiting(line: Line, mark: str) -> AsyncIterator[Visit]:
    visit = Visit(line, mark)
    try:
        yield visit
    finally:
        if visit.has_begun:
            leaving = asyncio.ensure_future(visit.leave())
            try:
                await asyncio.shield(leaving)
            finally:
                # The files are compared once the run has ended, so a cancel must not let it end before its servers.
                await leaving
