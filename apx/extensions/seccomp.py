"""A system call filter for Linux that refuses sockets and signals.

Namespaces already leave a plugin no one to talk to. The filter also closes what they do not cover: a unix socket that
lies in its data folder. On an architecture that is not listed it allows everything.
"""

import errno
import struct

# By AUDIT_ARCH: socket, socketpair, kill, and io_uring_setup, through which a socket could be made unseen.
_REFUSED = {
    0xC000003E: (41, 53, 62, 425),  # x86-64
    0xC00000B7: (198, 199, 129, 425),  # AArch64
    0x40000028: (281, 288, 37, 425),  # ARM
}
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_NUMBER, _ARCHITECTURE = 0, 4
_ALLOW, _REFUSE = 0x7FFF0000, 0x00050000 | errno.EPERM


def program() -> bytes:
    """Classic BPF, as `bwrap --seccomp` reads it."""
    code = [_instruction(_LOAD, _ARCHITECTURE)]
    for architecture, calls in _REFUSED.items():
        block = [_instruction(_LOAD, _NUMBER)]
        for call in calls:
            block += _instruction(_JUMP_IF_EQUAL, call, else_skip=1), _instruction(_RETURN, _REFUSE)
        block.append(_instruction(_RETURN, _ALLOW))
        code += _instruction(_JUMP_IF_EQUAL, architecture, else_skip=len(block)), *block
    return b"".join([*code, _instruction(_RETURN, _ALLOW)])


def _instruction(operation: int, value: int, else_skip: int = 0) -> bytes:
    return struct.pack("=HBBI", operation, 0, else_skip, value)
