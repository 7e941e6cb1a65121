"""A process's output, kept in bounded memory."""

import hashlib

from apx.system.secrets import Redactor

MAX_OUTPUT_BYTES = 64 * 1024


class BoundedBuffer:
    """Keeps the head and the tail of a stream, and a digest of all of it."""

    def __init__(self, limit: int = MAX_OUTPUT_BYTES) -> None:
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

    def text(self, mask: Redactor) -> str:
        left_out = self.size - len(self._head) - len(self._tail)
        if not left_out:
            return mask(_decode(self._head + self._tail))
        head, tail = mask(_decode(self._head)), mask(_decode(self._tail))
        # The cut may have gone through a secret, whose halves the redactor would not recognise.
        head, tail = head[: max(0, len(head) - mask.longest)], tail[mask.longest :]
        return f"{head}\n[… about {left_out:,} bytes left out …]\n{tail}"


def clip(text: str, limit: int = MAX_OUTPUT_BYTES) -> str:
    """Cut a text to its head and tail around a mark if it is over about `limit` bytes, and replace its NULs."""
    data = text.encode(errors="replace")
    if len(data) <= limit:
        return _decode(data)
    output = BoundedBuffer(limit)
    output.add(data)
    return output.text(Redactor([]))


def _decode(data: bytes) -> str:
    return data.decode(errors="replace").replace("\0", "\ufffd")
