"""Delivering notices. Each channel's send is a task of its own, so none holds up a run or another channel."""

import asyncio
import contextlib
import time

from apx.errors import LedgerError
from apx.ledger import messages
from apx.notices import dispatch, upkeep
from apx.notices.sending import Attempt, Sender, send_directly
from apx.system import presence
from apx.workspace import Workspace

# How long a send may go on once apx is asked to stop.
_LAST_WORDS = 5.0
# How long `flush` waits for another process that has claimed what the owner asked for.
_FLUSH_TIMEOUT = 60.0


class Outbox:
    """Claims the messages that are due, and sends each in a task of its own."""

    def __init__(self, workspace: Workspace, owner: str) -> None:
        """Create the outbox of the process whose presence name is `owner`."""
        self._workspace = workspace
        self._owner = owner
        self._senders: dict[str, Sender] = {}
        self._sends: set[asyncio.Task[None]] = set()
        self._unrecorded: list[tuple[dispatch.Claim, Attempt]] = []

    async def step(self, *, gather: bool = True) -> float | None:
        """Start the sends that are due, without waiting for them, and return when to call this again."""
        workspace, now = self._workspace, time.time()
        self._record_attempts()
        upkeep.recover(workspace, self._owner, now)
        wake_times = [upkeep.raise_alerts(workspace, now), upkeep.release_parked(workspace, now)]
        claims, wake_at = dispatch.claim(workspace, self._owner, now, gather=gather)
        for claim in claims:
            self._start(claim)
        return min(filter(None, [*wake_times, wake_at]), default=None)

    async def flush(self) -> None:
        """Deliver what may go now, and wait for the sends to end."""
        clock = asyncio.get_running_loop().time
        deadline = clock() + _FLUSH_TIMEOUT
        while True:
            # Only `apx serve` would come back for a notice that waits for another process's runs.
            await self.step(gather=self._workspace.is_served)
            if self._sends:
                await asyncio.wait(self._sends, return_when=asyncio.FIRST_COMPLETED)
            elif clock() < deadline and messages.is_request_under_way(self._workspace.ledger):
                await asyncio.sleep(0.05)
            else:
                return

    async def close(self) -> None:
        """Give the sends in progress a grace period, cancel the rest, and record their outcomes."""
        if self._sends:
            await asyncio.wait(self._sends, timeout=_LAST_WORDS)
        for send in self._sends:
            send.cancel()
        await asyncio.gather(*self._sends, return_exceptions=True)
        with contextlib.suppress(LedgerError):
            self._record_attempts()

    def _start(self, claim: dispatch.Claim) -> None:
        def on_done(send: asyncio.Task[None]) -> None:
            self._sends.discard(send)
            self._unrecorded.append((claim, attempt))
            # On a full disk the outcome is kept, and the next step tries again.
            with contextlib.suppress(LedgerError):
                self._record_attempts()
            self._workspace.nudge()

        attempt = Attempt()
        sender = self._senders.setdefault(claim.channel, Sender(self._workspace, claim.channel))
        send = asyncio.create_task(sender.send(claim.pieces, attempt))
        self._sends.add(send)
        send.add_done_callback(on_done)

    def _record_attempts(self) -> None:
        while self._unrecorded:
            claim, attempt = self._unrecorded[0]
            dispatch.settle(self._workspace, claim, attempt, time.time())
            self._unrecorded.pop(0)


async def deliver_now(workspace: Workspace) -> None:
    """Deliver what may go now, for a command that has no outbox of its own."""
    with presence.be_present(workspace.home) as present:
        outbox = Outbox(workspace, present.name)
        try:
            await outbox.flush()
        finally:
            await outbox.close()


async def tell_directly(workspace: Workspace, text: str) -> bool:
    """Send a text to the default channel, and return whether it went.

    This bypasses the ledger and the budget, for when the ledger cannot be written.
    """
    channel = workspace.config.default_channel
    if channel is None:
        return False
    attempt = await send_directly(workspace, channel, text)
    return attempt.trouble is None
