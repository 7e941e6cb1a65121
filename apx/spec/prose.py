"""Markdown with optional front matter, as in agent and skill files. Other tools write these, so nothing is refused."""

import re
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass

from apx.errors import InvalidFileError
from apx.spec.documents import read_document

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_ENTRY = re.compile(r"^([\w-]+)[ \t]*:(.*(?:\n(?:[ \t#-].*|$))*)", re.MULTILINE)


@dataclass(frozen=True)
class Prose:
    keys: Mapping[str, object]
    body: str

    def text(self, key: str) -> str:
        """On one line; empty if it is absent."""
        value = self.keys.get(key)
        return " ".join(value.split()) if isinstance(value, str) else ""

    def names(self, key: str) -> tuple[str, ...] | None:
        """A list, or names between commas."""
        value = self.keys.get(key)
        if isinstance(value, str):
            value = value.split(",")
        return tuple(filter(None, (str(name).strip() for name in value))) if isinstance(value, list) else None


def parse_prose(text: str) -> Prose:
    text = re.sub(r"\r\n?", "\n", text)
    if not (front := _FRONT_MATTER.match(text)) or not (entries := _ENTRY.findall(textwrap.dedent(front[1]))):
        return Prose({}, text.strip())
    return Prose({key.lower(): _value(key.lower(), written) for key, written in entries}, text[front.end() :].strip())


def _value(key: str, written: str) -> object:
    """Each key is read alone, so that one which is not valid YAML costs no other, and is itself taken as plain text."""
    plain = re.sub(r"\n#.*", "", written).strip()
    if key == "description" and not plain.startswith(("'", '"', "|", ">")):
        return plain
    try:
        data = read_document(f"value: {written}".encode(), "").data
    except InvalidFileError:
        return plain
    return data.get("value") if isinstance(data, dict) else plain
