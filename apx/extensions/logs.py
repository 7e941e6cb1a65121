"""The end of what an extension's servers and plugin have printed."""

import contextlib
import time
from datetime import tzinfo
from pathlib import Path

from apx.extensions.places import Places
from apx.ledger.extensions import Installed
from apx.system.clock import iso
from apx.system.files import write_atomically
from apx.system.secrets import Mask
from apx.workspace import Workspace

KEPT = 256 * 1024


def logs_of(workspace: Workspace, extension: Installed) -> dict[str, str]:
    """By `plugin` or `server-NAME`."""
    mask = workspace.mask()
    files = sorted(Places.of(workspace, extension).logs.glob("*.log"))
    return {file.stem: mask(text) for file in files if (text := file.read_bytes().decode(errors="replace"))}


class PluginLog:
    """Masked, and bounded on disk and in memory."""

    def __init__(self, file: Path, mask: Mask, zone: tzinfo) -> None:
        self._file = file
        self._mask = mask
        self._zone = zone
        self._unfinished = b""

    def remark(self, text: str) -> None:
        """A line of apx's own."""
        self._write(f"apx: {text}")

    def add(self, output: bytes) -> None:
        """Only whole lines are written, as the mask would not know half of a secret."""
        lines, newline, self._unfinished = (self._unfinished + output).rpartition(b"\n")
        if newline:
            self._write(lines.decode(errors="replace"))
        if len(self._unfinished) > KEPT:
            self._unfinished = "[… a long line left out …]".encode()

    def flush(self) -> None:
        if self._unfinished:
            self.add(b"\n")

    def _write(self, text: str) -> None:
        stamp = f"{iso(time.time(), self._zone)}  "
        entry = stamp + self._mask(text).replace("\n", f"\n{stamp}") + "\n"
        # A full disk, or an extension removed meanwhile, is no reason to disturb a run.
        with contextlib.suppress(OSError):
            with self._file.open("ab") as file:
                file.write(entry.encode(errors="replace")[-KEPT:])
                is_too_long = file.tell() > 2 * KEPT
            if is_too_long:
                write_atomically(self._file, self._file.read_bytes()[-KEPT:].partition(b"\n")[2])
