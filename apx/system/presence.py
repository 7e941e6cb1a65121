"""How apx's processes see and wake each other: each one that owns work keeps a named pipe open for reading.

The kernel closes the pipe when its process dies, however it dies, so a pipe that can be opened for writing proves
that its owner lives. A byte written to it tells the owner to look at the ledger.
"""

import contextlib
import errno
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from apx.system.home import Home

SERVE = "serve"


@dataclass(frozen=True)
class Presence:
    name: str
    """What the ledger records as the owner of a run or a send. No two processes ever share one."""
    descriptor: int
    endings: contextlib.ExitStack

    def listen(self, *callbacks: Callable[[], None]) -> None:
        """Have the running event loop call these on each nudge, until the presence ends."""
        import asyncio

        def answer() -> None:
            os.read(self.descriptor, 65536)
            for callback in callbacks:
                callback()

        loop = asyncio.get_running_loop()
        loop.add_reader(self.descriptor, answer)
        self.endings.callback(loop.remove_reader, self.descriptor)


@contextlib.contextmanager
def be_present(home: Home, *, serving: bool = False) -> Iterator[Presence]:
    """With `serving`, this process also answers to `SERVE`."""
    folder = home.folder("processes")
    pipe = folder / f"{os.getpid()}-{os.urandom(6).hex()}"
    # The pipe gets its name only once it is open, so that no one sweeps it away as a dead process's.
    draft = pipe.with_name(f".{pipe.name}")
    os.mkfifo(draft, 0o600)
    descriptor = os.open(draft, os.O_RDWR | os.O_NONBLOCK)
    draft.rename(pipe)
    with contextlib.ExitStack() as endings:
        endings.callback(os.close, descriptor)
        endings.callback(pipe.unlink, missing_ok=True)
        for other in folder.glob("[0-9]*"):
            if not is_alive(home, other.name):
                other.unlink(missing_ok=True)
        if serving:
            draft.symlink_to(pipe.name)
            draft.replace(folder / SERVE)
        yield Presence(pipe.name, descriptor, endings)


def is_alive(home: Home, name: str) -> bool:
    return _knock(home, name, b"")


def nudge(home: Home, name: str = SERVE) -> bool:
    """Tell a process to look at the ledger. False if it is not running."""
    return _knock(home, name, b".")


def _knock(home: Home, name: str, message: bytes) -> bool:
    try:
        descriptor = os.open(home.state / "processes" / name, os.O_WRONLY | os.O_NONBLOCK)
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENXIO):
            return False
        raise
    # A full pipe means that its owner has nudges to read already; a broken one, that it has just left.
    with contextlib.suppress(BlockingIOError, BrokenPipeError):
        os.write(descriptor, message)
    os.close(descriptor)
    return True
