"""The parts in which a message is sent, and the form in which unsent ones are stored."""

import base64
import json
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass

from apx.notices.format.rich_text import ChatButton, Envelope, RichText, Span


@dataclass(frozen=True)
class File:
    name: str
    content: bytes
    notice_ids: Sequence[int] = ()


Part = RichText | File


def notices_in(part: Part) -> list[int]:
    return list(part.notice_ids if isinstance(part, File) else part.envelope.notice_ids)


def dump(parts: Iterable[Part]) -> str:
    stored: list[object] = []
    for part in parts:
        if isinstance(part, File):
            stored.append(
                {"name": part.name, "content": base64.b64encode(part.content).decode(), "notices": part.notice_ids}
            )
        else:
            stored.append(astuple(part))
    return json.dumps(stored)


def load(dumped: str) -> list[Part]:
    parts: list[Part] = []
    for stored in json.loads(dumped):
        if isinstance(stored, dict):
            parts.append(File(stored["name"], base64.b64decode(stored["content"]), stored["notices"]))
        else:
            # A ledger of format 1 has parts with no envelope.
            text, spans, subject, *envelope = stored
            notice_ids, buttons, is_silent = envelope[0] if envelope else Envelope()
            enclosed = Envelope(notice_ids, tuple(map(ChatButton._make, buttons)), is_silent)
            parts.append(RichText(text, tuple(map(Span._make, spans)), subject, enclosed))
    return parts
