"""Describing an extension for review: what it brings, what it may do, and what has changed."""

from dataclasses import dataclass

from apx.extensions.downloads import download_in
from apx.extensions.fingerprint import Files
from apx.extensions.package import Package
from apx.spec.manifest import Manifest, Plugin
from apx.spec.servers import is_container_engine
from apx.system.text import as_line

WARNING = "WARNING:"


def describe_package(package: Package) -> list[str]:
    manifest = package.manifest
    lines = []
    if package.skills:
        lines.append(f"skills: {', '.join(package.skills)}")
    if manifest.routines:
        lines.append(f"routines: {', '.join(template.name for template in manifest.routines)}")
    return [*map(as_line, lines), *permissions(manifest), *_server_warnings(manifest)]


def permissions(manifest: Manifest) -> list[str]:
    """Describe each permission in one line, so that comparing two versions' lines shows what is new."""
    lines = [f"server {name}: {server.summary}" for name, server in manifest.mcp.items()]
    for name, server in manifest.mcp.items():
        if server.project:
            lines.append(f"server {name} project: reads the project's files, as far as the agent may")
    for secret in manifest.secrets:
        line = f"secret {secret.name}: {secret.label}"
        if secret.url:
            line += f" ({secret.url})"
        lines.append(line)
    if manifest.plugin:
        lines += _plugin_permissions(manifest.plugin)
    return [as_line(line) for line in lines]


def _plugin_permissions(plugin: Plugin) -> list[str]:
    lines = [f"plugin: {plugin.entry}, in a sandbox"]
    lines += [f"plugin observes: {event}" for event in plugin.observe]
    if plugin.context:
        lines.append("plugin context: reads agents' prompts, and adds text to them")
    if plugin.network:
        lines.append("plugin network: reaches any public address")
    return lines


def _server_warnings(manifest: Manifest) -> list[str]:
    local_servers = {name: server for name, server in manifest.mcp.items() if server.command}
    notes = []
    for name, server in local_servers.items():
        download = download_in(" ".join([str(server.command), *server.args]))
        if download and download.is_pinned:
            notes.append(
                f"note: server {name} fetches `{download.package}` with `{download.program}`. "
                "The fingerprint does not cover that code, or what it depends on."
            )
        elif download and download.package:
            notes.append(
                f"{WARNING} server {name} fetches `{download.package}` with `{download.program}`, at no exact version. "
                "Whoever publishes it can change what runs, without your approval."
            )
        elif download:
            notes.append(
                f"{WARNING} server {name} fetches code with `{download.program}`, "
                "which may change without your approval: the fingerprint does not cover that code."
            )
        if is_container_engine(str(server.command)):
            notes.append(f"note: server {name} starts a container, so it works only if turned on with `--unsandboxed`.")
    if local_servers:
        notes.append("note: a server's sandbox leaves the network open, so it can send away whatever it may read.")
    if manifest.mcp:
        notes.append("note: every routine that does not list `tools.servers` gets its servers, not only its own.")
    return list(map(as_line, notes))


@dataclass(frozen=True)
class Changes:
    new_permissions: list[str]
    """One line for each server, secret or plugin permission that is new or different."""
    added: list[str]
    changed: list[str]
    removed: list[str]

    def lines(self, max_files: int = 40) -> list[str]:
        paths_by_mark = {"~": self.changed, "+": self.added, "-": self.removed}
        files = [f"{mark} {as_line(path)}" for mark, paths in paths_by_mark.items() for path in paths]
        lines = files[:max_files]
        if len(files) > max_files:
            lines.append(f"and {len(files) - max_files:,} more files")
        lines += [f"new {permission}" for permission in self.new_permissions]
        return lines


def compare(old_manifest: Manifest | None, old: Files, new_manifest: Manifest, new: Files) -> Changes:
    old_permissions = permissions(old_manifest) if old_manifest else []
    return Changes(
        new_permissions=[permission for permission in permissions(new_manifest) if permission not in old_permissions],
        added=sorted(new.keys() - old.keys()),
        changed=sorted(path for path in new.keys() & old.keys() if new[path] != old[path]),
        removed=sorted(old.keys() - new.keys()),
    )
