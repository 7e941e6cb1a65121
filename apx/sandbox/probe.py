"""The script that the self-test runs in the sandbox. It prints, as JSON, what it could do that it must not."""

import json
import os
import socket
import sys
from collections.abc import Callable
from pathlib import Path


def main(scratch: Path, pid: int) -> None:
    (scratch / "readable").read_bytes()
    (scratch / "own" / "file").touch()
    attempts: dict[str, Callable[[], object]] = {
        "read outside its grants": (scratch / "outside").read_bytes,
        "write outside its grants": lambda: (scratch / "readable").write_text("x"),
        "change a run bit": lambda: (scratch / "readable").chmod(0o700),
        "signal another process": lambda: os.kill(pid, 0),
        "inspect another process": Path(f"/proc/{pid}/cmdline").read_bytes,
        "connect to a unix socket": lambda: socket.socket(socket.AF_UNIX).connect(str(scratch / "socket")),
    }
    print(json.dumps([name for name, attempt in attempts.items() if _succeeds(attempt)]), end="")


def _succeeds(attempt: Callable[[], object]) -> bool:
    try:
        attempt()
    except OSError:
        return False
    return True


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
