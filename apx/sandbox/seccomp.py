"""System call filters for Linux, as classic BPF: one for plugins, and one for servers."""

import errno
import os
import socket
import struct
import sys
from collections.abc import Iterable, Mapping

# Maps an architecture, as Node names it, to its AUDIT_ARCH value and its column in `_SYSCALLS`.
_ARCHITECTURES = {"x64": (0xC000003E, 0), "arm64": (0xC00000B7, 1), "arm": (0x40000028, 2)}
_SYSCALLS = {
    "add_key": (248, 217, 309),
    "chmod": (90, None, 15),
    "clone": (56, 220, 120),
    "clone3": (435, 435, 435),
    "fchmod": (91, 52, 94),
    "fchmodat": (268, 53, 333),
    "fchmodat2": (452, 452, 452),
    "fcntl": (72, 25, 55),
    "fcntl64": (None, None, 221),
    "fork": (57, None, 2),
    "fsetxattr": (190, 7, 228),
    "io_uring_setup": (425, 425, 425),
    "ioctl": (16, 29, 54),
    "keyctl": (250, 219, 311),
    "kill": (62, 129, 37),
    "lsetxattr": (189, 6, 227),
    "msgrcv": (70, 188, 302),
    "msgsnd": (69, 189, 301),
    "open": (2, None, 5),
    "openat": (257, 56, 322),
    "openat2": (437, 437, 437),
    "pidfd_open": (434, 434, 434),
    "pidfd_send_signal": (424, 424, 424),
    "prlimit64": (302, 261, 369),
    "ptrace": (101, 117, 26),
    "request_key": (249, 218, 310),
    "rt_sigqueueinfo": (129, 138, 178),
    "rt_tgsigqueueinfo": (297, 240, 363),
    "seccomp": (317, 277, 383),
    "setpgid": (109, 154, 57),
    "setsid": (112, 157, 66),
    "setxattr": (188, 5, 226),
    "setxattrat": (463, 463, 463),
    "shmat": (30, 196, 305),
    "socket": (41, 198, 281),
    "socketpair": (53, 199, 288),
    "symlink": (88, None, 83),
    "symlinkat": (266, 36, 331),
    "tgkill": (234, 131, 268),
    "tkill": (200, 130, 238),
    "truncate": (76, 45, 92),
    "truncate64": (None, None, 193),
    "unshare": (272, 97, 337),
    "vfork": (58, None, 190),
}

_LOAD, _AND, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x54, 0x15, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16
_X32, _CLONE_THREAD, _NEW_LISTENER = 0x40000000, 0x00010000, 8
_AF_NETLINK, _SOCKET_TYPE = 16, 0xF
_F_SETOWN, _F_SETOWN_EX, _FIOSETOWN, _SIOCSPGRP = 8, 15, 0x8901, 0x8902
# The first versions of Landlock that can refuse these by themselves.
_LANDLOCK_WITH_TRUNCATE, _LANDLOCK_WITH_SIGNALS = 3, 6


def _instruction(operation: int, value: int, else_skip: int = 0) -> bytes:
    return struct.pack("=HBBI", operation, 0, else_skip, value)


def _fail_with(code: int) -> bytes:
    return _instruction(_RETURN, 0x00050000 | code)


_ALLOW = _instruction(_RETURN, 0x7FFF0000)
_ASK_SUPERVISOR = _instruction(_RETURN, 0x7FC00000)
_REFUSE = _fail_with(errno.EPERM)
_DO_NOTHING = _fail_with(0)
# On ENOSYS, programs fall back to an older call, whose arguments a filter can read.
_PRETEND_ABSENT = _fail_with(errno.ENOSYS)

# A ring's operations would not pass a filter, and nothing else hides the owner's keyring.
_ALWAYS_REFUSED = dict.fromkeys(("ptrace", "io_uring_setup", "add_key", "request_key", "keyctl"), _REFUSE)


def plugin_filter(architecture: str) -> bytes:
    """Build the filter that refuses processes, signals, sockets and links. On an unlisted processor it allows all.

    Namespaces already leave a plugin no one to talk to. This closes what they do not cover, such as a unix socket that
    lies in its data folder, and on a Node with no permission model it is all that stops a fork.
    """
    if architecture not in _ARCHITECTURES:
        return _ALLOW
    rules = dict.fromkeys(("fork", "vfork", "unshare", "kill", "socket", "socketpair"), _REFUSE)
    # A link left in the data folder would mislead whoever opens it from outside.
    rules |= dict.fromkeys(("symlink", "symlinkat"), _REFUSE)
    rules["clone"] = _argument(0) + _when(_IF_ANY_BIT, _CLONE_THREAD, _ALLOW) + _REFUSE
    rules["clone3"] = _PRETEND_ABSENT
    return _assemble(architecture, _ALWAYS_REFUSED | rules)


