"""The tokens that are derived from the panel's own, and signing a browser in with one."""

import hmac
import os
import sys
import time
import webbrowser
from dataclasses import dataclass

_LOGIN_TOKEN_LIFETIME = 120


@dataclass(frozen=True)
class DerivedTokens:
    token: str

    @property
    def cookie_name(self) -> str:
        """The cookie's name, which differs for each `APX_HOME` because browsers do not separate cookies by port."""
        return f"apx-{self._derive('name')[:12]}"

    @property
    def cookie(self) -> str:
        """The cookie's value, which lets a browser read pages.

        It does not allow actions, because the browser also sends it to any other server on this machine.
        """
        return self._derive("cookie")

    @property
    def csrf_token(self) -> str:
        """The CSRF token that actions need beside the cookie. It is kept in browser storage, which is per port."""
        return self._derive("key")

    def login_token(self, now: float) -> str:
        """Make a short-lived login token for a browser's command line, which other users can read."""
        return self._login_token_for(str(int(now) + _LOGIN_TOKEN_LIFETIME))

    def is_valid_login(self, offered: str, now: float) -> bool:
        """Say whether `offered` is the panel's token, or a login token that has not expired."""
        if tokens_match(offered, self.token):
            return True
        expiry = offered.partition(".")[0]
        return tokens_match(offered, self._login_token_for(expiry)) and now <= int(expiry)

    def _login_token_for(self, expiry: str) -> str:
        return f"{expiry}.{self._derive(f'ticket {expiry}')}"

    def _derive(self, purpose: str) -> str:
        return hmac.new(self.token.encode(), purpose.encode(), "sha256").hexdigest()


def tokens_match(offered: str, expected: str) -> bool:
    return hmac.compare_digest(offered.encode(), expected.encode())


def open_in_browser(url: str) -> bool:
    """Open the panel in a browser. Return False if there is none, or only one that runs in a terminal."""
    has_display = any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
    if sys.platform != "darwin" and not has_display:
        return False
    prefix, _, token = url.rpartition("=")
    return webbrowser.open(f"{prefix}={DerivedTokens(token).login_token(time.time())}")
