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
class FrontMatterDocument:
    keys: Mapping[str, object]
    body: str

    def text(self, key: str) -> str:
        """Return a key's text on one line, or an empty string if it is absent."""
        value = self.keys.get(key)
        return " ".join(value.split()) if isinstance(value, str) else ""

    def names(self, key: str) -> tuple[str, ...] | None:
        """Return the names under a key, which may be written as a list or with commas between them."""
        value = self.keys.get(key)
        if isinstance(value, str):
            value = value.split(",")
        if not isinstance(value, list):
            return None
        names = [str(name).strip() for name in value]
        return tuple(name for name in names if name)


def parse_front_matter(text: str) -> FrontMatterDocument:
    text = re.sub(r"\r\n?", "\n", text)
    front = _FRONT_MATTER.match(text)
    if not front:
        return FrontMatterDocument({}, text.strip())
    entries = _ENTRY.findall(textwrap.dedent(front[1]))
    if not entries:
        return FrontMatterDocument({}, text.strip())
    keys = {key.lower(): _parse_value(key.lower(), written) for key, written in entries}
    return FrontMatterDocument(keys, text[front.end() :].strip())


def _parse_value(key: str, written: str) -> object:
    """Parse one key's value on its own. Invalid YAML is taken as plain text, and does not affect the other keys."""
    plain = re.sub(r"\n#.*", "", written).strip()
    if key == "description" and not plain.startswith(("'", '"', "|", ">")):
        return plain
    try:
        data = read_document(f"value: {written}".encode(), "").data
    except InvalidFileError:
        return plain
    if isinstance(data, dict):
        return data.get("value")
    return plain
