"""Which `Host` and `Origin` headers are the panel's own. Checking the host's name defeats DNS rebinding."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from apx.panel.address import url_host

WRONG_ORIGIN = (
    "The panel answers only its own pages, at the address that it listens on or at its `panel_url`. "
    "To use another address, set `panel_url` to it in config.yaml.\n"
)
_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")
# Any port is allowed, since a tunnel, a container or a proxy may change it.
_PORT = re.compile(r":[0-9]{1,5}\Z")


@dataclass(frozen=True)
class OriginPolicy:
    listen_host: str
    panel_url: str | None

    def allows(self, headers: Mapping[str, str]) -> bool:
        host = headers.get("host", "")
        origins = [None, self.panel_url]
        if self._is_direct(host):
            origins.append(f"http://{host}")
        elif not self._is_panel_url(host):
            return False
        return headers.get("origin") in origins

    def _is_direct(self, host: str) -> bool:
        return _name_in(host) in (*_LOOPBACK_NAMES, url_host(self.listen_host))

    def _is_panel_url(self, host: str) -> bool:
        return self.panel_url is not None and _name_in(host) == _name_in(self.panel_url.partition("://")[2])


def _name_in(host: str) -> str:
    return _PORT.sub("", host).lower()
