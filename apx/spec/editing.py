"""Changing keys in a YAML or JSON file while every other byte of it stays as it was.

A round trip through a YAML library would also re-indent, re-quote and re-wrap, and colleagues review these edits.
"""

import json
import re
import sys
import textwrap
from collections.abc import Mapping
from typing import Any

import yaml

from apx.errors import ApxError, InvalidFileError
from apx.spec.documents import decode, is_json, read_document
from apx.spec.documents.json_reader import json_outline, strict_json

Edits = Mapping[tuple[str, ...], Any]
"""New values by their paths. None removes a key."""

_REST_OF_LINE = re.compile(r"(,?)([ \t]*(?:(?://|#).*)?)(?=\n)")
_BOM = "\ufeff".encode()


def edit(content: bytes, file: str, edits: Edits) -> bytes:
    """An empty `content` gives a new file."""
    for path, value in edits.items():
        expected = _with(
            read_document(content, file).data or {}, path, json.loads(json.dumps(value), parse_int=str, parse_float=str)
        )
        text = decode(content, file)
        try:
            text = (_edit_json if is_json(file) else _edit_yaml)(text.replace("\r\n", "\n"), path, value)
        except yaml.YAMLError:
            raise _beyond_us(file, path) from None
        text = text.replace("\n", "\r\n") if b"\r\n" in content else text
        content = (_BOM if content.startswith(_BOM) else b"") + text.encode(errors="replace")
        decode(content, file)  # It may have grown past the limit.
        if not _reads_as(content, file, expected):
            raise _beyond_us(file, path)
    return content


def _beyond_us(file: str, path: tuple[str, ...]) -> ApxError:
    return ApxError(f"{file} is laid out in a way that apx cannot edit safely. Set `{'.'.join(path)}` by hand.")


def _edit_json(text: str, path: tuple[str, ...], value: Any) -> str:
    text = text if strict_json(text).strip() else f"{text}{{}}\n"
    root = _compose(json_outline(strict_json(text)))
    if not isinstance(root, yaml.MappingNode):
        return text
    return _splice(text, root, path, value)


def _edit_yaml(text: str, path: tuple[str, ...], value: Any) -> str:
    text = text if not text or text.endswith("\n") else f"{text}\n"
    root = _compose(text)
    if not isinstance(root, yaml.MappingNode):
        return text if value is None else f"{text}{_block(path[0], _with({}, path, value)[path[0]], 0)}\n"
    return _splice(text, root, path, value)


def _compose(text: str) -> yaml.Node | None:
    """This parser is stricter than the one that reads files, above all about tabs."""
    root: yaml.Node | None = yaml.compose(text.replace("\t", " "), yaml.BaseLoader)
    return root


def _splice(text: str, mapping: yaml.MappingNode, path: tuple[str, ...], value: Any) -> str:
    key = _spelling([key.value for key, _ in mapping.value], path)
    index = next((index for index, (node, _) in enumerate(mapping.value) if node.value == key), None)
    if path[1:]:
        if index is not None and isinstance(inner := mapping.value[index][1], yaml.MappingNode):
            return _splice(text, inner, path[1:], value)
        if value is None:
            return text
        value = _with({}, path[1:], value)
    if index is None and value is None:
        return text
    return (_splice_flow if mapping.flow_style else _splice_block)(text, mapping, index, key, value)


def _splice_block(text: str, mapping: yaml.MappingNode, index: int | None, key: str, value: Any) -> str:
    key_node, value_node = mapping.value[-1 if index is None else index]
    column, end = key_node.start_mark.column, _end(text, value_node)
    start, line_end = key_node.start_mark.index - column, text.index("\n", end)
    if value is None:
        return text[:start] + text[line_end + 1 :]
    if index is None:
        return f"{text[:line_end]}\n{_block(key, value, column)}{text[line_end:]}"
    first, newline, rest = _block(key, value, column).partition("\n")
    comment = text[end:line_end]
    if getattr(value_node, "style", None) in ("|", ">"):
        header = text[value_node.start_mark.index : text.index("\n", value_node.start_mark.index)]
        comment = header.lstrip("|>+-0123456789")
    return f"{text[:start]}{first}{comment}{newline}{rest}{text[line_end:]}"


