"""The `POST /hooks/<project>/<id>` endpoint, which reads a webhook delivery within limits of size and time."""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import TypeVar

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

from apx.errors import ApxError
from apx.panel.site import Site
from apx.runs import webhooks
from apx.runs.webhooks import LARGEST_BODY, Delivery, Verdict
from apx.workspace import Workspace

log = logging.getLogger(__name__)
T = TypeVar("T")

_LONGEST_UPLOAD = 60.0
# A signature can be checked only after the body has been read, so until then a stranger can fill this much memory.
_MOST_BYTES_ARRIVING = 4 * LARGEST_BODY
_MAX_THREADS = 4
_RESPONSE_HEADERS = {
    Verdict.TOO_MANY: {"Retry-After": "60"},
    Verdict.NOT_SIGNED: {"WWW-Authenticate": "Bearer"},
    # Left open, the connection would wait for the rest of the body for ever.
    Verdict.TOO_SLOW: {"Connection": "close"},
}


class Receiver:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._threads = asyncio.Semaphore(_MAX_THREADS)
        self._buffered_bytes = 0

    async def receive(self, request: Request) -> Response:
        body = bytearray()
        try:
            result = await self._handle(request, body)
        except (TimeoutError, ClientDisconnect):
            result = Verdict.TOO_SLOW
        except (ApxError, OSError) as error:
            log.error("A webhook was turned away: %s", error)
            result = Verdict.NOT_RECORDED
        finally:
            self._buffered_bytes -= len(body)
        answer = {"result": result.name.lower(), "message": result.message}
        return JSONResponse(answer, result.status, _RESPONSE_HEADERS.get(result))

    async def _handle(self, request: Request, body: bytearray) -> Verdict:
        address = request.path_params["address"].rstrip("/")
        delivery = Delivery.from_headers(request.headers)
        hook = await self._in_thread(lambda workspace: webhooks.admit(workspace, address, delivery))
        if isinstance(hook, Verdict):
            return hook
        refusal = await self._read_body(request, body)
        if refusal is not None:
            return refusal
        return await self._in_thread(
            lambda workspace: webhooks.accept(workspace, hook, delivery, bytes(body), time.time())
        )

    async def _read_body(self, request: Request, body: bytearray) -> Verdict | None:
        if int(request.headers.get("content-length", 0)) > LARGEST_BODY:
            return Verdict.TOO_LARGE
        async with asyncio.timeout(_LONGEST_UPLOAD):
            async for chunk in request.stream():
                body += chunk
                self._buffered_bytes += len(chunk)
                if len(body) > LARGEST_BODY:
                    return Verdict.TOO_LARGE
                if self._buffered_bytes > _MOST_BYTES_ARRIVING:
                    return Verdict.TOO_MANY
        return None

    async def _in_thread(self, work: Callable[[Workspace], T]) -> T:
        async with self._threads:
            return await self._site.workspace().aside(work)
