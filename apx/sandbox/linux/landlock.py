"""Landlock, by which a process gives up access to files for itself and its children."""

import os
import stat
import struct
from collections.abc import Iterable, Iterator, Mapping

from apx.sandbox.linux import libc

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_GET_VERSION, _PATH_BENEATH = 1, 1

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _REMOVE_DIR, _REMOVE_FILE = (1 << bit for bit in range(6))
_MAKE_DIR, _MAKE_FILE, _MAKE_PIPE, _MAKE_LINK, _MOVE, _TRUNCATE = (1 << bit for bit in (7, 8, 10, 12, 13, 14))
_READ = _EXECUTE | _READ_FILE | _READ_DIR
_WRITE = _WRITE_FILE | _TRUNCATE | _MAKE_FILE | _MAKE_DIR | _REMOVE_FILE | _REMOVE_DIR | _MOVE
_OWN = _READ | _WRITE | _MAKE_LINK | _MAKE_PIPE
_FILE_RIGHTS = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE

# Signals and abstract sockets, which version 6 can keep inside the sandbox.
_SCOPES, _VERSION_WITH_SCOPES = 0b11, 6


def kernel_version() -> int:
    """Return the version of Landlock that the kernel has, or 0 if it has none."""
    try:
        return libc.call("syscall", _CREATE_RULESET, None, 0, _GET_VERSION)
    except OSError:
        return 0


def restrict(paths: Mapping[str, list[bytes]], version: int) -> None:
    """Confine this process to the paths, which are the fields of a `Policy`."""
    # Versions 2 and 3 each added one right to the first 13.
    handled = (1 << (12 + min(version, 3))) - 1
    scopes = _SCOPES if version >= _VERSION_WITH_SCOPES else 0
    attributes = struct.pack("=QQQ", handled, 0, scopes)
    ruleset = libc.call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    grants = [
        (_READ, whole_trees(paths["read"], paths["unreadable"])),
        (_READ_DIR, paths["listable"]),
        (_WRITE, whole_trees(paths["write"], paths["unwritable"])),
        (_OWN, paths["own"]),
        (_READ, [b"/proc/%d" % os.getpid()]),
    ]
    for rights, granted in grants:
        for path in granted:
            _allow(ruleset, path, rights & handled)
    libc.call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def whole_trees(roots: Iterable[bytes], excluded: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the largest files and folders under the roots that hold nothing excluded.

    Landlock can only allow, so a path is kept out by allowing its siblings, and those of each folder above it.
    """
    excluded = set(excluded)
    split: set[bytes] = set()
    for path in excluded:
        parent = os.path.dirname(path)
        while parent not in split:
            split.add(parent)
            parent = os.path.dirname(parent)
    pending = list(roots)
    while pending:
        path = pending.pop()
        if path in split:
            pending += [child for child in _children(path) if child not in excluded]
        else:
            yield path


def _children(folder: bytes) -> list[bytes]:
    try:
        return [entry.path for entry in os.scandir(folder) if not entry.is_symlink()]
    except OSError:
        return []


def _allow(ruleset: int, path: bytes, rights: int) -> None:
    try:
        descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    except OSError:
        return
    if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
        rights &= _FILE_RIGHTS
    if rights:
        libc.call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, descriptor), 0)
    os.close(descriptor)
