"""Telling from a server's command that it downloads code, which an extension's fingerprint cannot cover."""

import re
from typing import NamedTuple

_DOWNLOADER = re.compile(
    r"""(?:^|[\s/'";&|(])(npx|pnpx|bunx|uvx|pipx(?: run)?|curl|wget|(?:npm|pnpm|yarn|bun) (?:dlx|exec|x|install)"""
    r"""|pip3? install|(?:docker|podman|deno|go|nix|uv|uv tool) run)(?=$|[\s'"])"""
)
# Other downloaders have so many options with values that their package cannot be picked out.
_RUNS_A_PACKAGE = re.compile(r"npx|pnpx|bunx|uvx|pipx run|uv tool run|\w+ (?:dlx|exec|x)")
_NAMES_THE_PACKAGE = ("--package", "--from", "--spec")
_SWITCHES = ("-y", "--yes", "-q", "--quiet", "--silent", "--isolated", "--")
_EXACT_VERSION = re.compile(r"[\w@/.\[\],-]+(?:@\d+\.\d+\.\d+[\w.+-]*|==\d[\w.+!-]*)")


class Download(NamedTuple):
    program: str
    package: str
    """It is empty where the command does not make that plain."""

    @property
    def is_pinned(self) -> bool:
        return bool(_EXACT_VERSION.fullmatch(self.package))


def download_in(command: str) -> Download | None:
    match = _DOWNLOADER.search(command)
    if not match:
        return None
    if not _RUNS_A_PACKAGE.fullmatch(match[1]):
        return Download(match[1], "")
    for word in command[match.end() :].split():
        option, _, value = word.partition("=")
        if option in _NAMES_THE_PACKAGE and value:
            return Download(match[1], value)
        if not word.startswith("-"):
            return Download(match[1], word)
        if word not in (*_SWITCHES, *_NAMES_THE_PACKAGE):
            break
    return Download(match[1], "")
