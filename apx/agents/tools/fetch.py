"""Fetching a page from a host in `tools.fetch`."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import SplitResult, urlsplit

from apx.agents.context import ToolContext
from apx.agents.tools.read import paginate
from apx.agents.tools.tool import Tool, function_tool
from apx.agents.worker.protocol import Fetch
from apx.errors import ApxError

MAX_REDIRECTS = 5
_DEFAULT_PORTS = {"http": 80, "https": 443}
# Nothing that two URL parsers could read as different hosts: no credentials, escapes or backslashes.
_PLAIN_HOST = re.compile(r"([\w.-]+|\[[0-9a-fA-F:.]+\])(:[0-9]{1,5})?")


def tools(context: ToolContext) -> Iterator[Tool]:
    hosts = context.run.spec.tools.fetch

    async def fetch_url(url: str, offset: int = 0) -> str:
        assert context.connection
        for _ in range(MAX_REDIRECTS + 1):
            url = check_url(url, hosts)
            fetched = await context.connection.request(Fetch(url))
            if fetched.redirect_url is None:
                return paginate(context.run.redact(fetched.text), offset)
            url = fetched.redirect_url
        raise ApxError(f"It redirects more than {MAX_REDIRECTS} times.")

    if hosts:
        yield function_tool("fetch_url", f"GET a URL as text, from: {', '.join(hosts)}", fetch_url)


def check_url(url: str, hosts: Sequence[str]) -> str:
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
