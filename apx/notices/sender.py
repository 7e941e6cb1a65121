"""Sending one message, part by part. It knows nothing of the ledger."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from apx.errors import ApxError
from apx.notices.channels import transport_for
from apx.notices.channels.transport import Failure, Receipt, SendError, Transport
from apx.notices.format.parts import File, Part, notices_in
from apx.notices.format.rich_text import RichText, enclose
from apx.notices.layout import Layout
from apx.system.secrets import Redactor
from apx.system.text import escape_controls, one_line
from apx.workspace import Workspace

STOPPED_REASON = "apx stopped while it was being sent"


@dataclass
class Attempt:
    """The progress of a send. It is kept accurate throughout, so it can be recorded however the send ends."""

    failure: Failure | None = Failure.TRANSIENT
    """None once every part has gone."""
    reason: str | None = None
    """None if apx itself stopped it between two parts."""
    retry_after: float | None = None
    parts_sent: int = 0
    rest: deque[Part] = field(default_factory=deque)
    receipts: list[Receipt] = field(default_factory=list)
    """What the service said of each part that it took."""
    notices_by_message: dict[str, Sequence[int]] = field(default_factory=dict)
    """The ids of the notices in each part that went, by the service's id for it, until they are recorded."""
    note: str | None = None
    """What was left out of a message that went."""
    caution: str | None = None

    @property
    def doubt(self) -> str | None:
        """Why a message that the service took may not arrive."""
        return next((receipt.doubt for receipt in self.receipts if receipt.doubt), None)


class Sender:
    """Sends messages to one channel, keeping to its rate limit."""

    def __init__(self, workspace: Workspace, channel: str) -> None:
        self._workspace = workspace
        self._channel = channel
        self._next_send_at = 0.0

    async def send(
        self,
        lay_out: Callable[[Transport], Layout],
        attempt: Attempt,
        *,
        on_progress: Callable[[], None] = lambda: None,
        must_give_way: Callable[[], bool] = lambda: False,
    ) -> None:
        """Send every part of a message. An error is recorded in `attempt`, not raised.

        `on_progress` is called between two parts. `must_give_way` is asked between two notices, and leaves the rest
        for later.
        """
        redact = Redactor([])
        try:
            redact = self._workspace.redactor()
            section = self._workspace.config.channels[self._channel]
            # Loading a library or laying out a long backlog would hold up the runs.
            transport = await asyncio.to_thread(transport_for, section, self._workspace.secrets)
            layout = await asyncio.to_thread(lay_out, transport)
            attempt.rest, attempt.note = deque(layout.parts), layout.note
            while attempt.rest:
                previous = attempt.rest[0]
                await self._send_part(transport, attempt)
                if not attempt.rest or not attempt.parts_sent:
                    continue
                on_progress()
                await self._keep_pace()
                if notices_in(attempt.rest[0]) != notices_in(previous) and must_give_way():
                    return
            attempt.failure, attempt.caution = None, transport.caution
        except Exception as error:
            if isinstance(error, SendError):
                attempt.failure, attempt.retry_after = error.failure, error.retry_after
            attempt.reason = _describe_error(error, redact)

    async def _keep_pace(self) -> None:
        await asyncio.sleep(self._next_send_at - asyncio.get_running_loop().time())

    async def _send_part(self, transport: Transport, attempt: Attempt) -> None:
        await self._keep_pace()
        attempt.failure, attempt.reason = Failure.UNKNOWN, STOPPED_REASON
        part = attempt.rest[0]
        try:
            if isinstance(part, File):
                receipt = await transport.send_file(part)
            else:
                receipt = await transport.send(part)
        except SendError as error:
            if isinstance(part, File) and error.failure == Failure.PERMANENT:
                # The text has arrived, and would come again with every retry of a file that is never taken.
                attempt.rest.popleft()
                attempt.note = f"{part.name} was refused: {_describe_error(error, self._workspace.redactor())}"
            elif isinstance(part, RichText) and error.failure == Failure.FORMATTING:
                attempt.rest.popleft()
                attempt.rest.extendleft(reversed(enclose(transport.split(part.plain()), part.envelope)))
            else:
                raise
        else:
            attempt.rest.popleft()
            attempt.parts_sent += 1
            attempt.receipts.append(receipt)
            if receipt.message_id:
                attempt.notices_by_message[receipt.message_id] = notices_in(part)
        finally:
            self._next_send_at = asyncio.get_running_loop().time() + transport.pace
        attempt.failure, attempt.reason = Failure.TRANSIENT, None


async def send_directly(workspace: Workspace, channel: str, text: str) -> Attempt:
    """Send a text to a channel, bypassing the ledger and the budget."""
    attempt = Attempt()
    message = RichText(workspace.redactor()(text), subject="apx")
    await Sender(workspace, channel).send(lambda transport: Layout(list(transport.split(message))), attempt)
    return attempt


def _describe_error(error: Exception, redact: Redactor) -> str:
    is_expected = isinstance(error, ApxError | OSError)
    message = str(error) if is_expected else f"This is a bug in apx: {error!r}"
    return escape_controls(one_line(redact(message), 300))
