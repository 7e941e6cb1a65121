"""Delivering notices. Each channel's send is a task of its own, so none holds up a run or another channel."""

import asyncio
import contextlib
import time
from functools import partial

from apx.errors import LedgerError
from apx.ledger import alerts, conditions, deliveries, notices, routines
from apx.notices import attempts, delivery
from apx.notices.early_notices import announce_early_notices
from apx.notices.inbox import MAX_PARKED_TIME, initial_state, record_alert
from apx.notices.policy import URGENT_KINDS, destination
from apx.notices.reminders import raise_reminders
from apx.notices.routine_alerts import raise_routine_alerts
from apx.notices.sender import Attempt, Sender
from apx.notices.shared_alerts import alert_text, covered_by_another
from apx.spec.actions import ACTIONS
from apx.system import liveness
from apx.system.clock import HOUR
from apx.workspace import Workspace

# How long a send may go on once apx is asked to stop.
_GRACE_PERIOD = 5.0
# How long `flush` waits for another process that has claimed what the owner asked for.
_FLUSH_TIMEOUT = 60.0


class Outbox:
    """Claims the messages that are due, and sends each in a task of its own."""

    def __init__(self, workspace: Workspace, owner: str) -> None:
        """Create the outbox of the process that is registered under the name `owner`."""
        self._workspace = workspace
        self._owner = owner
        self._senders: dict[str, Sender] = {}
        self._sends: set[asyncio.Task[None]] = set()
        self._unrecorded: list[tuple[delivery.SendClaim, Attempt]] = []
        self._had_channel = False

    async def step(self, *, gather: bool = True) -> float | None:
        """Start the sends that are due, without waiting for them, and return when to call this again."""
        workspace, now = self._workspace, time.time()
        self._record_attempts()
        recover_orphaned_sends(workspace, self._owner, now)
        has_channel = bool(workspace.config.channels)
        if has_channel and not self._had_channel:
            announce_early_notices(workspace, now)
        self._had_channel = has_channel
        wake_times = [
            raise_alerts(workspace, now),
            raise_routine_alerts(workspace, now),
            raise_reminders(workspace, now),
            release_parked(workspace, now),
        ]
        claims, wake_at = delivery.claim_due(workspace, self._owner, now, gather=gather)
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
            elif clock() < deadline and deliveries.has_pending_request(self._workspace.ledger):
                await asyncio.sleep(0.05)
            else:
                return

    async def close(self) -> None:
        """Give the sends in progress a grace period, cancel the rest, and record their outcomes."""
        if self._sends:
            await asyncio.wait(self._sends, timeout=_GRACE_PERIOD)
        for send in self._sends:
            send.cancel()
        await asyncio.gather(*self._sends, return_exceptions=True)
        with contextlib.suppress(LedgerError):
            self._record_attempts()

    def _start(self, claim: delivery.SendClaim) -> None:
        def on_done(send: asyncio.Task[None]) -> None:
            self._sends.discard(send)
            self._unrecorded.append((claim, attempt))
            # On a full disk the outcome is kept, and the next step tries again.
            with contextlib.suppress(LedgerError):
                self._record_attempts()
            self._workspace.wake_daemon()

        attempt = Attempt()
        sender = self._senders.setdefault(claim.channel, Sender(self._workspace, claim.channel))
        sending = sender.send(
            claim.lay_out,
            attempt,
            on_progress=partial(attempts.record_progress, self._workspace, claim, attempt),
            must_give_way=partial(self._has_urgent_waiting, claim.channel),
        )
        send = asyncio.create_task(sending)
        self._sends.add(send)
        send.add_done_callback(on_done)

    def _has_urgent_waiting(self, channel: str) -> bool:
        config, waiting = self._workspace.config, deliveries.waiting_groups(self._workspace.ledger)
        return any(group.kind in URGENT_KINDS and destination(config, group.channel) == channel for group in waiting)

    def _record_attempts(self) -> None:
        while self._unrecorded:
            claim, attempt = self._unrecorded[0]
            attempts.record_attempt(self._workspace, claim, attempt, time.time())
            self._unrecorded.pop(0)


async def deliver_now(workspace: Workspace) -> None:
    """Deliver what may go now, for a command that has no outbox of its own."""
    with liveness.register_process(workspace.home) as process:
        outbox = Outbox(workspace, process.name)
        try:
            await outbox.flush()
        finally:
            await outbox.close()


def raise_alerts(workspace: Workspace, now: float) -> float | None:
    """Record an alert for each condition that is due, and return when the next one is due."""
    ledger = workspace.ledger
    first = conditions.first_alert_at(ledger)
    if first is None or first > now:
        return first
    with ledger.transaction():
        due = conditions.take_due(ledger, now)
        covered = covered_by_another(ledger, due)
        for key, text in due.items():
            if key in covered:
                # It gets an alert of its own if it outlasts the other.
                conditions.postpone(ledger, key, now + HOUR)
            else:
                alerts.add(ledger, record_alert(workspace, alert_text(key, text), now), key)
    return conditions.first_alert_at(ledger)


def release_parked(workspace: Workspace, now: float) -> float | None:
    """Release the notices that have been parked too long, and return when the next one will have been.

    None is released while a team update is running, because the update may include it.
    """
    ledger = workspace.ledger
    parked = notices.parked_since(ledger)
    if not parked or any(ACTIONS[run.action].gathers_parked for run in deliveries.active_runs(ledger)):
        return None
    max_age = MAX_PARKED_TIME if routines.has_upcoming_team_run(ledger, now) else 0
    # One that is dated far ahead was made by a clock that has since gone back.
    released = {notice_id for notice_id, made in parked.items() if abs(now - made) >= max_age}
    if released:
        notices.unpark(ledger, released, initial_state(workspace))
    deadlines = [made + max_age for notice_id, made in parked.items() if notice_id not in released]
    return min(deadlines, default=None)


def recover_orphaned_sends(workspace: Workspace, owner: str, now: float) -> None:
    """Mark as `unknown` each message whose sending process has died, so that it goes again."""
    ledger = workspace.ledger
    for message in deliveries.open_messages(ledger):
        if message.owner is None or message.owner == owner:
            continue
        if liveness.is_alive(workspace.home, message.owner):
            continue
        with ledger.transaction():
            # Its owner may have recorded the outcome just before it exited.
            if message in deliveries.open_messages(ledger):
                attempts.record_interruption(workspace, message.id, now)
