"""Fetching a page from a host in `tools.fetch`."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import SplitResult, urlsplit

from apx.agents.desk import Desk
from apx.agents.protocol import Fetch
from apx.agents.tool import Tool, built_in
from apx.agents.tools.read import page
from apx.errors import ApxError

MOST_REDIRECTS = 5
_DEFAULT_PORTS = {"http": 80, "https": 443}
# Nothing that two URL parsers could read as different hosts: no credentials, escapes or backslashes.
_PLAIN_HOST = re.compile(r"([\w.-]+|\[[0-9a-fA-F:.]+\])(:[0-9]{1,5})?")


def tools(context: Desk) -> Iterator[Tool]:
    hosts = context.run.spec.tools.fetch

    async def fetch_url(url: str, offset: int = 0) -> str:
        assert context.line
        for _ in range(MOST_REDIRECTS + 1):
            url = allowed(url, hosts)
            fetched = await context.line.ask(Fetch(url))
            if fetched.moved_to is None:
                return page(context.run.mask(fetched.text), offset)
            url = fetched.moved_to
        raise ApxError(f"It redirects more than {MOST_REDIRECTS} times.")

    if hosts:
        yield built_in("fetch_url", f"GET a URL as text, from: {', '.join(hosts)}", fetch_url)


def allowed(url: str, hosts: Sequence[str]) -> str:
    """Check a URL against the granted hosts, and return it rebuilt from the parts that were checked."""
    parts = _parse_url(url.strip())
    if not parts or parts.scheme not in _DEFAULT_PORTS or not _PLAIN_HOST.fullmatch(parts.netloc):
        raise ApxError(f"Refused: `{url}` is not a plain http:// or https:// address.")
    if not any(_covers(host, parts) for host in hosts):
        raise ApxError(
            f"Refused: {parts.netloc} is not granted. The owner can allow it with `tools.fetch: [{parts.netloc}]`."
        )
    return parts.geturl()


def _covers(host: str, url: SplitResult) -> bool:
    """Return whether a grant covers a URL.

    A grant is a host, perhaps with a port, or `*.` and a domain. One written as a URL stands for its host.
    """
    if "://" not in host:
        host = f"//{host}"
    grant = _parse_url(host)
    if not grant or not grant.hostname:
        return False
    port = url.port or _DEFAULT_PORTS[url.scheme]
    if grant.port is not None and grant.port != port:
        return False
    name = str(url.hostname)
    if grant.hostname.startswith("*."):
        return name.endswith(grant.hostname[1:])
    return name == grant.hostname


def _parse_url(url: str) -> SplitResult | None:
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        return None
    if port == 0:
        return None
    return parts
