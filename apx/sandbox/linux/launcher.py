"""The process that starts a command under Landlock and seccomp, and stays outside as its supervisor.

Every server's start waits for it, so it does without `signal` and `socket`, which would double its imports' time.
"""

import _socket
import ctypes
import marshal
import os
import struct
import sys
import warnings  # noqa: F401  `os.execvpe` imports it, at a time when Python's own files are out of reach.

from apx.sandbox.linux import landlock, libc

_SET_CHILD_SUBREAPER, _SET_NO_NEW_PRIVILEGES = 36, 38
_SET_FILTER, _NEW_LISTENER = 1, 8
_CAPABILITIES_V3, _CAP_DAC_OVERRIDE = 0x20080522, 1 << 1
_CANNOT_CONFINE, _CANNOT_EXECUTE = 125, 127
_SIGPIPE, _SIGXFSZ, _DEFAULT_ACTION = 13, 25, 0
_DESCRIPTOR = struct.Struct("i")


def main() -> None:
    """Carry out the request that `backends.Landlock` left in the file whose descriptor is the last argument."""
    with open(int(sys.argv[-1]), "rb") as file:
        request = marshal.loads(file.read())
    # Only an ancestor may read a process's memory, which is where the path of a `chmod` is.
    libc.call("prctl", _SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    supervisor_end, child_end = _socket.socketpair()
    child = os.fork()
    if child == 0:
        try:
            _drop_privileges()
            landlock.restrict(request["paths"], request["version"])
            listener = _install_filter(request["filter"], request["syscalls"]["seccomp"])
            child_end.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, _DESCRIPTOR.pack(listener))])
        except OSError as error:
            print(f"The kernel refused the sandbox: {error.strerror}.", file=sys.stderr, flush=True)
            os._exit(_CANNOT_CONFINE)
        _execute(request["argv"], request["env"])

    child_end.close()
    # The child confines itself meanwhile.
    from apx.sandbox.linux.supervisor import Supervisor

    _, received, _, _ = supervisor_end.recvmsg(1, _socket.CMSG_LEN(_DESCRIPTOR.size))
    listeners = [_DESCRIPTOR.unpack(data)[0] for _, _, data in received]
    Supervisor(request["paths"], request["syscalls"]).run(child, listeners)


def _drop_privileges() -> None:
    libc.call("prctl", _SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    header = ctypes.create_string_buffer(struct.pack("=Ii", _CAPABILITIES_V3, 0))
    held = ctypes.create_string_buffer(24)
    libc.call("capget", ctypes.addressof(header), ctypes.addressof(held))
    # In a container, root needs this one to use a project that another user owns. Landlock still binds it.
    kept = struct.unpack_from("=I", held)[0] & _CAP_DAC_OVERRIDE
    libc.call("capset", ctypes.addressof(header), struct.pack("=6I", kept, kept, 0, 0, 0, 0))


def _install_filter(program: bytes, seccomp_number: int) -> int:
    """Install a seccomp filter, and return the descriptor on which its questions arrive."""
    instructions = ctypes.create_string_buffer(program)
    description = struct.pack("HP", len(program) // 8, ctypes.addressof(instructions))
    return libc.call("syscall", seccomp_number, _SET_FILTER, _NEW_LISTENER, description)


def _execute(argv: list[bytes], env: dict[bytes, bytes]) -> None:
    # Python ignores these two, and a program would inherit that.
    for number in (_SIGPIPE, _SIGXFSZ):
        libc.call("signal", number, _DEFAULT_ACTION)
    try:
        os.execvpe(argv[0], argv, env)
    except OSError as error:
        print(f"`{os.fsdecode(argv[0])}`: {error.strerror}.", file=sys.stderr, flush=True)
        os._exit(_CANNOT_EXECUTE)
