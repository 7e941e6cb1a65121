"""Reading one account's updates for as long as apx serves or for one pass, and saying when that cannot be done."""

import asyncio
import contextlib
import logging
import time
from functools import partial

from apx.errors import ApxError, LedgerError
from apx.ledger import buttons, conditions, settings
from apx.ledger.conditions import ConditionKind
from apx.ledger.notices import Kind
from apx.notices import inbox
from apx.notices.all_clear import clear_and_tell
from apx.notices.channels.receiver import ReceiveError, Receiver, Tap
from apx.notices.inbox import NewNotice
from apx.replies.commands import COMMANDS
from apx.replies.updates import TapResult, handle_update, respond
from apx.system.backoff import backoff
from apx.system.clock import HOUR, MINUTE, format_time
from apx.workspace import Workspace

log = logging.getLogger(__name__)

FIRST_BACKOFF = 1.0
MAX_BACKOFF = MINUTE
# A service that answers at once with nothing must not be asked in a tight loop.
_MIN_EMPTY_POLL = 0.5
# Two pollers take turns, so one good poll does not show that the other has gone.
_CALM_PERIOD = 10 * MINUTE
_HEARD_PRECISION = 10 * MINUTE
# A busy chat must not keep one pass from its routines.
_MAX_POLLS_IN_A_PASS = 10


class Poller:
    """Reads one receiver and acts on its updates. It backs off after a failure, and records why."""

    def __init__(self, workspace: Workspace, receiver: Receiver) -> None:
        self._workspace = workspace
        self._receiver = receiver
        self._channel = receiver.channels[0]
        self._failures = 0
        self._calm_at = 0.0
        self._acknowledging: set[asyncio.Task[None]] = set()

    async def run(self) -> None:
        with contextlib.suppress(ApxError):
            await self._receiver.publish_commands({name: each.description for name, each in COMMANDS.items()})
        while True:
            await asyncio.sleep(await self.poll())

    async def poll(self) -> float:
        """Receive once, act on what came, and return how long to wait before the next time."""
        started = time.monotonic()
        try:
            has_more = await self._receive(wait=True)
        except Exception as error:
            return self._note_failure(error, time.time())
        self._failures = 0
        if has_more:
            return 0
        return max(_MIN_EMPTY_POLL - (time.monotonic() - started), 0)

    async def catch_up(self) -> None:
        """Act on the updates that are waiting, and wait for no more."""
        try:
            for _ in range(_MAX_POLLS_IN_A_PASS):
                if not await self._receive(wait=False):
                    break
        except Exception as error:
            self._note_failure(error, time.time())
        await asyncio.gather(*self._acknowledging)

    async def _receive(self, *, wait: bool) -> bool:
        """Act on one batch of updates, and return whether to ask again at once."""
        updates = await self._receiver.receive(wait=wait)
        self._note_heard(time.time(), has_updates=bool(updates))
        for update in updates:
            result = await self._workspace.in_thread(partial(handle_update, update=update))
            if isinstance(update, Tap) and result:
                self._start_acknowledging(update, result)
        return self._receiver.confirm()

    def _start_acknowledging(self, tap: Tap, result: TapResult) -> None:
        task = asyncio.create_task(self._acknowledge(tap, result))
        self._acknowledging.add(task)
        task.add_done_callback(self._acknowledging.discard)

    async def _acknowledge(self, tap: Tap, result: TapResult) -> None:
        was_shown = await self._receiver.acknowledge(tap, result.text, result.buttons)
        if result.is_refusal and not was_shown:
            with contextlib.suppress(LedgerError):
                respond(self._workspace, tap.channel, result.text)

    def _note_heard(self, now: float, *, has_updates: bool) -> None:
        """Record that the chat was read, and tell the owner if the service may have dropped updates in the meantime.

        Nothing shows whether it has. So that is said the first time, and after that only on a sign that the owner used
        the chat: later updates, or a proposal that still waits.
        """
        ledger, key = self._workspace.ledger, f"heard:{self._channel}"
        if now >= self._calm_at:
            text = f"apx reads your replies and taps on `{self._channel}` again."
            clear_and_tell(self._workspace, ConditionKind.REPLIES, self._channel, text, now)
        last = float(settings.get(ledger, key) or 0)
        if abs(now - last) < _HEARD_PRECISION:
            return
        kept_since = now - self._receiver.retention
        told_key = f"told_of_gap:{self._channel}"
        has_gap = 0 < last < kept_since
        if not has_gap or (settings.get(ledger, told_key) and not (has_updates or buttons.open_proposals(ledger, now))):
            with ledger.bookkeeping():
                settings.put(ledger, key, str(now))
            return
        start, end = (format_time(moment, self._workspace.config.zone) for moment in (last, kept_since))
        text = (
            "apx was away for longer than this chat keeps your messages and taps for it. "
            f"If any from {start} to {end} got no answer, please send or press it again."
        )
        with ledger.transaction():
            settings.put(ledger, key, str(now))
            settings.put(ledger, told_key, str(now))
            for channel in self._receiver.channels:
                inbox.record(self._workspace, NewNotice(text, Kind.ALERT, channel=channel), now)

    def _note_failure(self, error: Exception, now: float) -> float:
        """Record why the chat cannot be read, and return how long to wait."""
        wait = backoff(self._failures, FIRST_BACKOFF, MAX_BACKOFF)
        self._failures += 1
        alert_at = now + HOUR
        if isinstance(error, ReceiveError):
            wait = min(error.retry_after or wait, HOUR)
            if error.needs_owner:
                alert_at = now
            if error.comes_and_goes:
                is_first = now >= self._calm_at
                self._calm_at = now + _CALM_PERIOD
                if is_first:
                    # `apx setup` and `apx channels chats` each poll once.
                    return wait
        elif not isinstance(error, ApxError) and self._failures == 1:
            log.error("Reading `%s` broke", self._channel, exc_info=error)
        text = f"apx cannot read your replies and taps on `{self._channel}`. {error}"
        with contextlib.suppress(LedgerError):
            conditions.record(
                self._workspace.ledger, ConditionKind.REPLIES, self._channel, text=text, alert_at=alert_at
            )
        return wait
