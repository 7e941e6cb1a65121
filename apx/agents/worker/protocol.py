"""The requests that apx sends its worker, and the responses. Both ends are apx's own, so values are pickled."""

import asyncio
import pickle
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from apx.errors import ApxError
from apx.spec.launch import Launch, RemoteLaunch
from apx.spec.providers import Effort
from apx.system.secrets import Redactor
from apx.system.sign_ins import SignIn

if TYPE_CHECKING:
    from apx.sandbox.backends import Sandbox

# The variable that tags a run's local servers. The run's own tag will not do: `pre` may detach a process on purpose.
SESSION_TAG = "APX_MCP_SESSION"

SIGN_IN_FIX = "Sign in with `apx setup --sign-in`."
CONTEXT_FIX = "Start Ollama with OLLAMA_CONTEXT_LENGTH=32768, or more."

# For an estimate, where no server has counted.
CHARS_PER_TOKEN = 4

ResponseT = TypeVar("ResponseT")


class TransientError(ApxError):
    """A rate limit, a server error or a lost connection: the same request may work later."""

    def __init__(self, message: str, retry_after: float | None = None, discarded: "Reply | None" = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.discarded = discarded
        """A reply that came and cannot be used. Its tokens are spent all the same."""


class WorkerLostError(ApxError):
    """The worker has died, and with it whatever the run had there."""


@dataclass(frozen=True)
class Endpoint:
    """A model, ready to be called."""

    label: str
    """The model's name in the config."""
    provider: str
    name: str
    base_url: str = field(repr=False)
    key: str = field(repr=False)
    timeout: float | None = None
    max_output: int | None = None
    effort: Effort | None = None
    program: str | None = None
    """The path of Claude Code, for `claude-code`."""
    sign_in: SignIn | None = None
    """Where the tokens are, for `chatgpt`."""


@dataclass(frozen=True)
class ToolDefinition:
    """A tool's name, description and JSON schema, as they are sent to a model."""

    name: str
    description: str
    parameters: Mapping[str, Any]


@dataclass(frozen=True)
class ToolCall:
    """A model's request to run a tool."""

    id: str
    tool: str
    arguments: str
    """The arguments as the model wrote them, which should be JSON."""


@dataclass(frozen=True)
class Reply:
    """A model's response to one request."""

    text: str
    calls: tuple[ToolCall, ...]
    cut_off: str | None
    """What cut the reply short, if anything did."""
    tokens: int
    cost: float | None
    original: bytes
    """The model library's own response, pickled. Only the worker unpickles it."""
    context_size: int | None = None
    """How many tokens the server has room for, if it tells."""


@dataclass(frozen=True)
class Turn:
    """An earlier reply, with the results of its tool calls."""

    reply: Reply
    results: tuple[str, ...]
    """There is one result for each of the reply's calls."""
    follow_up: str = ""
    """What apx or the owner said to a reply that made no calls."""

    @classmethod
    def of_chat(cls, answer: str, follow_up: str) -> "Turn":
        """Make a turn from an earlier run's answer and what was said to it."""
        return cls(Reply(answer, (), None, 0, None, b""), (), follow_up)


class Request(Generic[ResponseT]):
    """A request to the worker. The type parameter is the type of the response."""


@dataclass(frozen=True)
class PreloadModel(Request[None]):
    """Load all that a request to a model needs, ahead of the request. Nothing is sent to the model."""

    endpoint: Endpoint


@dataclass(frozen=True)
class ModelRequest(Request[Reply]):
    """Get one reply from a model."""

    endpoint: Endpoint
    instructions: str
    prompt: str
    tools: tuple[ToolDefinition, ...] = ()
    turns: tuple[Turn, ...] = ()


@dataclass(frozen=True)
class PendingSignIn:
    """The address at which the owner signs in, and the `state` that the redirect from there carries."""

    url: str
    state: str


@dataclass(frozen=True)
class BeginSignIn(Request[PendingSignIn]):
    """Begin a sign-in to ChatGPT, which ends with a redirect to this port on loopback."""

    sign_in: SignIn
    port: int


@dataclass(frozen=True)
class FinishSignIn(Request[None]):
    """Exchange the code in a redirect's query for tokens, and store them."""

    sign_in: SignIn
    query: Mapping[str, str] = field(repr=False)


@dataclass(frozen=True)
class BeginServerSignIn(Request[PendingSignIn]):
    """Begin a sign-in to an MCP server, which ends with a redirect to this port on loopback."""

    launch: RemoteLaunch
    port: int


@dataclass(frozen=True)
class FinishServerSignIn(Request[None]):
    """Exchange the code in a redirect's address for an MCP server's tokens, and store them."""

    launch: RemoteLaunch
    address: str = field(repr=False)


@dataclass(frozen=True)
class Connect(Request[list[ToolDefinition]]):
    """Start or connect to an MCP server, and list its tools."""

    session_id: str
    """The id shared by the servers of one run, which are closed together."""
    server: str
    launch: Launch
    timeout: float
    redactor: Redactor = field(repr=False)
    """Redacts what the server writes on stderr."""
    sandbox: "Sandbox | None" = field(default=None, repr=False)


@dataclass(frozen=True)
class CallTool(Request[str]):
    """Call a tool of a connected MCP server."""

    session_id: str
    server: str
    tool: str
    arguments: Mapping[str, Any]
    timeout: float


@dataclass(frozen=True)
class CloseSession(Request[None]):
    """Close all the MCP servers of one run."""

    session_id: str


@dataclass(frozen=True)
class FetchedPage:
    """A fetched page's text, or the address that it redirects to."""

    text: str = ""
    redirect_url: str | None = None


@dataclass(frozen=True)
class Fetch(Request[FetchedPage]):
    """Make one GET request. A redirect is not followed, because the caller must check where it leads."""

    url: str


def send(writer: asyncio.StreamWriter, request_id: int, value: object) -> None:
    """Write one message.

    apx sends a request, or None to cancel the request with that id. The worker sends a response or an ApxError.
    """
    data = pickle.dumps((request_id, value))
    writer.write(len(data).to_bytes(4) + data)


async def receive(reader: asyncio.StreamReader) -> tuple[int, Any] | None:
    """Read one message, or return None once the other end has closed."""
    try:
        size = int.from_bytes(await reader.readexactly(4))
        message: tuple[int, Any] = pickle.loads(await reader.readexactly(size))
    except (asyncio.IncompleteReadError, ConnectionError):
        return None
    return message
