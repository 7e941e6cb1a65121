"""Mail, Slack, ntfy, Discord and the rest, through Apprise.

Each send is a short-lived process: the library is large, blocks, and cannot be interrupted.
"""

import asyncio
import json
import sys
from collections.abc import Iterable
from subprocess import DEVNULL, PIPE

from apx.notices.channels.transport import Failure, SendError
from apx.notices.format.rich_text import RichText
from apx.spec.channels import Apprise

SEND_TIMEOUT = 120.0


class AppriseTransport:
    pace = 0.0
    caution: str | None = None

    def __init__(self, section: Apprise) -> None:
        self._url = section.url

    def split(self, message: RichText) -> Iterable[RichText]:
        """Return the message whole, as plain text. Apprise knows each service's limit, and does the splitting."""
        return [message.plain()]

    async def send(self, part: RichText) -> None:
        # The URL holds passwords, so it goes on stdin. `-P` keeps the current folder's modules out.
        request = json.dumps([self._url, part.subject, part.text]).encode()
        command = sys.executable, "-P", "-m", f"{__name__}_process"
        try:
            process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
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


transport = AppriseTransport
