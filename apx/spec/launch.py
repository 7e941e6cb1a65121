"""An MCP server that is ready to start, whoever declared it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from apx.system.sign_ins import SignIn


@dataclass(frozen=True)
class ServerAccess:
    """What a server's entry or manifest says about its sandbox. Paths are absolute."""

    reads_project: bool = True
    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    extension: str | None = None
    """The address of the extension that brings the server."""
    home: str | None = None
    """Its HOME, if that is not kept with those of the project's servers."""
    own: tuple[str, ...] = ()
    """More folders that are the server's own."""


@dataclass(frozen=True)
class LocalLaunch:
    command: str
    args: tuple[str, ...]
    folder: str
    env: Mapping[str, str] = field(repr=False)
    """The server's own variables, with secrets filled in. The commands' allow-list is added when it starts."""
    access: ServerAccess | None
    """None if the owner runs the server without the sandbox."""
    log: str | None = None
    """The path of a file that keeps the end of the server's stderr."""


@dataclass(frozen=True)
class RemoteLaunch:
    url: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    transport: Literal["http", "sse"] | None = None
    """With None, the client tries streamable HTTP and then SSE."""
    sign_in: "SignIn | None" = None
    """Where its OAuth tokens are, once the owner has run `login_command`."""
    login_command: str = ""


Launch = LocalLaunch | RemoteLaunch
