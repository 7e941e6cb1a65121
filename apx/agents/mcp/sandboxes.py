"""The sandboxes of one run's local servers, and what is left to do when they have gone."""

import asyncio
import os
import threading
from dataclasses import dataclass

from apx.agents.mcp import leftovers
from apx.agents.mcp.confinement import Confinement, server_home
from apx.agents.mcp.refusals import explain_refusal, how_to_leave
from apx.agents.mcp.renames import safe_to_write
from apx.agents.permissions import ReadPolicy, read_policy, readable_paths, write_policy
from apx.errors import ApxError
from apx.ledger.projects import Project
from apx.sandbox.backends import Sandbox
from apx.sandbox.command import SandboxError
from apx.sandbox.policy import Policy
from apx.sandbox.self_test import verified_backend
from apx.spec.launch import LocalLaunch, ServerAccess
from apx.spec.routine import Tools
from apx.system.threads import in_thread
from apx.workspace import Workspace


@dataclass(frozen=True)
class SandboxedServer:
    confinement: Confinement
    sandbox: Sandbox

    def explain(self, text: str, tool: str = "") -> str | None:
        return explain_refusal(self.confinement, self.sandbox.policy, text, tool)


class RunSandboxes:
    """Makes each server's sandbox from its entry and the routine's grants. A trial has no grants, and no run."""

    def __init__(self, workspace: Workspace, project: Project, tools: Tools | None = None, run_id: int = 0) -> None:
        self._workspace = workspace
        self._project = project
        self._tools = tools or Tools()
        self._scratch = leftovers.scratch_folder(workspace.home, run_id)
        self._readable: dict[bool, list[str]] = {}
        self._readable_lock = threading.Lock()

    async def prepare(self, name: str, launch: LocalLaunch, access: ServerAccess) -> SandboxedServer:
        try:
            backend, (confinement, policy) = await asyncio.gather(
                in_thread(verified_backend),
                self._workspace.in_thread(lambda workspace: self._confine(workspace, name, launch, access)),
            )
        except SandboxError as error:
            raise ApxError(f"{error} {how_to_leave(access.extension)}") from None
        except OSError as error:
            raise ApxError(f"Its sandbox cannot be set up: {error}.") from None
        return SandboxedServer(confinement, Sandbox(backend, policy))

    async def clean_up(self) -> None:
        """Clean up after the servers, which must have gone."""
        if self._scratch.exists():
            await self._workspace.in_thread(lambda workspace: leftovers.clean_up(workspace, self._scratch))

    def _confine(
        self, workspace: Workspace, name: str, launch: LocalLaunch, access: ServerAccess
    ) -> tuple[Confinement, Policy]:
        reading = read_policy(workspace, self._project.folder, self._tools.read)
        writing = write_policy(workspace, self._project.folder, self._tools.write)
        home = server_home(workspace.home, self._project, name, access)
        scratch = self._scratch / os.urandom(4).hex()
        confinement = Confinement(launch, access, reading, writing, home, scratch / "tmp")
        writable = safe_to_write(reading, writing.writable_paths(), access.reads_project)
        leftovers.watch(scratch, writing, writable)
        return confinement, confinement.policy(self._readable_in_project(reading, access), writable)

    def _readable_in_project(self, reading: ReadPolicy, access: ServerAccess) -> list[str]:
        """List what a server may read of the project. A run's servers start together, so they share one walk."""
        if not access.reads_project:
            return []
        dependencies = not access.extension
        with self._readable_lock:
            if dependencies not in self._readable:
                self._readable[dependencies] = readable_paths(reading, dependencies=dependencies)
            return self._readable[dependencies]
