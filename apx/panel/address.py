"""Where the panel is, and the token that opens it. Both are kept in the state folder, for `apx open`."""

import contextlib
import os

from apx.errors import ApxError
from apx.system import presence
from apx.system.files import write_atomically
from apx.system.home import Home

HOST = "127.0.0.1"
DEFAULT_PORT = 7430
_TOKEN, _PORT = "panel-token", "panel-port"


def token_of(home: Home) -> str:
    """Made on first use. It outlives restarts, so that a browser stays signed in."""
    if not (token := _read(home, _TOKEN)):
        (home.state / _TOKEN).unlink(missing_ok=True)
        write_atomically(home.state / _TOKEN, (token := os.urandom(24).hex()).encode(), mode=0o600)
    return token


def publish(home: Home, port: int) -> str:
    """The address that signs a browser in."""
    if _read(home, _PORT) != str(port):
        write_atomically(home.state / _PORT, str(port).encode(), mode=0o600)
    return _sign_in_address(home)


def find(home: Home) -> str:
    """The address that the running `apx serve` has published."""
    if not presence.is_alive(home, presence.SERVE) or not _read(home, _PORT):
        raise ApxError("The panel is part of `apx serve`, and none is running. Start it, or run `apx service install`.")
    return _sign_in_address(home)


def _sign_in_address(home: Home) -> str:
    return f"http://{HOST}:{_read(home, _PORT)}/?token={token_of(home)}"


def _read(home: Home, name: str) -> str:
    with contextlib.suppress(FileNotFoundError):
        return (home.state / name).read_text().strip()
    return ""
