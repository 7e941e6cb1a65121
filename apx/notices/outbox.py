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
_PATIENCE = 60.0


class Outbox:
    def __init__(self, workspace: Workspace, owner: str) -> None:
        """`owner` is this process's name in `presence`."""
        self._workspace = workspace
        self._owner = owner
        self._senders: dict[str, Sender] = {}
        self._sends: set[asyncio.Task[None]] = set()
        self._ended: list[tuple[dispatch.Claim, Attempt]] = []

    async def step(self, *, gather: bool = True) -> float | None:
        """Starts the sends that are due, without waiting for them, and says when to look again."""
        workspace, now = self._workspace, time.time()
        self._settle()
        upkeep.recover(workspace, self._owner, now)
        moments = [upkeep.raise_alerts(workspace, now), upkeep.release_parked(workspace, now)]
        claims, look_again = dispatch.claim(workspace, self._owner, now, gather=gather)
        for claim in claims:
            self._start(claim)
        return min(filter(None, [*moments, look_again]), default=None)

    async def flush(self) -> None:
        """Delivers what may go now, and waits for it."""
        clock = asyncio.get_running_loop().time
        deadline = clock() + _PATIENCE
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
        if self._sends:
            await asyncio.wait(self._sends, timeout=_LAST_WORDS)
        for send in self._sends:
            send.cancel()
        await asyncio.gather(*self._sends, return_exceptions=True)
        with contextlib.suppress(LedgerError):
            self._settle()

    def _start(self, claim: dispatch.Claim) -> None:
        def end(send: asyncio.Task[None]) -> None:
            self._sends.discard(send)
            self._ended.append((claim, attempt))
            # On a full disk the outcome is kept, and the next step tries again.
            with contextlib.suppress(LedgerError):
                self._settle()
            self._workspace.nudge()

        attempt, sender = Attempt(), self._senders.setdefault(claim.channel, Sender(self._workspace, claim.channel))
        send = asyncio.create_task(sender.send(claim.pieces, attempt))
        self._sends.add(send)
        send.add_done_callback(end)

    def _settle(self) -> None:
        while self._ended:
            dispatch.settle(self._workspace, *self._ended[0], time.time())
            self._ended.pop(0)


async def deliver_now(workspace: Workspace) -> None:
    """For a command that has no outbox of its own."""
    with presence.be_present(workspace.home) as present:
        outbox = Outbox(workspace, present.name)
        try:
            await outbox.flush()
        finally:
            await outbox.close()


async def tell_directly(workspace: Workspace, text: str) -> bool:
    """To the default channel, with no ledger and no budget: for when the ledger cannot be written. True if it went."""
    name = workspace.config.default_channel
    return name is not None and not (await send_directly(workspace, name, text)).trouble
