"""The part of apx's environment that a child process may see."""

import os

_NAMES = {
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "TZ", "TMPDIR"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO"),
}
_PREFIXES = ("LC_", "XDG_")
_PROXIES = {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"}


def allowed_environment() -> dict[str, str]:
    """Return the variables on an allow-list, so that no credential reaches a command that does not name it."""
    return {name: value for name, value in os.environ.items() if _is_allowed(name, value)}


def _is_allowed(name: str, value: str) -> bool:
    if name.upper() in _PROXIES:
        return "@" not in value  # A proxy's URL may hold a password.
    return name in _NAMES or name.startswith(_PREFIXES)
