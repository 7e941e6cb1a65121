"""The skills and servers that extensions give to a run."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from apx.extensions import drift
from apx.extensions.places import Places
from apx.ledger import extensions
from apx.ledger.extensions import Installed
from apx.ledger.projects import Project
from apx.spec.launch import Launch, LocalLaunch, RemoteLaunch
from apx.workspace import Workspace

if TYPE_CHECKING:
    from apx.spec.manifest import McpServer


@dataclass(frozen=True)
class Supply:
    id: str
    skills: Path | None
    """A folder of skill folders."""
    servers: dict[str, Launch]


def for_run(workspace: Workspace, project: Project) -> list[Supply]:
    """From those that are on and serve this project. One whose copy has changed is turned off instead."""
    serving = extensions.serving(workspace.ledger, project.key)
    return [_supply(workspace, extension) for extension in serving if drift.check(workspace, extension)]


def _supply(workspace: Workspace, extension: Installed) -> Supply:
    from apx.spec.manifest import Manifest

    manifest = Manifest.model_validate_json(extension.manifest)
    places = Places.of(workspace, extension)
    places.create()
    copy = places.copies / extension.copy
    servers = {name: _launch(name, server, places, copy) for name, server in manifest.mcp.items()}
    return Supply(extension.id, copy / manifest.skills if manifest.skills else None, servers)


def _launch(name: str, server: "McpServer", places: Places, copy: Path) -> Launch:
    fill = places.secrets.resolve
    if not server.command:
        return RemoteLaunch(fill(str(server.url)), {header: fill(value) for header, value in server.headers.items()})
    env = {variable: fill(value) for variable, value in server.env.items()}
    return LocalLaunch(
        command=str(copy / server.command) if "/" in server.command else server.command,
        args=tuple(map(fill, server.args)),
        folder=str(copy),
        # Bytecode written into the copy would count as a change to it.
        env=env | {"APX_DATA_DIR": str(places.data), "PYTHONDONTWRITEBYTECODE": "1"},
        log=str(places.logs / f"server-{name}.log"),
    )
