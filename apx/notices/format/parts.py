"""The parts in which a message is sent, and the form in which unsent ones are stored."""

import base64
import json
from collections.abc import Iterable
from dataclasses import astuple, dataclass

from apx.notices.format.rich_text import RichText, Span


@dataclass(frozen=True)
class File:
    name: str
    content: bytes


Part = RichText | File


def dump(parts: Iterable[Part]) -> str:
    stored: list[object] = []
    for part in parts:
        if isinstance(part, File):
            stored.append({"name": part.name, "content": base64.b64encode(part.content).decode()})
        else:
            stored.append(astuple(part))
    return json.dumps(stored)


def load(dumped: str) -> list[Part]:
    parts: list[Part] = []
    for stored in json.loads(dumped):
        if isinstance(stored, dict):
            parts.append(File(stored["name"], base64.b64decode(stored["content"])))
        else:
            text, spans, subject = stored
            parts.append(RichText(text, tuple(map(Span._make, spans)), subject))
    return parts
