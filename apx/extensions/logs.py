"""The most recent output of an extension's servers and plugin."""

import contextlib
import time
from datetime import tzinfo
from pathlib import Path

from apx.extensions.paths import ExtensionPaths
from apx.ledger.extensions import InstalledExtension
from apx.system.clock import iso
from apx.system.files import write_atomically
from apx.system.secrets import Redactor
from apx.workspace import Workspace

MAX_LOG_BYTES = 256 * 1024


def logs_of(workspace: Workspace, extension: InstalledExtension) -> dict[str, str]:
    """Return the redacted text of each log that is not empty, keyed by `plugin` or `server-NAME`."""
    redact = workspace.redactor()
    files = sorted(ExtensionPaths.of(workspace, extension).logs.glob("*.log"))
    logs = {}
    for file in files:
        text = file.read_bytes().decode(errors="replace")
        if text:
            logs[file.stem] = redact(text)
    return logs


class PluginLog:
    """A plugin's log file, with secrets redacted and its size bounded on disk and in memory."""

    def __init__(self, file: Path, redact: Redactor, zone: tzinfo) -> None:
        self._file = file
        self._redact = redact
        self._zone = zone
        self._partial_line = b""

    def write_apx_line(self, text: str) -> None:
        """Write a line that comes from apx and not from the plugin."""
        self._write(f"apx: {text}")

    def add(self, output: bytes) -> None:
        """Append the plugin's output. Only whole lines are written, since half of a secret would not be redacted."""
        lines, newline, self._partial_line = (self._partial_line + output).rpartition(b"\n")
        if newline:
            self._write(lines.decode(errors="replace"))
        if len(self._partial_line) > MAX_LOG_BYTES:
            self._partial_line = "[… a long line left out …]".encode()

    def flush(self) -> None:
        if self._partial_line:
            self.add(b"\n")

    def _write(self, text: str) -> None:
        timestamp = f"{iso(time.time(), self._zone)}  "
        entry = timestamp + self._redact(text).replace("\n", f"\n{timestamp}") + "\n"
        # A full disk, or an extension removed meanwhile, is no reason to disturb a run.
        with contextlib.suppress(OSError):
            with self._file.open("ab") as file:
                file.write(entry.encode(errors="replace")[-MAX_LOG_BYTES:])
                is_too_long = file.tell() > 2 * MAX_LOG_BYTES
            if is_too_long:
                write_atomically(self._file, self._file.read_bytes()[-MAX_LOG_BYTES:].partition(b"\n")[2])
