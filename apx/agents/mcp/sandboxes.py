"""The sandboxes of one run's local servers, and what is left to do when they have gone."""

import os
from dataclasses import dataclass
from pathlib import Path

from apx.agents.mcp import leftovers
from apx.agents.mcp.confinement import Confinement, server_home
from apx.agents.mcp.refusals import explain_refusal, how_to_leave
from apx.agents.permissions import read_policy, write_policy
from apx.errors import ApxError
from apx.ledger.projects import Project
from apx.sandbox.backends import Sandbox
from apx.sandbox.command import SandboxError
from apx.sandbox.self_test import verified_backend
from apx.spec.launch import LocalLaunch, ServerAccess
from apx.spec.routine import Tools
from apx.workspace import Workspace


@dataclass(frozen=True)
class SandboxedServer:
    confinement: Confinement
    sandbox: Sandbox

    def explain(self, text: str, tool: str = "") -> str | None:
        return explain_refusal(self.confinement, self.sandbox.policy, text, tool)


def prepare_sandbox(
    workspace: Workspace, project: Project, tools: Tools, scratch: Path, name: str, launch: LocalLaunch
) -> SandboxedServer:
    """Work out a server's sandbox from its entry and the routine's grants. `scratch` is the run's. This blocks."""
    access = launch.access
    assert isinstance(access, ServerAccess)
    try:
        backend = verified_backend()
    except SandboxError as error:
        raise ApxError(f"{error} {how_to_leave(access.extension)}") from None
    reading = read_policy(workspace, project.folder, tools.read)
    writing = write_policy(workspace, project.folder, tools.write)
    home = server_home(workspace.home, project, name, access)
    own_scratch = scratch / os.urandom(4).hex()
    confinement = Confinement(launch, access, reading, writing, home, own_scratch / "tmp")
    try:
        writable = writing.writable_paths()
        leftovers.watch(own_scratch, writing, writable)
        policy = confinement.policy(writable)
    except OSError as error:
        raise ApxError(f"Its sandbox cannot be set up: {error.filename}: {error.strerror}.") from None
    return SandboxedServer(confinement, Sandbox(backend, policy))
