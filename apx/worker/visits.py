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
class _Session:
    is_local: bool = False
    processes: list[ServerProcess] = field(default_factory=list)
    connections: dict[str, "Connection"] = field(default_factory=dict)


_sessions: dict[str, _Session] = {}


async def connect(request: Connect) -> list[Offer]:
    session = _sessions.setdefault(request.visit, _Session())
    process = None
    if isinstance(request.launch, LocalLaunch):
        session.is_local = True
        # Start the server first, so that it boots while the MCP library loads.
        process = await ServerProcess.start(request.launch, request.mask)
        session.processes.append(process)
    client_module = await load("connection")
    connection: Connection = client_module.Connection(process or request.launch)
    session.connections[request.server] = connection
    return await connection.open(request.timeout)


async def use(request: Use) -> str:
    connection = _sessions[request.visit].connections[request.server]
    return await connection.use(request.tool, request.arguments, request.timeout)


async def leave(session_id: str) -> None:
    """Close a session's connections, and stop its processes and any that they left behind."""
    session = _sessions.get(session_id)
    if session is None:
        return
    await asyncio.gather(*(connection.close() for connection in session.connections.values()))
    await asyncio.gather(*(process.end() for process in session.processes))
    if session.is_local:
        await asyncio.to_thread(end_marked, [session_id], VISIT)
    del _sessions[session_id]


def end_all() -> None:
    """Kill every server at once, for when apx has gone and nothing waits for a clean shutdown."""
    for session in _sessions.values():
        for process in session.processes:
            process.kill()
    local_ids = {session_id for session_id, session in _sessions.items() if session.is_local}
    if local_ids:
        end_marked(local_ids, VISIT)
