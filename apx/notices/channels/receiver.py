"""What a type of channel provides to hear the owner. Its module then has `receivers`, and its section `replies`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from apx.errors import ApxError
from apx.notices.format.rich_text import ChatButton


@dataclass(frozen=True)
class Message:
    """Something that the owner wrote."""

    id: str
    """The same each time that the service delivers this update, and unlike that of any other."""
    channel: str
    sent: float
    text: str
    """The owner's own words only."""
    quoted: str = ""
    """What was forwarded or quoted."""
    reply_to: str | None = None
    """The service's id of the message from apx that this answers."""
    reply_to_text: str = ""
    unreadable: str | None = None
    """What it holds in place of text, such as `a photo`."""
    problem: str = ""
    """What to tell the owner, if this is the service's news that the chat can no longer be heard."""


@dataclass(frozen=True)
class Tap:
    """A press of a button by the owner."""

    id: str
    channel: str
    data: str
    """What the client says that the button held. It can be anything."""
    handle: object = None
    """Whatever the receiver needs to acknowledge it."""
    message_id: str = ""
    """The service's id for the message that has the button."""


Update = Message | Tap


class ReceiveError(ApxError):
    def __init__(
        self, reason: str, *, needs_owner: bool, comes_and_goes: bool = False, retry_after: float | None = None
    ) -> None:
        super().__init__(reason)
        self.needs_owner = needs_owner
        """Whether it will last until the owner mends something."""
        self.comes_and_goes = comes_and_goes
        """Whether a later success may be luck."""
        self.retry_after = retry_after


class Receiver(Protocol):
    """Reads one account of a service, which several channels may share."""

    channels: Sequence[str]
    retention: float
    """For how many seconds the service keeps an update that apx has not read."""

    async def receive(self, *, wait: bool) -> list[Update]:
        """Return the updates from the owner, and from no one else. With `wait`, wait a while. Raises ReceiveError.

        The service must offer them again, to this process or the next, until `confirm` has been called.
        """

    def confirm(self) -> bool:
        """Note that the updates last returned are in the ledger. Return whether it takes a `receive` to say so."""

    async def acknowledge(self, tap: Tap, text: str, buttons: Sequence[ChatButton] | None) -> bool:
        """Show the outcome of a tap, and replace its message's buttons. Return False if it was too late to show."""

    async def publish_commands(self, commands: Mapping[str, str]) -> None:
        """Put the chat's commands, with their descriptions, in the service's menu."""
