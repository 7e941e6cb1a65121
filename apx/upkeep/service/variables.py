"""What works in the owner's shell through a variable that the service will not have."""

import os
import re
from collections.abc import Iterator, Mapping

from apx.agents.endpoints import endpoint
from apx.errors import ApxError
from apx.ledger import projects, servers
from apx.spec.models import KEY_VARIABLES
from apx.spec.servers import Server
from apx.spec.variables import Filler
from apx.workspace import Workspace

_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
_OVER_SSH = re.compile(r"ssh://|[^/:]+:(?!//)")


def left_behind(workspace: Workspace, env: Mapping[str, str]) -> Iterator[str]:
    """A caution for each. `env` is the service's."""
    lacking = sorted(name for name, value in os.environ.items() if value and name not in env)
    for label, model in workspace.config.models.items():
        if (variable := KEY_VARIABLES[model.provider]) in lacking and _takes_usual_key(workspace, label):
            yield (
                f"The key of the model `{label}` comes from {variable}, which the service does not have. "
                f"Run `printenv {variable} | apx secrets set {model.provider}`, "
                f"and give the model `api_key: secret://{model.provider}` in config.yaml."
            )
        yield from _references(f"The model `{label}`", model.model_dump_json(), lacking)
    for project in projects.every(workspace.ledger):
        for server in servers.of_project(workspace.ledger, project.key).values():
            if Server.model_validate_json(server.spec).enabled:
                yield from _references(f"The server `{server.name}` of {project.name}", server.spec, lacking)
        if _OVER_SSH.match(project.remote or "") and "SSH_AUTH_SOCK" in lacking:
            yield (
                f"{project.name} is fetched over ssh, and the service may not reach this shell's ssh agent. "
                "If its fetches fail, name a deploy key for that host in ~/.ssh/config."
            )
    for name in lacking:
        if name.upper() in _PROXIES and "@" in os.environ[name]:
            yield f"{name} holds a password, so the service is not given it. Set it in the service's own environment."


def _references(user: str, settings: str, lacking: list[str]) -> Iterator[str]:
    for name in lacking:
        if re.search(rf"\$\{{(env:)?{re.escape(name)}[:}}]", settings):
            yield (
                f"{user} reads {name}, which the service does not have. "
                f"Run `printenv {name} | apx secrets set {name}`, and write secret://{name} in its place."
            )


def _takes_usual_key(workspace: Workspace, label: str) -> bool:
    """One that has a key, and none of its own, took it from its provider's variable."""
    config, fill = workspace.config, Filler(workspace.secrets, workspace.home.project)
    try:
        return not config.models[label].api_key and bool(endpoint(config, label, fill).key)
    except ApxError:
        return False
