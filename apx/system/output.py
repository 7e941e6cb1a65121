"""A process's output, kept in bounded memory."""

import hashlib

from apx.system.secrets import Redactor

MAX_OUTPUT_BYTES = 64 * 1024


class BoundedBuffer:
    """Keeps the head and the tail of a stream, and a digest of all of it. Its text is always redacted."""

    def __init__(self, redact: Redactor, limit: int = MAX_OUTPUT_BYTES) -> None:
        self._redact = redact
        self._half = limit // 2
        self._head = b""
        self._tail = b""
        self.size = 0
        self.digest = hashlib.sha256()

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self.digest.update(chunk)
        room = self._half - len(self._head)
        self._head += chunk[:room]
        self._tail = (self._tail + chunk[room:])[-self._half :]

    def text(self) -> str:
        left_out = self.size - len(self._head) - len(self._tail)
        if not left_out:
            return self._redact(_decode(self._head + self._tail))
        head, tail = self._redact(_decode(self._head)), self._redact(_decode(self._tail))
        # The cut may have gone through a secret, whose halves the redactor would not recognise.
        margin = self._redact.longest
        head, tail = head[: max(0, len(head) - margin)], tail[margin:]
        return f"{head}\n[… about {left_out:,} bytes left out …]\n{tail}"


def clip(text: str, limit: int = MAX_OUTPUT_BYTES) -> str:
    """Cut a text to its head and tail around a mark if it is over about `limit` bytes, and replace its NULs."""
    data = text.encode(errors="replace")
    if len(data) <= limit:
        return _decode(data)
    output = BoundedBuffer(Redactor([]), limit)
    output.add(data)
    return output.text()


def _decode(data: bytes) -> str:
    return data.decode(errors="replace").replace("\0", "\ufffd")
