"""The parts of the operating system that every sandboxed program needs."""

import contextlib
import os
import stat
from collections.abc import Iterator

_READABLE = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/nix/store", "/gnu/store", "/snap"),
    # These are often links that lead out of /etc.
    *("/etc/resolv.conf", "/etc/localtime", "/etc/hosts", "/etc/ssl/certs/ca-certificates.crt"),
    *("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"),
    # The rest of /proc would show the command lines of other processes.
    *("/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/loadavg", "/proc/uptime", "/proc/version"),
    *("/proc/filesystems", "/proc/sys/vm", "/sys/devices/system/cpu", "/sys/kernel/mm"),
    *("/home/linuxbrew/.linuxbrew/Cellar", "/opt/homebrew/Cellar", "/opt/homebrew/etc", "/opt/local"),
    *("/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot", "/Applications/Xcode.app"),
    *("/Library/Apple", "/Library/Developer", "/Library/Frameworks", "/Library/Java", "/Library/Preferences"),
    *("/private/var/db/dyld", "/private/var/db/timezone", "/private/var/select", "/dev/dtracehelper"),
)
WRITABLE = ("/dev/null",)
_SETTINGS = ("/etc", "/usr/local/etc")
# Databases keep their data here under Homebrew.
_DATA = ("/usr/local/var",)


def readable() -> list[str]:
    return sorted({os.path.realpath(path) for path in _READABLE if os.path.exists(path)})


def unreadable() -> list[str]:
    """List what in those folders is not for everyone: password hashes and private keys, which root could read."""
    paths = list(_DATA)
    for folder in _SETTINGS:
        paths += _private_paths(os.path.realpath(folder))
    return paths


def _private_paths(folder: str) -> Iterator[str]:
    with contextlib.suppress(OSError):
        for entry in list(os.scandir(folder)):
            if entry.is_symlink():
                continue
            if not entry.stat().st_mode & stat.S_IROTH:
                yield entry.path
            elif entry.is_dir():
                yield from _private_paths(entry.path)
