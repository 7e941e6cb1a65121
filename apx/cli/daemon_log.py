"""The log of `apx serve`, on stderr."""

import asyncio
import contextlib
import logging
import time

from apx.cli.output import echo_err


class _StderrHandler(logging.Handler):
    """Prints the lines of one turn of the event loop together, since each print reads every secret to redact it."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self._lines.append(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {self.format(record)}")
        try:
            asyncio.get_running_loop().call_soon(self.flush)
        except RuntimeError:
            self.flush()

    def flush(self) -> None:
        assert self.lock
        # The log may be on the same full disk that it is reporting.
        with self.lock, contextlib.suppress(OSError):
            lines, self._lines = self._lines, []
            if lines:
                echo_err("\n".join(lines))


def log_to_stderr(*, is_quiet: bool) -> None:
    """Send only apx's own log to stderr. HTTP libraries log URLs, and a URL can hold a token.

    A quiet log leaves out the runs that went well, which are logged at the level DEBUG.
    """
    logger = logging.getLogger("apx")
    logger.handlers = [_StderrHandler()]
    logger.propagate = False
    logger.setLevel(logging.INFO if is_quiet else logging.DEBUG)
