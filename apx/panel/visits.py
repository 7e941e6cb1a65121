"""Noting who uses the panel's port, and when a person last did."""

import asyncio
import time

from starlette.types import ASGIApp, Receive, Scope, Send

from apx.panel.programs import is_for_programs

_BUSY_CHECK_INTERVAL = 1.0


class Visits:
    """ASGI middleware that notes each request."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._in_flight = 0
        self._last_page = time.monotonic()
        self.has_program_called = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._in_flight += 1
        try:
            await self._app(scope, receive, send)
        finally:
            self._in_flight -= 1
            if is_for_programs(scope):
                self.has_program_called = True
            else:
                self._last_page = time.monotonic()

    async def wait_until_idle(self, timeout: float) -> None:
        """Return once no page has been asked for in `timeout` seconds, and no request is under way."""
        while True:
            left = self._last_page + timeout - time.monotonic()
            if left <= 0 and not self._in_flight:
                return
            await asyncio.sleep(max(left, _BUSY_CHECK_INTERVAL))
