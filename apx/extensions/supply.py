"""The skills and servers that extensions give to a run."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from apx.extensions import drift
from apx.extensions.places import Places
from apx.ledger import extensions
from apx.ledger.extensions import Installed
from apx.ledger.projects import Project
from apx.spec.launch import Launch, LocalLaunch, RemoteLaunch
from apx.workspace import Workspace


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
    # It was validated when it was installed, and building the model again would take as long as the check.
    manifest = json.loads(extension.manifest)
    places = Places.of(workspace, extension)
    places.create()
    copy = places.copies / extension.copy
    servers = {name: _launch(name, server, places, copy) for name, server in manifest.get("mcp", {}).items()}
    return Supply(extension.id, copy / manifest["skills"] if "skills" in manifest else None, servers)


def _launch(name: str, server: dict[str, Any], places: Places, copy: Path) -> Launch:
    fill = places.secrets.resolve
    if "url" in server:
        return RemoteLaunch(fill(server["url"]), {key: fill(text) for key, text in server.get("headers", {}).items()})
    command, env = server["command"], {key: fill(text) for key, text in server.get("env", {}).items()}
    return LocalLaunch(
        command=str(copy / command) if "/" in command else command,
        args=tuple(map(fill, server.get("args", ()))),
        folder=str(copy),
        # Bytecode written into the copy would count as a change to it.
        env=env | {"APX_DATA_DIR": str(places.data), "PYTHONDONTWRITEBYTECODE": "1"},
        log=str(places.logs / f"server-{name}.log"),
    )
