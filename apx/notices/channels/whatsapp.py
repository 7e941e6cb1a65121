"""WhatsApp, through the Cloud API."""

import re
from collections.abc import Iterable
from dataclasses import replace

from apx.notices.channels import http
from apx.notices.channels.transport import Failure, Receipt, SendError
from apx.notices.format.parts import File
from apx.notices.format.rich_text import RichText, split
from apx.spec.channels import WhatsApp

MAX_TEXT_LENGTH = 4096
# A filled template may have 1,024 characters, and its own words need some of them.
MAX_PARAMETER_LENGTH = 850
NO_TEMPLATE_WARNING = (
    "No `template` is set, so WhatsApp delivers only for 24 hours after your last message to this number, "
    "and drops the rest without telling apx. Set `template` to an approved one."
)
# Any message that does arrive has to tell of those that may not have.
_NO_TEMPLATE_FOOTER = "\n\napx: this channel has no `template`, so WhatsApp may be dropping messages. See `apx status`."
# Throttling and outages come with status 400, like refusals.
_TRANSIENT_CODES = (1, 2, 4, 80007, 130429, 131000, 131016, 131056, 131057)
_INVALID_TOKEN_CODE = 190


class WhatsAppTransport:
    pace = 1.0
    # Outside the 24-hour window, a document needs an approved template of its own.
    max_file_size = 0

    def __init__(self, section: WhatsApp) -> None:
        self._section = section
        self._url = f"{section.api_url.rstrip('/')}/{section.phone_id}"
        self._headers = {"Authorization": f"Bearer {section.token}"}
        self.caution = None if section.template else NO_TEMPLATE_WARNING

    def split(self, message: RichText) -> Iterable[RichText]:
        plain = message.plain()
        if self._section.template:
            return split(replace(plain, text=_flatten(plain.text)), MAX_PARAMETER_LENGTH)
        return split(plain, MAX_TEXT_LENGTH - len(_NO_TEMPLATE_FOOTER))

    async def send(self, part: RichText) -> Receipt:
        payload = {"messaging_product": "whatsapp", "to": self._section.to, **self._content(part.text)}
        response = await http.request("WhatsApp", f"{self._url}/messages", payload, self._headers)
        if response.status != 200 or not response.body.get("messages"):
            raise _send_error(response)
        message = response.body["messages"][0]
        return Receipt(message.get("id"), self._doubt(message.get("message_status", "accepted")))

    async def send_file(self, file: File) -> Receipt:
        raise SendError(Failure.PERMANENT, "apx sends no files to WhatsApp")

    async def check(self) -> None:
        response = await http.request("WhatsApp", self._url, None, self._headers)
        # A token that may send need not be allowed to read about the number, so other refusals prove nothing.
        error = response.body.get("error")
        if isinstance(error, dict) and error.get("code") == _INVALID_TOKEN_CODE:
            raise _send_error(response)

    def _doubt(self, status: str) -> str | None:
        """Return why a message that WhatsApp took may not arrive. It reports later failures only to a webhook."""
        if status != "accepted":
            return f"WhatsApp took it as `{status}`, and may drop it"
        if not self._section.template:
            return "with no `template`, WhatsApp drops it unless you wrote to the number in the last 24 hours"
        return None

    def _content(self, text: str) -> dict[str, object]:
        section = self._section
        if not section.template:
            return {"type": "text", "text": {"body": text + _NO_TEMPLATE_FOOTER, "preview_url": False}}
        parameter = {"type": "text", "text": text}
        if section.parameter:
            parameter["parameter_name"] = section.parameter
        template = {
            "name": section.template,
            "language": {"code": section.language},
            "components": [{"type": "body", "parameters": [parameter]}],
        }
        return {"type": "template", "template": template}


transport = WhatsAppTransport


def _flatten(text: str) -> str:
    """Put a text on one line, because a template's parameter may hold no line break, tab or run of spaces."""
    return " | ".join(re.sub(r"\s+", " ", line).strip() for line in text.splitlines() if line.strip())


def _send_error(response: http.Response) -> SendError:
    error = response.body.get("error")
    if not isinstance(error, dict):
        return SendError(
            Failure.from_status(response.status), f"WhatsApp answered {response.status}", response.retry_after
        )
    if error.get("is_transient") or error.get("code") in _TRANSIENT_CODES:
        failure = Failure.TRANSIENT
    else:
        failure = Failure.from_status(response.status)
    error_data = error.get("error_data") or {}
    detail = error_data.get("details") or error.get("message")
    return SendError(failure, f"WhatsApp answered error {error.get('code')}: {detail}", response.retry_after)
