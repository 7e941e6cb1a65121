"""What every type of channel provides, and the ways in which a send can go wrong."""

from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple, Protocol

from apx.errors import ApxError
from apx.notices.format.parts import File
from apx.notices.format.rich_text import RichText


class Failure(Enum):
    """The ways in which a send can fail."""

    TRANSIENT = auto()
    """It did not arrive, and a later try may work."""
    PERMANENT = auto()
    """It did not arrive, and never will as things stand."""
    UNKNOWN = auto()
    """It may have arrived."""
    FORMATTING = auto()
    """It did not arrive, but may as plain text."""

    @staticmethod
    def from_status(status: int) -> "Failure":
        """Classify the HTTP status of a response in which the service did not confirm success."""
        if status < 300 or status == 504:
            return Failure.UNKNOWN
        if status in (408, 429) or status >= 500:
            return Failure.TRANSIENT
        return Failure.PERMANENT


class SendError(ApxError):
    def __init__(self, failure: Failure, reason: str, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.failure = failure
        self.retry_after = retry_after


class Receipt(NamedTuple):
    """What a service says of a part that it has taken."""

    message_id: str | None = None
    """The service's own id for the message, if it gives one."""
    doubt: str | None = None
    """Why it may not reach everyone, although the service took it."""


class Transport(Protocol):
    """Sends to one type of channel. It is built from its section of the config, with the secrets filled in."""

    pace: float
    """The least time between two sends."""
    caution: str | None
    """A warning for the owner about a channel that does work."""

    @property
    def max_file_size(self) -> int:
        """The size in bytes of the largest file that the channel takes, or 0 if it takes none. This may block."""

    def split(self, message: RichText) -> Iterable[RichText]:
        """Split a message into parts that the service accepts. One that already fits is returned as it is."""

    async def send(self, part: RichText) -> Receipt:
        """Send one part. Raises SendError if it fails."""

    async def send_file(self, file: File) -> Receipt:
        """Send a file of at most `max_file_size`. Raises SendError if it fails."""

    async def check(self) -> None:
        """Check the credential as far as that is free and sends no message. Raises SendError if it fails."""
