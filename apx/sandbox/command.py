"""A command that starts a sandboxed child, whichever sandbox made it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from apx.errors import ApxError


class SandboxError(ApxError):
    """No sandbox can be had on this machine, so the code that needs one must not start."""


@dataclass(frozen=True)
class SandboxedCommand:
    argv: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    descriptors: tuple[int, ...] = ()
    """Open files that the sandbox reads its rules from."""
    folder: str = "/"

    @property
    def spawn_options(self) -> dict[str, Any]:
        """Return the keywords with which `subprocess` or `asyncio` must start `argv`."""
        return {"env": self.env, "cwd": self.folder, "pass_fds": self.descriptors, "start_new_session": True}
