"""The panel's address and the token that opens it. Both are kept in the state folder, for `apx open`."""

import contextlib
import os

from apx.errors import ApxError, UsageError
from apx.system import liveness
from apx.system.files import write_atomically
from apx.system.home import Home

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 7430
# A server that listens on every address is reached from its own machine through loopback.
_WILDCARDS = {"0.0.0.0": DEFAULT_HOST, "::": "::1"}
_TOKEN_FILE = "panel-token"
_METRICS_TOKEN_FILE = "metrics-token"
_ORIGIN_FILE = "panel-origin"


def parse_host(text: str) -> str:
    """Return the IP address to listen on, as browsers write it."""
    import ipaddress

    if text.lower() == "localhost":
        return DEFAULT_HOST
    try:
        return str(ipaddress.ip_address(text.strip("[]")))
    except ValueError:
        raise UsageError(
            f"`--host` takes an IP address of this machine, or 0.0.0.0 for all of them, and `{text}` is neither. "
            "The name that browsers use goes in config.yaml, as `panel_url`."
        ) from None


def is_loopback(host: str) -> bool:
    import ipaddress

    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def url_host(host: str) -> str:
    """Return the host part of a URL that reaches a server listening on `host`."""
    host = _WILDCARDS.get(host, host)
    return f"[{host}]" if ":" in host else host


def ensure_token(home: Home) -> str:
    """Return the panel's token, made on first use. It outlives restarts, so that a browser stays signed in."""
    return _read_or_make_token(home, _TOKEN_FILE)


def ensure_metrics_token(home: Home) -> str:
    """Return the token that opens `/metrics` and nothing else."""
    return _read_or_make_token(home, _METRICS_TOKEN_FILE)


def publish(home: Home, host: str, port: int) -> str:
    """Record where the panel listens, and return the address that signs a browser in."""
    origin = f"http://{url_host(host)}:{port}"
    if _read(home, _ORIGIN_FILE) != origin:
        write_atomically(home.state / _ORIGIN_FILE, origin.encode(), mode=0o600)
    # A full disk must not keep apx from starting.
    with contextlib.suppress(OSError):
        ensure_metrics_token(home)
    return sign_in_address(home, origin)


def find(home: Home) -> str:
    """Return the origin that the running `apx serve` has published."""
    origin = _read(home, _ORIGIN_FILE)
    if not origin or not liveness.is_alive(home, liveness.SERVE):
        raise ApxError("The panel is part of `apx serve`, and none is running. Start it, or run `apx service install`.")
    return origin


def sign_in_address(home: Home, origin: str) -> str:
    return f"{origin}/?token={ensure_token(home)}"


def _read_or_make_token(home: Home, name: str) -> str:
    token = _read(home, name)
    if not token:
        token = os.urandom(24).hex()
        (home.state / name).unlink(missing_ok=True)
        write_atomically(home.state / name, token.encode(), mode=0o600)
    return token


def _read(home: Home, name: str) -> str:
    with contextlib.suppress(FileNotFoundError):
        return (home.state / name).read_text().strip()
    return ""
