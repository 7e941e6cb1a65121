"""Selecting the MCP servers that a routine gets, and resolving how to start each one."""

import io
import json
import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from apx.errors import ApxError
from apx.extensions import resources
from apx.ledger import extensions, servers
from apx.ledger.projects import Project
from apx.spec.documents import decode
from apx.spec.interpolation import Interpolator, is_literal_credential
from apx.spec.launch import Launch, LocalLaunch, RemoteLaunch, ServerAccess
from apx.spec.limits import MAX_FILE_SIZE
from apx.spec.servers import FILE, Server
from apx.system import scripts
from apx.system.approved_scripts import NO_SCRIPTS, ApprovedScripts
from apx.system.files import read_at_most
from apx.system.secrets import MIN_CREDENTIAL_LENGTH
from apx.system.text import did_you_mean
from apx.workspace import Workspace

TOOL_SEPARATOR = "__"


@dataclass(frozen=True)
class ServerDefinition:
    """A server that a project declares, as it was applied, or one that an extension supplies."""

    name: str
    server: Server | Launch
    scripts: ApprovedScripts = NO_SCRIPTS

    @property
    def enabled(self) -> bool:
        return not isinstance(self.server, Server) or self.server.enabled

    @property
    def timeout(self) -> float | None:
        if isinstance(self.server, Server):
            return self.server.seconds
        return None

    @property
    def summary(self) -> str:
        if isinstance(self.server, Server):
            return self.server.summary
        return "(from an extension)"

    @property
    def missing_sandbox_line(self) -> str | None:
        if isinstance(self.server, Server):
            return self.server.missing_sandbox_line
        return None

    def exposes(self, tool: str) -> bool:
        """Return whether the server's include and exclude lists let a tool through."""
        if not isinstance(self.server, Server):
            return True
        if tool in self.server.exclude_tools:
            return False
        included = self.server.include_tools
        return included is None or tool in included


@dataclass(frozen=True)
class ServerGrant:
    """A server that a routine may use, with the patterns of the tools that it may call."""

    definition: ServerDefinition
    patterns: tuple[str, ...] = ("*",)
    required: bool = False
    """Whether the routine names it, and so cannot do without it."""

    def allows(self, tool: str) -> bool:
        return self.definition.exposes(tool) and any(fnmatchcase(tool, pattern) for pattern in self.patterns)


def server_definitions(
    workspace: Workspace, project: Project, supplies: Iterable[resources.ExtensionResources]
) -> dict[str, ServerDefinition]:
    """Return a project's servers by name. An extension's server whose name is taken is called `ID-NAME`."""
    definitions = {
        name: ServerDefinition(name, Server.model_validate_json(spec), approved)
        for name, spec, approved in servers.of_project(workspace.ledger, project.key).values()
    }
    for supplied in supplies:
        for name, launch in supplied.servers.items():
            unique_name = f"{supplied.id}-{name}" if name in definitions else name
            definitions.setdefault(unique_name, ServerDefinition(unique_name, launch))
    return definitions


def find(workspace: Workspace, project: Project, name: str) -> ServerDefinition:
    """Return the applied server with this name, even a disabled one, or raise an ApxError."""
    definitions = server_definitions(workspace, project, resources.for_run(workspace, project))
    return definitions[server_named_by(name, definitions)]


def list_servers(workspace: Workspace, project: Project) -> dict[str, ServerDefinition]:
    """Return a project's servers for listing, not for starting: no extension is verified, so none gets disabled."""
    supplies = []
    for extension in extensions.enabled_for_project(workspace.ledger, project.key):
        names = json.loads(extension.manifest).get("mcp", ())
        supplies.append(resources.ExtensionResources(extension.id, None, dict.fromkeys(names, RemoteLaunch("", {}))))
    return server_definitions(workspace, project, supplies)


