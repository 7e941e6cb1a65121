"""Answering the system calls that a seccomp filter cannot judge alone.

Landlock does not cover `chmod`, and a filter cannot see a path, yet `npx` and `uvx` must make what they install
executable. So the supervisor makes that call in the sandbox's place, where the policy allows it. Before Linux 6.12 it
also decides where a signal may go.
"""

import contextlib
import ctypes
import errno
import fcntl
import os
import signal
import stat
import struct
import threading
from collections.abc import Iterable, Mapping, Sequence

from apx.sandbox.linux import landlock

_RECEIVE, _SEND = 0xC0502100, 0xC0182101
# The question's id, the thread, the system call's number, and its six arguments.
_QUESTION = struct.Struct("=QI4xi12x6Q")
# The question's id, the result, a negated errno, and flags.
_ANSWER = struct.Struct("=QqiI")
_LET_IT_CONTINUE = 1
_CURRENT_FOLDER = -100
_MAX_PATH = 4096
_RUN_BITS = 0o6111


class Supervisor:
    def __init__(self, paths: Mapping[str, list[bytes]], syscalls: Mapping[str, int]) -> None:
        self._own = paths["own"]
        self._writable = list(landlock.whole_trees(paths["write"], paths["unwritable"]))
        self._names = {number: name for name, number in syscalls.items()}

    def run(self, child: int, listeners: Iterable[int]) -> None:
        """Answer questions until the child exits, and then exit as it did."""
        # A signal to the group is meant for the command, and only the command may hold its pipes open.
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        os.closerange(0, 2)
        for listener in listeners:
            threading.Thread(target=self._answer_all, args=(listener,), daemon=True).start()
        pid, status = os.wait()
        while pid != child:
            pid, status = os.wait()
        code = os.waitstatus_to_exitcode(status)
        os._exit(code if code >= 0 else 128 - code)

    def _answer_all(self, listener: int) -> None:
        while True:
            # Either call fails if the thread that asked has been interrupted or has died.
            with contextlib.suppress(FileNotFoundError, InterruptedError):
                question = fcntl.ioctl(listener, _RECEIVE, bytes(_QUESTION.size))
                question_id, thread, number, *arguments = _QUESTION.unpack(question)
                error, flags = self._answer(thread, self._names[number], arguments)
                fcntl.ioctl(listener, _SEND, _ANSWER.pack(question_id, 0, -error, flags))

    def _answer(self, thread: int, call: str, arguments: Sequence[int]) -> tuple[int, int]:
        """Return the errno and the flags to answer a call with."""
        try:
            if "chmod" in call:
                self._chmod(*_chmod_target(thread, call, arguments))
                return 0, 0
            _require_inside_sandbox(_signed(arguments[0]))
        except OSError as error:
            return error.errno or errno.EPERM, 0
        except OverflowError:
            return errno.EFAULT, 0
        return 0, _LET_IT_CONTINUE

    def _chmod(self, path: bytes, mode: int) -> None:
        # The file is opened first, so that the one that is checked is the one that is changed.
        descriptor = os.open(path, os.O_PATH)
        try:
            opened = b"/proc/self/fd/%d" % descriptor
            if not self._may_set_mode(os.readlink(opened), os.fstat(descriptor).st_mode, mode):
                raise PermissionError(errno.EPERM, "outside the sandbox")
            os.chmod(opened, mode & 0o1777)
        finally:
            os.close(descriptor)

    def _may_set_mode(self, path: bytes, old: int, new: int) -> bool:
        if _is_within_any(path, self._own):
            return True
        if not _is_within_any(path, self._writable):
            return False
        if stat.S_ISDIR(old):
            # apx must still be able to look inside.
            return new & stat.S_IRWXU == stat.S_IRWXU
        return stat.S_ISREG(old) and not (old ^ new) & _RUN_BITS


def _chmod_target(thread: int, call: str, arguments: Sequence[int]) -> tuple[bytes, int]:
    """Return a path by which the supervisor can reach the file that a thread means, and the mode that it wants."""
    process = b"/proc/%d/" % thread
    if call == "fchmod":
        return process + b"fd/%d" % _signed(arguments[0]), arguments[1]
    if call == "chmod":
        arguments = [_CURRENT_FOLDER, *arguments]
    folder, address, mode = _signed(arguments[0]), arguments[1], arguments[2]
    with open(process + b"mem", "rb", buffering=0) as memory:
        path = os.pread(memory.fileno(), _MAX_PATH, address).partition(b"\0")[0]
    if path.startswith(b"/proc/self/"):
        return process + path.removeprefix(b"/proc/self/"), mode
    start = b"cwd" if folder == _CURRENT_FOLDER else b"fd/%d" % folder
    return os.path.join(process + start, path), mode


def _require_inside_sandbox(target: int) -> None:
    """Refuse a signal's target unless it is the sandbox's group, which the supervisor leads, or a process in it."""
    group = os.getpid()
    if target in (0, -group):
        return
    if target < 0 or os.path.exists(f"/proc/self/task/{target}") or os.getpgid(target) != group:
        raise PermissionError(errno.EPERM, "outside the sandbox")


def _is_within_any(path: bytes, folders: Iterable[bytes]) -> bool:
    return any((path + b"/").startswith(folder + b"/") for folder in folders)


def _signed(argument: int) -> int:
    return ctypes.c_int(argument).value
