"""The MCP servers that each run has open."""

import asyncio
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from apx.agents.protocol import VISIT, Connect, Offer, Use
from apx.spec.launch import LocalLaunch
from apx.system.leftovers import end_marked
from apx.worker.loading import load
from apx.worker.process import ServerProcess

if TYPE_CHECKING:
    from apx.worker.connection import Connection


@dataclass
class _Visit:
    is_local: bool = False
    processes: list[ServerProcess] = field(default_factory=list)
    connections: dict[str, "Connection"] = field(default_factory=dict)


_visits: dict[str, _Visit] = {}


async def connect(request: Connect) -> list[Offer]:
    visit = _visits.setdefault(request.visit, _Visit())
    process = None
    if isinstance(request.launch, LocalLaunch):
        visit.is_local = True
        # It boots while the library loads.
        process = await ServerProcess.start(request.launch, request.mask)
        visit.processes.append(process)
    connection: Connection = (await load("connection")).Connection(process or request.launch)
    visit.connections[request.server] = connection
    return await connection.open(request.timeout)


async def use(request: Use) -> str:
    return (
        await _visits[request.visit].connections[request.server].use(request.tool, request.arguments, request.timeout)
    )


async def leave(name: str) -> None:
    if visit := _visits.get(name):
        await asyncio.gather(*(connection.close() for connection in visit.connections.values()))
        await asyncio.gather(*(process.end() for process in visit.processes))
        if visit.is_local:
            await asyncio.to_thread(end_marked, [name], VISIT)
        del _visits[name]


def end_all() -> None:
    """At once, for when apx has gone and no one is waiting for a tidy end."""
    for visit in _visits.values():
        for process in visit.processes:
            process.kill()
    if local := {name for name, visit in _visits.items() if visit.is_local}:
        end_marked(local, VISIT)
