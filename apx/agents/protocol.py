"""What apx asks of its worker, and what comes back. Both ends are apx's own, so the values travel pickled."""

import asyncio
import pickle
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from apx.errors import ApxError
from apx.spec.launch import Launch
from apx.system.secrets import Mask

# The variable that marks a run's local servers. The run's own mark will not do: `pre` may detach a process on purpose.
VISIT = "APX_VISIT"

Answer = TypeVar("Answer")


class PassingError(ApxError):
    """A rate limit, a server error or a lost connection: the same request may work later."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class WorkerLostError(ApxError):
    """The worker has died, and with it whatever the run had there."""


@dataclass(frozen=True)
class Endpoint:
    """A model, ready to be called."""

    label: str
    """Its name in the config."""
    provider: str
    name: str
    base_url: str = field(repr=False)
    key: str = field(repr=False)
    timeout: float | None = None
    max_output: int | None = None


@dataclass(frozen=True)
class Offer:
    """A tool as a model is told of it."""

    name: str
    description: str
    parameters: Mapping[str, Any]


@dataclass(frozen=True)
class Call:
    id: str
    tool: str
    arguments: str
    """As the model wrote them, which should be JSON."""


@dataclass(frozen=True)
class Reply:
    text: str
    calls: tuple[Call, ...]
    cut_off: str | None
    """What stopped it before its end."""
    tokens: int
    cost: float | None
    original: bytes
    """The response in the model library's terms, which only the worker opens."""


@dataclass(frozen=True)
class Turn:
    reply: Reply
    results: tuple[str, ...]
    """One for each of its calls."""


class Request(Generic[Answer]):
    """Its parameter is the type of the worker's answer."""


@dataclass(frozen=True)
class Prepare(Request[None]):
    """Load a provider's library now, while other things are starting."""

    provider: str


@dataclass(frozen=True)
class Ask(Request[Reply]):
    endpoint: Endpoint
    instructions: str
    prompt: str
    tools: tuple[Offer, ...] = ()
    turns: tuple[Turn, ...] = ()


@dataclass(frozen=True)
class Connect(Request[list[Offer]]):
    visit: str
    """Names the servers of one run, which end together."""
    server: str
    launch: Launch
    timeout: float
    mask: Mask = field(repr=False)
    """For what the server writes on stderr."""


@dataclass(frozen=True)
class Use(Request[str]):
    visit: str
    server: str
    tool: str
    arguments: Mapping[str, Any]
    timeout: float


@dataclass(frozen=True)
class Leave(Request[None]):
    visit: str


@dataclass(frozen=True)
class Page:
    text: str = ""
    moved_to: str | None = None


@dataclass(frozen=True)
class Fetch(Request[Page]):
    """One GET. A redirect is not followed, because the asker must judge where it leads."""

    url: str


def send(writer: asyncio.StreamWriter, number: int, value: object) -> None:
    """To the worker, a request, or None to cancel the one with that number. From it, an answer or an ApxError."""
    data = pickle.dumps((number, value))
    writer.write(len(data).to_bytes(4) + data)


async def receive(reader: asyncio.StreamReader) -> tuple[int, Any] | None:
    """None once the other end has gone."""
    try:
        size = int.from_bytes(await reader.readexactly(4))
        message: tuple[int, Any] = pickle.loads(await reader.readexactly(size))
    except (asyncio.IncompleteReadError, ConnectionError):
        return None
    return message
