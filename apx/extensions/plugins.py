"""The plugins of the extensions that are on."""

import asyncio
import json
from typing import TYPE_CHECKING

from apx.extensions import copies, drift, troubles
from apx.ledger import extensions
from apx.ledger.extensions import Installed
from apx.ledger.projects import Project
from apx.workspace import Workspace

if TYPE_CHECKING:
    from apx.extensions.keeper import Keeper
    from apx.extensions.limits import Limits


class Plugins:
    """`apx serve` has a resident one. Any other starts a plugin only when a run wants its context."""

    def __init__(self, workspace: Workspace, *, resident: bool, limits: "Limits | None" = None) -> None:
        self._workspace = workspace
        self._resident = resident
        self._limits = limits
        self._keepers: dict[tuple[int, int], Keeper] = {}
        self._has_started = False

    async def step(self) -> float | None:
        """Start and stop plugins to match the ledger."""
        if not self._resident:
            return None
        if not self._has_started:
            self._check_all()
            self._has_started = True
        wanted = {_identity(e): e for e in extensions.turned_on(self._workspace.ledger) if e.observe is not None}
        await self._stop(self._keepers.keys() - wanted.keys())
        for extension in wanted.values():
            self._keeper(extension).wake()
        return None

    async def context(self, project: Project, *, thread: int, agent: str, text: str) -> list[tuple[str, str]]:
        """Each plugin's text for this run, after its extension's id. All of them share one deadline."""
        started = asyncio.get_running_loop().time()
        serving = extensions.serving(self._workspace.ledger, project.key)
        givers = [e for e in serving if _gives_context(e) and drift.check(self._workspace, e)]
        if not givers:
            return []
        mask = self._workspace.mask()
        about: dict[str, object] = {"thread": thread, "agent": agent, "text": mask(text), "project": project.name}
        texts = await asyncio.gather(*(self._keeper(extension).context(about, started) for extension in givers))
        return [(extension.id, mask(said)) for extension, said in zip(givers, texts, strict=True) if said]

    async def close(self) -> None:
        """A `step` that comes later starts nothing."""
        self._resident = False
        await self._stop(set(self._keepers))

    def _check_all(self) -> None:
        for extension in extensions.every(self._workspace.ledger):
            copies.sweep(self._workspace, extension.project_key, extension.id)
            troubles.clear(self._workspace, extension, "plugin")
            if extension.is_on:
                drift.check(self._workspace, extension, rehash=True)

    def _keeper(self, extension: Installed) -> "Keeper":
        from apx.extensions.keeper import Keeper
        from apx.extensions.limits import Limits

        if (identity := _identity(extension)) not in self._keepers:
            limits = self._limits or Limits()
            self._keepers[identity] = Keeper(self._workspace, extension, limits, resident=self._resident)
        return self._keepers[identity]

    async def _stop(self, identities: set[tuple[int, int]]) -> None:
        await asyncio.gather(*[self._keepers.pop(identity).close() for identity in identities])


def _identity(extension: Installed) -> tuple[int, int]:
    return extension.key, extension.generation


def _gives_context(extension: Installed) -> bool:
    return bool(json.loads(extension.manifest).get("plugin", {}).get("context"))