def server_filter(architecture: str, landlock_version: int) -> bytes:
    """Build the filter that closes what this version of Landlock leaves open."""
    rules = dict.fromkeys(("chmod", "fchmod", "fchmodat"), _ASK_SUPERVISOR)
    rules["fchmodat2"] = _PRETEND_ABSENT
    # An access control list is an extended attribute, and setting one sets the run bit too.
    rules |= dict.fromkeys(("setxattr", "lsetxattr", "fsetxattr", "setxattrat"), _fail_with(errno.EOPNOTSUPP))
    rules["socket"] = _argument(0) + _one_of((socket.AF_INET, socket.AF_INET6, _AF_NETLINK), _ALLOW) + _REFUSE
    # Either end of a datagram pair could be pointed at any socket of the machine.
    socket_type = _argument(1) + _instruction(_AND, _SOCKET_TYPE)
    rules["socketpair"] = socket_type + _one_of((socket.SOCK_STREAM, socket.SOCK_SEQPACKET), _ALLOW) + _REFUSE
    rules |= dict.fromkeys(("shmat", "msgsnd", "msgrcv"), _REFUSE)
    # Lowering another process's limits would end it.
    rules["prlimit64"] = _argument(0) + _one_of([0], _ALLOW) + _REFUSE
    # Every process stays in one group, so that ending the group leaves none behind.
    rules |= dict.fromkeys(("setsid", "setpgid"), _DO_NOTHING)
    # A second supervisor could allow what the first would refuse.
    rules["seccomp"] = _argument(1) + _when(_IF_ANY_BIT, _NEW_LISTENER, _REFUSE) + _ALLOW
    if landlock_version < _LANDLOCK_WITH_SIGNALS:
        rules |= _signal_rules()
    if landlock_version < _LANDLOCK_WITH_TRUNCATE:
        rules |= _truncate_rules()
    return _assemble(architecture, _ALWAYS_REFUSED | rules)


def own_architecture() -> str | None:
    """Return the architecture of this Python, or None if there is no filter for it."""
    machine = os.uname().machine
    is_64_bit = sys.maxsize > 2**32
    if machine.startswith(("aarch64", "arm")):
        return "arm64" if is_64_bit else "arm"
    if machine == "x86_64" and is_64_bit:
        return "x64"
    return None


def syscall_numbers(architecture: str) -> dict[str, int]:
    _, column = _ARCHITECTURES[architecture]
    numbers = {name: row[column] for name, row in _SYSCALLS.items()}
    return {name: number for name, number in numbers.items() if number is not None}


def _signal_rules() -> dict[str, bytes]:
    rules = dict.fromkeys(("kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo"), _ASK_SUPERVISOR)
    rules |= dict.fromkeys(("pidfd_open", "pidfd_send_signal"), _PRETEND_ABSENT)
    # The kernel signals whichever process is made the owner of a file.
    rules |= dict.fromkeys(("fcntl", "fcntl64"), _argument(1) + _one_of((_F_SETOWN, _F_SETOWN_EX), _REFUSE) + _ALLOW)
    rules["ioctl"] = _argument(1) + _one_of((_FIOSETOWN, _SIOCSPGRP), _REFUSE) + _ALLOW
    return rules


def _truncate_rules() -> dict[str, bytes]:
    # Linux truncates a file even if it is not opened for writing.
    not_for_writing = (os.O_TRUNC, os.O_TRUNC | os.O_ACCMODE)
    check_flags = _instruction(_AND, os.O_TRUNC | os.O_ACCMODE) + _one_of(not_for_writing, _REFUSE) + _ALLOW
    return {
        "truncate": _REFUSE,
        "truncate64": _REFUSE,
        "open": _argument(1) + check_flags,
        "openat": _argument(2) + check_flags,
        "openat2": _PRETEND_ABSENT,
    }


def _assemble(architecture: str, rules: Mapping[str, bytes]) -> bytes:
    """Join the rules into a filter that allows every call without one."""
    audit_arch, _ = _ARCHITECTURES[architecture]
    numbers = syscall_numbers(architecture)
    calls = b"".join(_when(_IF_EQUAL, numbers[name], rule) for name, rule in rules.items() if name in numbers)
    # A processor's other ABIs number their system calls differently, so all of their calls are refused.
    native = _instruction(_LOAD, _NUMBER) + _when(_IF_ANY_BIT, _X32, _REFUSE) + calls + _ALLOW
    return _instruction(_LOAD, _ARCHITECTURE) + _when(_IF_EQUAL, audit_arch, native) + _REFUSE


def _argument(index: int) -> bytes:
    """Load the lower half of an argument."""
    return _instruction(_LOAD, _ARGUMENTS + 8 * index)


def _one_of(values: Iterable[int], then: bytes) -> bytes:
    return b"".join(_when(_IF_EQUAL, value, then) for value in values)


def _when(test: int, value: int, then: bytes) -> bytes:
    return _instruction(test, value, else_skip=len(then) // 8) + then
