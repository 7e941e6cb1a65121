"""What an extension brings and may do, in lines for the owner to read before approving it."""

import re

from apx.extensions.package import Package
from apx.spec.manifest import Manifest, Plugin
from apx.system.text import as_line

_FETCHER = re.compile(
    r"""(?:^|[\s/'";&|(])(npx|pnpx|bunx|uvx|pipx|curl|wget|(?:npm|pnpm|yarn|bun) (?:dlx|exec|x|install)|pip3? install"""
    r"""|(?:docker|podman|deno|go|nix|uv|uv tool) run)(?=$|[\s'"])"""
)


def details(package: Package) -> list[str]:
    manifest = package.manifest
    lines = [f"skills: {', '.join(package.skills)}"] if package.skills else []
    if manifest.routines:
        lines.append(f"routines: {', '.join(template.name for template in manifest.routines)}")
    return [*map(as_line, lines), *rights(manifest), *_notes(manifest)]


def rights(manifest: Manifest) -> list[str]:
    """One line for each, so that the lines which another version lacks are what is new."""
    lines = [f"server {name}: {server.summary}" for name, server in manifest.mcp.items()]
    lines += [f"secret {s.name}: {s.label}{f' ({s.url})' if s.url else ''}" for s in manifest.secrets]
    lines += _plugin_rights(manifest.plugin) if manifest.plugin else []
    return list(map(as_line, lines))


def _plugin_rights(plugin: Plugin) -> list[str]:
    return [
        f"plugin: {plugin.entry}, in a sandbox",
        *(f"plugin observes: {event}" for event in plugin.observe),
        *(["plugin context: reads agents' prompts, and adds text to them"] if plugin.context else []),
        *(["plugin network: reaches any public address"] if plugin.network else []),
    ]


def _notes(manifest: Manifest) -> list[str]:
    local = {name: server for name, server in manifest.mcp.items() if server.command}
    notes = [
        f"note: server {name} fetches code with `{fetcher[1]}`, and the fingerprint does not cover that code."
        for name, server in local.items()
        if (fetcher := _FETCHER.search(" ".join([str(server.command), *server.args])))
    ]
    if local:
        notes.append("note: a server that is a command runs as you, outside any sandbox.")
    return notes
