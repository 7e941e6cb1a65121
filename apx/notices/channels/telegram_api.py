"""Calling Telegram's Bot API, and reading its refusals."""

from collections.abc import Sequence
from typing import Any

from apx.notices.channels import http
from apx.notices.channels.transport import Failure, SendError
from apx.notices.format.parts import File
from apx.notices.format.rich_text import ChatButton
from apx.system.http import parse_retry_after
from apx.system.secrets import Redactor

_FIXES = {
    "chat not found": "check `chat_id`, and send the bot a message first",
    "thread not found": "check `thread_id`",
    "Unauthorized": "check the token",
    "Not Found": "check the token",
}


Files = dict[str, File] | None


async def call_method(
    api_url: str, token: str, method: str, payload: dict[str, object], files: Files = None, *, wait: float = 0
) -> http.Response:
    return await http.request("Telegram", f"{api_url.rstrip('/')}/bot{token}/{method}", payload, files=files, wait=wait)


def require_ok(response: http.Response, token: str) -> None:
    """Raise a SendError, with the likely fix, unless Telegram says that the call worked."""
    if response.body.get("ok"):
        return
    detail = Redactor([token])(str(response.body.get("description", "no explanation")))
    for phrase, fix in _FIXES.items():
        if phrase in detail:
            detail += f"; {fix}"
            break
    wait = parse_retry_after(parameters_of(response).get("retry_after")) or response.retry_after
    raise SendError(Failure.from_status(response.status), f"Telegram answered {response.status}: {detail}", wait)


def keyboard(buttons: Sequence[ChatButton]) -> dict[str, object]:
    """Put the buttons that have a row of their own above one row for the rest."""
    rows = [[button] for button in buttons if button.has_own_row]
    rows.append([button for button in buttons if not button.has_own_row])
    return {"inline_keyboard": [[{"text": key.label, "callback_data": key.data} for key in row] for row in rows if row]}


def parameters_of(response: http.Response) -> dict[str, Any]:
    return response.body.get("parameters") or {}
