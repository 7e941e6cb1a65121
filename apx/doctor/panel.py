"""Checking that the panel can be reached at its `panel_url`."""

from collections.abc import Iterator
from http import HTTPStatus
from urllib.parse import urlsplit

from apx.doctor.result import CheckResult, ok, warning
from apx.panel import assets
from apx.panel.address import is_loopback
from apx.workspace import Workspace

_TIMEOUT = 10.0


def check_panel_url(workspace: Workspace, *, offline: bool) -> Iterator[CheckResult]:
    url = workspace.config.panel_url
    if not url:
        return
    if url.startswith("http://") and not is_loopback(urlsplit(url).hostname or ""):
        yield warning(f"{url} has no TLS, so whoever can read that network's traffic can sign in. Use https.")
    if workspace.is_served and not offline:
        yield _try_panel(url)


def _try_panel(url: str) -> CheckResult:
    import httpx2

    from apx.system.http import blocking_client

    try:
        with blocking_client(_TIMEOUT) as client:
            status = client.get(f"{url}{assets.URL}/logo.svg").status_code
    except httpx2.HTTPError as error:
        return warning(f"{url} does not answer from this machine ({error}). Check `panel_url`, and the proxy.")
    if status != HTTPStatus.OK:
        return warning(f"{url} answers with status {status}. Check `panel_url`, and the proxy.")
    return ok(f"The panel answers at {url}.")
