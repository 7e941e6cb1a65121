"""Who answers a request. The daemon answers webhooks and monitors itself, so that they never wait for a process."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import closing, suppress
from http import HTTPStatus

import h11

from apx.panel import metrics
from apx.panel.connection import Connection, Request, Response
from apx.panel.process import PanelProcess
from apx.panel.state import PanelState
from apx.panel.webhooks import HOOKS_PATH, WebhookReceiver

log = logging.getLogger(__name__)

_SHUTDOWN_TIMEOUT = 3.0
_NO_PANEL = "The panel has stopped. Try again, and if that does not help, restart apx.\n"


class Dispatcher:
    def __init__(self, site: PanelState, is_healthy: Callable[[], bool]) -> None:
        self._site = site
        self._is_healthy = is_healthy
        self._webhooks = WebhookReceiver(site)
        self._process = PanelProcess(site)
        self._connections: set[asyncio.Task[None]] = set()
        self._requests: set[asyncio.Task[None]] = set()

    def accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        _track(self._connections, asyncio.create_task(self._serve(reader, writer)))

    async def close(self) -> None:
        """Give the requests that are under way a moment to end, and drop every other connection."""
        ending = [asyncio.create_task(self._process.close()), *self._requests]
        await asyncio.wait(ending, timeout=_SHUTDOWN_TIMEOUT)
        for task in self._connections:
            task.cancel()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = Connection(reader, writer)
        with closing(writer), suppress(OSError):
            try:
                request = await connection.read_request()
                await _track(self._requests, asyncio.create_task(self._answer(connection, request)))
            except h11.RemoteProtocolError:
                connection.respond(Response(HTTPStatus.BAD_REQUEST, "This is not a valid HTTP request.\n"))
            await connection.linger()

    async def _answer(self, connection: Connection, request: Request) -> None:
        try:
            if request.path.startswith(HOOKS_PATH):
                connection.respond(await self._webhooks.receive(request))
            elif request.path == "/healthz":
                connection.respond(metrics.healthz(self._is_healthy()))
            elif request.path == "/metrics":
                connection.respond(await metrics.metrics(self._site, request, self._is_healthy()))
            else:
                with self._process.visit() as address:
                    if not await connection.relay(address):
                        connection.respond(Response(HTTPStatus.BAD_GATEWAY, _NO_PANEL))
        except h11.RemoteProtocolError:
            raise
        except Exception:
            log.exception("A request to the panel's port failed")
            connection.respond(Response(HTTPStatus.INTERNAL_SERVER_ERROR, "This failed. apx's log says why.\n"))


def _track(tasks: set[asyncio.Task[None]], task: asyncio.Task[None]) -> asyncio.Task[None]:
    tasks.add(task)
    task.add_done_callback(tasks.discard)
    return task