def resolve_grants(definitions: dict[str, ServerDefinition], grants: Sequence[str] | None) -> list[ServerGrant]:
    """Select the servers named by `grants`, the routine's `tools.servers`. None selects every enabled server."""
    if grants is None:
        return [ServerGrant(definition) for definition in definitions.values() if definition.enabled]
    patterns: dict[str, list[str]] = {}
    for grant in grants:
        name = server_named_by(grant, definitions)
        if not definitions[name].enabled:
            raise ApxError(
                f"The server `{name}` is turned off. Enable it in {FILE}, or take it out of `tools.servers`."
            )
        pattern = grant[len(name) + 1 :] or "*"
        patterns.setdefault(name, []).append(pattern)
    return [ServerGrant(definitions[name], tuple(wanted), required=True) for name, wanted in patterns.items()]


def resolve_launch(definition: ServerDefinition, interpolate: Interpolator) -> Launch:
    """Resolve a server's variables and secrets into a command to start or an address to connect to."""
    server = definition.server
    if not isinstance(server, Server):
        return server
    for name, text in (*server.env.items(), *server.headers.items()):
        if is_literal_credential(name, text):
            interpolate.values_to_redact |= {text, text.removeprefix("Bearer ")}
    if server.url:
        headers = {name: interpolate(text) for name, text in server.headers.items()}
        transport = None if server.type == "stdio" else server.type
        return RemoteLaunch(interpolate(server.url), headers, transport)
    scripts.require_approved(interpolate.folder, definition.scripts)
    env: dict[str, str] = {}
    if server.env_file:
        env = _read_env_file(_resolve_path(server.env_file, interpolate), interpolate)
    env |= {name: interpolate(text) for name, text in server.env.items()}
    command = os.path.expanduser(interpolate(str(server.command)))
    args = tuple(interpolate(arg) for arg in server.args)
    return LocalLaunch(
        command, args, str(_resolve_path(server.cwd or ".", interpolate)), env, _resolve_access(server, interpolate)
    )


def server_named_by(grant: str, names: Collection[str]) -> str:
    """Return the server that a `SERVER` or `SERVER.TOOL` grant names. The longest matching name wins."""
    matches = [name for name in names if f"{grant}.".startswith(f"{name}.")]
    if matches:
        return max(matches, key=len)
    name = grant.partition(".")[0]
    hint = did_you_mean(name, names) or f" Add it to {FILE}, and apply."
    raise ApxError(f"There is no server named `{name}`.{hint}")


def tool_prefix(server: str) -> str:
    """Return what the names of a server's tools start with, as a model is given them."""
    return f"{server}{TOOL_SEPARATOR}"


def _resolve_access(server: Server, interpolate: Interpolator) -> ServerAccess | None:
    def resolve(path: str) -> str:
        return os.path.join(interpolate.folder, os.path.expanduser(interpolate(path)))

    if not server.sandbox.enabled:
        return None
    return ServerAccess(read=tuple(map(resolve, server.sandbox.read)), write=tuple(map(resolve, server.sandbox.write)))


def _resolve_path(text: str, interpolate: Interpolator) -> Path:
    return interpolate.folder / os.path.expanduser(interpolate(text))


def _read_env_file(file: Path, interpolate: Interpolator) -> dict[str, str]:
    from dotenv.parser import parse_stream

    try:
        text = decode(read_at_most(file, MAX_FILE_SIZE), str(file))
    except OSError as error:
        raise ApxError(f"Its `envFile`, {file}, cannot be read: {error.strerror}.") from None
    variables = {}
    for binding in parse_stream(io.StringIO(text)):
        if binding.error:
            raise ApxError(f"Its `envFile`, {file}, is not `NAME=value` near line {binding.original.line}.")
        if binding.key and binding.value is not None:
            variables[binding.key] = binding.value
    interpolate.values_to_redact |= {value for value in variables.values() if len(value) >= MIN_CREDENTIAL_LENGTH}
    return variables
