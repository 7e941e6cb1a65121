"""The `POST /hooks/<project>/<id>` endpoint, which reads a webhook delivery within limits of size and time."""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import TypeVar

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

from apx.errors import ApxError
from apx.panel.state import PanelState
from apx.scheduler import webhooks
from apx.scheduler.webhooks import MAX_BODY_BYTES, WebhookHeaders, WebhookResult
from apx.workspace import Workspace

log = logging.getLogger(__name__)
T = TypeVar("T")

_UPLOAD_TIMEOUT = 60.0
# A signature can be checked only after the body has been read, so until then a stranger can fill this much memory.
_MAX_BUFFERED_BYTES = 4 * MAX_BODY_BYTES
_MAX_THREADS = 4
_RESPONSE_HEADERS = {
    WebhookResult.TOO_MANY: {"Retry-After": "60"},
    WebhookResult.NOT_SIGNED: {"WWW-Authenticate": "Bearer"},
    # Left open, the connection would wait for the rest of the body for ever.
    WebhookResult.TOO_SLOW: {"Connection": "close"},
}


class WebhookReceiver:
    def __init__(self, site: PanelState) -> None:
        self._site = site
        self._threads = asyncio.Semaphore(_MAX_THREADS)
        self._buffered_bytes = 0

    async def receive(self, request: Request) -> Response:
        body = bytearray()
        try:
            result = await self._handle(request, body)
        except (TimeoutError, ClientDisconnect):
            result = WebhookResult.TOO_SLOW
        except (ApxError, OSError) as error:
            log.error("A webhook was turned away: %s", error)
            result = WebhookResult.NOT_RECORDED
        finally:
            self._buffered_bytes -= len(body)
        answer = {"result": result.name.lower(), "message": result.message}
        return JSONResponse(answer, result.status, _RESPONSE_HEADERS.get(result))

    async def _handle(self, request: Request, body: bytearray) -> WebhookResult:
        address = request.path_params["address"].rstrip("/")
        delivery = WebhookHeaders.from_headers(request.headers)
        hook = await self._in_thread(lambda workspace: webhooks.check_headers(workspace, address, delivery))
        if isinstance(hook, WebhookResult):
            return hook
        refusal = await self._read_body(request, body)
        if refusal is not None:
            return refusal
        return await self._in_thread(
            lambda workspace: webhooks.accept(workspace, hook, delivery, bytes(body), time.time())
        )

    async def _read_body(self, request: Request, body: bytearray) -> WebhookResult | None:
        if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return WebhookResult.TOO_LARGE
        async with asyncio.timeout(_UPLOAD_TIMEOUT):
            async for chunk in request.stream():
                body += chunk
                self._buffered_bytes += len(chunk)
                if len(body) > MAX_BODY_BYTES:
                    return WebhookResult.TOO_LARGE
                if self._buffered_bytes > _MAX_BUFFERED_BYTES:
                    return WebhookResult.TOO_MANY
        return None

    async def _in_thread(self, work: Callable[[Workspace], T]) -> T:
        async with self._threads:
            return await self._site.workspace().in_thread(work)
