"""A connection to the panel's port, as the daemon reads it: one request, and one response.

It uses h11 directly, since uvicorn and Starlette would keep 5 MiB in the daemon.
"""

import asyncio
import socket
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from urllib.parse import unquote

import h11

_CHUNK_BYTES = 64 * 1024
_HEAD_TIMEOUT = 60.0
_LINGER_TIMEOUT = 30.0


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    headers: Mapping[str, str]
    """The headers, by their names in lower case."""
    body: AsyncIterator[bytes]


@dataclass(frozen=True)
class Response:
    status: HTTPStatus
    text: str
    content_type: str = "text/plain; charset=utf-8"
    headers: Mapping[str, str] = field(default_factory=dict)


class Connection:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer
        self._http = h11.Connection(h11.SERVER, max_incomplete_event_size=_CHUNK_BYTES)
        self._is_head = False
        self._received = bytearray()

    async def read_request(self) -> Request:
        """Read a request up to its body. Raise `OSError` if none comes, and `h11.ProtocolError` if it is not HTTP."""
        async with asyncio.timeout(_HEAD_TIMEOUT):
            while (head := self._http.next_event()) is h11.NEED_DATA:
                self._received += await self._receive()
        if not isinstance(head, h11.Request):
            raise ConnectionResetError
        self._is_head = head.method == b"HEAD"
        path = unquote(head.target.partition(b"?")[0])
        headers = {name.decode(): value.decode("latin-1") for name, value in head.headers}
        return Request(head.method.decode(), path, headers, self._read_body())

    def respond(self, response: Response) -> None:
        body = response.text.encode()
        headers = {
            "Content-Type": response.content_type,
            "Content-Length": str(len(body)),
            "Cache-Control": "no-store",
            "Connection": "close",
            **response.headers,
        }
        head = h11.Response(status_code=response.status, reason=response.status.phrase, headers=list(headers.items()))
        self._writer.write(self._http.send(head))
        if not self._is_head:
            self._writer.write(body)

    async def relay(self, address: tuple[str, int]) -> bool:
        """Pass the request on to another server, byte for byte, and its response back. Return whether one came."""
        loop = asyncio.get_running_loop()
        has_answered = False
        # A stream would drop the response when a write fails, as it does if the server refuses a long body.
        with socket.socket() as server, suppress(OSError):
            server.setblocking(False)
            await loop.sock_connect(server, address)
            upload = asyncio.create_task(self._upload_to(server))
            try:
                while chunk := await loop.sock_recv(server, _CHUNK_BYTES):
                    has_answered = True
                    self._writer.write(chunk)
                    await self._writer.drain()
            finally:
                upload.cancel()
                await asyncio.wait([upload])
        return has_answered

    async def linger(self) -> None:
        """Wait for the client to hang up. Closing while it still sends would reset it before it reads the response."""
        self._writer.write_eof()
        async with asyncio.timeout(_LINGER_TIMEOUT):
            while await self._reader.read(_CHUNK_BYTES):
                pass

    async def _read_body(self) -> AsyncIterator[bytes]:
        if self._http.they_are_waiting_for_100_continue:
            self._writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        while True:
            event = self._http.next_event()
            if event is h11.NEED_DATA:
                await self._receive()
            elif isinstance(event, h11.Data):
                yield event.data
            else:
                return

    async def _receive(self) -> bytes:
        data = await self._reader.read(_CHUNK_BYTES)
        self._http.receive_data(data)
        return data

    async def _upload_to(self, server: socket.socket) -> None:
        """Pass on what the client sends. Then hang up as it has, which is what ends a stream of events."""
        chunk = bytes(self._received)
        with suppress(OSError):
            while chunk:
                await asyncio.get_running_loop().sock_sendall(server, chunk)
                chunk = await self._reader.read(_CHUNK_BYTES)
        with suppress(OSError):
            server.shutdown(socket.SHUT_WR)
