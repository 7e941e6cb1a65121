"""Tokens derived from the panel's token, for use in places that are less private than its file."""

import hmac
from dataclasses import dataclass

_LOGIN_TOKEN_LIFETIME = 120


@dataclass(frozen=True)
class Passes:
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
    def key(self) -> str:
        """The CSRF token that actions need beside the cookie. It is kept in browser storage, which is per port."""
        return self._derive("key")

    def ticket(self, now: float) -> str:
        """Make a short-lived login token for a browser's command line, which other users can read."""
        return self._login_token_for(str(int(now) + _LOGIN_TOKEN_LIFETIME))

    def signs_in(self, offered: str, now: float) -> bool:
        """Say whether `offered` is the panel's token, or a login token that has not expired."""
        if matches(offered, self.token):
            return True
        expiry = offered.partition(".")[0]
        return matches(offered, self._login_token_for(expiry)) and now <= int(expiry)

    def _login_token_for(self, expiry: str) -> str:
        return f"{expiry}.{self._derive(f'ticket {expiry}')}"

    def _derive(self, purpose: str) -> str:
        return hmac.new(self.token.encode(), purpose.encode(), "sha256").hexdigest()


def matches(offered: str, expected: str) -> bool:
    return hmac.compare_digest(offered.encode(), expected.encode())
