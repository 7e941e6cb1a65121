"""WhatsApp, through the Cloud API."""

import re
from collections.abc import Iterable
from dataclasses import replace

from apx.notices.channels import web
from apx.notices.channels.transport import SendError, Trouble
from apx.notices.formatted import Formatted, split
from apx.spec.channels import WhatsApp

LONGEST_TEXT = 4096
# A filled template may have 1,024 characters, and its own words need some of them.
LONGEST_PARAMETER = 850
NO_TEMPLATE = (
    "No `template` is set, so WhatsApp delivers only for 24 hours after your last message to this number, "
    "and drops the rest without telling apx. Set `template` to an approved one."
)
# Throttling and outages come with status 400, like refusals.
_PASSING_CODES = (1, 2, 4, 80007, 130429, 131000, 131016, 131056, 131057)


class CloudApi:
    pace = 1.0

    def __init__(self, section: WhatsApp) -> None:
        self._section = section
        self.caution = None if section.template else NO_TEMPLATE

    def split(self, message: Formatted) -> Iterable[Formatted]:
        plain = message.plain()
        if self._section.template:
            return split(replace(plain, text=_flattened(plain.text)), LONGEST_PARAMETER)
        return split(plain, LONGEST_TEXT)

    async def send(self, part: Formatted) -> None:
        section = self._section
        answer = await web.post(
            "WhatsApp",
            f"{section.api_url.rstrip('/')}/{section.phone_id}/messages",
            {"messaging_product": "whatsapp", "to": section.to, **self._content(part.text)},
            {"Authorization": f"Bearer {section.token}"},
        )
        if answer.status != 200 or not answer.body.get("messages"):
            raise _explain(answer)

    def _content(self, text: str) -> dict[str, object]:
        section = self._section
        if not section.template:
            return {"type": "text", "text": {"body": text, "preview_url": False}}
        parameter = {"type": "text", "text": text} | (
            {"parameter_name": section.parameter} if section.parameter else {}
        )
        template = {
            "name": section.template,
            "language": {"code": section.language},
            "components": [{"type": "body", "parameters": [parameter]}],
        }
        return {"type": "template", "template": template}


transport = CloudApi


def _flattened(text: str) -> str:
    """A template's parameter may hold no line break, tab or run of spaces."""
    return " | ".join(re.sub(r"\s+", " ", line).strip() for line in text.splitlines() if line.strip())


def _explain(answer: web.Answer) -> SendError:
    error = answer.body.get("error")
    if not isinstance(error, dict):
        return SendError(Trouble.of_status(answer.status), f"WhatsApp answered {answer.status}", answer.retry_after)
    passing = error.get("is_transient") or error.get("code") in _PASSING_CODES
    said = (error.get("error_data") or {}).get("details") or error.get("message")
    trouble = Trouble.PASSING if passing else Trouble.of_status(answer.status)
    return SendError(trouble, f"WhatsApp answered error {error.get('code')}: {said}", answer.retry_after)
