"""YAML and JSON as plain data that remembers its lines.

Every scalar stays text (JSON's true and false aside) for the models to convert, so `no`, `8:30` and `1.10` mean what
their key needs them to mean. A key with no value is the same as an absent one.
"""

import re

from apx.spec.documents.document import Document, KeyPath, refuse
from apx.spec.documents.json_reader import read_json
from apx.spec.documents.yaml_reader import read_yaml
from apx.spec.limits import MAX_FILE_SIZE

__all__ = ["Document", "KeyPath", "decode", "is_json", "read_document"]

_CONFLICT_MARKER = re.compile(r"^(<{7}|>{7})( |\r?$)", re.MULTILINE)


def read_document(content: bytes, file: str) -> Document:
    """Parse a file as JSON if its name says so, else as YAML. An empty file's `data` is None."""
    text = decode(content, file)
    conflict = _CONFLICT_MARKER.search(text)
    if conflict:
        line = text.count("\n", 0, conflict.start()) + 1
        refuse(file, line, "This file is half merged: resolve the conflict and remove git's markers.")
    if text.startswith("```"):
        refuse(file, 1, "This was pasted with its Markdown fence: remove the two lines that start with ```.")
    if is_json(file):
        return read_json(text, file)
    return read_yaml(text, file)


def is_json(file: str) -> bool:
    return file.lower().endswith(".json")


def decode(content: bytes, file: str) -> str:
    if len(content) > MAX_FILE_SIZE:
        refuse(file, 1, f"This file is too large: the limit is {MAX_FILE_SIZE // 1024} KiB.")
    try:
        return content.decode().removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        refuse(file, content.count(b"\n", 0, error.start) + 1, "This is not UTF-8 text: save the file as UTF-8.")
