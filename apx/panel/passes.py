"""What stands in for the token in places that are less private than its file."""

import hmac
from dataclasses import dataclass

_TICKET_LASTS = 120


@dataclass(frozen=True)
class Passes:
    token: str

    @property
    def cookie_name(self) -> str:
        """Browsers do not keep cookies apart by port, so each `APX_HOME` has a name of its own."""
        return f"apx-{self._derive('name')[:12]}"

    @property
    def cookie(self) -> str:
        """It shows pages. Any other server on this machine that the browser visits is sent it too, so it cannot act."""
        return self._derive("cookie")

    @property
    def key(self) -> str:
        """Needed beside the cookie to act. It is kept in the browser's storage, which is apart by port."""
        return self._derive("key")

    def ticket(self, now: float) -> str:
        """A sign-in that soon lapses, for a browser's command line, which other users can read."""
        return self._ticket_until(str(int(now) + _TICKET_LASTS))

    def signs_in(self, offered: str, now: float) -> bool:
        until = offered.partition(".")[0]
        return matches(offered, self.token) or (matches(offered, self._ticket_until(until)) and now <= int(until))

    def _ticket_until(self, until: str) -> str:
        return f"{until}.{self._derive(f'ticket {until}')}"

    def _derive(self, purpose: str) -> str:
        return hmac.new(self.token.encode(), purpose.encode(), "sha256").hexdigest()


def matches(offered: str, expected: str) -> bool:
    return hmac.compare_digest(offered.encode(), expected.encode())
