"""Sending one message, part by part. It knows nothing of the ledger."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from apx.errors import ApxError
from apx.notices.channels import transport_for
from apx.notices.channels.transport import SendError, Transport, Trouble
from apx.notices.formatted import Formatted
from apx.spec.channels import Channel
from apx.system.secrets import Mask, Secrets
from apx.system.text import one_line
from apx.workspace import Workspace


@dataclass
class Attempt:
    """How far a send has come. It is true at every moment, so it can be recorded however the send ends."""

    trouble: Trouble | None = Trouble.PASSING
    """None once every part has gone."""
    reason: str | None = None
    """None if apx itself stopped it between two parts."""
    retry_after: float | None = None
    parts_sent: int = 0
    rest: deque[Formatted] = field(default_factory=deque)
    caution: str | None = None


class Sender:
    """Sends to one channel, at its pace."""

    def __init__(self) -> None:
        self._next_turn = 0.0

    async def send(
        self,
        section: Channel,
        secrets: Secrets,
        mask: Mask,
        pieces: Callable[[], Iterable[Formatted]],
        attempt: Attempt,
    ) -> None:
        """Whatever goes wrong is left in `attempt`."""

        def prepare() -> tuple[Transport, deque[Formatted]]:
            transport = transport_for(section, secrets)
            return transport, deque(part for piece in pieces() for part in transport.split(piece))

        try:
            # Loading a library or laying out a long backlog would hold up the runs.
            transport, attempt.rest = await asyncio.to_thread(prepare)
            while attempt.rest:
                await self._send_part(transport, attempt)
            attempt.trouble, attempt.caution = None, transport.caution
        except SendError as error:
            attempt.trouble, attempt.retry_after = error.trouble, error.retry_after
            attempt.reason = one_line(mask(str(error)), 300)
        except Exception as error:
            attempt.reason = one_line(mask(str(error) if isinstance(error, ApxError | OSError) else repr(error)), 300)

    async def _send_part(self, transport: Transport, attempt: Attempt) -> None:
        clock = asyncio.get_running_loop().time
        await asyncio.sleep(self._next_turn - clock())
        attempt.trouble, attempt.reason = Trouble.UNSURE, "apx stopped while it was being sent"
        try:
            await transport.send(attempt.rest[0])
        except SendError as error:
            if error.trouble != Trouble.FORMATTING:
                raise
            attempt.rest.extendleft(reversed(list(transport.split(attempt.rest.popleft().plain()))))
        else:
            attempt.rest.popleft()
            attempt.parts_sent += 1
        finally:
            self._next_turn = clock() + transport.pace
        attempt.trouble, attempt.reason = Trouble.PASSING, None


async def send_directly(workspace: Workspace, channel: str, text: str) -> Attempt:
    attempt, mask = Attempt(), workspace.mask()
    message = Formatted(mask(text), subject="apx")
    await Sender().send(workspace.config.channels[channel], workspace.secrets, mask, lambda: [message], attempt)
    return attempt
