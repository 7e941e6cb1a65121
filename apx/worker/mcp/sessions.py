"""The MCP servers that each run has open."""

import asyncio
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from apx.agents.worker.protocol import SESSION_TAG, CallTool, Connect, ToolDefinition
from apx.spec.launch import LocalLaunch
from apx.system.orphans import kill_tagged
from apx.worker.lazy_import import load
from apx.worker.mcp.process import ServerProcess

if TYPE_CHECKING:
    from apx.worker.mcp.client import McpClient


@dataclass
class _Session:
    is_local: bool = False
    processes: list[ServerProcess] = field(default_factory=list)
    connections: dict[str, "McpClient"] = field(default_factory=dict)


_sessions: dict[str, _Session] = {}


async def connect(request: Connect) -> list[ToolDefinition]:
    session = _sessions.setdefault(request.session_id, _Session())
    process = None
    if isinstance(request.launch, LocalLaunch):
        session.is_local = True
        # Start the server first, so that it boots while the MCP library loads.
        process = await ServerProcess.start(request.launch, request.sandbox, request.redactor)
        session.processes.append(process)
    client_module = await load("mcp.client")
    connection: McpClient = client_module.McpClient(process or request.launch)
    session.connections[request.server] = connection
    return await connection.open(request.timeout)


async def call_tool(request: CallTool) -> str:
    connection = _sessions[request.session_id].connections[request.server]
    return await connection.call_tool(request.tool, request.arguments, request.timeout)


async def close(session_id: str) -> None:
    """Close a session's connections, and stop its processes and any that they left behind."""
    session = _sessions.get(session_id)
    if session is None:
        return
    await asyncio.gather(*(connection.close() for connection in session.connections.values()))
    await asyncio.gather(*(process.stop() for process in session.processes))
    if session.is_local:
        await asyncio.to_thread(kill_tagged, [session_id], SESSION_TAG)
    del _sessions[session_id]


def kill_all() -> None:
    """Kill every server at once, for when apx has gone and nothing waits for a clean shutdown."""
    for session in _sessions.values():
        for process in session.processes:
            process.kill()
    local_ids = {session_id for session_id, session in _sessions.items() if session.is_local}
    if local_ids:
        kill_tagged(local_ids, SESSION_TAG)
