"""The state that the daemon shares with the panel."""

from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Event

from apx.spec.config import Config
from apx.system.home import Home
from apx.workspace import Workspace


@dataclass(frozen=True)
class PanelState:
    home: Home
    host: str
    """The IP address that the panel listens on."""
    config: Callable[[], Config]
    closing: Event = field(default_factory=Event)

    def workspace(self) -> Workspace:
        """Make a new workspace with the current config. Run blocking work on it in a thread."""
        workspace = Workspace(self.home)
        workspace.config = self.config()
        return workspace
