"""A system call filter for Linux that refuses processes, signals and sockets.

Namespaces already leave a plugin no one to talk to. The filter closes what they do not cover, such as a unix socket
that lies in its data folder, and on a Node with no permission model it is all that stops a fork.
"""

import errno
import struct

# Maps Node's name for an architecture to its AUDIT_ARCH value and its column in `_SYSCALLS`.
_ARCHITECTURES = {"x64": (0xC000003E, 0), "arm64": (0xC00000B7, 1), "arm": (0x40000028, 2)}
_SYSCALLS = {
    "fork": (57, None, 2),
    "vfork": (58, None, 190),
    "clone": (56, 220, 120),
    "clone3": (435, 435, 435),
    "unshare": (272, 97, 337),
    "kill": (62, 129, 37),
    "ptrace": (101, 117, 26),
    "socket": (41, 198, 281),
    "socketpair": (53, 199, 288),
    # A socket made through a ring would not pass this filter.
    "io_uring_setup": (425, 425, 425),
    # A link left in the data folder would mislead whoever opens it from outside.
    "symlink": (88, None, 83),
    "symlinkat": (266, 36, 331),
    # No namespace hides the owner's keyring.
    "add_key": (248, 217, 309),
    "request_key": (249, 218, 310),
    "keyctl": (250, 219, 311),
}

_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000
_X32, _CLONE_THREAD = 0x40000000, 0x00010000


def build_filter(architecture: str) -> bytes:
    """Build the filter as classic BPF for `bwrap --seccomp`. On an unlisted architecture it allows everything."""
    allow, refuse = _instruction(_RETURN, _ALLOW), _instruction(_RETURN, _FAIL_WITH | errno.EPERM)
    if architecture not in _ARCHITECTURES:
        return allow
    audit_arch, column = _ARCHITECTURES[architecture]
    special = {
        "clone": _instruction(_LOAD, _FIRST_ARGUMENT) + _when(_IF_ANY_BIT, _CLONE_THREAD, allow) + refuse,
        # A filter cannot read clone3's flags. On ENOSYS, the C library falls back to `clone` to make threads.
        "clone3": _instruction(_RETURN, _FAIL_WITH | errno.ENOSYS),
    }
    calls = b""
    for name, numbers in _SYSCALLS.items():
        number = numbers[column]
        if number is not None:
            calls += _when(_IF_EQUAL, number, special.get(name, refuse))
    # A processor's other ABIs number their system calls differently, so all of their calls are refused.
    native = _instruction(_LOAD, _NUMBER) + _when(_IF_ANY_BIT, _X32, refuse) + calls + allow
    return _instruction(_LOAD, _ARCHITECTURE) + _when(_IF_EQUAL, audit_arch, native) + refuse


def _when(test: int, value: int, then: bytes) -> bytes:
    return _instruction(test, value, else_skip=len(then) // 8) + then


def _instruction(operation: int, value: int, else_skip: int = 0) -> bytes:
    return struct.pack("=HBBI", operation, 0, else_skip, value)
