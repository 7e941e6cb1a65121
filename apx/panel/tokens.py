"""The tokens that are derived from the panel's own."""

import hmac
from dataclasses import dataclass

_LOGIN_TOKEN_LIFETIME = 120
# An open page renews its links each time that it refreshes.
_LINK_LIFETIME = 600


@dataclass(frozen=True)
class DerivedTokens:
    token: str

    @property
    def browser_key(self) -> str:
        """What a signed-in browser sends, in a header. A cookie would also go to every other port of the host."""
        return self._derive("key")

    def login_token(self, now: float) -> str:
        """Make a short-lived login token for a browser's command line, which other users can read."""
        return self._sign("login", str(int(now) + _LOGIN_TOKEN_LIFETIME))

    def is_valid_login(self, offered: str, now: float) -> bool:
        """Say whether `offered` is the panel's token, or a login token that has not expired."""
        return tokens_match(offered, self.token) or self._is_signed(offered, "login", now)

    def link_signature(self, path: str, now: float) -> str:
        """Make a signature that opens one path for a short while, since a download cannot carry the key."""
        return self._sign(f"link {path}", str(int(now) + _LINK_LIFETIME))

    def is_valid_link(self, offered: str, path: str, now: float) -> bool:
        return self._is_signed(offered, f"link {path}", now)

    def _sign(self, purpose: str, expiry: str) -> str:
        return f"{expiry}.{self._derive(f'{expiry}.{purpose}')}"

    def _is_signed(self, offered: str, purpose: str, now: float) -> bool:
        expiry = offered.partition(".")[0]
        return tokens_match(offered, self._sign(purpose, expiry)) and now <= int(expiry)

    def _derive(self, purpose: str) -> str:
        return hmac.new(self.token.encode(), purpose.encode(), "sha256").hexdigest()


def tokens_match(offered: str, expected: str) -> bool:
    return hmac.compare_digest(offered.encode(), expected.encode())