def _splice_flow(text: str, mapping: yaml.MappingNode, index: int | None, key: str, value: Any) -> str:
    entries = mapping.value
    if not entries:
        margin = _margin(text, mapping.start_mark.index)
        return text[: mapping.start_mark.index] + _flow({key: value}, margin) + text[mapping.end_mark.index :]
    key_node, value_node = entries[-1 if index is None else index]
    start, end = key_node.start_mark.index, value_node.end_mark.index
    on_own_line = not text[start - key_node.start_mark.column : start].strip()
    own_margin = _margin(text, start) if on_own_line else None
    # What follows the entry on its line, if that is only a comma and a comment.
    rest = _REST_OF_LINE.match(text, end) if on_own_line else None
    if index is None:
        entry = f"{_flow(key, None)}: {_flow(value, own_margin)}"
        if rest:
            return f"{text[:end]},{rest[2]}\n{own_margin}{entry}{rest[1]}{text[rest.end() :]}"
        return f"{text[:end]}, {entry}{text[end:]}"
    if value is not None:
        return text[: value_node.start_mark.index] + _flow(value, own_margin) + text[end:]
    if rest:
        before = text[: start - key_node.start_mark.column - 1]
        if index and not rest[1]:
            previous_end = entries[index - 1][1].end_mark.index
            before = before[:previous_end] + before[previous_end:].replace(",", "", 1)
        return before + text[rest.end() :]
    if index + 1 < len(entries):
        return text[:start] + text[entries[index + 1][0].start_mark.index :]
    if index:
        return text[: entries[index - 1][1].end_mark.index] + text[end:]
    return f"{text[: mapping.start_mark.index]}{{}}{text[mapping.end_mark.index :]}"


def _end(text: str, node: yaml.Node) -> int:
    """A block's own end mark runs on over the blank lines and comments after it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        return _end(text, node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1])
    return len(text[: node.end_mark.index].rstrip("\n"))


def _margin(text: str, index: int) -> str:
    line = text[text.rfind("\n", 0, index) + 1 : index]
    return line[: len(line) - len(line.lstrip())]


def _flow(value: Any, margin: str | None) -> str:
    text = json.dumps(value, ensure_ascii=False, indent=None if margin is None else 2).replace("\n", f"\n{margin}")
    # JSON allows these as they are, and YAML does not.
    return re.sub("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", lambda match: f"\\u{ord(match[0]):04x}", text)


def _block(key: str, value: Any, column: int) -> str:
    dumped = yaml.dump({key: value}, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize)
    return textwrap.indent(dumped.removesuffix("\n"), " " * column, lambda line: line != "\n")


class _Dumper(yaml.SafeDumper):
    """Writes as a person would: several lines as a block, and a list on one line."""

    def represent_data(self, data: Any) -> yaml.Node:
        if isinstance(data, list | tuple):
            return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=True)
        if isinstance(data, str) and not data.isprintable():
            is_block = data.replace("\n", "").isprintable() and data.strip() and not data.endswith("\n\n")
            return self.represent_scalar("tag:yaml.org,2002:str", data, style="|" if is_block else '"')
        return super().represent_data(data)


def _spelling(keys: list[str], path: tuple[str, ...]) -> str:
    """The file's own spelling of the path's first key. Only our own keys, which are lower case, are case-blind."""
    return path[0] if path[0] in keys else next((key for key in keys if key.lower() == path[0]), path[0])


def _with(data: Any, path: tuple[str, ...], value: Any) -> Any:
    if not path:
        return value
    if not isinstance(data, dict):
        return data if value is None else _with({}, path, value)
    key = _spelling(list(data), path)
    changed = data | {key: _with(data.get(key), path[1:], value)}
    return {key: item for key, item in changed.items() if item is not None}


def _comparable(data: Any) -> Any:
    """YAML reads switches as text and JSON does not, and a map left empty may read as absent."""
    if isinstance(data, dict):
        return {key.lower(): item for key, value in data.items() if (item := _comparable(value)) not in (None, {})}
    if isinstance(data, list):
        return list(map(_comparable, data))
    return str(data).lower() if isinstance(data, bool) else data


def _reads_as(content: bytes, file: str, expected: Any) -> bool:
    try:
        return bool(_comparable(read_document(content, file).data or {}) == _comparable(expected))
    except InvalidFileError:
        return False
