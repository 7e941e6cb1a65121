"""A filesystem MCP server written with the SDK. With `web` it serves /mcp and /sse on loopback, and prints its port."""

import socket
import sys
from pathlib import Path

import uvicorn
from mcp.server import MCPServer
from starlette.responses import Response

TOKEN = "open-sesame-1234"
server = MCPServer("files", log_level="ERROR")


@server.tool()
def read_file(path: str) -> str:
    """Read a file."""
    return Path(path).read_text()


@server.tool()
def write_file(path: str, content: str) -> str:
    """Write a file."""
    Path(path).write_text(content)
    return "Written."


@server.tool(structured_output=False)
def large(size: int) -> str:
    """Say a great deal."""
    return "x" * size


def serve_web():
    http, sse = server.streamable_http_app(), server.sse_app()

    async def app(scope, receive, send):
        if scope["type"] == "lifespan":
            chosen = http
        elif dict(scope["headers"]).get(b"authorization") != f"Bearer {TOKEN}".encode():
            chosen = Response(status_code=401)
        else:
            chosen = http if scope["path"] == "/mcp" else sse
        await chosen(scope, receive, send)

    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([listener])


if __name__ == "__main__":
    serve_web() if "web" in sys.argv else server.run()
