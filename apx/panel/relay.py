"""Passing requests for pages on to the panel's process, from a daemon that has taken over the port."""

import asyncio
from contextlib import closing, suppress

import h11
from starlette.responses import PlainTextResponse
from starlette.types import Receive, Scope, Send

_CHUNK_BYTES = 64 * 1024
# These concern one connection, or are added by each server.
_REQUEST_HEADERS_LEFT_OUT = (b"connection", b"expect", b"upgrade")
_RESPONSE_HEADERS_LEFT_OUT = (b"connection", b"transfer-encoding", b"date", b"server")


class Relay:
    """An ASGI application that streams each request to a server on this machine, and its response back."""

    def __init__(self, host: str, port: int) -> None:
        self._host, self._port = host, port

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        reader, writer = await asyncio.open_connection(self._host, self._port)
        connection = h11.Connection(h11.CLIENT)
        with closing(writer):
            writer.write(connection.send(_request_of(scope)))
            upload = asyncio.create_task(_pass_body(connection, writer, receive))
            try:
                await _pass_response(connection, reader, send)
            except (OSError, h11.RemoteProtocolError):
                if connection.their_http_version is None:
                    await PlainTextResponse("The panel has stopped. Try again.\n", 502)(scope, receive, send)
            finally:
                upload.cancel()


def _request_of(scope: Scope) -> h11.Request:
    target = scope["raw_path"]
    if scope["query_string"]:
        target += b"?" + scope["query_string"]
    headers = [(name, value) for name, value in scope["headers"] if name not in _REQUEST_HEADERS_LEFT_OUT]
    # HTTP/1.0 may leave it out.
    if b"host" not in dict(headers):
        headers.append((b"host", b""))
    return h11.Request(method=scope["method"], target=target, headers=headers)


async def _pass_body(connection: h11.Connection, writer: asyncio.StreamWriter, receive: Receive) -> None:
    """Send the request's body. Then hang up when the visitor does, which is what ends a stream of events."""
    with suppress(OSError):
        while True:
            message = await receive()
            if message["type"] == "http.disconnect":
                writer.close()
                return
            writer.write(connection.send(h11.Data(message["body"])))
            if not message["more_body"]:
                writer.write(connection.send(h11.EndOfMessage()))
            await writer.drain()


async def _pass_response(connection: h11.Connection, reader: asyncio.StreamReader, send: Send) -> None:
    while True:
        event = connection.next_event()
        if event is h11.NEED_DATA:
            connection.receive_data(await reader.read(_CHUNK_BYTES))
        elif isinstance(event, h11.Response):
            headers = [(name, value) for name, value in event.headers if name not in _RESPONSE_HEADERS_LEFT_OUT]
            await send({"type": "http.response.start", "status": event.status_code, "headers": headers})
        elif isinstance(event, h11.Data):
            await send({"type": "http.response.body", "body": bytes(event.data), "more_body": True})
        else:
            await send({"type": "http.response.body"})
            return
