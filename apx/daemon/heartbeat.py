"""Pinging an outside monitor while apx is healthy, so that someone notices when it is not."""

import logging
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from apx.errors import ApxError
from apx.system.clock import MINUTE
from apx.system.threads import in_thread
from apx.workspace import Workspace

if TYPE_CHECKING:
    import httpx2

log = logging.getLogger(__name__)

PING_INTERVAL = MINUTE
_TIMEOUT = 10.0


class Heartbeat:
    def __init__(self, workspace: Workspace, is_healthy: Callable[[], bool]) -> None:
        self._workspace, self._is_healthy = workspace, is_healthy
        self._client: httpx2.Client | None = None
        self._address: str | None = None
        self._last_ping = 0.0
        self._last_error: str | None = None

    async def step(self) -> float | None:
        """Send a ping if one is due. A failure is only logged: raising the alarm is the monitor's job."""
        address, now = self._workspace.config.heartbeat, time.time()
        if not address or not self._is_healthy():
            return None
        pinged_recently = 0 <= now - self._last_ping < PING_INTERVAL
        if address != self._address or not pinged_recently:
            self._address = address
            self._last_ping = now
            self._log_change(await in_thread(lambda: self._ping(address)))
        return self._last_ping + PING_INTERVAL

    def _ping(self, address: str) -> str | None:
        """Send one ping, and return what went wrong, if anything.

        The text never holds the URL, because whoever has it can fake the heartbeat.
        """
        import httpx2

        from apx.system import http

        if self._client is None:
            self._client = http.blocking_client(_TIMEOUT, follow_redirects=True)
        try:
            with self._client.stream("GET", self._workspace.secrets.resolve(address).strip()) as response:
                if response.is_success:
                    return None
                return f"Its server answered {response.status_code}."
        except ApxError as error:
            return str(error)
        except (httpx2.InvalidURL, httpx2.UnsupportedProtocol, UnicodeError):
            return "It is not a web address."
        except httpx2.HTTPError as error:
            return f"Its server could not be reached ({type(error).__name__})."

    def _log_change(self, error: str | None) -> None:
        if error and error != self._last_error:
            log.warning("The heartbeat did not get through. %s", error)
        elif self._last_error and not error:
            log.info("The heartbeat gets through again.")
        self._last_error = error
