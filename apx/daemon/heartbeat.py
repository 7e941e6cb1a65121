"""Telling an outside monitor that apx is well, so that someone notices on the day when it is not."""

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

EVERY = MINUTE
_PATIENCE = 10.0


class Heartbeat:
    def __init__(self, workspace: Workspace, is_healthy: Callable[[], bool]) -> None:
        self._workspace, self._is_healthy = workspace, is_healthy
        self._client: httpx2.Client | None = None
        self._address: str | None = None
        self._pinged = 0.0
        self._trouble: str | None = None

    async def step(self) -> float | None:
        """A ping that fails is logged and nothing more: raising the alarm is the monitor's work."""
        address, now = self._workspace.config.heartbeat, time.time()
        if not address or not self._is_healthy():
            return None
        if address != self._address or not 0 <= now - self._pinged < EVERY:
            self._address, self._pinged = address, now
            self._report(await in_thread(lambda: self._ping(address)))
        return self._pinged + EVERY

    def _ping(self, address: str) -> str | None:
        """What went wrong, in words that never hold the URL: whoever has it can fake the heartbeat."""
        import httpx2

        self._client = self._client or httpx2.Client(timeout=_PATIENCE, follow_redirects=True)
        try:
            with self._client.stream("GET", self._workspace.secrets.resolve(address).strip()) as response:
                return None if response.is_success else f"Its server answered {response.status_code}."
        except ApxError as error:
            return str(error)
        except (httpx2.InvalidURL, httpx2.UnsupportedProtocol, UnicodeError):
            return "It is not a web address."
        except httpx2.HTTPError as error:
            return f"Its server could not be reached ({type(error).__name__})."

    def _report(self, trouble: str | None) -> None:
        if trouble and trouble != self._trouble:
            log.warning("The heartbeat did not get through. %s", trouble)
        elif self._trouble and not trouble:
            log.info("The heartbeat gets through again.")
        self._trouble = trouble
