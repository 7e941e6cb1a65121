"""Warnings about settings that depend on a variable which the owner's shell has and the service will not."""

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

_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
_SSH_REMOTE = re.compile(r"ssh://|[^/:]+:(?!//)")


def left_behind(workspace: Workspace, env: Mapping[str, str]) -> Iterator[str]:
    """Yield a warning for each setting that needs a variable missing from `env`, the service's environment."""
    missing = sorted(name for name, value in os.environ.items() if value and name not in env)
    for label, model in workspace.config.models.items():
        variable = KEY_VARIABLES[model.provider]
        if variable in missing and _uses_provider_variable(workspace, label):
            yield (
                f"The key of the model `{label}` comes from {variable}, which the service does not have. "
                f"Run `printenv {variable} | apx secrets set {model.provider}`, "
                f"and give the model `api_key: secret://{model.provider}` in config.yaml."
            )
        yield from _reference_warnings(f"The model `{label}`", model.model_dump_json(), missing)
    for project in projects.every(workspace.ledger):
        for server in servers.of_project(workspace.ledger, project.key).values():
            if Server.model_validate_json(server.spec).enabled:
                yield from _reference_warnings(f"The server `{server.name}` of {project.name}", server.spec, missing)
        if _SSH_REMOTE.match(project.remote or "") and "SSH_AUTH_SOCK" in missing:
            yield (
                f"{project.name} is fetched over ssh, and the service may not reach this shell's ssh agent. "
                "If its fetches fail, name a deploy key for that host in ~/.ssh/config."
            )
    for name in missing:
        if name.upper() in _PROXY_VARIABLES and "@" in os.environ[name]:
            yield f"{name} holds a password, so the service is not given it. Set it in the service's own environment."


def _reference_warnings(subject: str, settings: str, missing: list[str]) -> Iterator[str]:
    for name in missing:
        if re.search(rf"\$\{{(env:)?{re.escape(name)}[:}}]", settings):
            yield (
                f"{subject} reads {name}, which the service does not have. "
                f"Run `printenv {name} | apx secrets set {name}`, and write secret://{name} in its place."
            )


def _uses_provider_variable(workspace: Workspace, label: str) -> bool:
    """Say whether a model gets its key from its provider's variable, having none of its own."""
    config = workspace.config
    if config.models[label].api_key:
        return False
    interpolator = Filler(workspace.secrets, workspace.home.project)
    try:
        return bool(endpoint(config, label, interpolator).key)
    except ApxError:
        return False
