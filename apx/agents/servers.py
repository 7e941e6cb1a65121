"""Which MCP servers a routine gets, and each one made ready to start."""

import json
import os
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from apx.errors import ApxError
from apx.extensions import supply
from apx.ledger import extensions
from apx.ledger import servers as applied_servers
from apx.ledger.projects import Project
from apx.spec.documents import decode
from apx.spec.launch import Launch, LocalLaunch, RemoteLaunch
from apx.spec.limits import LARGEST_FILE
from apx.spec.servers import FILE, Server
from apx.spec.variables import Filler, is_written_credential
from apx.system import scripts
from apx.system.files import read_at_most
from apx.system.secrets import SHORTEST_CREDENTIAL
from apx.system.text import did_you_mean
from apx.workspace import Workspace

_ASSIGNMENT = re.compile(
    r"""^[ \t]*(?:export +)?(\w+)[ \t]*=[ \t]*(?:"(.*)"|'(.*)'|(\S*(?: +[^\s#]\S*)*))""", re.MULTILINE
)


@dataclass(frozen=True)
class Source:
    """A server that a project declares, as it was applied, or one that an extension supplies."""

    name: str
    server: Server | Launch
    words: str = "[]"
    scripts: str = "{}"

    @property
    def enabled(self) -> bool:
        return not isinstance(self.server, Server) or self.server.enabled

    @property
    def timeout(self) -> float | None:
        return self.server.seconds if isinstance(self.server, Server) else None

    @property
    def summary(self) -> str:
        return self.server.summary if isinstance(self.server, Server) else "(from an extension)"

    def offers(self, tool: str) -> bool:
        if not isinstance(self.server, Server):
            return True
        included = self.server.include_tools
        return tool not in self.server.exclude_tools and (included is None or tool in included)


@dataclass(frozen=True)
class Choice:
    source: Source
    patterns: tuple[str, ...] = ("*",)
    required: bool = False
    """Whether the routine names it, and so cannot do without it."""

    def wants(self, tool: str) -> bool:
        return self.source.offers(tool) and any(fnmatchcase(tool, pattern) for pattern in self.patterns)


def sources_of(workspace: Workspace, project: Project, supplies: Iterable[supply.Supply]) -> dict[str, Source]:
    """An extension's server whose name is taken is known as `ID-NAME`."""
    sources = {
        name: Source(name, Server.model_validate_json(spec), words, hashes)
        for name, spec, words, hashes in applied_servers.of_project(workspace.ledger, project.key).values()
    }
    for supplied in supplies:
        for name, launch in supplied.servers.items():
            known_as = f"{supplied.id}-{name}" if name in sources else name
            sources.setdefault(known_as, Source(known_as, launch))
    return sources


def sources_at_rest(workspace: Workspace, project: Project) -> dict[str, Source]:
    """For looking at, and not for starting: no extension's copy is checked, so none gets turned off."""
    supplies = [
        supply.Supply(each.id, None, dict.fromkeys(json.loads(each.manifest).get("mcp", ()), RemoteLaunch("", {})))
        for each in extensions.serving(workspace.ledger, project.key)
    ]
    return sources_of(workspace, project, supplies)


def choose(sources: dict[str, Source], grants: Sequence[str] | None) -> list[Choice]:
    """`grants` is the routine's `tools.servers`."""
    if grants is None:
        return [Choice(source) for source in sources.values() if source.enabled]
    patterns: dict[str, list[str]] = {}
    for grant in grants:
        name = server_in(grant, sources)
        if not sources[name].enabled:
            raise ApxError(
                f"The server `{name}` is turned off. Enable it in {FILE}, or take it out of `tools.servers`."
            )
        patterns.setdefault(name, []).append(grant[len(name) + 1 :] or "*")
    return [Choice(sources[name], tuple(wanted), required=True) for name, wanted in patterns.items()]


def launch_of(source: Source, fill: Filler) -> Launch:
    server = source.server
    if not isinstance(server, Server):
        return server
    for name, text in (*server.env.items(), *server.headers.items()):
        if is_written_credential(name, text):
            fill.private |= {text, text.removeprefix("Bearer ")}
    if server.url:
        headers = {name: fill(text) for name, text in server.headers.items()}
        return RemoteLaunch(fill(server.url), headers, None if server.type == "stdio" else server.type)
    scripts.require_approved(fill.folder, source.words, source.scripts)
    env = _variables_in(_place(server.env_file, fill), fill) if server.env_file else {}
    env |= {name: fill(text) for name, text in server.env.items()}
    command, args = os.path.expanduser(fill(str(server.command))), tuple(map(fill, server.args))
    return LocalLaunch(command, args, str(_place(server.cwd or ".", fill)), env)


def server_in(grant: str, names: Collection[str]) -> str:
    if found := [name for name in names if f"{grant}.".startswith(f"{name}.")]:
        return max(found, key=len)
    name = grant.partition(".")[0]
    raise ApxError(f"There is no server named `{name}`.{did_you_mean(name, names) or f' Add it to {FILE}, and apply.'}")


def _place(text: str, fill: Filler) -> Path:
    return fill.folder / os.path.expanduser(fill(text))


def _variables_in(file: Path, fill: Filler) -> dict[str, str]:
    try:
        text = decode(read_at_most(file, LARGEST_FILE), str(file))
    except OSError as error:
        raise ApxError(f"Its `envFile`, {file}, cannot be read: {error.strerror}.") from None
    variables = {name: "".join(forms) for name, *forms in _ASSIGNMENT.findall(text)}
    fill.private |= {value for value in variables.values() if len(value) >= SHORTEST_CREDENTIAL}
    return variables
