"""How apx's processes see and wake each other: each one that owns work keeps a named pipe open for reading.

The kernel closes the pipe when its process dies, however it dies, so a pipe that can be opened for writing proves
that its owner lives. A byte written to it tells the owner to check the ledger.
"""

import contextlib
import errno
import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from apx.system.home import Home

SERVE = "serve"


class ProcessRegistration(NamedTuple):
    name: str
    """The ledger records this as the owner of a run or a send. No two processes ever share one."""
    descriptor: int
    cleanup: contextlib.ExitStack

    def listen(self, *callbacks: Callable[[], None]) -> None:
        """Have the running event loop call these each time this process is woken, while it is registered."""
        import asyncio

        def on_readable() -> None:
            os.read(self.descriptor, 65536)
            for callback in callbacks:
                callback()

        loop = asyncio.get_running_loop()
        loop.add_reader(self.descriptor, on_readable)
        self.cleanup.callback(loop.remove_reader, self.descriptor)


@contextlib.contextmanager
def register_process(home: Home, *, serving: bool = False) -> Iterator[ProcessRegistration]:
    """Register this process as alive. With `serving`, it can also be reached under the name `SERVE`."""
    folder = home.folder("processes")
    pipe = folder / f"{os.getpid()}-{os.urandom(6).hex()}"
    # The pipe gets its name only once it is open, so that no one sweeps it away as a dead process's.
    temporary = pipe.with_name(f".{pipe.name}")
    os.mkfifo(temporary, 0o600)
    descriptor = os.open(temporary, os.O_RDWR | os.O_NONBLOCK)
    temporary.rename(pipe)
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(os.close, descriptor)
        cleanup.callback(pipe.unlink, missing_ok=True)
        for other in folder.glob("[0-9]*"):
            if not is_alive(home, other.name):
                other.unlink(missing_ok=True)
        if serving:
            temporary.symlink_to(pipe.name)
            temporary.replace(folder / SERVE)
        yield ProcessRegistration(pipe.name, descriptor, cleanup)


def is_alive(home: Home, name: str) -> bool:
    return _write_to_pipe(home, name, b"")


def wake(home: Home, name: str = SERVE) -> bool:
    """Tell a process to check the ledger. Return False if it is not running."""
    return _write_to_pipe(home, name, b".")


def _write_to_pipe(home: Home, name: str, message: bytes) -> bool:
    try:
        descriptor = os.open(home.state / "processes" / name, os.O_WRONLY | os.O_NONBLOCK)
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENXIO):
            return False
        raise
    # A full pipe means that its owner has wake-ups to read already; a broken one, that it has just exited.
    with contextlib.suppress(BlockingIOError, BrokenPipeError):
        os.write(descriptor, message)
    os.close(descriptor)
    return True
