"""The panel's address and the token that opens it. Both are kept in the state folder, for `apx open`."""

import contextlib
import os

from apx.errors import ApxError
from apx.system import liveness
from apx.system.files import write_atomically
from apx.system.home import Home

HOST = "127.0.0.1"
DEFAULT_PORT = 7430
_TOKEN_FILE = "panel-token"
_PORT_FILE = "panel-port"


def ensure_token(home: Home) -> str:
    """Return the panel's token, made on first use. It outlives restarts, so that a browser stays signed in."""
    token = _read(home, _TOKEN_FILE)
    if not token:
        token = os.urandom(24).hex()
        (home.state / _TOKEN_FILE).unlink(missing_ok=True)
        write_atomically(home.state / _TOKEN_FILE, token.encode(), mode=0o600)
    return token


def publish(home: Home, port: int) -> str:
    """Record the panel's port, and return the address that signs a browser in."""
    if _read(home, _PORT_FILE) != str(port):
        write_atomically(home.state / _PORT_FILE, str(port).encode(), mode=0o600)
    return _sign_in_address(home)


def find(home: Home) -> str:
    """Return the sign-in address that the running `apx serve` has published."""
    if not liveness.is_alive(home, liveness.SERVE) or not _read(home, _PORT_FILE):
        raise ApxError("The panel is part of `apx serve`, and none is running. Start it, or run `apx service install`.")
    return _sign_in_address(home)


def _sign_in_address(home: Home) -> str:
    return f"http://{HOST}:{_read(home, _PORT_FILE)}/?token={ensure_token(home)}"


def _read(home: Home, name: str) -> str:
    with contextlib.suppress(FileNotFoundError):
        return (home.state / name).read_text().strip()
    return ""
