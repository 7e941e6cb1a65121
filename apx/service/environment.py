"""Warning of settings that work in this shell, but need a variable that the service lacks."""

import os
import re
from collections.abc import Iterator, Mapping

from apx.agents.llm.endpoints import resolve_endpoint
from apx.errors import ApxError
from apx.ledger import projects, servers
from apx.spec.interpolation import Interpolator
from apx.spec.providers import API_KEY_VARIABLES
from apx.spec.servers import Server
from apx.workspace import Workspace

_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
_SSH_REMOTE = re.compile(r"ssh://|[^/:]+:(?!//)")


def missing_env_warnings(workspace: Workspace, env: Mapping[str, str]) -> Iterator[str]:
    """Yield a warning for each setting that needs a variable missing from `env`, the service's environment."""
    missing = sorted(name for name, value in os.environ.items() if value and name not in env)
    for label, model in workspace.config.models.items():
        provider = _provider_with_key_in_environment(workspace, label)
        variable = API_KEY_VARIABLES.get(provider or "")
        if variable in missing:
            yield (
                f"The key of the model `{label}` comes from {variable}, which the service does not have. "
                f"Run `printenv {variable} | apx secrets set {provider}`, "
                f"and give the model `api_key: secret://{provider}` in config.yaml."
            )
        yield from _reference_warnings(f"The model `{label}`", model.model_dump_json(), missing)
    for project in projects.list_all(workspace.ledger):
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


def _provider_with_key_in_environment(workspace: Workspace, label: str) -> str | None:
    """Return a model's provider if the model gets its key from that provider's variable, having none of its own."""
    config = workspace.config
    if config.models[label].api_key:
        return None
    interpolator = Interpolator(workspace.secrets, workspace.home.project)
    try:
        endpoint = resolve_endpoint(config, label, interpolator)
    except ApxError:
        return None
    return endpoint.provider if endpoint.key else None
