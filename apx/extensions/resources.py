"""The skills and servers that extensions give to a run."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from apx.extensions import integrity
from apx.extensions.paths import ExtensionPaths
from apx.ledger import extensions
from apx.ledger.extensions import InstalledExtension
from apx.ledger.projects import Project
from apx.spec.launch import Launch, LocalLaunch, RemoteLaunch, ServerAccess
from apx.workspace import Workspace


@dataclass(frozen=True)
class ExtensionResources:
    id: str
    skills: Path | None
    """The folder that holds one folder for each skill."""
    servers: dict[str, Launch]


def for_run(workspace: Workspace, project: Project) -> list[ExtensionResources]:
    """Return the skills and servers of the extensions that are on and serve this project.

    An extension whose copy has changed is turned off and left out.
    """
    serving = extensions.enabled_for_project(workspace.ledger, project.key)
    return [_resources_of(workspace, extension) for extension in serving if integrity.check(workspace, extension)]


def _resources_of(workspace: Workspace, extension: InstalledExtension) -> ExtensionResources:
    # The manifest was validated at install, and building its model again would take as long as the integrity check.
    manifest = json.loads(extension.manifest)
    paths = ExtensionPaths.of(workspace, extension)
    paths.create()
    copy = paths.copies / extension.copy
    servers = {name: _launch(extension, name, server, paths, copy) for name, server in manifest.get("mcp", {}).items()}
    skills = None
    if "skills" in manifest:
        skills = copy / manifest["skills"]
    return ExtensionResources(extension.id, skills, servers)


def _launch(
    extension: InstalledExtension, name: str, server: dict[str, Any], paths: ExtensionPaths, copy: Path
) -> Launch:
    resolve = paths.secrets.resolve
    if "url" in server:
        return RemoteLaunch(
            resolve(server["url"]), {key: resolve(text) for key, text in server.get("headers", {}).items()}
        )
    command = server["command"]
    if "/" in command:
        command = str(copy / command)
    env = {key: resolve(text) for key, text in server.get("env", {}).items()}
    access = ServerAccess(
        reads_project=server.get("project", False),
        extension=extension.address,
        home=str(paths.homes / name),
        own=(str(paths.data),),
    )
    return LocalLaunch(
        command=command,
        args=tuple(map(resolve, server.get("args", ()))),
        folder=str(copy),
        # Bytecode written into the copy would count as a change to it.
        env=env | {"APX_DATA_DIR": str(paths.data), "PYTHONDONTWRITEBYTECODE": "1"},
        access=None if extension.unsandboxed else access,
        log=str(paths.logs / f"server-{name}.log"),
    )
