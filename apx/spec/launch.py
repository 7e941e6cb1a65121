"""An MCP server that is ready to start, whoever declared it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class LocalLaunch:
    command: str
    args: tuple[str, ...]
    folder: str
    env: Mapping[str, str] = field(repr=False)
    """Its own variables, with secrets filled in. The commands' allow-list is added when it starts."""
    log: str | None = None
    """A file that keeps the end of its stderr."""


@dataclass(frozen=True)
class RemoteLaunch:
    url: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    transport: Literal["http", "sse"] | None = None
    """None tries streamable HTTP, then SSE."""


Launch = LocalLaunch | RemoteLaunch
