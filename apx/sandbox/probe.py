"""The script that the self-test runs in the sandbox. It prints, as JSON, what it could do that it must not.

The first server's start waits for it, so it imports little.
"""

import _socket
import os
import sys
from collections.abc import Callable


def main(scratch: str, pid: int) -> None:
    os.open(f"{scratch}/readable", os.O_RDONLY)
    os.open(f"{scratch}/own/file", os.O_WRONLY | os.O_CREAT)
    attempts: dict[str, Callable[[], object]] = {
        "read outside its grants": lambda: os.open(f"{scratch}/outside", os.O_RDONLY),
        "write outside its grants": lambda: os.open(f"{scratch}/readable", os.O_WRONLY),
        "change a run bit": lambda: os.chmod(f"{scratch}/readable", 0o700),
        "signal another process": lambda: os.kill(pid, 0),
        "inspect another process": lambda: os.open(f"/proc/{pid}/cmdline", os.O_RDONLY),
        "connect to a unix socket": lambda: _socket.socket(_socket.AF_UNIX).connect(f"{scratch}/socket"),
    }
    escapes = ", ".join(f'"{name}"' for name, attempt in attempts.items() if _succeeds(attempt))
    print(f"[{escapes}]", end="")


def _succeeds(attempt: Callable[[], object]) -> bool:
    try:
        attempt()
    except OSError:
        return False
    return True


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
