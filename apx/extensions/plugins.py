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
    """The running plugins. A resident pool (`apx serve`) keeps them up; any other starts one only for its context."""

    def __init__(self, workspace: Workspace, *, resident: bool, limits: "Limits | None" = None) -> None:
        self._workspace = workspace
        self._resident = resident
        self._limits = limits
        self._supervisors: dict[tuple[int, int], Keeper] = {}
        self._has_started = False

    async def step(self) -> float | None:
        """Start and stop plugins to match the ledger."""
        if not self._resident:
            return None
        if not self._has_started:
            self._check_all()
            self._has_started = True
        turned_on = extensions.turned_on(self._workspace.ledger)
        wanted = {_identity(extension): extension for extension in turned_on if extension.observe is not None}
        await self._stop(self._supervisors.keys() - wanted.keys())
        for extension in wanted.values():
            self._supervisor_for(extension).wake()
        return None

    async def context(self, project: Project, *, thread: int, agent: str, text: str) -> list[tuple[str, str]]:
        """Return each plugin's context for this run, as (extension id, text). All plugins share one deadline."""
        started = asyncio.get_running_loop().time()
        serving = extensions.serving(self._workspace.ledger, project.key)
        providers = [
            extension for extension in serving if _gives_context(extension) and drift.check(self._workspace, extension)
        ]
        if not providers:
            return []
        mask = self._workspace.mask()
        about: dict[str, object] = {"thread": thread, "agent": agent, "text": mask(text), "project": project.name}
        answers = await asyncio.gather(
            *(self._supervisor_for(extension).context(about, started) for extension in providers)
        )
        return [(extension.id, mask(answer)) for extension, answer in zip(providers, answers, strict=True) if answer]

    async def close(self) -> None:
        """Stop every plugin. A later `step` starts nothing."""
        self._resident = False
        await self._stop(set(self._supervisors))

    def _check_all(self) -> None:
        for extension in extensions.every(self._workspace.ledger):
            copies.sweep(self._workspace, extension.project_key, extension.id)
            troubles.clear(self._workspace, extension, "plugin")
            if extension.is_on:
                drift.check(self._workspace, extension, rehash=True)

    def _supervisor_for(self, extension: Installed) -> "Keeper":
        from apx.extensions.keeper import Keeper
        from apx.extensions.limits import Limits

        identity = _identity(extension)
        if identity not in self._supervisors:
            limits = self._limits or Limits()
            self._supervisors[identity] = Keeper(self._workspace, extension, limits, resident=self._resident)
        return self._supervisors[identity]

    async def _stop(self, identities: set[tuple[int, int]]) -> None:
        await asyncio.gather(*[self._supervisors.pop(identity).close() for identity in identities])


def _identity(extension: Installed) -> tuple[int, int]:
    return extension.key, extension.generation


def _gives_context(extension: Installed) -> bool:
    return bool(json.loads(extension.manifest).get("plugin", {}).get("context"))
