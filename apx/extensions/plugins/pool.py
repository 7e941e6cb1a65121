"""The plugins of the extensions that are on."""

import asyncio
import json
from typing import TYPE_CHECKING

from apx.extensions import alerts, copies, integrity
from apx.ledger import extensions
from apx.ledger.extensions import InstalledExtension
from apx.ledger.projects import Project
from apx.workspace import Workspace

if TYPE_CHECKING:
    from apx.extensions.plugins.limits import PluginLimits
    from apx.extensions.plugins.supervisor import PluginSupervisor


class PluginPool:
    """The running plugins. A resident pool (`apx serve`) keeps them up; any other starts one only for its context."""

    def __init__(self, workspace: Workspace, *, resident: bool, limits: "PluginLimits | None" = None) -> None:
        self._workspace = workspace
        self._resident = resident
        self._limits = limits
        self._supervisors: dict[tuple[int, int], PluginSupervisor] = {}
        self._has_started = False

    async def step(self) -> float | None:
        """Start and stop plugins to match the ledger."""
        if not self._resident:
            return None
        if not self._has_started:
            self._check_all()
            self._has_started = True
        turned_on = extensions.list_enabled(self._workspace.ledger)
        wanted = {_identity(extension): extension for extension in turned_on if extension.observe is not None}
        await self._stop(self._supervisors.keys() - wanted.keys())
        for extension in wanted.values():
            self._supervisor_for(extension).wake()
        return None

    async def context(self, project: Project, *, thread: int, agent: str, text: str) -> list[tuple[str, str]]:
        """Return each plugin's context for this run, as (extension id, text). All plugins share one deadline."""
        started = asyncio.get_running_loop().time()
        serving = extensions.enabled_for_project(self._workspace.ledger, project.key)
        providers = [
            extension
            for extension in serving
            if _gives_context(extension) and integrity.check(self._workspace, extension)
        ]
        if not providers:
            return []
        redact = self._workspace.redactor()
        about: dict[str, object] = {"thread": thread, "agent": agent, "text": redact(text), "project": project.name}
        answers = await asyncio.gather(
            *(self._supervisor_for(extension).context(about, started) for extension in providers)
        )
        return [(extension.id, redact(answer)) for extension, answer in zip(providers, answers, strict=True) if answer]

    async def close(self) -> None:
        """Stop every plugin. A later `step` starts nothing."""
        self._resident = False
        await self._stop(set(self._supervisors))

    def _check_all(self) -> None:
        for extension in extensions.list_all(self._workspace.ledger):
            copies.prune(self._workspace, extension.project_key, extension.id)
            alerts.clear_problems(self._workspace, extension, "plugin")
            if extension.is_on:
                integrity.check(self._workspace, extension, rehash=True)

    def _supervisor_for(self, extension: InstalledExtension) -> "PluginSupervisor":
        from apx.extensions.plugins.limits import PluginLimits
        from apx.extensions.plugins.supervisor import PluginSupervisor

        identity = _identity(extension)
        if identity not in self._supervisors:
            limits = self._limits or PluginLimits()
            self._supervisors[identity] = PluginSupervisor(self._workspace, extension, limits, resident=self._resident)
        return self._supervisors[identity]

    async def _stop(self, identities: set[tuple[int, int]]) -> None:
        await asyncio.gather(*[self._supervisors.pop(identity).close() for identity in identities])


def _identity(extension: InstalledExtension) -> tuple[int, int]:
    return extension.key, extension.generation


def _gives_context(extension: InstalledExtension) -> bool:
    return bool(json.loads(extension.manifest).get("plugin", {}).get("context"))
