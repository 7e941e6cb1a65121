"""Sending one message, part by part. It knows nothing of the ledger."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from apx.errors import ApxError
from apx.notices.channels import transport_for
from apx.notices.channels.transport import SendError, Transport, Trouble
from apx.notices.formatted import Formatted
from apx.system.secrets import Mask
from apx.system.text import one_line, visible
from apx.workspace import Workspace

STOPPED = "apx stopped while it was being sent"


@dataclass
class Attempt:
    """The progress of a send. It is kept accurate throughout, so it can be recorded however the send ends."""

    trouble: Trouble | None = Trouble.PASSING
    """None once every part has gone."""
    reason: str | None = None
    """None if apx itself stopped it between two parts."""
    retry_after: float | None = None
    parts_sent: int = 0
    rest: deque[Formatted] = field(default_factory=deque)
    caution: str | None = None


class Sender:
    """Sends messages to one channel, keeping to its rate limit."""

    def __init__(self, workspace: Workspace, channel: str) -> None:
        self._workspace = workspace
        self._channel = channel
        self._next_send_at = 0.0

    async def send(self, pieces: Callable[[], Iterable[Formatted]], attempt: Attempt) -> None:
        """Send every part of a message. An error is recorded in `attempt`, not raised."""
        mask = Mask([])
        try:
            mask = self._workspace.mask()
            section = self._workspace.config.channels[self._channel]
            # Loading a library or laying out a long backlog would hold up the runs.
            transport = await asyncio.to_thread(transport_for, section, self._workspace.secrets)
            attempt.rest = await asyncio.to_thread(_split_into_parts, transport, pieces)
            while attempt.rest:
                await self._send_part(transport, attempt)
            attempt.trouble, attempt.caution = None, transport.caution
        except Exception as error:
            if isinstance(error, SendError):
                attempt.trouble, attempt.retry_after = error.trouble, error.retry_after
            attempt.reason = _describe_error(error, mask)

    async def _send_part(self, transport: Transport, attempt: Attempt) -> None:
        clock = asyncio.get_running_loop().time
        await asyncio.sleep(self._next_send_at - clock())
        attempt.trouble, attempt.reason = Trouble.UNSURE, STOPPED
        try:
            await transport.send(attempt.rest[0])
        except SendError as error:
            if error.trouble != Trouble.FORMATTING:
                raise
            rejected = attempt.rest.popleft()
            plain_parts = list(transport.split(rejected.plain()))
            attempt.rest.extendleft(reversed(plain_parts))
        else:
            attempt.rest.popleft()
            attempt.parts_sent += 1
        finally:
            self._next_send_at = clock() + transport.pace
        attempt.trouble, attempt.reason = Trouble.PASSING, None


async def send_directly(workspace: Workspace, channel: str, text: str) -> Attempt:
    """Send a text to a channel, bypassing the ledger and the budget."""
    attempt = Attempt()
    message = Formatted(workspace.mask()(text), subject="apx")
    await Sender(workspace, channel).send(lambda: [message], attempt)
    return attempt


def _split_into_parts(transport: Transport, pieces: Callable[[], Iterable[Formatted]]) -> deque[Formatted]:
    return deque(part for piece in pieces() for part in transport.split(piece))


def _describe_error(error: Exception, mask: Mask) -> str:
    is_expected = isinstance(error, ApxError | OSError)
    message = str(error) if is_expected else f"This is a bug in apx: {error!r}"
    return visible(one_line(mask(message), 300))
