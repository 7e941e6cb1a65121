"""Mail, Slack, ntfy, Discord and the rest, through Apprise.

Each send is a short-lived process: the library is large, blocks, and cannot be interrupted.
"""

import asyncio
import base64
import json
import subprocess
import sys
from collections.abc import Iterable
from functools import cache
from subprocess import DEVNULL, PIPE
from typing import NamedTuple

from apx.notices.channels.transport import Failure, Receipt, SendError
from apx.notices.format.parts import File
from apx.notices.format.rich_text import RichText, split
from apx.spec.channels import Apprise

SEND_TIMEOUT = 120.0
# The URL holds passwords, so it goes on stdin. `-P` keeps the current folder's modules out.
_COMMAND = sys.executable, "-P", "-m", f"{__name__}_process"
# This much is three parts even by SMS, so it goes without a process to look up the service's limits.
_SHORT_TEXT = 300
# Apprise does not know how large a file each service takes. Mail servers and Discord take this much.
_MAX_FILE_SIZE = 7_000_000


class _Limits(NamedTuple):
    max_length: int
    counts_subject: bool
    takes_files: bool
    is_understood: bool


class AppriseTransport:
    pace = 0.0
    caution: str | None = None

    def __init__(self, section: Apprise) -> None:
        self._url = section.url

    @property
    def max_file_size(self) -> int:
        return _MAX_FILE_SIZE if _limits(self._url).takes_files else 0

    def split(self, message: RichText) -> Iterable[RichText]:
        plain = message.plain()
        if len(plain.text) <= _SHORT_TEXT:
            return [plain]
        limits = _limits(self._url)
        room = limits.max_length
        if limits.counts_subject:
            room -= len(plain.subject) + len("\r\n")
        return split(plain, max(room, limits.max_length // 2))

    async def send(self, part: RichText) -> Receipt:
        return await self._send({"subject": part.subject, "text": part.text})

    async def send_file(self, file: File) -> Receipt:
        content = base64.b64encode(file.content).decode()
        return await self._send({"subject": f"apx: {file.name}", "text": file.name, "file": [file.name, content]})

    async def check(self) -> None:
        if not _limits(self._url).is_understood:
            raise SendError(Failure.PERMANENT, "Apprise does not understand its `url`")

    async def _send(self, message: dict[str, object]) -> Receipt:
        request = json.dumps({"url": self._url, **message}).encode()
        try:
            process = await asyncio.create_subprocess_exec(*_COMMAND, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
        except OSError as error:
            raise SendError(Failure.TRANSIENT, f"Apprise could not start: {error.strerror}") from None
        try:
            output, _ = await asyncio.wait_for(process.communicate(request), SEND_TIMEOUT)
            failure_name, reason = json.loads(output)
        except (TimeoutError, ValueError):
            raise SendError(Failure.UNKNOWN, "Apprise did not finish") from None
        finally:
            if process.returncode is None:
                process.kill()
                await process.wait()
        if failure_name:
            raise SendError(Failure[failure_name], reason)
        return Receipt(doubt=reason or None)


transport = AppriseTransport


@cache
def _limits(url: str) -> _Limits:
    try:
        answer = subprocess.run(
            [*_COMMAND, "limits"], input=url.encode(), capture_output=True, timeout=SEND_TIMEOUT, check=True
        )
    except subprocess.SubprocessError:
        raise SendError(Failure.TRANSIENT, "Apprise did not say what the service takes") from None
    return _Limits(*json.loads(answer.stdout))
