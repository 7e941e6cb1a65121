"""A process's output, kept in bounded memory."""

import codecs
import hashlib
import re

from apx.system.secrets import Redactor

MAX_OUTPUT_BYTES = 64 * 1024
_CUT_MARK = re.compile(r"\n\[… about [\d,]+ bytes left out …]\n")
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
# ECMA-48's control sequences (colours), operating system commands (links) and character set choices.
_TERMINAL_CODES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[()][0-~])")


class BoundedBuffer:
    """Keeps the head and the tail of a stream, and a digest of all of it. Its text is always redacted."""

    def __init__(self, redact: Redactor, limit: int = MAX_OUTPUT_BYTES) -> None:
        self._redact = redact
        self._half = limit // 2
        self._head = bytearray()
        self._tail = bytearray()
        self.size = 0
        self.digest = hashlib.sha256()

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self.digest.update(chunk)
        room = self._half - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        del self._tail[: -self._half]

    def narrowed(self, limit: int) -> "BoundedBuffer":
        """Return the buffer that a lower limit would have left."""
        narrow = BoundedBuffer(self._redact, limit)
        if narrow._half >= self._half:
            return self
        narrow.add(bytes(self._head + self._tail))
        narrow.size, narrow.digest = self.size, self.digest
        return narrow

    @property
    def is_whole(self) -> bool:
        return self.size == len(self._head) + len(self._tail)

    @property
    def is_utf8(self) -> bool:
        """Whether the part that is kept is valid UTF-8. A cut may go through a character."""
        try:
            if self.is_whole:
                (self._head + self._tail).decode()
            else:
                codecs.utf_8_decode(self._head)
                self._tail.lstrip(_CONTINUATION_BYTES).decode()
        except UnicodeDecodeError:
            return False
        return True

    def text(self, *, is_partial: bool = False) -> str:
        """Return the stream as plain text. `is_partial` says that more may come, so its end may be half a secret."""
        if self.is_whole:
            start, end = "", _plain(self._head + self._tail)
        else:
            left_out = self.size - len(self._head) - len(self._tail)
            head = self._redact(self._redact.trim_end(_plain(self._head)))
            start = f"{head}\n[… about {left_out:,} bytes left out …]\n"
            end = self._redact.trim_start(_plain(self._tail))
        if is_partial:
            end = self._redact.trim_end(end)
        return start + self._redact(end)


def clip(text: str, limit: int = MAX_OUTPUT_BYTES) -> str:
    """Cut a text to its head and tail around a mark if it is over about `limit` bytes, and replace its NULs."""
    data = text.encode(errors="replace")
    if len(data) <= limit:
        return _decode(data)
    output = BoundedBuffer(Redactor([]), limit)
    output.add(data)
    return output.text()


def has_cut(text: str) -> bool:
    """Tell whether a text has the mark that stands for the middle of a long output."""
    return bool(_CUT_MARK.search(text))


def _plain(data: bytearray) -> str:
    return _TERMINAL_CODES.sub("", _decode(data))


def _decode(data: bytes | bytearray) -> str:
    return data.decode(errors="replace").replace("\0", "\ufffd")
