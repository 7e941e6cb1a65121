"""What the trials of one command share: a workspace that records only usage, and one worker."""

import contextlib
import os
import tempfile
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from pathlib import Path

from apx.runs.outcome import CANCELLED
from apx.runs.runner import Runner
from apx.system.home import Home
from apx.workspace import Workspace


@dataclass(frozen=True)
class _ScratchHome(Home):
    """A home with the owner's config and secrets, whose other state is in a temporary folder."""

    scratch: Path

    @property
    def state(self) -> Path:
        return self.scratch

    @property
    def secrets_folder(self) -> Path:
        return Home(self.root).secrets_folder


@contextlib.contextmanager
def open_workspace() -> Iterator[Workspace]:
    """Open the workspace for trials. On a machine that has no ledger, as in CI, none is left behind."""
    home = Home.locate()
    with contextlib.ExitStack() as stack:
        if not home.ledger_file.exists():
            home = _ScratchHome(home.root, Path(stack.enter_context(tempfile.TemporaryDirectory())))
        yield stack.enter_context(contextlib.closing(Workspace(home, usage_only=True)))


@contextlib.asynccontextmanager
async def open_runner(workspace: Workspace) -> AsyncIterator[Runner]:
    assert workspace.usage_only
    runner = Runner(workspace, f"trial-{os.urandom(4).hex()}")
    try:
        yield runner
    finally:
        await runner.close(CANCELLED)
