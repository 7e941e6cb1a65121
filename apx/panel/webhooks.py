"""The `POST /hooks/<project>/<id>` endpoint, which reads a webhook delivery within limits of size and time."""

import asyncio
import json
import logging
import time
from collections.abc import Callable
from http import HTTPStatus
from typing import TypeVar

from apx.errors import ApxError
from apx.panel.connection import Request, Response
from apx.panel.state import PanelState
from apx.scheduler import webhooks
from apx.scheduler.webhooks import MAX_BODY_BYTES, WebhookHeaders, WebhookResult
from apx.workspace import Workspace

log = logging.getLogger(__name__)
T = TypeVar("T")

HOOKS_PATH = "/hooks/"
_UPLOAD_TIMEOUT = 60.0
# A signature can be checked only after the body has been read, so until then a stranger can fill this much memory.
_MAX_BUFFERED_BYTES = 4 * MAX_BODY_BYTES
_MAX_THREADS = 4
_RESPONSE_HEADERS = {
    WebhookResult.TOO_MANY: {"Retry-After": "60"},
    WebhookResult.NOT_SIGNED: {"WWW-Authenticate": "Bearer"},
}


class WebhookReceiver:
    def __init__(self, site: PanelState) -> None:
        self._site = site
        self._threads = asyncio.Semaphore(_MAX_THREADS)
        self._buffered_bytes = 0

    async def receive(self, request: Request) -> Response:
        if request.method != "POST":
            return Response(HTTPStatus.METHOD_NOT_ALLOWED, "A webhook takes a POST.\n", headers={"Allow": "POST"})
        body = bytearray()
        try:
            result = await self._handle(request, body)
        except (TimeoutError, ConnectionError):
            result = WebhookResult.TOO_SLOW
        except (ApxError, OSError) as error:
            log.error("A webhook was turned away: %s", error)
            result = WebhookResult.NOT_RECORDED
        finally:
            self._buffered_bytes -= len(body)
        answer = json.dumps({"result": result.name.lower(), "message": result.message}, separators=(",", ":"))
        return Response(result.status, answer, "application/json", _RESPONSE_HEADERS.get(result, {}))

    async def _handle(self, request: Request, body: bytearray) -> WebhookResult:
        address = request.path.removeprefix(HOOKS_PATH).rstrip("/")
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
            async for chunk in request.body:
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
