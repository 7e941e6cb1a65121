"""One send through Apprise. It reads a URL, a subject and a text, and prints the trouble, if any, and its reason.

Apprise says only that a send failed, so the cause is read from what it logs. Its log lines can hold parts of the URL,
and are never passed on.
"""

import contextlib
import json
import logging
import re
import smtplib
import sys
import traceback
from collections.abc import Iterator

import apprise

from apx.notices.channels.transport import Trouble

# Where http.client and smtplib are once the message has left.
_AWAITING_THE_ANSWER = {"getresponse", "data"}


class _Witness(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []
        self.errors: list[BaseException] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.errors += _with_causes(sys.exception())
        if record.levelno >= logging.INFO:
            self.lines.append(record.getMessage())


def send(url: str, subject: str, text: str) -> tuple[Trouble | None, str]:
    services, witness = apprise.Apprise(), _Witness()
    if not services.add(url):
        return Trouble.REFUSED, "Apprise does not understand this channel's `url`"
    for service in services:
        service.overflow_mode = apprise.OverflowMode.SPLIT
    logger = logging.getLogger("apprise")
    logger.setLevel(logging.DEBUG)
    logger.addHandler(witness)
    result = services.notify(text, subject, body_format=apprise.NotifyFormat.TEXT)
    if result:
        return None, ""
    if result.timeout_count or result.success_count or any(line.startswith("Sent ") for line in witness.lines):
        return Trouble.UNSURE, "the service took only some of it, or took too long"
    return _cause(witness)


def _cause(witness: _Witness) -> tuple[Trouble, str]:
    for error in witness.errors:
        if code := _smtp_code(error):
            trouble = Trouble.REFUSED if code >= 500 else Trouble.PASSING
            return trouble, f"the mail server answered {code} ({type(error).__name__})"
        if _AWAITING_THE_ANSWER & {frame.f_code.co_name for frame, _ in traceback.walk_tb(error.__traceback__)}:
            return Trouble.UNSURE, "the service took the message and did not answer"
    if found := re.search(r"error=([45][0-9]{2})\b", "\n".join(witness.lines)):
        return Trouble.of_status(int(found[1])), f"the service answered {found[1]}"
    detail = f" ({type(witness.errors[-1]).__name__})" if witness.errors else ""
    return Trouble.PASSING, f"Apprise could not deliver it{detail}"


def _smtp_code(error: BaseException) -> int | None:
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return min(code for code, _ in error.recipients.values())
    return error.smtp_code if isinstance(error, smtplib.SMTPResponseException) else None


def _with_causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


if __name__ == "__main__":
    with contextlib.redirect_stdout(sys.stderr):
        outcome, reason = send(*json.load(sys.stdin))
    print(json.dumps([outcome and outcome.name, reason]))
