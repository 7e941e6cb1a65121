"""One send through Apprise. It reads a URL, a subject and a text, and prints the failure, if any, and its reason.
With the argument `limits`, it reads a URL, and prints what the service takes.

Apprise says only that a send failed, so the cause is read from what it logs. Its log lines can hold parts of the URL,
and are never passed on.
"""

import base64
import contextlib
import json
import logging
import mimetypes
import re
import smtplib
import sys
import traceback
from collections.abc import Iterator

import apprise
from apprise.attachment.memory import AttachMemory

from apx.notices.channels.transport import Failure

# The functions that http.client and smtplib are in once the message has left.
_AWAITING_RESPONSE = {"getresponse", "data"}


class _LogCapture(logging.Handler):
    """Collects Apprise's log lines, and the exceptions that were being handled when it logged."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []
        self.errors: list[BaseException] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.errors += _with_causes(sys.exception())
        if record.levelno >= logging.INFO:
            self.lines.append(record.getMessage())


def limits(url: str) -> tuple[int, bool, bool, bool]:
    """Return the longest text for a URL, and whether the subject counts, files are taken and the URL is understood."""
    services = apprise.Apprise()
    if not services.add(url):
        # The send will say what is wrong.
        return apprise.NotifyBase.body_maxlen, False, False, False
    return (
        min(service.body_maxlen for service in services),
        any(service.title_maxlen <= 0 or service.overflow_amalgamate_title for service in services),
        all(service.attachment_support for service in services),
        True,
    )


def send(url: str, subject: str, text: str, file: tuple[str, str] | None = None) -> tuple[Failure | None, str]:
    """Return the failure and its reason. A reason with no failure is a doubt about a message that went."""
    services, log = apprise.Apprise(), _LogCapture()
    if not services.add(url):
        return Failure.PERMANENT, "Apprise does not understand this channel's `url`"
    for service in services:
        service.overflow_mode = apprise.OverflowMode.SPLIT
    logger = logging.getLogger("apprise")
    logger.setLevel(logging.DEBUG)
    logger.addHandler(log)
    attachment = None
    if file:
        name, content = file
        attachment = AttachMemory(content=base64.b64decode(content), name=name, mimetype=mimetypes.guess_type(name)[0])
    result = services.notify(text, subject, body_format=apprise.NotifyFormat.TEXT, attach=attachment)
    if result:
        return None, ""
    if result.success_count or any(line.startswith("Sent ") for line in log.lines):
        return None, f"it reaches only some of its recipients, and for another {_classify_failure(log)[1]}"
    if result.timeout_count:
        return Failure.UNKNOWN, "the service took too long"
    return _classify_failure(log)


def _classify_failure(log: _LogCapture) -> tuple[Failure, str]:
    """Work out from Apprise's log what kind of failure it was, and its reason."""
    for error in log.errors:
        code = _smtp_code(error)
        if code:
            failure = Failure.PERMANENT if code >= 500 else Failure.TRANSIENT
            return failure, f"the mail server answered {code} ({type(error).__name__})"
        functions = {frame.f_code.co_name for frame, _ in traceback.walk_tb(error.__traceback__)}
        if _AWAITING_RESPONSE & functions:
            return Failure.UNKNOWN, "the service took the message and did not answer"
    found = re.search(r"error=([45][0-9]{2})\b", "\n".join(log.lines))
    if found:
        return Failure.from_status(int(found[1])), f"the service answered {found[1]}"
    detail = f" ({type(log.errors[-1]).__name__})" if log.errors else ""
    return Failure.TRANSIENT, f"Apprise could not deliver it{detail}"


def _smtp_code(error: BaseException) -> int | None:
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return min(code for code, _ in error.recipients.values())
    if isinstance(error, smtplib.SMTPResponseException):
        return error.smtp_code
    return None


def _with_causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _answer() -> object:
    if sys.argv[1:] == ["limits"]:
        return limits(sys.stdin.read())
    failure, reason = send(**json.load(sys.stdin))
    return failure.name if failure else None, reason


if __name__ == "__main__":
    with contextlib.redirect_stdout(sys.stderr):
        answer = _answer()
    print(json.dumps(answer))
